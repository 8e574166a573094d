#!/bin/bash
# Runs one boot step within its deadline. Slipway reads these lines from the console.
# shellcheck source=/dev/null
. /etc/slipway/step.env
step=$1

report() {
  while IFS= read -r line || [[ $line ]]; do
    printf '%s\n' "$line"
    printf 'slipway[%s]%s %s\n' "$step" "$1" "$line" 2>/dev/null >>/dev/console
  done
}

mkdir -p /var/lib/slipway
report '!' <<<started
timeout --verbose -k 5 "$STEP_TIMEOUT" "/opt/slipway/$step.sh" 2>&1 | report :
if ((PIPESTATUS[0])); then
  report '!' <<<failed
  exit 1
fi
sync -f /var/lib/slipway
touch "/var/lib/slipway/$step.done"
report '!' <<<"done"
