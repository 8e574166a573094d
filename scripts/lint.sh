#!/usr/bin/env bash
# Lints all Go code, tests and tools included, and every script.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

golangci=$(conda_prefix golangci-lint-2.12.2 golangci-lint=2.12.2)/bin/golangci-lint
shellcheck=$(conda_prefix shellcheck-0.11.0 shellcheck=0.11.0)/bin/shellcheck

git ls-files -z '*.sh' .ci/run | xargs -0 "$shellcheck" --external-sources
for module in . tools tools/resource-{kubernetes,terraform}; do
  say "Linting $module"
  (export GOFLAGS && GOFLAGS=$(goflags "$module") && cd "$module" && "$golangci" run --config "$root/.golangci.yml" ./... && go vet -tags long,clouds,day2 ./...)
done
