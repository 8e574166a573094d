package userdata

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var hostStep = step{name: "host", description: "prepare the host", everyBoot: true}

var defaultSysctls = map[string]string{
	"net.ipv4.ip_forward":                 "1",
	"net.bridge.bridge-nf-call-iptables":  "1",
	"net.bridge.bridge-nf-call-ip6tables": "1",
	"fs.inotify.max_user_instances":       "8192",
	"fs.inotify.max_user_watches":         "524288",
}

func buildHost(node Node, s *system) error {
	s.sshKeys = node.SSHKeys
	// A later change of keys removes these, and no others.
	s.addFile(configFolder+"authorized_keys", modePublic, strings.Join(append(slices.Clone(node.SSHKeys), ""), "\n"))

	sysctls := maps.Clone(defaultSysctls)
	maps.Copy(sysctls, node.Sysctls)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(sysctls)) {
		if strings.ContainsAny(key+sysctls[key], "\n\r") {
			return fmt.Errorf("sysctl %q spans lines", key)
		}
		fmt.Fprintf(&text, "%s=%s\n", key, sysctls[key])
	}
	s.addFile("/etc/sysctl.d/99-slipway.conf", modePublic, text.String())

	prepare := hostStep
	prepare.environment = map[string]string{"PROVIDER_ID_PREFIX": node.ProviderID, "NODE_LOCAL_DNS": "", "NAME_FROM": "host"}
	if node.Cluster.NodeLocalDNS.IsValid() {
		prepare.environment["NODE_LOCAL_DNS"] = node.Cluster.NodeLocalDNS.String()
	}
	if node.NamedByInstanceID {
		prepare.environment["NAME_FROM"] = "id"
	}
	return s.addStep(prepare)
}
