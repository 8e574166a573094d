package openstack

import (
	"slices"
	"strconv"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	// apiName is that of the load balancer, or of the port that reserves the virtual address.
	apiName = "api"
	// idleTimeout outlasts the API's watches. Octavia's own is 50 seconds.
	idleTimeout = 65 * time.Minute
)

func (a *account) declareAPI(network *infra.Network, spec infra.NetworkSpec, zoneID string) error {
	declare := a.declareVirtualAddress
	if a.args.hasOctavia() {
		declare = a.declareBalancer
	}
	portID, err := declare(network, spec)
	if err != nil {
		return err
	}
	operatorHost, err := a.declarePublicAddress(network, portID)
	if err != nil {
		return err
	}
	network.Endpoint = operatorHost.ApplyT(infra.EndpointAt).(pulumi.StringOutput)
	if spec.DNS == nil {
		return nil
	}
	for name, address := range map[string]pulumi.StringOutput{spec.DNS.APIName: operatorHost, spec.DNS.PrivateAPIName: network.PrivateHost} {
		record, err := register[plain](a.shared, a.shared.Name(name),
			recordSetArgs{ZoneID: zoneID, Name: name + ".", Type: "A", TTL: spec.DNS.TTL, Records: []pulumi.StringInput{address}})
		if err != nil {
			return err
		}
		network.Ready = append(network.Ready, record)
	}
	return nil
}

// declareVirtualAddress reserves an address with a port that is never attached. The servers' ports may all use it.
func (a *account) declareVirtualAddress(network *infra.Network, _ infra.NetworkSpec) (portID pulumi.StringInput, err error) {
	in := a.apiSubnet()
	reserved, err := register[port](a.shared, a.shared.Name(apiName), portArgs{
		Name: a.nameOf(apiName), NetworkID: in.networkID, FixedIPs: []fixedIP{{in.id}}, Tags: a.tags(),
		SecurityGroupIDs: []pulumi.StringInput{a.groups[firewall.Servers]},
	}, after(in.routed...), madeOnce("networkId", "fixedIps"))
	if err != nil {
		return nil, err
	}
	network.PrivateHost = reserved.address()
	a.virtualAddress = network.PrivateHost
	return reserved.ID(), nil
}

func (a *account) declareBalancer(network *infra.Network, spec infra.NetworkSpec) (portID pulumi.StringInput, err error) {
	in := a.apiSubnet()
	balancer, err := register[loadBalancer](a.shared, a.shared.Name(apiName),
		loadBalancerArgs{Name: a.nameOf(apiName), VIPSubnetID: in.id, Tags: a.tags()}, after(in.routed...), madeOnce("vipSubnetId"))
	if err != nil {
		return nil, err
	}
	network.PrivateHost, a.balanced = balancer.VIPAddress, map[int]*plain{}
	for _, number := range spec.Firewall.BalancedPorts() {
		sources, err := allowedCIDRs(spec.Firewall, spec.Ranges, number)
		if err != nil {
			return nil, err
		}
		last, err := a.declareListener(balancer, number, sources)
		if err != nil {
			return nil, err
		}
		network.Ready = append(network.Ready, last)
	}
	return balancer.VIPPortID, nil
}

// allowedCIDRs is never empty, which would admit everyone: the cluster itself is among the sources.
func allowedCIDRs(policy firewall.Policy, ranges firewall.Ranges, number int) ([]string, error) {
	permissions, err := policy.ForLoadBalancer().Permissions(ranges)
	var sources []string
	for _, permission := range permissions {
		if int(permission.Ports.First) == number && permission.Family() == firewall.IPv4 {
			sources = append(sources, permission.Prefix.String())
		}
	}
	// Octavia returns them in this order, and the provider takes another for a change.
	slices.Sort(sources)
	return sources, err
}

// declareListener returns the last of the resources that it takes.
func (a *account) declareListener(balancer *loadBalancer, number int, sources []string) (*plain, error) {
	s, thing := a.shared, apiName+"-"+strconv.Itoa(number)
	name, idle := a.nameOf(thing), int(idleTimeout.Milliseconds())
	listener, err := register[plain](s, s.Name(thing), listenerArgs{
		Name: name, LoadbalancerID: balancer.ID(), Protocol: "TCP", ProtocolPort: number, AllowedCIDRs: sources,
		TimeoutClientData: idle, TimeoutMemberData: idle, Tags: a.tags(),
	})
	if err != nil {
		return nil, err
	}
	a.balanced[number], err = register[plain](s, s.Name(thing),
		balancerPoolArgs{Name: name, ListenerID: listener.ID(), Protocol: "TCP", LBMethod: "ROUND_ROBIN", Tags: a.tags()})
	if err != nil || isOff(a.args.LoadBalancerMonitors) {
		return a.balanced[number], err
	}
	return register[plain](s, s.Name(thing), monitorArgs{
		Name: name, PoolID: a.balanced[number].ID(), Type: "HTTPS", URLPath: "/readyz", Delay: 5, Timeout: 5, MaxRetries: 1, MaxRetriesDown: 3,
	})
}

// declarePublicAddress returns the operator's address for the API, which is the private one if there is no other.
func (a *account) declarePublicAddress(network *infra.Network, portID pulumi.StringInput) (pulumi.StringOutput, error) {
	s, routed := a.shared, a.apiSubnet().routed
	switch {
	case a.cluster.PrivateAPI:
		return network.PrivateHost, nil
	case a.args.APIFloatingIP != "":
		attached, err := register[plain](s, s.Name(apiName), floatingIPAssociateArgs{FloatingIP: a.args.APIFloatingIP, PortID: portID}, after(routed...))
		network.Ready = append(network.Ready, attached)
		return pulumi.String(a.args.APIFloatingIP).ToStringOutput(), err
	default:
		allocated, err := a.newFloatingIP(s, s.Name(apiName), portID, routed)
		network.Ready = append(network.Ready, allocated)
		return allocated.Address, err
	}
}

func (a *account) findZone(ctx *pulumi.Context, dns *infra.DNS) (string, error) {
	if dns == nil {
		return "", nil
	}
	if dns.ZoneID != "" {
		return dns.ZoneID, nil
	}
	var f components.Findings
	found, err := call[foundID](ctx, a.provider, getDNSZone{Name: dns.Zone + "."})
	if err != nil {
		f.Add("dns.zone", dns.Zone, "could not be found in Designate; create it, or set dns.managed to false: %v", err)
	}
	return found.ID, f.Err()
}
