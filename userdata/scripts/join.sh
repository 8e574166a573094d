#!/bin/bash
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /etc/slipway/join.env
. /var/lib/slipway/node.env
cd /etc/slipway || exit

api() { curl -sS --noproxy '*' -m 5 --cacert pki/ca.crt -o /dev/null "$@"; }

# run init|join FLAG... carries on from an earlier try. It never resets: that could take etcd's quorum.
run() {
  local skip=()
  [[ -e /var/lib/kubelet/config.yaml || -e /etc/kubernetes/manifests/kube-apiserver.yaml ]] && skip+=(--skip-phases preflight)
  [[ $1 == join && -e /etc/kubernetes/kubelet.conf ]] && skip+=(--skip-phases "kubelet-start,kubelet-wait-bootstrap")
  kubeadm "$@" --config "kubeadm-$1.yaml" --node-name "$NODE_NAME" "${skip[@]}"
}

sed -i -E "s/^( +advertiseAddress:) 0\.0\.0\.0$/\1 $NODE_IP/" kubeadm-*.yaml
if [[ -e pki/ca.key ]]; then
  mkdir -p /etc/kubernetes
  cp -a pki /etc/kubernetes/
fi

# Only the named founder, only in time, and only if nothing answers with this cluster's CA.
founding=/var/lib/slipway/founding
if (($(date +%s) < FOUND_UNTIL)) && ! api "$API/livez" 2>/dev/null; then
  touch "$founding"
fi

if [[ -e $founding ]]; then
  echo "founding the cluster"
  [[ ! -e restore.env || -e /var/lib/etcd/member ]] || /opt/slipway/restore.sh
  retry 3 run init --skip-token-print --skip-phases show-join-command
else
  # cluster-info is the last thing that the founder writes.
  for ((try = 0; ; try++)); do
    answer=$(api -f "$API/api/v1/namespaces/kube-public/configmaps/cluster-info" 2>&1) && break
    ((try % 30)) || echo "waiting for the API at $API: $answer"
    sleep 1
  done
  retry 5 run join
fi
