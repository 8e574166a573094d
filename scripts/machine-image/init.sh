#!/bin/sh
# A local machine's first process: prepares what systemd and the kubelet expect, then starts systemd.
set -eu

# /proc/sys is read-only, except for the part that belongs to this network namespace.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# The kubelet insists on these machine-wide values. It gets private files that already hold them.
mkdir -p /run/sysctl
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  key=${setting%=*}
  echo "${setting#*=}" >"/run/sysctl/${key##*/}"
  mount --bind "/run/sysctl/${key##*/}" "/proc/sys/$key"
done

# The host's boot id would hide this machine's reboots from the journal and the kubelet.
cat /proc/sys/kernel/random/uuid >/run/sysctl/boot_id
mount --bind /run/sysctl/boot_id /proc/sys/kernel/random/boot_id

ln -sf /dev/null /dev/kmsg
mount --make-rshared /
# Its status lines would bury the boot steps, and grow with every pod.
exec /lib/systemd/systemd --show-status=error
