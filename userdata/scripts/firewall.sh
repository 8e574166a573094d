#!/bin/bash
# Safe to run again: it touches no chain of kube-proxy or the CNI.
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
need iptables iptables

for tool in iptables ip6tables; do
  "$tool-restore" -w 30 --noflush "/etc/slipway/$tool.rules"
  while read -r word _; do
    case $word in
    \**) table=${word#\*} ;;
    :SLIPWAY-*)
      jump=("${word#:SLIPWAY-}" -j "${word#:}")
      "$tool" -w 30 -t "$table" -C "${jump[@]}" 2>/dev/null || "$tool" -w 30 -t "$table" -A "${jump[@]}"
      ;;
    esac
  done <"/etc/slipway/$tool.rules"
done
