package aws

import (
	"net/netip"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	// A VPC is at most a /16. Below a /21, subnets would be too small for a load balancer.
	largestVPC, smallestVPC = 16, 21
	// zoneBits gives each block room for the zones a to h.
	zoneBits = 3
)

// block is a part of a new VPC, from which each zone gets a subnet. Servers and load balancers
// have their own, because host rules can name them only by range. No block may ever move.
type block struct {
	name        string
	bits, index int
	public      bool
}

var (
	// edgeBlock is for load balancers and NAT gateways.
	edgeBlock          = block{"edge", 3, 0, true}
	serversBlock       = block{"servers", 4, 2, false}
	publicServersBlock = block{"public-servers", 4, 3, true}
	publicWorkersBlock = block{"public-workers", 2, 1, true}
	workersBlock       = block{"workers", 1, 1, false}
)

func blockOf(pool infra.Hardware) block {
	switch {
	case pool.Server && pool.PublicIP:
		return publicServersBlock
	case pool.Server:
		return serversBlock
	case pool.PublicIP:
		return publicWorkersBlock
	default:
		return workersBlock
	}
}

func (b block) of(vpc netip.Prefix) netip.Prefix { return infra.Part(vpc, b.bits, b.index) }

// subnet follows from the zone's letter alone, so that another zone moves nothing.
func (b block) subnet(vpc netip.Prefix, zone string) netip.Prefix {
	return infra.Part(b.of(vpc), zoneBits, zoneIndex(zone))
}

func zoneIndex(zone string) int { return int(zone[len(zone)-1]) - 'a' }

func hasSubnets(zone string) bool { return zoneIndex(zone) >= 0 && zoneIndex(zone) < 1<<zoneBits }

func rangesOf(vpc netip.Prefix) firewall.Ranges {
	servers := infra.Cover([]netip.Prefix{serversBlock.of(vpc), publicServersBlock.of(vpc)})
	return firewall.Ranges{
		firewall.LoadBalancer: {edgeBlock.of(vpc)}, firewall.Servers: {servers},
		firewall.Cluster: {servers, publicWorkersBlock.of(vpc), workersBlock.of(vpc)},
	}
}
