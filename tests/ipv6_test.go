package tests

import (
	"net/netip"
	"testing"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

// The local cloud has no IPv6, so these rules meet their packets in bare namespaces.
func TestHostFirewallOverIPv6(t *testing.T) {
	needTestBed(t, "ip", "ip6tables-restore", "nsenter")
	outside, node, behind := newNamespace(t), newNamespace(t), newNamespace(t)
	runIn(t, node, "ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", outside)
	runIn(t, node, "ip", "link", "add", "pod0", "type", "veth", "peer", "name", "eth0", "netns", behind)
	runIn(t, node, "sh", "-ec", `echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
		ip address add fd00:1::1/64 dev eth0 nodad; ip address add fd00:2::1/64 dev pod0 nodad; ip link set eth0 up; ip link set pod0 up`)
	runIn(t, outside, "sh", "-ec", `ip address add fd00:1::7/64 dev eth0 nodad; ip address add fd00:1::9/64 dev eth0 nodad
		ip link set eth0 up; ip -6 route add default via fd00:1::1`)
	runIn(t, behind, "sh", "-ec", "ip address add fd00:2::2/64 dev eth0 nodad; ip link set eth0 up; ip -6 route add default via fd00:2::1")

	at := func(name, namespace, address string) endpoint {
		return endpoint{name, namespace, netip.MustParseAddr(address)}
	}
	friend, stranger := at("a friend", outside, "fd00:1::7"), at("a stranger", outside, "fd00:1::9")
	self, pod := at("the node", node, "fd00:1::1"), at("a pod", behind, "fd00:2::2")
	ssh, kubelet, echoRequest := port{"tcp", 22}, port{"tcp", 10250}, port{protocol: "icmp"}
	self.listen(t, ssh)
	self.listen(t, kubelet)
	pod.listen(t, ssh)
	stranger.listen(t, ssh)
	sendAll(t, []probe{{stranger, self, ssh, true}, {friend, pod, ssh, true}, {stranger, self, echoRequest, true}})

	ipv4Only := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")}
	rules := must(firewall.Host{
		Policy: firewall.Base(firewall.Access{SSH: []firewall.Source{"fd00:1::7/128", "0.0.0.0/0"}}).ForPool("workers", false),
		Ranges: firewall.Ranges{firewall.Cluster: ipv4Only, firewall.Servers: ipv4Only, firewall.Pods: ipv4Only, firewall.LoadBalancer: ipv4Only},
	}.Restore(firewall.IPv6))(t)
	must(try(rules, "nsenter", "--net="+node, "ip6tables-restore", "--noflush"))(t)
	runIn(t, node, "sh", "-ec", "ip6tables -A INPUT -j SLIPWAY-INPUT; ip6tables -t mangle -A PREROUTING -j SLIPWAY-PREROUTING")
	// Neighbours must be found again, through the rules.
	for _, namespace := range []string{outside, node} {
		runIn(t, namespace, "ip", "-6", "neighbour", "flush", "all")
	}

	sendAll(t, []probe{
		{friend, self, ssh, true}, {self, stranger, ssh, true}, {self, self, kubelet, true},
		{stranger, self, ssh, false}, {friend, self, kubelet, false}, {stranger, self, echoRequest, false}, {friend, pod, ssh, false},
	})
}
