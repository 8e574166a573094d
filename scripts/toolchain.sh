#!/usr/bin/env bash
# Puts Pulumi, its plugins and Slipway's own programs into .slipway/.
# Official builds are used where present; the rest is built from Go modules, once.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

mkdir -p "$private/bin" "$PULUMI_HOME/plugins"

install_cli() {
  local needed official found
  needed=$(module_version tools github.com/pulumi/pulumi/pkg/v3)
  official=$(PATH=${PATH//"$private/bin:"/} command -v pulumi || true)
  if [[ -n $official ]]; then
    found=$("$official" version 2>/dev/null || true)
    if [[ $(printf '%s\n' "$needed" "$found" | sort -V | head -n 1) == "$needed" ]]; then
      ln -sfn "$official" "$private/bin/pulumi"
      return
    fi
    say "$official is ${found:-broken}, and Slipway needs $needed or later"
  fi
  build_tool pulumi tools github.com/pulumi/pulumi/pkg/v3/cmd/pulumi \
    "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$needed"
  # The CLI looks for its language host beside itself.
  build_tool pulumi-language-go tools ./language-go
  ln -sfn "$tools/pulumi" "$private/bin/pulumi"
}

install_kubernetes_plugin() {
  local provider=github.com/pulumi/pulumi-kubernetes/provider/v4 version folder sources
  version=$(module_version . github.com/pulumi/pulumi-kubernetes/sdk/v4)
  folder=$HOME/.pulumi/plugins/resource-kubernetes-$version
  if [[ ! -x $folder/pulumi-resource-kubernetes ]]; then
    folder=$tools/kubernetes
    # It reports the SDK's version, because the engine takes no other.
    build_tool kubernetes/pulumi-resource-kubernetes tools/resource-kubernetes . "-X $provider/pkg/version.Version=$version"
    if [[ ! -e $folder/terraform-mapping.json ]]; then
      sources=$(go list -C "$root/tools/resource-kubernetes" -m -f '{{.Dir}}' "$provider")/cmd/pulumi-resource-kubernetes
      install -m 0644 "$sources/schema.json" "$sources/terraform-mapping.json" "$folder"
    fi
  fi
  install_plugin "kubernetes-$version" "$folder"/*
}

install_slipway() {
  say "Building Slipway"
  go build -C "$root" -ldflags '-s -w' -o "$private/bin/" ./cmd/...
  install_plugin "slipway-local-$(slipway-local version)" "$private/bin/slipway-local"
  mv -f "$plugin/slipway-local" "$plugin/pulumi-resource-slipway-local"
}

install_cli
install_kubernetes_plugin
install_slipway
