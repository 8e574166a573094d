package aws

import (
	"cmp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	// Images come with 8 GiB, which a few container images fill.
	defaultVolumeSize = 50
	// One hop reaches the host, and no pod.
	metadataHops = 1
)

// pool is what a pool's instances and its launch template have in common.
type pool struct {
	*account
	infra.Scope
	spec           infra.PoolSpec
	subnets        map[string][]subnet
	securityGroups pulumi.StringArray
	profileName    pulumi.StringOutput
	volume         infra.Volume
	// ready must exist before a machine boots.
	ready []pulumi.Resource
}

func (a *account) DeclarePool(ctx *pulumi.Context, name string, spec infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error) {
	p := &pool{account: a, Scope: infra.NewScope(ctx, name, a.provider, opts), spec: spec, volume: *cmp.Or(spec.RootVolume, &infra.Volume{})}
	p.volume.Size, p.volume.Type = cmp.Or(p.volume.Size, defaultVolumeSize), cmp.Or(p.volume.Type, "gp3")
	var err error
	if p.subnets, err = a.vpc.forPool(spec.Hardware); err != nil {
		return nil, err
	}
	if p.profileName, err = a.profile(spec.Hardware); err != nil {
		return nil, err
	}

	// Even with no rule: a running member of a group cannot be given another security group later.
	own, err := a.newGroup(p.Scope, name, "pool-"+spec.Pool, a.tags("pool-"+spec.Pool))
	if err != nil {
		return nil, err
	}
	declared := &infra.Pool{SecurityGroupID: own.ID().ToStringOutput(), DeclareMachine: p.declareServer}
	declared.Rules, err = a.declareIngress(p.Scope, "in", declared.SecurityGroupID, spec.Firewall.OnSomePools(), spec.Ranges)
	if err != nil {
		return nil, err
	}
	p.securityGroups = append(pulumi.StringArray{a.groups[firewall.Cluster], declared.SecurityGroupID}, pulumi.ToStringArray(spec.SecurityGroups)...)
	if spec.Server {
		p.securityGroups = append(p.securityGroups, a.groups[firewall.Servers])
	}
	_, routed := idsOf(inOrder(p.subnets))
	p.ready = slices.Concat(declared.Rules, routed)

	if spec.Group != nil {
		return declared, p.declareGroup(declared)
	}
	return declared, nil
}

func (p *pool) machineTags(name string, own rollout.Tags) pulumi.StringMap {
	tags := p.cluster.TagsWith(infra.EncodeTags(own))
	tags["Name"], tags[p.clusterTag()] = name, "owned"
	return pulumi.ToStringMap(tags)
}
