package firewall

import (
	"net/netip"
	"slices"
)

// APIPort is the Kubernetes API's port, on the servers and on their load balancer.
const APIPort = 6443

// Access is who may come in from outside the cluster.
type Access struct {
	API, SSH, NodePorts []Source
}

// Base is what every cluster needs.
func Base(access Access) Policy {
	nodePorts := Ports{30000, 32767}
	nodePortSources := append([]Source{Cluster, Pods}, access.NodePorts...)
	return Policy{
		{Protocol: TCP, Ports: port(22), From: access.SSH, Reason: "SSH"},
		{
			Protocol: TCP, Ports: port(APIPort), From: append([]Source{Cluster}, access.API...),
			To: Audience{LoadBalancer: true}, Reason: "Kubernetes API",
		},
		{
			// A pod on a server reaches that server's API without being masqueraded.
			Protocol: TCP, Ports: port(APIPort), From: []Source{LoadBalancer, Cluster, Pods},
			To: Audience{ServersOnly: true}, Reason: "Kubernetes API",
		},
		{Protocol: TCP, Ports: port(10250), From: []Source{Servers}, Reason: "kubelet API, for logs and exec"},
		{Protocol: TCP, Ports: port(10256), From: []Source{LoadBalancer}, Reason: "kube-proxy health"},
		{Protocol: TCP, Ports: nodePorts, From: nodePortSources, Reason: "NodePorts"},
		{Protocol: UDP, Ports: nodePorts, From: nodePortSources, Reason: "NodePorts"},
	}
}

// Etcd is what etcd needs when it runs on the servers.
func Etcd() Policy {
	return Policy{{
		Protocol: TCP, Ports: Ports{2379, 2380}, From: []Source{Servers},
		To: Audience{ServersOnly: true}, Reason: "etcd clients and peers",
	}}
}

// EtcdMetricsPort serves etcd's metrics and health, with no TLS and none of its data.
const EtcdMetricsPort = 2381

// EtcdMetrics lets the cluster scrape them.
func EtcdMetrics() Policy {
	return Policy{{Protocol: TCP, Ports: port(EtcdMetricsPort), From: []Source{Cluster, Pods}, To: Audience{ServersOnly: true}, Reason: "etcd's metrics"}}
}

// Flannel is what flannel's VXLAN backend needs.
func Flannel() Policy {
	return Policy{{Protocol: UDP, Ports: port(8472), From: []Source{Cluster}, Reason: "flannel's VXLAN overlay"}}
}

// NodeLocalDNS lets pods reach the cache at its address on their own node.
func NodeLocalDNS(address netip.Addr) Policy {
	return Policy{
		{Protocol: TCP, Ports: port(53), Address: address, From: []Source{Pods}, Reason: "node-local DNS"},
		{Protocol: UDP, Ports: port(53), Address: address, From: []Source{Pods}, Reason: "node-local DNS"},
	}
}

// WithoutLoadBalancer is the policy for servers that take turns to hold the API's address:
// whoever could reach the load balancer reaches them.
func (p Policy) WithoutLoadBalancer() Policy {
	servers := Audience{ServersOnly: true}
	policy := Policy{{Protocol: VRRP, From: []Source{Servers}, To: servers, Reason: "VRRP, for the API's address"}}
	for _, rule := range p {
		rule.From = slices.DeleteFunc(slices.Clone(rule.From), func(source Source) bool { return source == LoadBalancer })
		if rule.To.LoadBalancer {
			rule.To = servers
			// The servers' own rule for this port admits the cluster.
			rule.From = slices.DeleteFunc(rule.From, func(source Source) bool { return source == Cluster })
		}
		policy = append(policy, rule)
	}
	return policy
}
