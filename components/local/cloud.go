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

const imageOS = "debian-12"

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

func (cloud) Site(network netip.Prefix) infra.Site {
	layout := localcloud.LayoutOf(network)
	mirrorURL := "http://" + netip.AddrPortFrom(layout.Gateway, localcloud.MirrorPort).String()
	registries := map[string][]string{}
	for _, registry := range mirror.Registries {
		registries[registry] = []string{mirrorURL}
	}
	return infra.Site{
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
	add := func(path string, value any, problem string) {
		found = append(found, components.Finding{Path: path, Value: fmt.Sprintf("%#v", value), Problem: problem})
	}
	if c.args.Egress {
		add("local.egress", true, "is not supported yet; remove it")
	}
	if c.args.APIPort < 0 || c.args.APIPort > 65535 {
		add("local.apiPort", c.args.APIPort, "is not a port; use 1 to 65535, or remove it to get a free one")
	}
	machines := map[bool]int{}
	for name, pool := range args.NodePools {
		path := "nodePools." + name
		machines[slices.Contains(pool.Roles, components.RoleControlPlane)] += *pool.Count
		if pool.OS != imageOS {
			add(path+".os", pool.OS, "is not an image of the local cloud; use "+imageOS)
		}
		if pool.Arch != runtime.GOARCH {
			add(path+".arch", pool.Arch, "cannot run on this machine; use "+runtime.GOARCH)
		}
		for key := range pool.Sysctls {
			if !strings.HasPrefix(key, "net.") {
				found = append(found, components.Finding{
					Path: path + ".sysctls." + key, Warning: true,
					Problem: "belongs to the kernel that local machines share with this host, and is left as it is",
				})
			}
		}
	}
	if network, err := netip.ParsePrefix(args.Network.CIDR); err == nil && network.Addr().Is4() && network.Bits() <= 24 {
		layout := localcloud.LayoutOf(network)
		if servers, workers := localcloud.Capacity(layout.Servers), localcloud.Capacity(layout.Workers); machines[true] > servers || machines[false] > workers {
			add("network.cidr", args.Network.CIDR, fmt.Sprintf("has room for %d servers and %d workers; use a larger range", servers, workers))
		}
	}
	return found
}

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
