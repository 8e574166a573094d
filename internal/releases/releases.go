// Package releases knows where the programs and images that nodes run are published.
package releases

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// The names of the artifacts, as downloads.artifacts spells them.
const (
	Containerd = "containerd"
	Runc       = "runc"
	CNIPlugins = "cniPlugins"
	Kubeadm    = "kubeadm"
	Kubelet    = "kubelet"
)

// Artifact is one published file. Its URLs hold {version} and {arch}.
type Artifact struct {
	URL, ChecksumURL string
	// DefaultVersion is empty for the artifacts that follow Kubernetes's version.
	DefaultVersion string
}

const (
	containerdURL = "https://github.com/containerd/containerd/releases/download/v{version}/containerd-{version}-linux-{arch}.tar.gz"
	runcFolder    = "https://github.com/opencontainers/runc/releases/download/v{version}/"
	cniURL        = "https://github.com/containernetworking/plugins/releases/download/v{version}/cni-plugins-linux-{arch}-v{version}.tgz"
	kubeFolder    = "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/"
)

// Artifacts has all of them, by name.
var Artifacts = map[string]Artifact{
	Containerd: {containerdURL, containerdURL + ".sha256sum", "2.1.5"},
	Runc:       {runcFolder + "runc.{arch}", runcFolder + "runc.sha256sum", "1.3.4"},
	CNIPlugins: {cniURL, cniURL + ".sha256", "1.8.0"},
	Kubeadm:    {kubeFolder + "kubeadm", kubeFolder + "kubeadm.sha256", ""},
	Kubelet:    {kubeFolder + "kubelet", kubeFolder + "kubelet.sha256", ""},
}

// Expand fills in a URL's placeholders.
func Expand(url, version, arch string) string {
	return strings.NewReplacer("{version}", version, "{arch}", arch).Replace(url)
}

// MirrorPath is where, below its base, a mirror keeps a published URL.
func MirrorPath(url string) string { return strings.TrimPrefix(url, "https://") }

var checksumLine = regexp.MustCompile(`^([0-9a-fA-F]{64})(?:\s+\*?(\S+))?$`)

// FindChecksum reads a file that is one bare sha256, or sha256sum's output, which may be signed.
func FindChecksum(file []byte, url string) (string, error) {
	text := strings.TrimSpace(string(file))
	for line := range strings.Lines(text) {
		match := checksumLine.FindStringSubmatch(strings.TrimSpace(line))
		if match != nil && (match[1] == text || path.Base(match[2]) == path.Base(url)) {
			return strings.ToLower(match[1]), nil
		}
	}
	return "", fmt.Errorf("it holds no sha256 for %s", path.Base(url))
}
