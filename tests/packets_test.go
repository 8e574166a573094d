package tests

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// row is a line of `slipway firewall`.
type row struct {
	pool, protocol string
	ports          firewall.Ports
	sources        []netip.Prefix
}

var (
	columns  = regexp.MustCompile(`\s{2,}`)
	prefixes = regexp.MustCompile(`[0-9a-f.:]+/[0-9]+`)
)

func readFirewallTable(t *testing.T, file string) []row {
	var rows []row
	for _, line := range strings.Split(strings.TrimSpace(run(t, "slipway", "firewall", file)), "\n")[1:] {
		cells := columns.Split(line, -1)
		if strings.Contains(cells[1], " on ") {
			// Only pods reach the link-local address. The DNS test sends those packets.
			continue
		}
		r := row{pool: cells[0], protocol: cells[1]}
		if ports, protocol, hasPorts := strings.Cut(cells[1], "/"); hasPorts {
			r.protocol, r.ports = protocol, must(firewall.ParsePorts(ports))(t)
		}
		for _, source := range prefixes.FindAllString(cells[2], -1) {
			r.sources = append(r.sources, netip.MustParsePrefix(source))
		}
		rows = append(rows, r)
	}
	return rows
}

func allows(rows []row, pool string, from netip.Addr, p port) bool {
	return slices.ContainsFunc(rows, func(r row) bool {
		return r.pool == pool && r.protocol == p.protocol && r.ports.First <= p.number && p.number <= r.ports.Last &&
			slices.ContainsFunc(r.sources, func(source netip.Prefix) bool { return source.Contains(from) })
	})
}

// portsToTry are both ends of every range, their neighbours, and ports that no rule names.
func portsToTry(rows []row) []port {
	ports := []port{{"tcp", webNodePort}, {"tcp", 80}, {"tcp", 179}, {"tcp", 10255}, {"udp", 22}, {"udp", 4789}, {"tcp", 53}}
	for _, r := range rows {
		numbers := []uint16{r.ports.First - 1, r.ports.First, r.ports.Last, r.ports.Last + 1}
		if r.protocol == "icmp" {
			numbers = []uint16{0}
		}
		for _, number := range numbers {
			if p := (port{r.protocol, number}); !slices.Contains(ports, p) {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// outsiders plugs a namespace into the cluster's router: a friend, whom the configuration names, and a stranger.
func outsiders(t *testing.T, router string) []endpoint {
	outside := newNamespace(t)
	runIn(t, router, "ip", "link", "add", "outside", "type", "veth", "peer", "name", "eth0", "netns", outside)
	t.Cleanup(func() { runIn(t, router, "ip", "link", "delete", "outside") })
	runIn(t, router, "sh", "-ec", "ip address add 198.51.100.1/24 dev outside; ip address add 203.0.113.1/24 dev outside; ip link set outside up")
	runIn(t, outside, "sh", "-ec", `ip address add 198.51.100.7/24 dev eth0; ip address add 203.0.113.9/24 dev eth0
		ip link set eth0 up; ip route add default via 198.51.100.1`)
	return []endpoint{{"a friend", outside, netip.MustParseAddr("198.51.100.7")}, {"a stranger", outside, netip.MustParseAddr("203.0.113.9")}}
}

func (m machine) endpoint() endpoint { return endpoint{m.Name, m.namespace(), m.Address} }

// testPackets sends the same packets through both filters and through each alone, since each must give the table's verdict.
func testPackets(t *testing.T, s *stack) {
	rows, router := readFirewallTable(t, s.file()), s.cluster().Path("netns")
	servers, workers := s.machines(t, "control"), s.machines(t, "workers")
	balancer := endpoint{"the load balancer", router, localcloud.LayoutOf(must(s.cluster().Network())(t).CIDR).LoadBalancer}
	senders := append(outsiders(t, router), servers[0].endpoint(), workers[0].endpoint())
	targets := []machine{servers[1], workers[1]}

	var probes []probe
	for _, p := range portsToTry(rows) {
		for _, target := range targets {
			target.endpoint().listen(t, p)
			for _, from := range append(senders, balancer) {
				probes = append(probes, probe{from, target.endpoint(), p, allows(rows, target.Group, from.address, p)})
			}
		}
		balancer.listen(t, p)
		for _, from := range senders {
			probes = append(probes, probe{from, balancer, p, allows(rows, "(load-balancer)", from.address, p)})
		}
	}

	t.Run("Both", func(t *testing.T) { sendAll(t, probes) })
	t.Run("HostRulesAlone", func(t *testing.T) {
		runIn(t, router, "iptables", "-I", "groups", "-j", "ACCEPT")
		defer runIn(t, router, "iptables", "-D", "groups", "-j", "ACCEPT")
		sendAll(t, probes)
	})
	t.Run("SecurityGroupsAlone", func(t *testing.T) {
		for _, target := range targets {
			target.shell(t, "iptables -I SLIPWAY-INPUT -j ACCEPT; iptables -t mangle -F SLIPWAY-PREROUTING")
		}
		sendAll(t, probes)
	})
	t.Run("ReloadLeavesOtherChainsAlone", func(t *testing.T) {
		const others = `iptables-save | grep -E '^-A' | grep -v '^-A SLIPWAY'`
		for _, target := range targets {
			before := target.shell(t, others)
			wantAll(t, before, "-A KUBE-SERVICES", "-A FLANNEL-POSTRTG", "-A INPUT -j SLIPWAY-INPUT")
			if after := target.shell(t, "systemctl reload slipway-firewall; "+others); after != before {
				t.Errorf("the reload changed:\n%s\nto:\n%s", before, after)
			}
			if rules := target.shell(t, "iptables -S SLIPWAY-INPUT"); strings.Contains(rules, "-A SLIPWAY-INPUT -j ACCEPT") {
				t.Errorf("the reload kept a stray rule:\n%s", rules)
			}
		}
	})
}
