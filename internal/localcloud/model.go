// Package localcloud describes the local cloud's objects and where they are
// kept. Anyone can read them; changing them takes root, through Do.
package localcloud

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"
)

// The provider's name and version in Pulumi, and its resources' types.
const (
	Package = "slipway-local"
	Version = "v0.1.0"

	NetworkType       = Package + ":index:Network"
	SecurityGroupType = Package + ":index:SecurityGroup"
	MachineType       = Package + ":index:Machine"
)

// MirrorPort serves downloads and images, at the gateway's address.
const MirrorPort = 5000

// Network is a bridge with no uplink, a mirror and the API's load balancer.
type Network struct {
	Cluster string       `json:"cluster"`
	CIDR    netip.Prefix `json:"cidr"`
	MTU     int          `json:"mtu"`
	// APIPort is the load balancer's on 127.0.0.1. Zero asks for any free port.
	APIPort int `json:"apiPort"`
	// Rules are iptables matches for what may reach the load balancer.
	Rules []string `json:"rules"`
	Zone  *Zone    `json:"zone,omitempty"`
	// Bare leaves out the mirror, the name server and the load balancer. The tests
	// put a real cloud's in their place, to boot the machines that its API holds.
	Bare bool `json:"bare,omitempty"`
}

// Zone is served by a name server at the gateway's address.
type Zone struct {
	Name    string                `json:"name"`
	TTL     uint32                `json:"ttl"`
	Records map[string]netip.Addr `json:"records"`
}

// NetworkState is a network as it was made.
type NetworkState struct {
	Network
	// BoundPort is APIPort, or the port that was chosen.
	BoundPort int `json:"boundPort"`
	// Owner and Mirror are the user whom the gateway runs as, and the folder that it serves.
	Owner  Owner  `json:"owner"`
	Mirror string `json:"mirror"`
}

// Endpoint is the API's URL on the host.
func (n NetworkState) Endpoint() string { return fmt.Sprintf("https://127.0.0.1:%d", n.BoundPort) }

// Owner is a user.
type Owner struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
}

// SecurityGroup filters, at the bridge, what reaches a pool's machines.
type SecurityGroup struct {
	Cluster string   `json:"cluster"`
	Name    string   `json:"name"`
	Rules   []string `json:"rules"`
	// PartOf names another group, whose machines these rules are for.
	PartOf string `json:"partOf,omitempty"`
}

// Machine is a system container.
type Machine struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Group   string `json:"group"`
	// Server machines are behind the load balancer, and get addresses in the servers' range.
	Server bool `json:"server"`
	// Tags is JSON that the local cloud only stores.
	Tags string `json:"tags"`
	// Userdata is in base64. It is kept apart, where only root can read it.
	Userdata []byte `json:"userdata,omitempty"`
}

// MachineState is a machine as it was made.
type MachineState struct {
	Machine
	// ID and Address are chosen for a machine that comes without them.
	ID      string     `json:"id"`
	Address netip.Addr `json:"address"`
	// Zone is for its metadata. SharedAddresses reach it too, through its group.
	Zone            string       `json:"zone,omitempty"`
	SharedAddresses []netip.Addr `json:"sharedAddresses,omitempty"`
	Image           string       `json:"image"`
	Created         time.Time    `json:"created"`
	// Detached servers get no new connections from the load balancer.
	Detached bool `json:"detached,omitempty"`
}

// Layout is how a network's addresses are shared out. Servers have a range of
// their own, because host rules can name them only by range.
type Layout struct {
	Gateway, LoadBalancer netip.Addr
	Servers, Workers      netip.Prefix
}

// LayoutOf gives the first quarter to the cloud, the second to servers and the rest to workers.
func LayoutOf(network netip.Prefix) Layout {
	start, quarter := binary.BigEndian.Uint32(network.Addr().AsSlice()), uint32(1)<<(30-network.Bits())
	at := func(offset uint32) netip.Addr {
		return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, start+offset)))
	}
	return Layout{
		Gateway: at(1), LoadBalancer: at(2),
		Servers: netip.PrefixFrom(at(quarter), network.Bits()+2), Workers: netip.PrefixFrom(at(2*quarter), network.Bits()+1),
	}
}

// Capacity is how many machines fit in a range of a Layout, whose first and last addresses stay unused.
func Capacity(pool netip.Prefix) int { return 1<<(32-pool.Bits()) - 2 }
