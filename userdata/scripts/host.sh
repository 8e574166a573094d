#!/bin/bash
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /etc/slipway/host.env

# Decided once, so that a reboot brings back the same Node.
identity=/var/lib/slipway/node.env
if [[ ! -s $identity ]]; then
  facts=$(cloud-init query -f '{{v1.instance_id}}|{{v1.local_hostname}}|{{ds.meta_data.local_ipv4}}|{{v1.availability_zone}}' || true)
  IFS='|' read -r id name address zone <<<"${facts,,}"
  [[ $id && $id != ci_missing* ]] || die "cloud-init knows no instance id"
  [[ $PROVIDER_ID_PREFIX != *'{zone}'* || $zone == *-* ]] || die "cloud-init knows no availability zone"
  [[ $NAME_FROM == host ]] || name=$id
  [[ $name =~ ^[a-z0-9][a-z0-9.-]*$ && $name != none ]] || name=$(uname -n | tr '[:upper:]' '[:lower:]')
  if [[ $(ip -4 -o address) != *" inet $address/"* ]]; then
    link=$(ip -4 route show default | sed -nE '1s/.* dev ([^ ]+).*/\1/p')
    address=$(ip -4 -o address show dev "$link" | sed -nE '1s|.* inet ([0-9.]+).*|\1|p')
  fi
  [[ $address ]] || die "this machine has no IPv4 address"
  echo "node $name at $address"
  printf 'NODE_NAME=%s\nNODE_IP=%s\nPROVIDER_ID=%s\n' "$name" "$address" "${PROVIDER_ID_PREFIX/\{zone\}/$zone}$id" >"$identity"
fi

contained=$(systemd-detect-virt --container || true)
if [[ $contained == none ]]; then
  modprobe -a overlay br_netfilter nf_conntrack
  # kube-proxy's own measure. It is set here, so that the pool's sysctls have the last word.
  connections=$(($(nproc) * 32768)) limit=net.netfilter.nf_conntrack_max
  (($(sysctl -n $limit) >= connections)) || sysctl -qw "$limit=$connections"
  swapoff -a
fi

while IFS= read -r setting; do
  if [[ $contained == none || $setting == net.* ]]; then
    sysctl -qw "$setting"
  else
    echo "leaving ${setting%%=*} to the container's host"
  fi
done </etc/sysctl.d/99-slipway.conf

if [[ $NODE_LOCAL_DNS ]]; then
  [[ -e /sys/class/net/nodelocaldns ]] || ip link add nodelocaldns type dummy 2>/dev/null || ip link add nodelocaldns type bridge
  ip address replace "$NODE_LOCAL_DNS/32" dev nodelocaldns scope link
  ip link set nodelocaldns up
fi
