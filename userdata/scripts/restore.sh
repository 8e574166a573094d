#!/bin/bash
# Makes etcd's data from a snapshot, with this machine as its one member.
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /etc/slipway/restore.env
. /var/lib/slipway/node.env
work=/var/lib/etcd/restoring tools=/run/slipway-etcd
rm -rf "$work"
install -d -m 0700 "$work" "$tools"

echo "fetching ${URL%%\?*}"
trust=()
[[ -z $CA ]] || { printf %s "$CA" >"$work/ca.pem" && trust=(--cacert "$work/ca.pem"); }
retry 5 curl -fsSLg --connect-timeout 8 --speed-limit 1024 --speed-time 30 "${trust[@]}" -o "$work/db" --url "$URL"

retry 3 kubeadm config images pull --config /etc/slipway/kubeadm-init.yaml
image=$(kubeadm config images list --config /etc/slipway/kubeadm-init.yaml | grep /etcd:)
mountpoint -q "$tools" || ctr -n k8s.io images mount "$image" "$tools"
# Images of etcd 3.5 may lack etcdutl, and their etcdctl can still restore.
tool=$tools/usr/local/bin/etcdutl
[[ -x $tool ]] || tool=${tool%utl}ctl
peer=https://$NODE_IP:2380
# The revision jumps ahead, so that every watcher lists again instead of trusting its cache.
"$tool" snapshot restore "$work/db" --data-dir "$work/data" --bump-revision 1000000000 --mark-compacted \
  --name "$NODE_NAME" --initial-cluster "$NODE_NAME=$peer" --initial-advertise-peer-urls "$peer"
ctr -n k8s.io images unmount --rm "$tools"
mv "$work/data/member" /var/lib/etcd/
rm -rf "$work"
