#!/usr/bin/env bash
# usage: mirror.sh VERSION
# Sets up the local cloud: the host's packages, the machine image, and a mirror with this Kubernetes.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
version=$1

[[ $(uname -s) == Linux ]] || die "the local cloud needs Linux"
need_packages runc=runc iptables-restore=iptables
if [[ ! -e /proc/sys/net/bridge/bridge-nf-call-iptables ]]; then
  ask_for_root "to load the br_netfilter module, which machines cannot load themselves"
  as_root modprobe br_netfilter
fi

kubernetes=$(conda_prefix "kubernetes-$version" kubernetes-{server,node,client}="$version")
ln -sfn "$kubernetes/bin/kubectl" "$private/bin/kubectl"
ln -sfn "$kubernetes/bin/kubeadm" "$private/bin/kubeadm"
image=$("$root/scripts/machine-image.sh")
build_tool etcd tools go.etcd.io/etcd/server/v3
build_tool etcdctl tools go.etcd.io/etcd/etcdctl/v3
build_tool etcdutl tools go.etcd.io/etcd/etcdutl/v3
rclone=$(conda_prefix rclone-1.73.3 rclone=1.73.3)
ln -sfn "$rclone/bin/rclone" "$tools/rclone"
build_tool coredns tools ./coredns
build_tool flanneld tools ./flanneld

stamp=$SLIPWAY_CACHE/mirror/filled-$version
sources="$tools $image $(digest "$root"/internal/localcloud/mirror/*.go "$root"/internal/releases/*.go)"
if [[ $(cat "$stamp" 2>/dev/null) != "$sources" ]]; then
  say "Filling the local mirror with Kubernetes $version"
  slipway-local fill-mirror "$version" "$kubernetes/bin" "$tools" "$image"
  echo "$sources" >"$stamp"
fi
