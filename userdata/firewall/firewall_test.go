package firewall

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParsePorts(t *testing.T) {
	for text, want := range map[string]Ports{
		"80": {80, 80}, "7000-7010": {7000, 7010}, "1 - 65535": {1, 65535},
		"": {}, "0": {}, "65536": {}, "9-8": {}, "80,443": {}, "-80": {}, "http": {},
	} {
		if got, err := ParsePorts(text); got != want || (err != nil) != (want == Ports{}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestEachSourceGetsItsOwnFamily(t *testing.T) {
	both := []Source{"0.0.0.0/0", "::/0", Cluster, "10.0.0.0/16"}
	policy := Policy{
		{Protocol: UDP, Ports: Ports{7000, 7010}, From: both},
		{Protocol: ICMP, From: both[:2]},
		{Protocol: TCP, Ports: port(53), Address: netip.MustParseAddr("169.254.20.10"), From: both[:2]},
	}
	for family, want := range map[Family][]string{
		IPv4: {
			"-s 0.0.0.0/0 -p udp --dport 7000:7010", "-s 10.0.0.0/16 -p udp --dport 7000:7010",
			"-s 0.0.0.0/0 -p icmp", "-s 0.0.0.0/0 -d 169.254.20.10 -p tcp --dport 53",
		},
		IPv6: {"-s ::/0 -p udp --dport 7000:7010", "-s ::/0 -p ipv6-icmp"},
	} {
		got, err := policy.Matches(Ranges{Cluster: {netip.MustParsePrefix("10.0.0.0/16")}}, family)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("IPv%d: %v\n%s", family, err, diff)
		}
	}
}

func TestAudiences(t *testing.T) {
	own := Policy{{Protocol: TCP, Ports: port(9100), From: []Source{Cluster}, To: Audience{Pools: []string{"data"}}}}
	policy := slices.Concat(Base(Access{}), Etcd(), own)
	for name, c := range map[string]struct {
		rules Policy
		want  []uint16
	}{
		"servers":       {policy.ForPool("control", true), []uint16{6443, 10250, 10256, 30000, 30000, 2379}},
		"workers":       {policy.ForPool("workers", false), []uint16{10250, 10256, 30000, 30000}},
		"a named pool":  {policy.ForPool("data", false), []uint16{10250, 10256, 30000, 30000, 9100}},
		"load balancer": {policy.ForLoadBalancer(), []uint16{6443}},
	} {
		var got []uint16
		for _, rule := range c.rules {
			got = append(got, rule.Ports.First)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
