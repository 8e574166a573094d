// Package local runs a cluster on this Linux machine. Its nodes are confined
// system containers that boot the same userdata as a real cloud's, on a bridge
// with no uplink. docs/local-cloud.md says what it needs.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	name    = "local"
	imageOS = "debian-12"
)

// Args configures the local cloud.
type Args struct {
	// APIPort is the API's port on 127.0.0.1. By default a free one is chosen, and kept.
	APIPort int `yaml:"apiPort,omitempty"`
	// Egress must be false: machines have no route out.
	Egress bool `yaml:"egress"`
}

type cloud struct{ args Args }

// New returns the local cloud, for ClusterArgs.Cloud.
func New(args Args) components.Cloud { return cloud{args} }

func (cloud) Site(network netip.Prefix, _ bool) infra.Site {
	layout := localcloud.LayoutOf(network)
	mirrorURL := "http://" + netip.AddrPortFrom(layout.Gateway, localcloud.MirrorPort).String()
	registries := map[string][]string{}
	for _, registry := range mirror.Registries {
		registries[registry] = []string{mirrorURL}
	}
	return infra.Site{
		Name: name,
		Refuses: []string{
			"network.existing", "network.privateApi", "network.dnsServers", "dns.zoneId", "machineType", "machineTypes", "image", "zones",
			"publicIp", "spot", "rootVolume", "securityGroups", "instanceProfile", "keyPair",
		},
		Ranges: firewall.Ranges{
			firewall.Cluster: {layout.Servers, layout.Workers}, firewall.Servers: {layout.Servers},
			firewall.LoadBalancer: {netip.PrefixFrom(layout.LoadBalancer, 32)},
		},
		ProviderID: localcloud.Package + "://", InContainer: true, ChecksumFile: checksumFile,
		OS: imageOS, Arch: runtime.GOARCH,
		DownloadsBaseURL: mirrorURL, ArtifactVersions: mirror.Versions, RegistryMirrors: registries,
	}
}

func (c cloud) Check(args components.ClusterArgs) components.Findings {
	var found components.Findings
	if c.args.Egress {
		found.Add("local.egress", true, "is not supported yet; remove it")
	}
	if c.args.APIPort < 0 || c.args.APIPort > 65535 {
		found.Add("local.apiPort", c.args.APIPort, "is not a port; use 1 to 65535, or remove it to get a free one")
	}
	if len(args.Tags) > 0 {
		found.Warn("tags", nil, "has no effect: nothing in the local cloud takes tags")
	}
	if args.Etcd.Snapshots.S3 != nil {
		found.Warn("etcd.snapshots.s3", nil, "must be inside the cluster's network, since local machines have no route out")
	}
	machines := map[bool]int{}
	for poolName, pool := range args.NodePools {
		path := "nodePools." + poolName
		machines[slices.Contains(pool.Roles, components.RoleControlPlane)] += *pool.Count
		if pool.OS != imageOS {
			found.Add(path+".os", pool.OS, "is not an image of the local cloud; use %s", imageOS)
		}
		if pool.Arch != runtime.GOARCH {
			found.Add(path+".arch", pool.Arch, "cannot run on this machine; use %s", runtime.GOARCH)
		}
		for key := range pool.Sysctls {
			if !strings.HasPrefix(key, "net.") {
				found.Warn(path+".sysctls."+key, nil, "belongs to the kernel that local machines share with this host, and is left as it is")
			}
		}
	}
	if network, err := netip.ParsePrefix(args.Network.CIDR); err == nil && network.Addr().Is4() && network.Bits() <= 24 {
		layout := localcloud.LayoutOf(network)
		if servers, workers := localcloud.Capacity(layout.Servers), localcloud.Capacity(layout.Workers); machines[true] > servers || machines[false] > workers {
			found.Add("network.cidr", args.Network.CIDR, "has room for %d servers and %d workers; use a larger range", servers, workers)
		}
	}
	return found
}

func (cloud) Review(*components.Blueprint) components.Findings { return nil }

// checksumFile reads from the mirror's folder: the mirror's address means nothing on the host.
func checksumFile(publisherURL string) ([]byte, error) {
	folder, err := localcloud.MirrorFolder()
	if err != nil {
		return nil, err
	}
	file, err := mirror.Store(folder).File(publisherURL)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the local mirror has no copy of %s; `make mirror KUBERNETES=VERSION` adds a version of Kubernetes", publisherURL)
	}
	return file, err
}
