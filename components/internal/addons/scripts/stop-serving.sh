#!/bin/bash
# Ends a leaving server's API in good order. etcd runs on, until its member is removed.
# shellcheck source=/dev/null
. /opt/slipway/lib.sh

if [[ -e /etc/slipway/keepalived.conf ]]; then
  systemctl disable --now keepalived
fi
rm -f /etc/kubernetes/manifests/kube-{apiserver,controller-manager,scheduler}.yaml
