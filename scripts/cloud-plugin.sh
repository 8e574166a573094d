#!/usr/bin/env bash
# usage: cloud-plugin.sh aws|openstack...
# Puts each cloud's Pulumi plugin into .slipway/: the official one where it is installed, and
# otherwise a stand-in that serves the same Terraform provider, built once.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

aws_provider=5.100.0 openstack_provider=v3.4.0
tools=$SLIPWAY_CACHE/tools/terraform-$(digest "$root"/tools/resource-terraform/{go.mod,*.go})

# Each prints the path of the Terraform provider.
terraform_aws() {
  find "$(conda_prefix "terraform-provider-aws-$aws_provider" "terraform-provider-aws=$aws_provider")" -type f -name 'terraform-provider-aws_*'
}

terraform_openstack() {
  local folder=$SLIPWAY_CACHE/tools/terraform-provider-openstack-$openstack_provider
  if [[ ! -x $folder/terraform-provider-openstack ]]; then
    say "Building terraform-provider-openstack (once)"
    GOBIN=$folder go install -ldflags '-s -w' "github.com/terraform-provider-openstack/terraform-provider-openstack/v3@$openstack_provider"
  fi
  echo "$folder/terraform-provider-openstack"
}

for cloud; do
  case $cloud in
  aws) version=$(module_version . github.com/pulumi/pulumi-aws/sdk/v6) ;;
  openstack) version=v$(sed -n 's/^const providerVersion = "\(.*\)"$/\1/p' "$root/components/openstack/register.go") ;;
  *) die "$cloud is not a cloud with a plugin; use aws or openstack" ;;
  esac
  official=$HOME/.pulumi/plugins/resource-$cloud-$version
  if [[ -x $official/pulumi-resource-$cloud ]]; then
    install_plugin "$cloud-$version" "$official"/*
    continue
  fi
  need_packages setpriv=util-linux
  build_tool resource-terraform tools/resource-terraform .
  provider=$("terraform_$cloud")
  install_plugin "$cloud-$version" "$tools/resource-terraform"
  mv -f "$plugin/resource-terraform" "$plugin/pulumi-resource-$cloud"
  # It would outlive the plugin, which the engine kills.
  printf '#!/usr/bin/env bash\nexec setpriv --pdeathsig KILL %q\n' "$provider" | install /dev/stdin "$plugin/terraform-provider-$cloud"
done
