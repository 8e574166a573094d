package firewall

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// Permission is one rule of a cloud's security group. It has a Group or a Prefix.
type Permission struct {
	Protocol Protocol
	Ports    Ports
	Group    Source
	Prefix   netip.Prefix
	Reason   string
}

// Family is IPv4 for a group: machines have no other address.
func (p Permission) Family() Family {
	if p.Prefix.Addr().Is6() {
		return IPv6
	}
	return IPv4
}

// Key is the same for permissions that admit the same packets.
func (p Permission) Key() string {
	what := string(p.Protocol)
	if p.Protocol.HasPorts() {
		what += "-" + p.Ports.String()
	}
	return fmt.Sprintf("%s-from-%s", what, cmp.Or(string(p.Group), p.Prefix.String()))
}

// Permissions renders the policy for a security group, each permission once and in a fixed order.
// Sources among byGroup stay groups, which the cloud matches by membership; the rest become addresses.
func (p Policy) Permissions(ranges Ranges, byGroup ...Source) ([]Permission, error) {
	var all []Permission
	for _, rule := range p {
		// Such an address is on the node itself, so its packets pass no security group.
		if rule.Address.IsValid() {
			continue
		}
		for _, source := range rule.From {
			if slices.Contains(byGroup, source) {
				all = append(all, Permission{Protocol: rule.Protocol, Ports: rule.Ports, Group: source, Reason: rule.Reason})
				continue
			}
			prefixes, err := ranges.Resolve(source)
			if err != nil {
				return nil, err
			}
			for _, prefix := range prefixes {
				all = append(all, Permission{Protocol: rule.Protocol, Ports: rule.Ports, Prefix: prefix, Reason: rule.Reason})
			}
		}
	}
	slices.SortFunc(all, func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Key(), b.Key()), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.CompactFunc(all, func(a, b Permission) bool { return a.Key() == b.Key() }), nil
}

// A cloud with a quota of rules gives each machine up to three groups. Together they hold ForPool.

// OnEveryNode returns the rules that all machines share.
func (p Policy) OnEveryNode() Policy {
	return p.where(func(to Audience) bool { return !to.LoadBalancer && !to.ServersOnly && len(to.Pools) == 0 })
}

// OnEveryServer returns the rules that all servers have besides.
func (p Policy) OnEveryServer() Policy {
	return p.where(func(to Audience) bool { return to.ServersOnly && len(to.Pools) == 0 })
}

// OnSomePools returns the rules that name their pools.
func (p Policy) OnSomePools() Policy {
	return p.where(func(to Audience) bool { return len(to.Pools) > 0 })
}

// BalancedPorts returns the ports that the load balancer passes to the servers.
func (p Policy) BalancedPorts() []int {
	var ports []int
	for _, rule := range p.ForLoadBalancer() {
		ports = append(ports, int(rule.Ports.First))
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
