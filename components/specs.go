package components

import (
	"github.com/slipway-iac/slipway/components/internal/infra"
)

// What follows describes a blueprint to its cloud.

func (b *Blueprint) existing() *infra.Existing {
	e := b.Args.Network.Existing
	if e == nil {
		return nil
	}
	return &infra.Existing{
		NetworkID:     textOf(e.NetworkID),
		NodeSubnetIDs: textsOf(e.NodeSubnetIDs), APISubnetIDs: textsOf(e.APISubnetIDs), PublicSubnetIDs: textsOf(e.PublicSubnetIDs),
	}
}

func (b *Blueprint) hardware(poolName string) infra.Hardware {
	pool := b.Args.NodePools[poolName]
	hardware := infra.Hardware{
		Pool: poolName, Server: pool.isServer(), Types: pool.MachineTypes, OS: pool.OS, Arch: pool.Arch, Image: textOf(pool.Image),
		RootVolume: (*infra.Volume)(pool.RootVolume), Spot: isTrue(pool.Spot), PublicIP: isTrue(pool.PublicIP),
		Zones: pool.Zones, NetworkID: textOf(pool.NetworkID), SubnetIDs: textsOf(pool.SubnetIDs),
		SecurityGroups: textsOf(pool.SecurityGroups), InstanceProfile: textOf(pool.InstanceProfile), KeyPair: textOf(pool.KeyPair),
	}
	if pool.MachineType != "" {
		hardware.Types = []string{pool.MachineType}
	}
	return hardware
}

func (b *Blueprint) networkSpec(pools []infra.Hardware) infra.NetworkSpec {
	network, dns := b.Args.Network, b.Args.DNS
	spec := infra.NetworkSpec{
		CIDR: networkOf(b.Args), MTU: network.MTU, DNSServers: network.DNSServers,
		Existing: b.existing(), Pools: pools,
	}
	spec.Firewall, spec.Ranges = b.Firewall()
	if isTrue(dns.Managed) {
		spec.DNS = &infra.DNS{Zone: dns.Zone, ZoneID: textOf(dns.ZoneID), APIName: dns.APIName, PrivateAPIName: dns.PrivateAPIName, TTL: dns.TTL}
	}
	return spec
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
