#!/usr/bin/env bash
# usage: clouds.sh [GO_TEST_FLAG...]
# Runs the tests that need moto or OpenStack.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"
cd "$root"

scripts/cloud-plugin.sh aws openstack
moto=$(conda_prefix moto-5.1.22 moto=5.1.22 flask flask-cors)
printf '#!/usr/bin/env bash\nexec %q -P %q "$@"\n' "$moto/bin/python" "$root/tests/moto.py" | install /dev/stdin "$private/bin/moto_server"
# A bed that runs already is used as it is.
[[ ${SLIPWAY_OPENSTACK:-} ]] || TEST_WRAPPER="$root/tests/openstack/run.sh $(tests/openstack/install.sh)"
TEST_WRAPPER=${TEST_WRAPPER:-} scripts/test.sh -tags clouds -run '^Test(AWS|OpenStack)' "$@" ./tests
