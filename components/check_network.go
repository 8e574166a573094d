package components

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	minMTU, maxMTU = 576, 9216
	// nodeRangeBits is the size of each node's share of the pod range.
	nodeRangeBits = 24
	maxDNSServers = 3
)

var (
	cloudServices = netip.MustParsePrefix("169.254.169.0/24")
	reserved      = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("224.0.0.0/3"),
	}
)

// rangeKind is one of the cluster's ranges, with the prefix lengths that work for it.
type rangeKind struct {
	path              string
	shortest, longest int
}

var (
	networkRange = rangeKind{"network.cidr", 8, 24}
	podRange     = rangeKind{"network.podCidr", 8, nodeRangeBits}
	serviceRange = rangeKind{"network.serviceCidr", 12, 27}
)

// networkRangeOf allows for an existing network that is smaller than Slipway would make one.
func networkRangeOf(args ClusterArgs) rangeKind {
	kind := networkRange
	if args.Network.Existing != nil {
		kind.longest = 28
	}
	return kind
}

func (k rangeKind) parse(text string) (prefix netip.Prefix, problem string) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		return prefix, "is not an IPv4 range; give one such as 10.0.0.0/16"
	case prefix != prefix.Masked():
		return prefix, fmt.Sprintf("does not start its range; use %s", prefix.Masked())
	case prefix.Bits() < k.shortest || prefix.Bits() > k.longest:
		return prefix, fmt.Sprintf("is not a usable size; use /%d to /%d", k.shortest, k.longest)
	}
	for _, other := range reserved {
		if prefix.Overlaps(other) {
			return prefix, fmt.Sprintf("overlaps %s, which is reserved; use a private range", other)
		}
	}
	return prefix, ""
}

func (f *Findings) checkNetwork(args ClusterArgs) {
	valid := map[string]netip.Prefix{}
	checkRange := func(kind rangeKind, text string) {
		prefix, problem := kind.parse(text)
		if problem != "" {
			f.Add(kind.path, text, "%s", problem)
			return
		}
		for _, path := range sortedKeys(valid) {
			if prefix.Overlaps(valid[path]) {
				f.Add(kind.path, prefix, "overlaps %s (%s); move one of them", path, valid[path])
			}
		}
		valid[kind.path] = prefix
	}
	if args.Network.CIDR != "" {
		checkRange(networkRangeOf(args), args.Network.CIDR)
	}
	checkRange(podRange, args.Network.PodCIDR)
	checkRange(serviceRange, args.Network.ServiceCIDR)

	if pods, ok := valid[podRange.path]; ok {
		nodes := 0
		for _, pool := range args.NodePools {
			nodes += min(*pool.Count, maxPoolSize)
		}
		if room := 1 << (nodeRangeBits - pods.Bits()); nodes > room {
			f.Add(podRange.path, pods, "has a /%d each for %d nodes, and the pools have %d; use a larger range", nodeRangeBits, room, nodes)
		}
	}

	f.checkNetworkOwner(args.Network)
	f.oneOf("cni.name", args.CNI.Name, []string{"flannel"}, "bridge", "canal", "calico", "cilium", "none")
	switch largest := args.Network.MTU - vxlanOverhead; {
	case largest < minMTU || args.Network.MTU > maxMTU:
		f.Add("network.mtu", args.Network.MTU, "is out of range; use %d to %d", minMTU+vxlanOverhead, maxMTU)
	case args.CNI.MTU < minMTU || args.CNI.MTU > largest:
		f.Add("cni.mtu", args.CNI.MTU, "is out of range; use %d to %d, which is network.mtu less %d for VXLAN", minMTU, largest, vxlanOverhead)
	}
}

// checkNetworkOwner checks the keys that depend on who makes the network.
func (f *Findings) checkNetworkOwner(network NetworkArgs) {
	for i, server := range network.DNSServers {
		if address, ok := parseAddress(server); !ok || !address.Is4() || slices.Index(network.DNSServers, server) < i {
			f.Add("network.dnsServers", server, "is not an IPv4 address, or is there twice; list each resolver's address once")
		}
	}
	if len(network.DNSServers) > maxDNSServers {
		f.Add("network.dnsServers", nil, "has %d addresses; a machine uses only %d", len(network.DNSServers), maxDNSServers)
	}
	if network.Existing == nil {
		return
	}
	if network.Existing.NetworkID == nil {
		f.Add("network.existing.networkId", nil, "is required; give the id of the VPC or network")
	}
	if len(network.DNSServers) > 0 {
		f.Add("network.dnsServers", nil, "cannot be set on an existing network, which Slipway does not change; set them there")
	}
}

func (f *Findings) checkFirewall(args ClusterArgs) {
	f.checkSources("firewall.apiFrom", args.Firewall.APIFrom)
	f.checkSources("firewall.sshFrom", args.Firewall.SSHFrom)
	f.checkSources("firewall.nodePortsFrom", args.Firewall.NodePortsFrom)
	for name, rule := range args.Firewall.Rules {
		path := "firewall.rules." + name
		f.checkName(path, name)
		f.oneOf(path+".protocol", rule.Protocol, []string{"tcp", "udp", "icmp"})
		switch _, err := firewall.ParsePorts(rule.Ports); {
		case rule.Protocol == "icmp" && rule.Ports != "":
			f.Add(path+".ports", rule.Ports, "does not apply to icmp; remove it")
		case rule.Protocol != "icmp" && err != nil:
			f.Add(path+".ports", rule.Ports, "is not a port from 1 to 65535, or a range such as 7000-7010")
		}
		if len(rule.From) == 0 {
			f.Add(path+".from", nil, "is required; list who may connect")
		}
		f.checkSources(path+".from", rule.From)
		for _, pool := range rule.Pools {
			if _, exists := args.NodePools[pool]; !exists {
				f.Add(path+".pools", pool, "is not a pool; use %s", strings.Join(sortedKeys(args.NodePools), " or "))
			}
		}
	}
}

func (f *Findings) checkSources(path string, sources []string) {
	for _, source := range sources {
		if _, problem := parseSource(source); problem != "" {
			f.Add(path, source, "%s", problem)
		}
	}
}

func parseSource(text string) (sources []firewall.Source, problem string) {
	switch firewall.Source(strings.ToLower(text)) {
	case firewall.Cluster:
		// A pod reaches other nodes from its node's address, but its own node from the pod's.
		return []firewall.Source{firewall.Cluster, firewall.Pods}, ""
	case firewall.Servers:
		return []firewall.Source{firewall.Servers}, ""
	default:
	}
	prefix, err := netip.ParsePrefix(text)
	if address, ok := parseAddress(text); ok {
		prefix, err = address.Prefix(address.BitLen())
	}
	switch {
	case err != nil || prefix.Addr().Is4In6():
		return nil, "is not a source; use a CIDR, an address, cluster or servers"
	case prefix != prefix.Masked():
		return nil, fmt.Sprintf("is ambiguous; use %s for the range, or %s for the one address", prefix.Masked(), prefix.Addr())
	}
	return []firewall.Source{firewall.Source(prefix.String())}, ""
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address, err == nil && address.Zone() == ""
}
