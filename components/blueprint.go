package components

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/pki"
	"github.com/slipway-iac/slipway/userdata"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// Blueprint is a cluster's arguments, checked and with defaults applied. It
// needs no Pulumi engine, no credentials and no network.
type Blueprint struct {
	// Args are the effective arguments. Nodes is merged into each pool.
	Args     ClusterArgs
	Warnings Findings

	given    ClusterArgs
	defaults defaults
	site     infra.Site
}

// NewBlueprint checks the arguments. Its error is [Findings], with every fault.
func NewBlueprint(args ClusterArgs) (*Blueprint, error) {
	return newBlueprint(args, currentDefaults(args))
}

func newBlueprint(given ClusterArgs, d defaults) (*Blueprint, error) {
	args := d.apply(given)
	args.Nodes = PoolArgs{}
	faults, warnings := check(given, args).split()
	if len(faults) > 0 {
		return nil, faults
	}
	b := &Blueprint{Args: args, given: given, defaults: d, site: siteOf(args)}
	tooLarge, err := b.checkUserdataSizes()
	if err != nil {
		return nil, err
	}
	if faults, b.Warnings = slices.Concat(warnings, tooLarge, args.Cloud.Review(b)).split(); len(faults) > 0 {
		return nil, faults
	}
	return b, nil
}

// Firewall returns the cluster's policy, and the addresses of the groups that it names.
func (b *Blueprint) Firewall() (firewall.Policy, firewall.Ranges) {
	return b.firewallWith(b.nodeLocalDNS())
}

func (b *Blueprint) firewallWith(cache netip.Addr) (firewall.Policy, firewall.Ranges) {
	sources := func(texts []string) []firewall.Source {
		var all []firewall.Source
		for _, text := range asSet(texts) {
			parsed, _ := parseSource(text)
			all = append(all, parsed...)
		}
		return all
	}
	given := b.Args.Firewall
	policy := firewall.Base(firewall.Access{API: sources(given.APIFrom), SSH: sources(given.SSHFrom), NodePorts: sources(given.NodePortsFrom)})
	policy = append(append(policy, firewall.Etcd()...), firewall.Flannel()...)
	if b.Args.Etcd.ExposeMetrics {
		policy = append(policy, firewall.EtcdMetrics()...)
	}
	if cache.IsValid() {
		policy = append(policy, firewall.NodeLocalDNS(cache)...)
	}
	for _, name := range sortedKeys(given.Rules) {
		rule := given.Rules[name]
		ports, _ := firewall.ParsePorts(rule.Ports)
		policy = append(policy, firewall.Rule{
			Protocol: firewall.Protocol(rule.Protocol), Ports: ports, From: sources(rule.From),
			To: firewall.Audience{Pools: rule.Pools}, Reason: "firewall.rules." + name,
		})
	}
	if b.site.VirtualAddress {
		policy = policy.WithoutLoadBalancer()
	}
	ranges := firewall.Ranges{firewall.Pods: {netip.MustParsePrefix(b.Args.Network.PodCIDR)}}
	maps.Copy(ranges, b.site.Ranges)
	return policy, ranges
}

// PoolFirewall returns the part of the policy that guards one pool.
func (b *Blueprint) PoolFirewall(pool string) firewall.Policy {
	policy, _ := b.Firewall()
	return policy.ForPool(pool, b.Args.NodePools[pool].isServer())
}

// Userdata renders a pool's cloud-config, with fixed stand-ins for secrets,
// addresses and unpinned checksums. For servers it is the founder's, which is the largest.
func (b *Blueprint) Userdata(pool string) ([]byte, error) {
	if _, exists := b.Args.NodePools[pool]; !exists {
		return nil, fmt.Errorf("%q is not a pool; use %s", pool, strings.Join(sortedKeys(b.Args.NodePools), " or "))
	}
	return userdata.CloudConfig(b.node(pool, b.standIns(pool)))
}

func (b *Blueprint) standIns(pool string) bootValues {
	return bootValues{
		secrets: pki.StandIns(), hosts: apiHosts{"192.0.2.1", "192.0.2.2"},
		checksums: standInChecksums(b.downloads(pool)), foundUntil: time.Unix(1e9, 0),
	}
}

// bootValues is the part of userdata that only `pulumi up` learns.
type bootValues struct {
	secrets    pki.Secrets
	hosts      apiHosts
	checksums  map[string]string
	foundUntil time.Time
	snapshot   *userdata.Snapshot
}

func (b *Blueprint) node(poolName string, values bootValues) userdata.Node {
	pool, secrets := b.Args.NodePools[poolName], values.secrets
	_, ranges := b.Firewall()
	node := userdata.Node{
		Cluster: userdata.Cluster{
			Name: b.Args.Name, Version: b.Args.Kubernetes.Version, Domain: b.Args.Kubernetes.ClusterDomain,
			Endpoint: b.nodeEndpoint(values.hosts.private), CACertificate: secrets.CA.Certificate, JoinToken: secrets.JoinToken,
			PodCIDR: netip.MustParsePrefix(b.Args.Network.PodCIDR), PodMTU: b.Args.CNI.MTU,
			ServiceCIDR: netip.MustParsePrefix(b.Args.Network.ServiceCIDR), ServiceDNS: b.serviceDNS(), NodeLocalDNS: b.nodeLocalDNS(),
		},
		Arch: pool.Arch, Downloads: pinned(b.downloads(poolName), values.checksums),
		RegistryMirrors: mapValues(b.Args.Registries.Mirrors, func(mirror MirrorArgs) []string { return mirror.Endpoints }),
		ProviderID:      b.site.ProviderID, Labels: kubeletLabels(poolName, pool), Taints: nodeTaints(pool), KubeletArgs: pool.KubeletArgs,
		SSHKeys: pool.SSHKeys, Sysctls: pool.Sysctls, Firewall: b.PoolFirewall(poolName), Ranges: ranges,
		BootTimeout: pool.BootTimeout, InContainer: b.site.InContainer, NamedByInstanceID: b.site.NamedByInstanceID, NTPServers: pool.NTP.Servers,
	}
	if pool.isServer() {
		node.Server = &userdata.Server{
			CAKey: secrets.CA.Key, FrontProxyCA: userdata.KeyPair(secrets.FrontProxyCA), EtcdCA: userdata.KeyPair(secrets.EtcdCA),
			ServiceAccount: userdata.KeyPair(secrets.ServiceAccount),
			APINames:       b.apiNames(values.hosts), FoundUntil: values.foundUntil, Snapshot: values.snapshot,
			EncryptionKey: secrets.EncryptionKey, EncryptsSecrets: isTrue(b.Args.Kubernetes.SecretsEncryption), EtcdArgs: b.Args.Etcd.flags(),
		}
		if b.site.VirtualAddress {
			node.Server.VirtualAddress, _ = parseAddress(values.hosts.private)
		}
	}
	return node
}

// host is what of a pool's settings reaches its running machines.
func (b *Blueprint) host(poolName string) (addons.Host, error) {
	pool := b.Args.NodePools[poolName]
	policy, ranges := b.firewallWith(addons.CacheStandIn)
	rules := firewall.Host{Policy: policy.ForPool(poolName, pool.isServer()), Ranges: ranges, UntrackedDNS: addons.CacheStandIn}
	v4, v4Err := rules.Restore(firewall.IPv4)
	v6, v6Err := rules.Restore(firewall.IPv6)
	return addons.Host{Pool: poolName, Nodes: map[string]string{poolLabel: poolName}, IPTables: v4, IP6Tables: v6, SSHKeys: pool.SSHKeys}, errors.Join(v4Err, v6Err)
}

func (b *Blueprint) addons() addons.Cluster {
	cluster := addons.Cluster{
		Version: b.Args.Kubernetes.Version, Domain: b.Args.Kubernetes.ClusterDomain,
		PodCIDR: netip.MustParsePrefix(b.Args.Network.PodCIDR), UnderlayMTU: b.Args.CNI.MTU + vxlanOverhead,
		ServiceDNS: b.serviceDNS(), NodeLocalDNS: b.nodeLocalDNS(), NodeLocalDNSImage: b.Args.Addons.NodeLocalDNS.Image,
	}
	if *b.Args.Addons.CoreDNS.Enabled {
		cluster.CoreDNSImage = b.Args.Addons.CoreDNS.Image
	}
	return cluster
}

// serviceDNS is the tenth address of the Service range, by Kubernetes's convention.
func (b *Blueprint) serviceDNS() netip.Addr {
	address := netip.MustParsePrefix(b.Args.Network.ServiceCIDR).Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// nodeLocalDNS is the zero address when the cache is off.
func (b *Blueprint) nodeLocalDNS() netip.Addr {
	if cache := b.Args.Addons.NodeLocalDNS; *cache.Enabled {
		return netip.MustParseAddr(cache.Address)
	}
	return netip.Addr{}
}
