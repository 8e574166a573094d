package components

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/internal/releases"
)

const (
	defaultCIDR = "10.0.0.0/16"
	// standInCIDR is that of an existing network, until it has been looked up.
	standInCIDR   = "192.0.2.0/24"
	defaultTTL    = 300
	vxlanOverhead = 50
)

// defaults are those that end up in machines. A cluster keeps the ones that it
// was born with, so that a newer Slipway replaces nothing. The JSON form is in users' state.
type defaults struct {
	Distribution        string              `json:"distribution"`
	ClusterDomain       string              `json:"clusterDomain"`
	CIDR                string              `json:"cidr"`
	PodCIDR             string              `json:"podCidr"`
	ServiceCIDR         string              `json:"serviceCidr"`
	MTU                 int                 `json:"mtu"`
	CNI                 string              `json:"cni"`
	NodeLocalDNS        bool                `json:"nodeLocalDns"`
	NodeLocalDNSAddress string              `json:"nodeLocalDnsAddress"`
	OS                  string              `json:"os"`
	Arch                string              `json:"arch"`
	DownloadsBaseURL    string              `json:"downloadsBaseUrl,omitempty"`
	ArtifactVersions    map[string]string   `json:"artifactVersions"`
	RegistryMirrors     map[string][]string `json:"registryMirrors,omitempty"`
	Zones               []string            `json:"zones,omitempty"`
	SecretsEncryption   bool                `json:"secretsEncryption,omitempty"`
}

func currentDefaults(args ClusterArgs) defaults {
	site := siteOf(args)
	versions := map[string]string{}
	for name, artifact := range releases.Artifacts {
		if artifact.DefaultVersion != "" {
			versions[name] = artifact.DefaultVersion
		}
	}
	cidr := defaultCIDR
	if args.Network.Existing != nil {
		cidr = ""
	}
	return defaults{
		Distribution: "kubeadm", ClusterDomain: "cluster.local",
		CIDR: cidr, PodCIDR: "10.42.0.0/16", ServiceCIDR: "10.43.0.0/16", MTU: cmp.Or(site.MTU, 1500),
		CNI: "flannel", NodeLocalDNS: true, NodeLocalDNSAddress: "169.254.20.10",
		OS: cmp.Or(site.OS, "ubuntu-24.04"), Arch: cmp.Or(site.Arch, "amd64"),
		DownloadsBaseURL: site.DownloadsBaseURL, ArtifactVersions: merged(versions, site.ArtifactVersions),
		RegistryMirrors: site.RegistryMirrors, SecretsEncryption: true,
	}
}

func siteOf(args ClusterArgs) infra.Site {
	if args.Cloud == nil {
		return infra.Site{}
	}
	return args.Cloud.Site(networkOf(args), args.Network.Existing != nil)
}

// networkOf falls back to a good range, so that a bad one is one finding and not many.
func networkOf(args ClusterArgs) netip.Prefix {
	switch network, problem := networkRangeOf(args).parse(args.Network.CIDR); {
	case problem == "":
		return network
	case args.Network.Existing != nil:
		return netip.MustParsePrefix(standInCIDR)
	default:
		return netip.MustParsePrefix(defaultCIDR)
	}
}

// apply returns the arguments filled in and in canonical spelling. It leaves the caller's maps alone.
func (d defaults) apply(args ClusterArgs) ClusterArgs {
	args.Kubernetes.Distribution = strings.ToLower(cmp.Or(args.Kubernetes.Distribution, d.Distribution))
	args.Kubernetes.Version = strings.TrimPrefix(args.Kubernetes.Version, "v")
	args.Kubernetes.ClusterDomain = cmp.Or(args.Kubernetes.ClusterDomain, d.ClusterDomain)
	args.Kubernetes.TLSSANs = asSet(args.Kubernetes.TLSSANs)
	args.Kubernetes.SecretsEncryption = cmp.Or(args.Kubernetes.SecretsEncryption, new(d.SecretsEncryption))
	args.Etcd = etcdDefaults(args.Etcd)

	args.Network.CIDR = cmp.Or(args.Network.CIDR, d.CIDR)
	args.Network.PodCIDR = cmp.Or(args.Network.PodCIDR, d.PodCIDR)
	args.Network.ServiceCIDR = cmp.Or(args.Network.ServiceCIDR, d.ServiceCIDR)
	args.Network.MTU = cmp.Or(args.Network.MTU, d.MTU)
	args.DNS = dnsDefaults(args.DNS, args.Name)
	args.CNI.Name = strings.ToLower(cmp.Or(args.CNI.Name, d.CNI))
	args.CNI.MTU = cmp.Or(args.CNI.MTU, args.Network.MTU-vxlanOverhead)

	dns, cache := &args.Addons.CoreDNS, &args.Addons.NodeLocalDNS
	dns.Enabled, dns.Image = cmp.Or(dns.Enabled, new(true)), cmp.Or(dns.Image, releases.CoreDNSImage)
	cache.Enabled, cache.Image = cmp.Or(cache.Enabled, new(d.NodeLocalDNS)), cmp.Or(cache.Image, releases.CoreDNSImage)
	cache.Address = cmp.Or(cache.Address, d.NodeLocalDNSAddress)

	mirrors := map[string]MirrorArgs{}
	for host, endpoints := range d.RegistryMirrors {
		mirrors[host] = MirrorArgs{endpoints}
	}
	args.Registries.Mirrors = merged(mirrors, args.Registries.Mirrors)
	args.Downloads = d.applyToDownloads(args.Downloads)

	args.Firewall.Rules = mapValues(args.Firewall.Rules, func(rule RuleArgs) RuleArgs {
		rule.Protocol = strings.ToLower(cmp.Or(rule.Protocol, "tcp"))
		return rule
	})
	args.NodePools = mapValues(args.NodePools, func(pool PoolArgs) PoolArgs { return d.applyToPool(pool, args.Nodes) })
	return args
}

func dnsDefaults(dns DNSArgs, cluster string) DNSArgs {
	if dns.Zone = strings.ToLower(strings.TrimSuffix(dns.Zone, ".")); dns.Zone == "" {
		return DNSArgs{}
	}
	inZone := func(name string) string {
		name, absolute := strings.CutSuffix(strings.ToLower(name), ".")
		if absolute || strings.HasSuffix("."+name, "."+dns.Zone) {
			return name
		}
		return name + "." + dns.Zone
	}
	dns.APIName = inZone(cmp.Or(dns.APIName, "api."+cluster+"."+dns.Zone))
	dns.PrivateAPIName = inZone(cmp.Or(dns.PrivateAPIName, "api-private."+cluster+"."+dns.Zone))
	dns.TTL, dns.Managed = cmp.Or(dns.TTL, defaultTTL), cmp.Or(dns.Managed, new(true))
	return dns
}

func (d defaults) applyToDownloads(given DownloadsArgs) DownloadsArgs {
	downloads := DownloadsArgs{
		BaseURL: strings.TrimRight(cmp.Or(given.BaseURL, d.DownloadsBaseURL), "/"),
		Artifacts: mapValues(given.Artifacts, func(artifact ArtifactArgs) ArtifactArgs {
			sums := map[string]string{}
			for arch, sum := range artifact.SHA256 {
				sums[canonicalArch(arch)] = strings.ToLower(sum)
			}
			return ArtifactArgs{strings.TrimPrefix(artifact.Version, "v"), artifact.URL, sums}
		}),
	}
	for name, version := range d.ArtifactVersions {
		artifact := downloads.Artifacts[name]
		artifact.Version = cmp.Or(artifact.Version, version)
		downloads.Artifacts[name] = artifact
	}
	return downloads
}

func (d defaults) applyToPool(pool, nodes PoolArgs) PoolArgs {
	if pool.MachineType == "" && pool.MachineTypes == nil {
		pool.MachineType, pool.MachineTypes = nodes.MachineType, nodes.MachineTypes
	}
	zones := asSet(firstGiven(pool.Zones, nodes.Zones))
	if len(zones) == 0 {
		zones = d.Zones
	}
	effective := PoolArgs{
		MachineType: pool.MachineType, MachineTypes: asSet(pool.MachineTypes), Spot: cmp.Or(pool.Spot, nodes.Spot),
		Image: cmp.Or(pool.Image, nodes.Image), RootVolume: mergedVolume(pool.RootVolume, nodes.RootVolume),
		Zones: zones, NetworkID: cmp.Or(pool.NetworkID, nodes.NetworkID), SubnetIDs: firstGiven(pool.SubnetIDs, nodes.SubnetIDs),
		PublicIP: cmp.Or(pool.PublicIP, nodes.PublicIP), SecurityGroups: firstGiven(pool.SecurityGroups, nodes.SecurityGroups),
		InstanceProfile: cmp.Or(pool.InstanceProfile, nodes.InstanceProfile), KeyPair: cmp.Or(pool.KeyPair, nodes.KeyPair),

		NTP:         NTPArgs{asSet(firstGiven(pool.NTP.Servers, nodes.NTP.Servers))},
		Roles:       asSet(lowered(firstGiven(pool.Roles, nodes.Roles, []string{RoleWorker}))),
		Count:       cmp.Or(pool.Count, nodes.Count, new(1)),
		Arch:        canonicalArch(cmp.Or(pool.Arch, nodes.Arch, d.Arch)),
		OS:          strings.ToLower(cmp.Or(pool.OS, nodes.OS, d.OS)),
		SSHKeys:     asSet(keyLines(firstGiven(pool.SSHKeys, nodes.SSHKeys)...)),
		Labels:      merged(nodes.Labels, pool.Labels),
		Taints:      canonicalTaints(firstGiven(pool.Taints, nodes.Taints)),
		KubeletArgs: merged(nodes.KubeletArgs, pool.KubeletArgs),
		Sysctls:     merged(nodes.Sysctls, pool.Sysctls),
		Revision:    cmp.Or(pool.Revision, nodes.Revision),
	}
	changeDefaults(&effective, pool, nodes)
	return effective
}

func mergedVolume(own, shared *VolumeArgs) *VolumeArgs {
	if own == nil || shared == nil {
		return cmp.Or(own, shared)
	}
	return &VolumeArgs{cmp.Or(own.Size, shared.Size), cmp.Or(own.Type, shared.Type), cmp.Or(own.Device, shared.Device)}
}

func canonicalArch(arch string) string {
	arch = strings.ToLower(arch)
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[arch], arch)
}

func canonicalEffect(effect string) string {
	if at := slices.IndexFunc(taintEffects, func(known string) bool { return strings.EqualFold(known, effect) }); at >= 0 {
		return taintEffects[at]
	}
	return effect
}

func canonicalTaints(given []Taint) []Taint {
	taints := slices.Clone(given)
	for i := range taints {
		taints[i].Effect = canonicalEffect(taints[i].Effect)
	}
	slices.SortFunc(taints, func(a, b Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return taints
}

// keyLines splits values that hold several SSH keys, and drops blank lines and comments.
func keyLines(values ...string) []string {
	var keys []string
	for line := range strings.Lines(strings.Join(values, "\n")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			keys = append(keys, line)
		}
	}
	return keys
}
