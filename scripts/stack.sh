#!/usr/bin/env bash
# usage: stack.sh STACK up|down|diagnose|destroy|PULUMI_COMMAND [ARGUMENT...]
# Runs Pulumi on a stack whose state is a file in .slipway/, with a generated passphrase.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
stack=$1 action=$2
shift 2
cd "$root"

file=Pulumi.$stack.yaml
state=$private/state/.pulumi/stacks/slipway/$stack.json
kubeconfig=kubeconfig
[[ $stack == dev ]] || kubeconfig=kubeconfig.$stack
why_root="to make the local machines' network namespaces, mounts and containers"

export PULUMI_BACKEND_URL=file://$private/state PULUMI_CONFIG_PASSPHRASE_FILE=$private/passphrase
unset PULUMI_CONFIG_PASSPHRASE

# Pulumi writes the passphrase's salt into the stack file. It gets a copy, so that the tracked file stays clean.
select_stack() {
  local salt=$private/salt.$stack.yaml
  config=$private/$file
  # From here on, what is written is state, a passphrase or a kubeconfig.
  umask 077
  mkdir -p "$private/state"
  [[ -s $PULUMI_CONFIG_PASSPHRASE_FILE ]] || head -c 32 /dev/urandom | base64 >"$PULUMI_CONFIG_PASSPHRASE_FILE"
  if ! stack_exists; then
    mkdir -p "$private/init"
    printf 'name: slipway\nruntime: go\n' >"$private/init/Pulumi.yaml"
    rm -f "$private/init/$file"
    grep '^encryptionsalt:' "$file" >"$private/init/$file" || rm "$private/init/$file"
    pulumi --non-interactive --cwd "$private/init" stack init --no-select "$stack" >/dev/null
    grep '^encryptionsalt:' "$private/init/$file" >"$salt"
  fi
  cat "$file" >"$config"
  grep -q '^encryptionsalt:' "$file" || { echo && cat "$salt"; } >>"$config"
}

stack_exists() { [[ -e $state ]]; }

# has_resources PROVIDER
has_resources() { grep -q "\"pulumi:providers:$1\"" "$state"; }

output() { pulumi stack output --stack "$stack" --show-secrets "$1"; }

# A reboot of the host stops a local cluster.
start_if_stopped() {
  local cluster
  cluster=$(output networkId 2>/dev/null) || return 0
  if grep -q "^$cluster .* stopped$" <(slipway-local list); then
    say "Starting the stopped machines"
    slipway-local start "$cluster"
  fi
}

set_up() {
  local effective version
  # First, so that a fault in the stack file does not wait for the whole toolchain.
  say "Building slipway, and checking $file"
  go build -ldflags '-s -w' -o "$private/bin/" ./cmd/slipway
  effective=$(slipway check "$file" 2>"$private/findings") || die "$file has faults:"$'\n'"$(cat "$private/findings")"
  version=$(sed -n '/^  "kubernetes": {/,/^  }/s/.*"version": "\(.*\)".*/\1/p' <<<"$effective")
  cloud=$(sed -n 's/^  "cloud": "\(.*\)".*/\1/p' <<<"$effective")
  scripts/toolchain.sh
  if [[ $cloud == local ]]; then scripts/mirror.sh "$version"; else scripts/cloud-plugin.sh "$cloud"; fi
}

up() {
  set_up
  select_stack
  if [[ $cloud == local ]]; then
    ask_for_root "$why_root"
    start_if_stopped
  fi
  pulumi up --stack "$stack" --config-file "$config" --yes --skip-preview --suppress-outputs "$@"
  output kubeconfig >"$kubeconfig"
  printf '\nThe cluster is ready. To use it, paste:\n\n  export KUBECONFIG=%q PATH=%q:"%s"; kubectl get nodes\n\n' \
    "$root/$kubeconfig" "$private/bin" "\$PATH"
}

down() {
  if stack_exists; then
    scripts/toolchain.sh
    select_stack
    # By the state, since the stack file may have changed.
    if has_resources slipway-local; then ask_for_root "${why_root/make/remove}"; fi
    for cloud in aws openstack; do
      if has_resources "$cloud"; then scripts/cloud-plugin.sh "$cloud"; fi
    done
    pulumi destroy --stack "$stack" --config-file "$config" --yes --skip-preview --suppress-outputs "$@"
  else
    say "Stack $stack was never brought up"
  fi
  rm -f "$kubeconfig"
}

[[ -e $file ]] || die "$file does not exist; copy Pulumi.dev.yaml to start one"
case $action in
up | down) "$action" "$@" ;;
diagnose | destroy)
  set_up
  select_stack
  [[ $action/$cloud != destroy/local ]] || ask_for_root "${why_root/make/remove}"
  exec slipway "$action" --stack "$stack" --config-file "$config" "$@"
  ;;
preview | refresh)
  set_up
  select_stack
  exec pulumi "$action" --stack "$stack" --config-file "$config" "$@"
  ;;
*)
  select_stack
  PULUMI_STACK=$stack exec pulumi "$action" "$@"
  ;;
esac
