package firewall

import (
	"fmt"
	"net/netip"
	"strings"
)

// Family is an IP version.
type Family int

// The families, one for iptables and one for ip6tables.
const (
	IPv4 Family = 4
	IPv6 Family = 6
)

func (f Family) has(address netip.Addr) bool { return address.Is4() == (f == IPv4) }

// Matches renders the policy as iptables matches, one for each rule and source
// of the family, to be put between a chain and a target.
func (p Policy) Matches(ranges Ranges, family Family) ([]string, error) {
	var matches []string
	for _, rule := range p {
		prefixes, err := ranges.Resolve(rule.From...)
		if err != nil {
			return nil, err
		}
		if rule.Address.IsValid() && !family.has(rule.Address) {
			continue
		}
		for _, prefix := range prefixes {
			if family.has(prefix.Addr()) {
				matches = append(matches, fmt.Sprintf("-s %s %s", prefix, rule.match(family)))
			}
		}
	}
	return matches, nil
}

func (r Rule) match(family Family) string {
	match := ""
	if r.Address.IsValid() {
		match = fmt.Sprintf("-d %s ", r.Address)
	}
	switch {
	case r.Protocol.HasPorts():
		return match + fmt.Sprintf("-p %s --dport %s", r.Protocol, strings.Replace(r.Ports.String(), "-", ":", 1))
	case r.Protocol == ICMP && family == IPv6:
		return match + "-p ipv6-icmp"
	default:
		return match + "-p " + string(r.Protocol)
	}
}

// essentials is what a host needs to stay on its network.
var essentials = map[Family][]string{
	IPv4: {
		"-p icmp --icmp-type fragmentation-needed",
		"-p udp --sport 67 --dport 68",
	},
	IPv6: {
		"-p ipv6-icmp --icmpv6-type packet-too-big",
		"-p ipv6-icmp --icmpv6-type router-advertisement -m hl --hl-eq 255",
		"-p ipv6-icmp --icmpv6-type neighbour-solicitation -m hl --hl-eq 255",
		"-p ipv6-icmp --icmpv6-type neighbour-advertisement -m hl --hl-eq 255",
		// Multicast listener queries: a snooping switch stops forwarding solicitations without the replies.
		"-s fe80::/10 -p ipv6-icmp --icmpv6-type 130",
		"-s fe80::/10 -p udp --sport 547 --dport 546",
	},
}

// metadata is where clouds serve a machine its userdata, secrets included.
var metadata = map[Family][]string{
	IPv4: {"169.254.169.254"},
	IPv6: {"fd00:ec2::254", "fe80::a9fe:a9fe"},
}

// Host is one machine's firewall.
type Host struct {
	Policy Policy
	Ranges Ranges
	// UntrackedDNS, when set, is an address whose DNS traffic skips connection tracking.
	UntrackedDNS netip.Addr
}

// Restore renders input for `iptables-restore --noflush`. It declares, and so
// empties, only chains of its own: SLIPWAY-X, to which the loader adds a jump
// from the built-in chain X.
func (h Host) Restore(family Family) (string, error) {
	matches, err := h.Policy.Matches(h.Ranges, family)
	if err != nil {
		return "", err
	}
	admitted := append([]string{"-i lo", "-m conntrack --ctstate ESTABLISHED,RELATED"}, essentials[family]...)
	admitted = append(admitted, matches...)

	lines := []string{"*filter", ":INPUT DROP [0:0]"}
	if family == IPv6 {
		lines = append(lines, ":FORWARD DROP [0:0]")
	}
	lines = append(lines, ":SLIPWAY-INPUT - [0:0]")
	for _, match := range admitted {
		lines = append(lines, "-A SLIPWAY-INPUT "+match+" -j ACCEPT")
	}

	lines = append(lines, "COMMIT", "*mangle", ":SLIPWAY-PREROUTING - [0:0]", ":SLIPWAY-FORWARD - [0:0]")
	// Pods' packets are forwarded, and the host's own are not. Here, after DNAT, a Service is no way round.
	for _, address := range metadata[family] {
		lines = append(lines, "-A SLIPWAY-FORWARD -d "+address+" -j DROP")
	}

	// NodePorts and hostPorts are translated before INPUT sees them, so the same rules run earlier too.
	lines = append(lines, "-A SLIPWAY-PREROUTING -m addrtype ! --dst-type LOCAL -j RETURN")
	for _, match := range admitted {
		lines = append(lines, "-A SLIPWAY-PREROUTING "+match+" -j RETURN")
	}
	lines = append(lines, "-A SLIPWAY-PREROUTING -m conntrack --ctstate NEW -j DROP", "COMMIT")

	if family == IPv4 {
		lines = append(lines, h.rawTable()...)
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func (h Host) rawTable() []string {
	lines := []string{"*raw", ":SLIPWAY-PREROUTING - [0:0]", ":SLIPWAY-OUTPUT - [0:0]"}
	if h.UntrackedDNS.IsValid() {
		for _, protocol := range []Protocol{TCP, UDP} {
			lines = append(lines,
				fmt.Sprintf("-A SLIPWAY-PREROUTING -d %s -p %s --dport 53 -j NOTRACK", h.UntrackedDNS, protocol),
				fmt.Sprintf("-A SLIPWAY-OUTPUT -d %s -p %s --dport 53 -j NOTRACK", h.UntrackedDNS, protocol),
				fmt.Sprintf("-A SLIPWAY-OUTPUT -s %s -p %s --sport 53 -j NOTRACK", h.UntrackedDNS, protocol))
		}
	}
	return append(lines, "COMMIT")
}
