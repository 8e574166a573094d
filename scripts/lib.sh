# shellcheck shell=bash
# What Slipway's set-up scripts share: where things are kept, and how root is asked for.

set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Built once per user, and shared between checkouts.
export SLIPWAY_CACHE=${SLIPWAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/slipway}
# This checkout's programs, state and passphrase. Ignored by git.
private=$root/.slipway

# One setting for every build, so that all of them share Go's build cache.
export CGO_ENABLED=0
export PATH=$private/bin:$PATH
export PULUMI_HOME=$private/pulumi
export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# ask_for_root REASON
ask_for_root() {
  ((EUID == 0)) && return
  command -v sudo >/dev/null || die "root is needed $1, and sudo is not installed"
  say "Using sudo $1"
  sudo -n true 2>/dev/null || sudo -v
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# digest FILE... prints a short key that changes with the files' contents.
digest() { cat "$@" | sha256sum | cut -c1-12; }

# need_packages COMMAND=PACKAGE... installs the host packages whose commands are missing.
need_packages() {
  local pair missing=()
  for pair in "$@"; do
    PATH=$PATH:/usr/sbin:/sbin command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || die "install these with your package manager, then run this again: ${missing[*]}"
  ask_for_root "to install ${missing[*]}"
  # A third-party source that is down must not stop this; the install fails if it matters.
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "${missing[@]}" >/dev/null
}

# conda_prefix NAME PACKAGE... installs packages from conda-forge once, and prints their folder.
conda_prefix() {
  local prefix=$SLIPWAY_CACHE/conda/$1
  shift
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba >/dev/null || die "micromamba is not installed; see the README"
    say "Installing $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --root-prefix "$SLIPWAY_CACHE/conda/.root" --prefix "$prefix" \
      --override-channels --channel conda-forge "$@" >&2 || die "conda-forge could not supply $*"
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

# Tools are keyed by their sources, so a changed version is built again and nothing else is.
tools=$SLIPWAY_CACHE/tools/$(digest "$root"/tools/{,resource-kubernetes/}go.mod "$root"/tools/{coredns,flanneld,language-go,resource-kubernetes}/*.go)

# goflags MODULE_FOLDER. Building and linting use the same, or each would compile the module's dependencies.
goflags() {
  go env GOFLAGS | tr '\n' ' '
  # Optimising the generated Kubernetes SDK would take most of the build, for code that barely runs.
  [[ $1 != tools/resource-kubernetes ]] || echo "'-gcflags=github.com/pulumi/pulumi-kubernetes/sdk/...=-N -l -dwarf=false'"
}

# build_tool NAME MODULE_FOLDER PACKAGE [LINKER_FLAG]
build_tool() {
  [[ -x $tools/$1 ]] && return
  say "Building $1 (once)"
  GOFLAGS=$(goflags "$2") go build -C "$root/$2" -ldflags "-s -w ${4:-}" -o "$tools/$1.partial" "$3"
  mv "$tools/$1.partial" "$tools/$1"
}

# module_version FOLDER MODULE
module_version() { go list -C "$root/$1" -m -f '{{.Version}}' "$2"; }

# install_plugin NAME-VERSION FILE... leaves the plugin's folder in $plugin.
install_plugin() {
  plugin=$PULUMI_HOME/plugins/resource-$1
  shift
  mkdir -p "$plugin"
  ln -sf "$@" "$plugin/"
}
