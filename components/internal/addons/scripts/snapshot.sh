#!/bin/bash
# Saves a snapshot of this server's etcd, keeps the newest ones, and prints its name.
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
umask 077
mkdir -p "$FOLDER"
cd "$FOLDER" || exit
rm -f -- *.part

# The etcdctl of the image that runs is the one that suits the data.
for process in $(pgrep -x etcd); do
  if grep -qzx -- --data-dir=/var/lib/etcd "/proc/$process/cmdline" && [[ /proc/$process/root/var/lib/etcd -ef /var/lib/etcd ]]; then
    etcdctl=(nsenter --target "$process" --mount /usr/local/bin/etcdctl)
  fi
done
[[ -v etcdctl ]] || die "etcd does not run on this server" >&2
pki=/etc/kubernetes/pki/etcd
etcdctl+=(--cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" --endpoints https://127.0.0.1:2379)

# A member that is cut off would save old data under a new name.
"${etcdctl[@]}" endpoint health >&2
"${etcdctl[@]}" snapshot save /var/lib/etcd/snapshot.db >&2
name=$PREFIX$(date -u +%Y%m%dT%H%M%SZ).db
mv /var/lib/etcd/snapshot.db "$name.part"
mv "$name.part" "$name"
printf '%s\n' "$PREFIX"*.db | head -n "-$RETENTION" | xargs -r rm --
echo "$name"
