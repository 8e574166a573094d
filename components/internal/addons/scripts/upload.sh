#!/bin/sh
# Copies this server's newest snapshot to the store, and keeps the cluster's newest ones there.
set -eu
if [ "$CA_CERT" ]; then
  printf %s "$CA_CERT" >/tmp/ca.pem
  export RCLONE_CA_CERT=/tmp/ca.pem
fi
cd /snapshots
newest=$(printf '%s\n' "$PREFIX"*.db | tail -n 1)
rclone copyto --no-check-dest "$newest" ":s3:$PLACE/$newest"
stored=$(rclone lsf --files-only --include "/$PREFIX*.db" ":s3:$PLACE")
for old in $(echo "$stored" | sort -r | tail -n "+$((RETENTION + 1))"); do
  rclone deletefile ":s3:$PLACE/$old"
done
