package components

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxNameLength = 40
	// The minor versions whose kubeadm the userdata is written for.
	oldestMinor, newestMinor = 33, 36
)

var (
	namePattern    = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)
	versionPattern = regexp.MustCompile(`^1\.([1-9][0-9]*)\.(0|[1-9][0-9]*)$`)
	imagePattern   = regexp.MustCompile(`^[a-z0-9][a-zA-Z0-9._:/-]*(@sha256:[0-9a-f]{64})?$`)
)

// check finds every fault. Pools' own values are checked as given, so that a
// finding names the key that the user wrote; the rest, with defaults applied.
func check(given, args ClusterArgs) Findings {
	var f Findings
	f.checkName("name", args.Name)
	f.checkKubernetes(args.Kubernetes)
	f.checkEtcd(args.Etcd)
	f.checkTags(args.Tags)
	f.checkNetwork(args)
	f.checkDNS(given.DNS, args.DNS)
	f.checkFirewall(args)
	f.checkDownloads(given.Downloads, args)
	f.checkRegistries(args.Registries)
	f.checkAddons(args.Addons)

	f.checkPoolValues("nodes", given.Nodes)
	for _, name := range sortedKeys(given.NodePools) {
		f.checkName("nodePools."+name, name)
		f.checkPoolValues("nodePools."+name, given.NodePools[name])
		f.checkMachines("nodePools."+name, args.NodePools[name], args.Network)
		f.checkChange("nodePools."+name, given.NodePools[name], args.NodePools[name], countServers(args.NodePools))
	}
	f.checkServers(args.NodePools)

	if args.Cloud == nil {
		f.Add("cloud", nil, "is required; use local, aws or openstack")
		return f
	}
	f.checkCloudKeys(siteOf(args), given, args)
	return append(f, args.Cloud.Check(args)...)
}

func (f *Findings) checkName(path, name string) {
	if !namePattern.MatchString(name) || len(name) > maxNameLength {
		f.Add(path, name, "is not a valid name; use at most %d lower-case letters, digits and inner hyphens, starting with a letter", maxNameLength)
	}
}

func (f *Findings) checkKubernetes(k KubernetesArgs) {
	f.oneOf("kubernetes.distribution", k.Distribution, []string{"kubeadm"}, "k3s", "rke2")
	switch parts := versionPattern.FindStringSubmatch(k.Version); {
	case k.Version == "":
		f.Add("kubernetes.version", nil, "is required; give a full version, such as 1.34.3")
	case parts == nil:
		f.Add("kubernetes.version", k.Version, "is not a full version; give one such as 1.34.3")
	default:
		if minor, _ := strconv.Atoi(parts[1]); minor < oldestMinor || minor > newestMinor {
			f.Add("kubernetes.version", k.Version, "is not supported; use 1.%d to 1.%d", oldestMinor, newestMinor)
		}
	}
	if len(validation.IsDNS1123Subdomain(k.ClusterDomain)) > 0 {
		f.Add("kubernetes.clusterDomain", k.ClusterDomain, "is not a domain; use lower-case labels and no final dot, as in cluster.local")
	}
	for _, name := range k.TLSSANs {
		if _, isAddress := parseAddress(name); !isAddress && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			f.Add("kubernetes.tlsSans", name, "is neither an address nor a lower-case DNS name without a final dot")
		}
	}
}

func (f *Findings) checkAddons(a AddonsArgs) {
	for path, image := range map[string]string{"addons.coreDns.image": a.CoreDNS.Image, "addons.nodeLocalDns.image": a.NodeLocalDNS.Image} {
		if !imagePattern.MatchString(image) {
			f.Add(path, image, "is not an image; give one as HOST/NAME:TAG")
		}
	}
	const path = "addons.nodeLocalDns.address"
	switch address, ok := parseAddress(a.NodeLocalDNS.Address); {
	case !ok || !address.Is4() || !address.IsLinkLocalUnicast():
		f.Add(path, a.NodeLocalDNS.Address, "is not a link-local address; use one in 169.254.0.0/16")
	case cloudServices.Contains(address):
		f.Add(path, a.NodeLocalDNS.Address, "is in %s, where clouds put metadata, DNS and time; use 169.254.20.10", cloudServices)
	}
}

func countServers(pools map[string]PoolArgs) (servers int) {
	for _, pool := range pools {
		if pool.isServer() {
			servers += max(0, *pool.Count)
		}
	}
	return servers
}

func (f *Findings) checkServers(pools map[string]PoolArgs) {
	switch servers := countServers(pools); {
	case servers == 0:
		f.Add("nodePools", nil, "has no server; add a pool with roles [controlplane, etcd] and a count of 1 or 3")
	case servers%2 == 0:
		f.Warn("nodePools", nil, "has %d servers, which survive no more failures than %d; use an odd number", servers, servers-1)
	}
}
