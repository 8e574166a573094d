package components

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/slipway-iac/slipway/internal/releases"
)

var (
	architectures   = []string{"amd64", "arm64"}
	sha256Pattern   = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	releasePattern  = regexp.MustCompile(`^[0-9][0-9A-Za-z.+-]*$`)
	registryPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]{1,5})?$`)
	plainURLPattern = regexp.MustCompile(`^[!#-;=?-\[\]_a-z~]+$`)
)

func (f *Findings) checkDownloads(given DownloadsArgs, args ClusterArgs) {
	if given.BaseURL != "" {
		f.checkURL("downloads.baseUrl", given.BaseURL, false)
	}
	for name, artifact := range given.Artifacts {
		path := "downloads.artifacts." + name
		known, exists := releases.Artifacts[name]
		if !exists {
			f.oneOf(path, name, sortedKeys(releases.Artifacts), "k3s", "rke2")
			continue
		}
		effective := args.Downloads.Artifacts[name]
		switch {
		case artifact.Version == "":
		case known.DefaultVersion == "":
			f.Add(path+".version", artifact.Version, "cannot be set here; %s follows kubernetes.version", name)
		case !releasePattern.MatchString(effective.Version):
			f.Add(path+".version", artifact.Version, "is not a version; give one such as %s", known.DefaultVersion)
		}
		for arch, sum := range artifact.SHA256 {
			f.oneOf(path+".sha256."+arch, canonicalArch(arch), architectures)
			if !sha256Pattern.MatchString(sum) {
				f.Add(path+".sha256."+arch, sum, "is not a sha256; give its 64 hex digits")
			}
		}
		if len(effective.SHA256) < len(artifact.SHA256) {
			f.Add(path+".sha256", nil, "names one architecture twice; keep amd64 and arm64")
		}
		if artifact.URL != "" {
			f.checkURL(path+".url", releases.Expand(artifact.URL, "1", "amd64"), true)
			f.checkPinned(path, effective, args.NodePools)
		}
	}
}

// checkPinned asks for the checksums of a URL that has no publisher to read them from.
func (f *Findings) checkPinned(path string, artifact ArtifactArgs, pools map[string]PoolArgs) {
	missing := map[string]bool{}
	for _, pool := range pools {
		if artifact.SHA256[pool.Arch] == "" {
			missing[pool.Arch] = true
		}
	}
	for arch := range missing {
		f.Add(path+".sha256."+arch, nil, "is required with url; give the file's checksum")
	}
}

func (f *Findings) checkRegistries(registries RegistriesArgs) {
	for host, mirror := range registries.Mirrors {
		path := "registries.mirrors." + host
		if !registryPattern.MatchString(host) {
			f.Add(path, host, "is not a registry's host; give one such as docker.io, with no scheme or path")
		}
		if len(mirror.Endpoints) == 0 {
			f.Add(path+".endpoints", nil, "is required; list at least one URL")
		}
		seen := map[string]bool{}
		for _, endpoint := range mirror.Endpoints {
			if f.checkURL(path+".endpoints", endpoint, false) && seen[endpoint] {
				f.Add(path+".endpoints", endpoint, "is listed twice; remove one")
			}
			seen[endpoint] = true
		}
	}
}

func (f *Findings) checkURL(path, text string, mayHaveQuery bool) bool {
	parsed, err := url.Parse(text)
	switch {
	case err == nil && parsed.User != nil, err != nil && strings.Contains(text, "@"):
		f.Add(path, nil, "holds credentials, which would reach nodes' logs; remove them")
	case err != nil || !plainURLPattern.MatchString(text) || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		f.Add(path, text, "is not a URL; give one that starts with https:// or http://")
	case !mayHaveQuery && strings.ContainsAny(text, "?#"):
		f.Add(path, nil, "has a query or a fragment, so no path can be added to it; remove that")
	default:
		return true
	}
	return false
}
