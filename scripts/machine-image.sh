#!/usr/bin/env bash
# Builds the local cloud's Debian 12 image, once, and prints its folder:
#   rootfs/     what every machine starts from
#   packages/   Debian's containerd, runc, CNI plugins and busybox, unpacked for the mirror
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

recipe=$root/scripts/machine-image
image=/var/lib/slipway/images/debian-12-$(digest "$0" "$recipe"/*)

if [[ ! -d $image ]]; then
  need_packages mmdebstrap=mmdebstrap
  # Ubuntu does not carry Debian's signing keys by default.
  [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || need_packages debian-archive-keyring=debian-archive-keyring
  ask_for_root "to build the machines' image in $image, whose files belong to root"
  say "Building the machine image (once)"
  as_root rm -rf --one-file-system "$image.partial"
  as_root install -d -m 0755 /var/lib/slipway /var/lib/slipway/images "$image.partial"
  # In a mount namespace of its own, so that an interrupted build leaves nothing mounted.
  as_root unshare --mount mmdebstrap --quiet --mode=root --variant=minbase \
    --include=systemd,systemd-sysv,dbus,cloud-init,iptables,iproute2,curl,ca-certificates,procps,openssh-server,sudo,keepalived,chrony \
    --dpkgopt='force-unsafe-io' --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook="$(printf '%q' "$recipe/customize.sh") \"\$1\"" \
    bookworm "$image.partial/rootfs" >&2
  as_root mv "$image.partial" "$image"
fi
echo "$image"
