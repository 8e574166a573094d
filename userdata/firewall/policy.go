// Package firewall holds a cluster's one inbound policy. Host iptables rules and
// each cloud's security groups are renderings of it, so they give a packet the
// same verdict.
package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Policy is everything that may come in. Outbound traffic is not filtered.
type Policy []Rule

// Rule admits one protocol and port range from some sources.
type Rule struct {
	Protocol Protocol
	// Ports is zero for a protocol that has none.
	Ports Ports
	// Address narrows the rule to one destination address, when set.
	Address netip.Addr
	From    []Source
	To      Audience
	Reason  string
}

// Protocol is an IP protocol by name.
type Protocol string

// The protocols that a rule can admit.
const (
	TCP  Protocol = "tcp"
	UDP  Protocol = "udp"
	ICMP Protocol = "icmp"
	// VRRP is given by number, which every tool and cloud reads.
	VRRP Protocol = "112"
)

// HasPorts says whether the protocol's rules have ports.
func (p Protocol) HasPorts() bool { return p == TCP || p == UDP }

// Ports is an inclusive range.
type Ports struct{ First, Last uint16 }

func port(number uint16) Ports { return Ports{number, number} }

// ParsePorts reads "80" or "7000-7010".
func ParsePorts(text string) (Ports, error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
	high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
	if lowErr != nil || highErr != nil || low == 0 || low > high {
		return Ports{}, fmt.Errorf("%q is not a port or a rising range of ports", text)
	}
	return Ports{uint16(low), uint16(high)}, nil
}

// String gives the form that ParsePorts reads.
func (p Ports) String() string {
	if p.First == p.Last {
		return strconv.Itoa(int(p.First))
	}
	return fmt.Sprintf("%d-%d", p.First, p.Last)
}

// Source is one of the groups below, or a CIDR.
type Source string

// The groups whose addresses only the cloud knows. Ranges resolves them.
const (
	Cluster      Source = "cluster"
	Servers      Source = "servers"
	LoadBalancer Source = "load-balancer"
	Pods         Source = "pods"
)

// Ranges gives each group its addresses.
type Ranges map[Source][]netip.Prefix

// Resolve returns the addresses of the sources, each once.
func (r Ranges) Resolve(sources ...Source) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, source := range sources {
		if group, ok := r[source]; ok {
			prefixes = append(prefixes, group...)
			continue
		}
		prefix, err := netip.ParsePrefix(string(source))
		if err != nil {
			return nil, fmt.Errorf("firewall source %q is neither a CIDR nor a group with known addresses", source)
		}
		prefixes = append(prefixes, prefix)
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	return slices.Compact(prefixes), nil
}

// Audience says whom a rule protects. The zero value is every node.
type Audience struct {
	// LoadBalancer selects the API's load balancer, and no node.
	LoadBalancer bool
	ServersOnly  bool
	// Pools, when set, are the only pools.
	Pools []string
}

// ForPool returns the rules of one pool's machines.
func (p Policy) ForPool(name string, servers bool) Policy {
	return p.where(func(to Audience) bool {
		return !to.LoadBalancer && (servers || !to.ServersOnly) && (len(to.Pools) == 0 || slices.Contains(to.Pools, name))
	})
}

// ForLoadBalancer returns the rules of the API's load balancer.
func (p Policy) ForLoadBalancer() Policy {
	return p.where(func(to Audience) bool { return to.LoadBalancer })
}

func (p Policy) where(selects func(Audience) bool) Policy {
	return slices.DeleteFunc(slices.Clone(p), func(rule Rule) bool { return len(rule.From) == 0 || !selects(rule.To) })
}
