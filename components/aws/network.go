package aws

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// vpc is Slipway's own, or the user's.
type vpc interface {
	id() pulumi.StringOutput
	// forPool returns a pool's subnets by zone.
	forPool(pool infra.Hardware) (map[string][]subnet, error)
	// forBalancer returns at most one subnet in each zone. A load balancer that lost a subnet would
	// be replaced, and its name with it, so it keeps those that it has, which are given by zone.
	forBalancer(public bool, serverZones []string, has map[string]string) ([]subnet, error)
}

type subnet struct {
	id pulumi.StringInput
	// routed must exist before packets can leave the subnet.
	routed []pulumi.Resource
}

func idsOf(subnets []subnet) (ids pulumi.StringArray, routed []pulumi.Resource) {
	for _, one := range subnets {
		ids, routed = append(ids, one.id), append(routed, one.routed...)
	}
	return ids, routed
}

// inOrder flattens subnets by zone.
func inOrder(byZone map[string][]subnet) []subnet {
	var all []subnet
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		all = append(all, byZone[zone]...)
	}
	return all
}

func (a *account) DeclareNetwork(ctx *pulumi.Context, spec infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error) {
	a.shared = infra.NewScope(ctx, a.cluster.Component, a.provider, opts)
	var serverZones []string
	for _, pool := range spec.Pools {
		if pool.Server {
			serverZones = append(serverZones, pool.Zones...)
		}
	}
	serverZones = slices.Compact(slices.Sorted(slices.Values(serverZones)))

	// What can still be refused comes before the first resource.
	zoneID, err := a.findZone(ctx, spec)
	if err != nil {
		return nil, err
	}
	if a.existing != nil {
		a.vpc, err = a.existing, a.existing.adopt(spec, serverZones)
	} else {
		a.vpc, err = a.newVPC(spec, serverZones[0])
	}
	if err != nil {
		return nil, err
	}

	network := &infra.Network{ID: a.vpc.id()}
	var nodeSubnets []subnet
	for _, pool := range spec.Pools {
		byZone, err := a.vpc.forPool(pool)
		if err != nil {
			return nil, err
		}
		nodeSubnets = append(nodeSubnets, inOrder(byZone)...)
	}
	ids, _ := idsOf(nodeSubnets)
	network.SubnetIDs = ids.ToStringArrayOutput().ApplyT(func(ids []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}).(pulumi.StringArrayOutput)

	if network.Resource, err = a.declareRecords(); err != nil {
		return nil, err
	}
	if network.Ready, err = a.declareSharedGroups(spec); err != nil {
		return nil, err
	}
	return network, a.declareAPI(network, spec, serverZones, zoneID)
}
