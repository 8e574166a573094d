#!/usr/bin/env bash
# usage: day2.sh [GO_TEST_FLAG...]
# Runs the tests of later changes, which need a second Kubernetes and an S3 server.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"
cd "$root"

scripts/mirror.sh 1.33.4
scripts/mirror.sh 1.34.3
weed=$(conda_prefix seaweedfs-4.18 seaweedfs=4.18)
ln -sfn "$weed/bin/weed" "$private/bin/weed"
scripts/test.sh -tags day2 -run '^TestDay2' "$@" ./tests
