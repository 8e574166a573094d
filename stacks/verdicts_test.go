package stacks

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// packet is a connection's first, to a pool's machine.
type packet struct {
	// from is a pool, the load balancer, or an address.
	from, pool, protocol string
	port                 int
}

const fromBalancer = "load-balancer"

// filter is one rule, read from one of the renderings. It has a range or a group.
type filter struct {
	source          netip.Prefix
	group, protocol string
	first, last     int
}

// rendering is what one cloud was asked for.
type rendering struct {
	// addresses and groups are by pool, and for the load balancer. filters are by group, and hosts by pool.
	addresses      map[string]netip.Addr
	groups         map[string][]string
	filters, hosts map[string][]filter
}

func (r rendering) admits(filters []filter, p packet) bool {
	source, isMachine := r.addresses[p.from]
	if !isMachine {
		source = netip.MustParseAddr(p.from)
	}
	protocol := p.protocol
	if protocol == "icmp" && source.Is6() {
		protocol = "ipv6-icmp"
	}
	return slices.ContainsFunc(filters, func(f filter) bool {
		return (f.source.Contains(source) || slices.Contains(r.groups[p.from], f.group)) &&
			f.protocol == protocol && (f.first <= 0 || f.first <= p.port && p.port <= f.last)
	})
}

func (r rendering) verdicts(p packet) (host, group bool) {
	var filters []filter
	for _, id := range r.groups[p.pool] {
		filters = append(filters, r.filters[id]...)
	}
	return r.admits(r.hosts[p.pool], p), r.admits(filters, p)
}

// hostRule leaves out the rules for loopback, for answers, for the DNS cache's own address, and for staying on the link.
var hostRule = regexp.MustCompile(`(?m)-A SLIPWAY-INPUT -s (\S+) -p (\S+)(?: --dport (\d+)(?::(\d+))?)? -j ACCEPT$`)

func unpacked(t *testing.T, userdata string) string {
	packed, _ := base64.StdEncoding.DecodeString(userdata)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(reader)
	return string(text)
}

func hostFilters(t *testing.T, userdata string) (filters []filter) {
	for _, words := range hostRule.FindAllStringSubmatch(unpacked(t, userdata), -1) {
		first, _ := strconv.Atoi(words[3])
		last, _ := strconv.Atoi(cmp.Or(words[4], words[3]))
		filters = append(filters, filter{source: netip.MustParsePrefix(words[1]), protocol: words[2], first: first, last: last})
	}
	return filters
}

func number(value any) int {
	float, _ := value.(float64)
	return int(float)
}

func texts(value any) (all []string) {
	for _, item := range value.([]any) {
		all = append(all, item.(string))
	}
	return all
}

func first(list any) map[string]any { return list.([]any)[0].(map[string]any) }

// addressIn returns one in the subnet with this id.
func (e *engine) addressIn(id, cidrKey string) netip.Addr {
	subnets := e.all("Subnet")
	at := slices.IndexFunc(subnets, func(d declared) bool { return d.id() == id })
	return netip.MustParsePrefix(subnets[at].text(cidrKey)).Addr().Next()
}

func newRendering() rendering {
	return rendering{map[string]netip.Addr{}, map[string][]string{}, map[string][]filter{}, map[string][]filter{}}
}

func readAWS(t *testing.T, e *engine) rendering {
	r, server, balancer := newRendering(), e.find("Instance", "control"), e.find("LoadBalancer", "private")
	r.addresses["control"], r.addresses[fromBalancer] = e.addressIn(server.text("subnetId"), "cidrBlock"), e.addressIn(texts(balancer.inputs["subnets"])[0], "cidrBlock")
	r.groups["control"], r.groups[fromBalancer] = texts(server.inputs["vpcSecurityGroupIds"]), texts(balancer.inputs["securityGroups"])
	r.hosts["control"] = hostFilters(t, server.text("userDataBase64"))
	for _, pool := range poolNames[1:] {
		template := e.find("LaunchTemplate", pool)
		r.addresses[pool] = e.addressIn(texts(e.find("Group", pool).inputs["vpcZoneIdentifiers"])[0], "cidrBlock")
		r.groups[pool], r.hosts[pool] = texts(first(template.inputs["networkInterfaces"])["securityGroups"]), hostFilters(t, template.text("userData"))
	}
	for _, rule := range e.all("SecurityGroupIngressRule") {
		source, _ := netip.ParsePrefix(rule.text("cidrIpv4") + rule.text("cidrIpv6"))
		if source.Addr().Is6() != (rule.text("cidrIpv6") != "") {
			t.Errorf("%s has the wrong family", rule.name)
		}
		r.filters[rule.text("securityGroupId")] = append(r.filters[rule.text("securityGroupId")], filter{
			source, rule.text("referencedSecurityGroupId"), strings.Replace(rule.text("ipProtocol"), "icmpv6", "ipv6-icmp", 1),
			number(rule.inputs["fromPort"]), number(rule.inputs["toPort"]),
		})
	}
	return r
}

func readNeutron(t *testing.T, e *engine) rendering {
	r := newRendering()
	r.addresses[fromBalancer] = e.addressIn(e.find("LoadBalancer", "api").text("vipSubnetId"), "cidr")
	for _, pool := range poolNames {
		port := e.find("Port", pool)
		r.addresses[pool], r.groups[pool] = e.addressIn(first(port.inputs["fixedIps"])["subnetId"].(string), "cidr"), texts(port.inputs["securityGroupIds"])
		r.hosts[pool] = hostFilters(t, e.find("Instance", pool).text("userData"))
	}
	for _, rule := range e.all("SecGroupRule") {
		source, _ := netip.ParsePrefix(rule.text("remoteIpPrefix"))
		if rule.text("direction") == "egress" {
			continue
		}
		if source.Addr().Is6() != (rule.text("ethertype") == "IPv6") {
			t.Errorf("%s has the wrong family", rule.name)
		}
		r.filters[rule.text("securityGroupId")] = append(r.filters[rule.text("securityGroupId")], filter{
			source, rule.text("remoteGroupId"), rule.text("protocol"), number(rule.inputs["portRangeMin"]), number(rule.inputs["portRangeMax"]),
		})
	}
	return r
}

var (
	poolNames = []string{"control", "left", "right"}
	sources   = []string{"cluster", "servers", "0.0.0.0/0", "198.51.100.0/24", "198.51.100.7", "192.0.0.0/4", "'::/0'", "'2001:db8::/32'", "'2001:db8::7'"}
	senders   = append([]string{fromBalancer, "10.42.3.4", "198.51.100.7", "198.51.100.8", "203.0.113.1", "8.8.8.8", "2001:db8::7", "2001:db8::8", "3fff::1"}, poolNames...)
	ports     = []int{1, 22, 53, 80, 2379, 2380, 6443, 7000, 8472, 10250, 10256, 30000, 32767, 65535}
	protocols = []string{"tcp", "udp", "icmp"}
)

func one[T any](random *rand.Rand, of []T) T { return of[random.IntN(len(of))] }

func some(random *rand.Rand, of []string, least int) string {
	var chosen []string
	for range least + random.IntN(3) {
		chosen = append(chosen, one(random, of))
	}
	return "[" + strings.Join(chosen, ", ") + "]"
}

func randomCluster(random *rand.Rand) string {
	keys := fmt.Sprintf("firewall:\n  apiFrom: %s\n  sshFrom: %s\n  nodePortsFrom: %s\n  rules:\n", some(random, sources, 1), some(random, sources, 0), some(random, sources, 0))
	for i := range random.IntN(6) {
		protocol, a, b := one(random, protocols), one(random, ports), one(random, ports)
		span := map[bool]string{true: fmt.Sprintf(", ports: %d-%d", min(a, b), max(a, b))}[protocol != "icmp"]
		keys += fmt.Sprintf("    r%d: {protocol: %s%s, from: %s, pools: %s}\n", i, protocol, span, some(random, sources, 1), some(random, poolNames, 0))
	}
	return keys + fmt.Sprintf("network: {cidr: 172.16.0.0/%d}\nnodePools: {control: {roles: [controlplane, etcd], publicIp: %t}, left: {}, right: {publicIp: true}}\n",
		16+random.IntN(6), random.IntN(2) == 0)
}

// cloudKeys are what each cloud needs besides.
var cloudKeys = map[string]string{
	"aws":       "cloud: aws\nnodes: {machineType: t3.large}\n",
	"openstack": "cloud: openstack\nnodes: {machineType: large, image: debian}\n",
}

func TestIptablesAWSAndNeutronGiveOneVerdict(t *testing.T) {
	mirror, counts := emptyClouds(t), map[bool]int{}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, onAWS, onOpenStack := randomCluster(random), newEngine(), newEngine()
		if err := cmp.Or(onAWS.run(mirror, cloudKeys["aws"]+keys), onOpenStack.run(mirror, cloudKeys["openstack"]+keys)); err != nil {
			t.Fatalf("%v, with:\n%s", err, keys)
		}
		aws, neutron := readAWS(t, onAWS), readNeutron(t, onOpenStack)
		for range 2000 {
			p := packet{one(random, senders), one(random, poolNames), one(random, protocols), min(65535, max(1, one(random, ports)+random.IntN(3)-1))}
			awsHost, awsGroup := aws.verdicts(p)
			novaHost, neutronGroup := neutron.verdicts(p)
			if counts[awsHost]++; awsHost != awsGroup || awsHost != novaHost || awsHost != neutronGroup {
				t.Fatalf("%+v: iptables says %t and %t, AWS %t and Neutron %t, with:\n%s", p, awsHost, novaHost, awsGroup, neutronGroup, keys)
			}
		}
	}
	if t.Logf("%d packets admitted, %d dropped", counts[true], counts[false]); min(counts[true], counts[false]) < 5000 {
		t.Error("too few of one verdict to show anything")
	}
}
