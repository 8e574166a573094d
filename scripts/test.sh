#!/usr/bin/env bash
# usage: test.sh [GO_TEST_FLAG...] PACKAGE
# Runs go test with the test bed on PATH. TEST_WRAPPER is a command to run ./tests under.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

need_packages ip=iproute2 nsenter=util-linux
ln -sfn "$(conda_prefix shellcheck-0.11.0 shellcheck=0.11.0)/bin/shellcheck" "$private/bin/shellcheck"
go build -ldflags '-s -w' -o "$private/bin/slipway-program" .

flags=("${@:1:$#-1}" -ldflags '-s -w' -timeout 80m)
if [[ ${!#} == ./... ]]; then
  mapfile -t packages < <(go list ./... | grep -v '/tests$')
  go test "${flags[@]}" "${packages[@]}"
fi

ask_for_root "to run ./tests, which makes network namespaces and sends packets from inside machines"
sudo=
((EUID == 0)) || sudo="sudo --preserve-env=CI,SLIPWAY_CACHE,SLIPWAY_OPENSTACK,PULUMI_HOME,KUBERNETES"
go test "${flags[@]}" -exec "$sudo env 'PATH=$PATH:/usr/sbin:/sbin' ${TEST_WRAPPER:-}" -count 1 -v ./tests
