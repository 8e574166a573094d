#!/bin/bash
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
need chronyd chrony

# Not before now: the package would ask what to do about a file that it did not write.
install -m 0644 /etc/slipway/chrony.conf /etc/chrony/chrony.conf
systemctl restart chrony
