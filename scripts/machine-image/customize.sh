#!/usr/bin/env bash
# Turns a fresh Debian into an image that boots as a confined system container.
set -euo pipefail
rootfs=$1
recipe=$(dirname "$0")

# These reach machines through the mirror, as on a real cloud, and so stay out of the image.
chroot "$rootfs" sh -c 'cd /tmp && apt-get -qq download containerd runc containernetworking-plugins busybox'
for package in "$rootfs"/tmp/*.deb; do
  dpkg-deb --extract "$package" "$rootfs/../packages"
  rm "$package"
done

install -m 0755 "$recipe/init.sh" "$rootfs/usr/sbin/slipway-init"
install -m 0644 "$recipe/cloud.cfg" "$rootfs/etc/cloud/cloud.cfg.d/99-slipway.cfg"

# Units that would act on the kernel, the clock or the devices, all of which are the host's.
for unit in \
  systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket systemd-udev-trigger.service \
  systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-modules-load.service \
  systemd-timesyncd.service systemd-random-seed.service systemd-pstore.service systemd-journald-audit.socket \
  sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-fs-fuse-connections.mount \
  dev-hugepages.mount fstrim.timer e2scrub_all.timer e2scrub_reap.service apt-daily.timer apt-daily-upgrade.timer \
  console-getty.service getty.target networking.service; do
  ln -sf /dev/null "$rootfs/etc/systemd/system/$unit"
done

# Nodes would install these two with apt, which has nowhere to go. They stay off until a boot step wants them.
chroot "$rootfs" systemctl --quiet disable keepalived chrony

: >"$rootfs/etc/machine-id"
rm -f "$rootfs"/etc/ssh/ssh_host_* "$rootfs/var/lib/dbus/machine-id" "$rootfs/etc/hostname" "$rootfs/etc/resolv.conf"
