#!/bin/bash
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

die() {
  echo "$*"
  exit 1
}

# retry TIMES COMMAND...
retry() {
  local try times=$1
  shift
  for ((try = 1; ; try++)); do
    "$@" && return
    ((try < times)) || die "giving up after $try tries"
    sleep $((try * 2))
  done
}

# need COMMAND PACKAGE
need() {
  command -v "$1" >/dev/null && return
  retry 5 apt-get -qq update
  DEBIAN_FRONTEND=noninteractive retry 5 apt-get -qq -y -o DPkg::Lock::Timeout=60 install "$2"
}
