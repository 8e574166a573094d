#!/usr/bin/env bash
# Installs Debian 12's OpenStack (Zed) into a folder of its own, once, and prints the folder.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

image=/var/lib/slipway/images/openstack-$(digest "$0")
installed=(
  python3-{keystone,glance,placement,neutron,nova,cinder,octavia,designate,pymysql,memcache,openstackclient}
  mariadb-server rabbitmq-server memcached uwsgi-core uwsgi-plugin-python3 iproute2 procps curl qemu-utils genisoimage
)
# Only unpacked, for their launchers and paste files: their install scripts expect a running system.
unpacked=(
  {glance,neutron,nova,cinder,designate}-common {glance,nova,cinder}-api
  nova-{conductor,scheduler,compute} cinder-{scheduler,volume}
)

if [[ ! -d $image ]]; then
  need_packages mmdebstrap=mmdebstrap
  ask_for_root "to install OpenStack in $image, whose files belong to root"
  say "Installing OpenStack (once)"
  work=$image.partial
  as_root rm -rf --one-file-system "$work"
  as_root install -d -m 0755 /var/lib/slipway /var/lib/slipway/images
  as_root unshare --mount mmdebstrap --quiet --mode=root --variant=apt --skip=cleanup/apt \
    --dpkgopt='force-unsafe-io' --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --customize-hook="chroot \"\$1\" apt-get -qq -y -d --no-install-recommends install ${installed[*]}" \
    --customize-hook="chroot \"\$1\" sh -c 'mkdir /unpacked && cd /unpacked && apt-get -qq download ${unpacked[*]}'" \
    bookworm "$work" >&2
  printf '#!/bin/sh\nexit 101\n' | as_root install -m 0755 /dev/stdin "$work/usr/sbin/policy-rc.d"
  # The packages' install scripts get no network, and nothing that they start outlives them.
  # shellcheck disable=SC2016
  as_root unshare --net --mount --pid --uts --ipc --fork --root "$work" --mount-proc \
    env DEBIAN_FRONTEND=noninteractive PATH=/usr/sbin:/usr/bin:/sbin:/bin sh -ec '
      apt-get -qq -y --no-download --no-install-recommends install "$@"
      for package in /unpacked/*.deb; do dpkg-deb --extract "$package" /unpacked; rm "$package"; done
      apt-get clean' sh "${installed[@]}" >/dev/null
  as_root mv "$work" "$image"
fi
echo "$image"
