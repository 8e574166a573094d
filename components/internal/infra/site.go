package infra

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

// Site is what a cloud knows about a network before anything exists.
type Site struct {
	// Name is the value of the key cloud.
	Name string
	// Requires and Refuses list, of the keys that only some clouds take, those that must and must not be set.
	Requires, Refuses []string
	// UserdataLimit is in bytes, after compression and before base64. Zero is none.
	UserdataLimit int

	// Ranges has the addresses of the cluster, its servers and its load balancer.
	Ranges firewall.Ranges
	// VirtualAddress says that there is no load balancer: servers take turns to hold Network.PrivateHost.
	VirtualAddress bool
	// GroupsWorkers says that worker pools are groups. The Account is then also a rollout.Groups.
	GroupsWorkers bool
	// PollInterval keeps gates within the API's rate limits.
	PollInterval time.Duration

	// ProviderID and NamedByInstanceID are as in userdata.Node.
	ProviderID        string
	NamedByInstanceID bool
	// InContainer says that machines are on the operator's own host, and share its kernel.
	InContainer bool
	// ChecksumFile is set by a cloud that serves builds of its own, and so is their publisher.
	ChecksumFile func(url string) ([]byte, error)

	// The cloud's own settings by path, which are fixed, or boot settings of every pool, or of servers.
	Fixed, Boot, ServerBoot map[string]string

	// The cloud's defaults for the settings of the same names.
	OS, Arch         string
	MTU              int
	DownloadsBaseURL string
	ArtifactVersions map[string]string
	RegistryMirrors  map[string][]string
}

// SharedRanges are those of a network that Slipway did not lay out: a host can tell no group from another.
func SharedRanges(network netip.Prefix) firewall.Ranges {
	all := []netip.Prefix{network}
	return firewall.Ranges{firewall.Cluster: all, firewall.Servers: all, firewall.LoadBalancer: all}
}

// Part splits an IPv4 range into 2^bits parts, and returns one.
func Part(whole netip.Prefix, bits, index int) netip.Prefix {
	length := whole.Bits() + bits
	start := binary.BigEndian.Uint32(whole.Addr().AsSlice()) + uint32(index)<<(32-length)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, start))), length)
}

// Cover returns the smallest range that holds all of some IPv4 ranges, and the zero one for none.
func Cover(ranges []netip.Prefix) netip.Prefix {
	var cover netip.Prefix
	for _, one := range ranges {
		if !cover.IsValid() {
			cover = one
		}
		for !Holds(cover, one) {
			cover = netip.PrefixFrom(cover.Addr(), cover.Bits()-1).Masked()
		}
	}
	return cover
}

// Holds says whether one range lies wholly in another.
func Holds(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
}
