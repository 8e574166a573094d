package openstack

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

// external is where floating IPs come from, and where a new router leads.
type external struct {
	network  foundNetwork
	subnetID string
}

func (a *account) findExternal(ctx *pulumi.Context) error {
	if a.external != nil {
		return nil
	}
	var f components.Findings
	const path = "openstack.floatingNetwork"
	query := getNetwork{External: true}
	query.NetworkID, query.Name = idOrName(a.args.FloatingNetwork)
	network, err := call[foundNetwork](ctx, a.provider, query)
	if err != nil {
		f.Add(path, a.args.FloatingNetwork, "does not single out an external network; give one from `openstack network list --external`: %v", err)
		return f
	}
	found := &external{network: network}
	// A member usually sees an external network's subnets only as ids.
	if wanted := a.args.FloatingSubnet; wanted == "" || slices.Contains(network.Subnets, wanted) {
		found.subnetID = wanted
	} else if subnet, err := call[foundSubnet](ctx, a.provider, getSubnet{NetworkID: network.ID, Name: wanted}); err == nil {
		found.subnetID = subnet.ID
	} else {
		f.Add("openstack.floatingSubnet", wanted, "could not be found in the network %s; give one of the ids %s: %v", network.Name, network.Subnets, err)
		return f
	}
	first, err := a.cluster.Keep("floating-network", network.ID)
	if err != nil {
		return err
	}
	if first != network.ID {
		f.Add(path, network.Name, "cannot replace the network %s in a stack that has been deployed; put it back, or destroy the stack first", first)
		return f
	}
	a.external = found
	return nil
}

// checkAPIFloatingIP keeps the cluster from taking an address away from something else.
func (a *account) checkAPIFloatingIP(ctx *pulumi.Context) error {
	if a.args.APIFloatingIP == "" {
		return nil
	}
	var f components.Findings
	const path = "openstack.apiFloatingIp"
	found, err := call[foundFloatingIP](ctx, a.provider, getFloatingIP{Address: a.args.APIFloatingIP})
	if err != nil {
		f.Add(path, a.args.APIFloatingIP, "could not be found in this project: %v", err)
	}
	if found.PortID == "" {
		return f.Err()
	}
	own, err := a.apiPort(ctx.Context())
	if err != nil {
		return err
	}
	if own.id != found.PortID {
		f.Add(path, a.args.APIFloatingIP, "is in use by port %s; free it, or give another", found.PortID)
	}
	return f.Err()
}

func (a *account) newFloatingIP(s infra.Scope, name string, portID pulumi.StringInput, routed []pulumi.Resource) (*floatingIP, error) {
	return register[floatingIP](s, name, floatingIPArgs{
		Pool: a.external.network.Name, SubnetID: a.external.subnetID, PortID: portID, Description: name, Tags: a.tags(),
	}, after(routed...), madeOnce("pool", "subnetId"))
}
