STACK ?= dev
# The Kubernetes that `make mirror` adds, and that the tests boot.
export KUBERNETES ?= 1.34.3

.PHONY: up preview diagnose down tools mirror lint test test-quick test-long test-day2 test-clouds test-cycles test-cgroup2 golden

up preview diagnose down:
	@scripts/stack.sh $(STACK) $@

tools:
	@scripts/toolchain.sh

mirror: tools
	@scripts/mirror.sh $(KUBERNETES)

lint:
	@scripts/lint.sh

# Everything but the long suites. It boots real clusters.
test: mirror
	@scripts/test.sh ./...

# Only what boots nothing.
test-quick: mirror
	@scripts/test.sh -short ./...

# Repair, reboots and interrupted runs, on really booted clusters.
test-long: mirror
	@scripts/test.sh -tags long -run '^TestLong' ./tests

# Rolls, an upgrade, kills, repairs and a restore, on a really booted cluster under load.
test-day2: mirror
	@tests/day2.sh

# AWS on moto and a real OpenStack, through the real providers, booting what their APIs were given.
test-clouds: mirror
	@tests/clouds.sh

# `make up` and `make down` ten times, comparing the host before and after.
test-cycles: mirror
	@tests/cycles.sh

# A cluster on a cgroup v2 host, in QEMU.
test-cgroup2: mirror
	@tests/cgroup2/run.sh

# Rewrites the golden files. The run that does so fails, so that recording cannot be left on.
golden:
	-@CGO_ENABLED=0 go test ./userdata -run Golden -update
