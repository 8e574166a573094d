package local

import (
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

type network struct {
	pulumi.CustomResourceState
	Endpoint pulumi.StringOutput `pulumi:"endpoint"`
}

type securityGroup struct {
	pulumi.CustomResourceState
	Name pulumi.StringOutput `pulumi:"name"`
}

type machine struct {
	pulumi.CustomResourceState
	Address pulumi.StringOutput `pulumi:"address"`
}

func register(ctx *pulumi.Context, token, name string, inputs pulumi.Map, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	version := pulumi.Version(strings.TrimPrefix(localcloud.Version, "v"))
	return ctx.RegisterResource(token, name, inputs, resource, pulumi.Composite(opts...), version)
}

func (c cloud) DeclareNetwork(ctx *pulumi.Context, name string, spec infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error) {
	rules, err := spec.Firewall.Matches(spec.Ranges, firewall.IPv4)
	if err != nil {
		return nil, err
	}
	var declared network
	err = register(ctx, localcloud.NetworkType, name, pulumi.Map{
		"cluster": pulumi.String(spec.ClusterID), "cidr": pulumi.String(spec.CIDR.String()), "mtu": pulumi.Int(spec.MTU),
		"apiPort": pulumi.Int(c.args.APIPort), "rules": pulumi.ToStringArray(rules),
	}, &declared, opts...)
	if err != nil {
		return nil, err
	}
	id := declared.ID().ToStringOutput()
	balancer := netip.AddrPortFrom(localcloud.LayoutOf(spec.CIDR).LoadBalancer, firewall.APIPort)
	return &infra.Network{
		Resource: &declared, ID: id,
		// The bridge is the network's one subnet.
		SubnetIDs:    pulumi.StringArray{id}.ToStringArrayOutput(),
		NodeEndpoint: pulumi.String(balancer.String()).ToStringOutput(), Endpoint: declared.Endpoint,
	}, nil
}

func (cloud) DeclarePool(ctx *pulumi.Context, name string, spec infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error) {
	rules, err := spec.Firewall.Matches(spec.Ranges, firewall.IPv4)
	if err != nil {
		return nil, err
	}
	var group securityGroup
	err = register(ctx, localcloud.SecurityGroupType, name, pulumi.Map{
		"cluster": spec.Network.ID, "name": pulumi.String(spec.Name), "rules": pulumi.ToStringArray(rules),
	}, &group, opts...)
	if err != nil {
		return nil, err
	}
	pool := &infra.Pool{SecurityGroupID: group.ID().ToStringOutput(), Addresses: pulumi.StringMap{}}
	for _, wanted := range spec.Machines {
		tags, err := json.Marshal(wanted.Tags)
		if err != nil {
			return nil, err
		}
		var declared machine
		err = register(ctx, localcloud.MachineType, wanted.Name, pulumi.Map{
			"cluster": spec.Network.ID, "name": pulumi.String(wanted.Name), "group": pulumi.String(spec.Name),
			"server": pulumi.Bool(wanted.Tags.Server), "tags": pulumi.String(tags), "userdata": wanted.Userdata,
		}, &declared, pulumi.Composite(opts...), pulumi.DependsOn([]pulumi.Resource{spec.Prepared, &group}),
			// Userdata matters on the first boot only. A change that needs a new machine gives it a new name.
			pulumi.IgnoreChanges([]string{"userdata"}))
		if err != nil {
			return nil, err
		}
		pool.Machines, pool.Addresses[wanted.Name] = append(pool.Machines, &declared), declared.Address
	}
	return pool, nil
}
