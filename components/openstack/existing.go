package openstack

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

const existingPath = "network.existing."

// existingNetwork is the user's, and those that pools name. Slipway adds ports to them, and changes nothing else.
type existingNetwork struct {
	*account
	infra.Existing
	// known is by subnet id, and subnetsOf by network id.
	known     map[string]knownSubnet
	subnetsOf map[string][]string
	// mtu is the smallest of the networks'.
	mtu int
}

// knownSubnet is zero for an id that a preview cannot know.
type knownSubnet struct {
	networkID string
	cidr      netip.Prefix
}

func (e *existingNetwork) lookUpNetwork(ctx *pulumi.Context, f *components.Findings, path, id string) {
	if _, done := e.subnetsOf[id]; done || id == "" {
		return
	}
	if id == infra.Unknown {
		e.subnetsOf[id] = []string{infra.Unknown}
		return
	}
	network, err := call[foundNetwork](ctx, e.provider, getNetwork{NetworkID: id})
	var subnets foundIDs
	if err == nil {
		subnets, err = call[foundIDs](ctx, e.provider, getSubnetIDs{NetworkID: id, IPVersion: 4})
	}
	switch {
	case err != nil:
		f.Add(path, id, "could not be found; give a network's id: %v", err)
	case len(subnets.IDs) == 0:
		f.Add(path, id, "has no IPv4 subnet; add one")
	default:
		e.subnetsOf[id], e.mtu = slices.Sorted(slices.Values(subnets.IDs)), min(network.MTU, cmp.Or(e.mtu, network.MTU))
	}
}

// lookUpSubnets checks that they are of a network, if one is given.
func (e *existingNetwork) lookUpSubnets(ctx *pulumi.Context, f *components.Findings, path, networkID string, ids []string) {
	for _, id := range ids {
		if id == infra.Unknown {
			continue
		}
		if _, done := e.known[id]; !done {
			found, err := call[foundSubnet](ctx, e.provider, getSubnet{SubnetID: id})
			cidr, _ := netip.ParsePrefix(found.CIDR)
			if err != nil || !cidr.Addr().Is4() {
				f.Add(path, id, "could not be found; give an IPv4 subnet's id: %v", cmp.Or[any](err, found.CIDR))
				continue
			}
			e.known[id] = knownSubnet{found.NetworkID, cidr}
			e.lookUpNetwork(ctx, f, path, found.NetworkID)
		}
		if in := e.known[id].networkID; networkID != "" && in != networkID {
			f.Add(path, id, "is in the network %s; use a subnet of %s", in, networkID)
		}
	}
}

func (e *existingNetwork) lookUpPool(ctx *pulumi.Context, f *components.Findings, pool infra.Hardware) {
	e.lookUpNetwork(ctx, f, pool.Path("networkId"), pool.NetworkID)
	e.lookUpSubnets(ctx, f, pool.Path("subnetIds"), pool.NetworkID, e.subnetIDs(pool))
}

// survey returns the range that the subnets in use span.
func (e *existingNetwork) survey(ctx *pulumi.Context, pools []infra.Hardware) (infra.Survey, error) {
	var f components.Findings
	e.lookUpNetwork(ctx, &f, existingPath+"networkId", e.NetworkID)
	e.lookUpSubnets(ctx, &f, existingPath+"nodeSubnetIds", e.NetworkID, e.subnetIDs(infra.Hardware{}))
	e.lookUpSubnets(ctx, &f, existingPath+"apiSubnetIds", e.NetworkID, e.APISubnetIDs)
	if id := e.args.LoadBalancerSubnet; id != "" {
		e.lookUpSubnets(ctx, &f, "openstack.loadBalancerSubnet", "", []string{id})
	}
	if len(f) > 0 {
		return infra.Survey{}, f
	}
	for _, pool := range pools {
		e.lookUpPool(ctx, &f, pool)
	}
	var ranges []netip.Prefix
	for _, one := range e.known {
		ranges = append(ranges, one.cidr)
	}
	return infra.Survey{CIDR: infra.Cover(ranges), MTU: e.mtu}, f.Err()
}

func (e *existingNetwork) subnetIDs(pool infra.Hardware) []string {
	switch {
	case len(pool.SubnetIDs) > 0:
		return pool.SubnetIDs
	case pool.NetworkID != "" || len(e.NodeSubnetIDs) == 0:
		return e.subnetsOf[cmp.Or(pool.NetworkID, e.NetworkID)]
	default:
		return e.NodeSubnetIDs
	}
}

func (e *existingNetwork) apiSubnetID() string {
	return cmp.Or(slices.Concat([]string{e.args.LoadBalancerSubnet}, e.APISubnetIDs, e.subnetIDs(infra.Hardware{}))...)
}

func (e *existingNetwork) place(ctx *pulumi.Context, f *components.Findings, network netip.Prefix, pool infra.Hardware) {
	e.lookUpPool(ctx, f, pool)
	ids := e.subnetIDs(pool)
	if pool.Server {
		ids = append(slices.Clone(ids), e.apiSubnetID())
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		one, isKnown := e.known[id]
		if isKnown && !infra.Holds(network, one.cidr) {
			f.Add("network.cidr", network, "does not hold the subnet %s (%s), so hosts would drop its packets; use a subnet within it", id, one.cidr)
		}
		if isKnown && pool.Server && !e.args.hasOctavia() && one.networkID != e.NetworkID {
			f.Add(pool.Path("subnetIds"), id, "is not in network.existing.networkId, so its servers could not hold the API's address; use a subnet that is")
		}
	}
}

func (e *existingNetwork) subnet(id string) subnet {
	return subnet{id: pulumi.String(id), networkID: pulumi.String(cmp.Or(e.known[id].networkID, infra.Unknown))}
}
