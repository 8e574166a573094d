#!/bin/bash
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /var/lib/slipway/node.env
need keepalived keepalived

link=$(ip -4 -o address show to "$NODE_IP" | cut -d' ' -f2)
sed "s/@LINK@/$link/" /etc/slipway/keepalived.conf >/etc/keepalived/keepalived.conf
systemctl enable keepalived
systemctl restart keepalived
