package userdata

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

var (
	downloadStep = step{name: "download", description: "install the runtime and Kubernetes"}
	sha256Hex    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	unameMachine = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
)

func buildDownloads(node Node, s *system) error {
	var errs []error
	machine, known := unameMachine[node.Arch]
	if !known {
		errs = append(errs, fmt.Errorf("architecture %q is neither amd64 nor arm64", node.Arch))
	}
	install := downloadStep
	install.environment = map[string]string{"MACHINE": machine}
	downloads := map[string]Download{
		"CONTAINERD": node.Downloads.Containerd, "RUNC": node.Downloads.Runc, "CNI": node.Downloads.CNIPlugins,
		"KUBEADM": node.Downloads.Kubeadm, "KUBELET": node.Downloads.Kubelet,
	}
	for _, name := range slices.Sorted(maps.Keys(downloads)) {
		download := downloads[name]
		if download.URL == "" || !sha256Hex.MatchString(download.SHA256) {
			errs = append(errs, fmt.Errorf("download %s needs a URL and a sha256 in lower-case hex", name))
		}
		install.environment[name+"_URL"] = download.URL
		install.environment[name+"_SHA256"] = download.SHA256
	}
	return errors.Join(append(errs, s.addStep(install))...)
}
