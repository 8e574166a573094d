package openstack

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

type subnet struct {
	id, networkID pulumi.StringInput
	// routed must exist before packets can leave the subnet, or a port in it can have a floating IP.
	routed []pulumi.Resource
}

func (a *account) DeclareNetwork(ctx *pulumi.Context, spec infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error) {
	a.shared, a.routedPods = infra.NewScope(ctx, a.cluster.Component, a.provider, opts), spec.RoutedPods
	// What can still be refused comes before the first resource.
	zoneID, err := a.findZone(ctx, spec.DNS)
	if err != nil {
		return nil, err
	}
	network := &infra.Network{}
	if a.existing == nil {
		err = a.declareOwnNetwork(network, spec)
	} else {
		var ids []string
		for _, pool := range spec.Pools {
			ids = append(ids, a.existing.subnetIDs(pool)...)
		}
		network.ID = pulumi.String(a.existing.NetworkID).ToStringOutput()
		network.SubnetIDs = pulumi.ToStringArray(slices.Compact(slices.Sorted(slices.Values(ids)))).ToStringArrayOutput()
	}
	if err != nil {
		return nil, err
	}
	if network.Resource, err = a.declareRecords(network.ID); err != nil {
		return nil, err
	}
	if network.Ready, err = a.declareSharedGroups(spec); err != nil {
		return nil, err
	}
	return network, a.declareAPI(network, spec, zoneID)
}

func (a *account) declareOwnNetwork(network *infra.Network, spec infra.NetworkSpec) error {
	s := a.shared
	declared, err := register[plain](s, s.Name("network"), networkArgs{Name: a.nameOf("network"), MTU: spec.MTU, AdminStateUp: true, Tags: a.tags()})
	if err != nil {
		return err
	}
	router, err := register[plain](s, s.Name("router"),
		routerArgs{Name: a.nameOf("router"), ExternalNetworkID: a.external.network.ID, AdminStateUp: true, Tags: a.tags()})
	if err != nil {
		return err
	}
	network.ID, a.subnets = declared.ID().ToStringOutput(), map[string]subnet{}
	layout := layoutOf(spec.CIDR)
	if !a.args.hasOctavia() {
		delete(layout, balancerSubnet)
	}
	for _, name := range slices.Sorted(maps.Keys(layout)) {
		one, err := register[plain](s, s.Name(name), subnetArgs{
			Name: a.nameOf(name), NetworkID: network.ID, CIDR: layout[name].String(), IPVersion: 4, DNSNameservers: spec.DNSServers, Tags: a.tags(),
		})
		if err != nil {
			return err
		}
		routed, err := register[plain](s, s.Name(name), routerInterfaceArgs{RouterID: router.ID(), SubnetID: one.ID()})
		if err != nil {
			return err
		}
		a.subnets[name] = subnet{one.ID(), network.ID, []pulumi.Resource{routed}}
	}
	network.SubnetIDs = pulumi.StringArray{a.subnets[serversSubnet].id, a.subnets[workersSubnet].id}.ToStringArrayOutput()
	return nil
}

// subnetOf spreads a pool's machines over its subnets.
func (a *account) subnetOf(pool infra.Hardware, slot int) subnet {
	switch {
	case a.existing != nil:
		ids := a.existing.subnetIDs(pool)
		return a.existing.subnet(ids[slot%len(ids)])
	case pool.Server:
		return a.subnets[serversSubnet]
	default:
		return a.subnets[workersSubnet]
	}
}

func (a *account) apiSubnet() subnet {
	switch {
	case a.existing != nil:
		return a.existing.subnet(a.existing.apiSubnetID())
	case a.args.hasOctavia():
		return a.subnets[balancerSubnet]
	default:
		return a.subnets[serversSubnet]
	}
}
