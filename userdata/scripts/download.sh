#!/bin/bash
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /etc/slipway/download.env
need curl curl

[[ $(uname -m) == "$MACHINE" ]] || die "this machine is $(uname -m), but its pool's arch is $MACHINE"
file=/var/lib/slipway/download

# fetch URL SHA256
fetch() {
  local sum
  # A query may hold a signature.
  echo "fetching ${1%%\?*}"
  curl -fsSLg --connect-timeout 8 --speed-limit 1024 --speed-time 30 -o "$file" --url "$1" || return
  sum=$(sha256sum <"$file")
  [[ ${sum%% *} == "$2" ]] && return
  echo "wrong checksum: want sha256 $2, got ${sum%% *}"
  return 1
}

# program URL SHA256 PATH
program() {
  retry 5 fetch "$1" "$2"
  chmod 0755 "$file"
  mv "$file" "$3"
}

# archive URL SHA256 FOLDER
archive() {
  retry 5 fetch "$1" "$2"
  mkdir -p "$3"
  tar -xf "$file" --no-same-owner -C "$3"
  rm "$file"
}

program "$RUNC_URL" "$RUNC_SHA256" /usr/local/sbin/runc
archive "$CONTAINERD_URL" "$CONTAINERD_SHA256" /usr/local
archive "$CNI_URL" "$CNI_SHA256" /opt/cni/bin
program "$KUBEADM_URL" "$KUBEADM_SHA256" /usr/local/bin/kubeadm
program "$KUBELET_URL" "$KUBELET_SHA256" /usr/local/bin/kubelet
