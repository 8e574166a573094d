#!/usr/bin/env bash
# usage: run.sh IMAGE COMMAND...
# As root: starts an empty OpenStack in namespaces with no uplink, runs the command, and ends it all.
# The command finds the bed's network namespace in SLIPWAY_OPENSTACK.
set -euo pipefail
image=$1 here=$(cd "$(dirname "$0")" && pwd)
shift

work=$(mktemp -d)
mkdir "$work"/{upper,work,root,logs}
# The mounts exist only inside, so they go when the first process does.
# shellcheck disable=SC2016
unshare --net --mount --pid --uts --ipc --fork --kill-child sh -ec '
  mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/root"
  cd "$2/root"
  mkdir -p bed logs dev/shm
  mount --bind -o ro "$3" bed
  mount --bind "$2/logs" logs
  mount -t proc proc proc
  mount -t tmpfs tmpfs run
  mount -t tmpfs tmpfs dev/shm
  exec env -i "$(command -v chroot)" . /bed/services.sh' sh "$image" "$work" "$here" >"$work/logs/start.log" 2>&1 &
bed=$!
stop() {
  kill -KILL "$bed" 2>/dev/null || true
  wait "$bed" 2>/dev/null || true
  # The kernel is still ending the services, which may write a last file.
  rm -rf "$work" 2>/dev/null || { sleep 5 && rm -rf "$work"; }
}
trap stop EXIT

echo "==> Starting OpenStack; until it ends, its logs are in $work/logs" >&2
until [[ -e /proc/$bed/root$work/root/run/ready ]]; do
  if ! kill -0 "$bed" 2>/dev/null || ((SECONDS > 1200)); then
    tail -n 20 "$work"/logs/*.log >&2
    echo "error: OpenStack did not start, after $SECONDS s" >&2
    exit 1
  fi
  sleep 1
done
echo "==> OpenStack is up, after $SECONDS s" >&2
SLIPWAY_OPENSTACK=/proc/$bed/ns/net "$@"
