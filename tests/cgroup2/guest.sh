#!/bin/sh
# The virtual machine's one job. Its output is the serial console.
set -eu
exec >/dev/console 2>&1
export PATH="/opt/bin:$PATH" HOME=/root USER=root CI=true SLIPWAY_CACHE=/opt/cache PULUMI_HOME=/opt/pulumi
modprobe br_netfilter
ip link set lo up
tests -test.run '^TestOnCgroupV2$' -test.v -test.timeout 70m
