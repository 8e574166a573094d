package components

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/slipway-iac/slipway/internal/releases"
	"github.com/slipway-iac/slipway/userdata"
)

// download is one artifact for one architecture.
type download struct {
	version, arch string
	// url is where nodes fetch it, and sha256 what the user pinned it to, if anything.
	url, sha256 string
	// The checksum file at the publisher, and at the mirror if there is one.
	checksumURL, mirroredChecksumURL string
}

// downloads returns a pool's, by artifact name.
func (b *Blueprint) downloads(pool string) map[string]download {
	arch, base := b.Args.NodePools[pool].Arch, b.Args.Downloads.BaseURL
	all := map[string]download{}
	for name, published := range releases.Artifacts {
		given := b.Args.Downloads.Artifacts[name]
		version := cmp.Or(given.Version, b.Args.Kubernetes.Version)
		d := download{
			version: version, arch: arch, sha256: given.SHA256[arch],
			url: releases.Expand(published.URL, version, arch), checksumURL: releases.Expand(published.ChecksumURL, version, arch),
		}
		if base != "" {
			d.url, d.mirroredChecksumURL = base+"/"+releases.MirrorPath(d.url), base+"/"+releases.MirrorPath(d.checksumURL)
		}
		d.url = cmp.Or(releases.Expand(given.URL, version, arch), d.url)
		all[name] = d
	}
	return all
}

func standInChecksums(downloads map[string]download) map[string]string {
	return mapValues(downloads, func(d download) string {
		// As incompressible as a real one, and plainly not one.
		filler := sha256.Sum256([]byte(d.url))
		return cmp.Or(d.sha256, fmt.Sprintf("00000000%x", filler[4:]))
	})
}

func pinned(downloads map[string]download, checksums map[string]string) userdata.Downloads {
	pin := func(name string) userdata.Download {
		return userdata.Download{URL: downloads[name].url, SHA256: checksums[name]}
	}
	return userdata.Downloads{
		Containerd: pin(releases.Containerd), Runc: pin(releases.Runc), CNIPlugins: pin(releases.CNIPlugins),
		Kubeadm: pin(releases.Kubeadm), Kubelet: pin(releases.Kubelet),
	}
}
