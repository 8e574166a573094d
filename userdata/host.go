package userdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

var (
	firewallStep = step{name: "firewall", description: "load the host firewall", everyBoot: true, beforeNetwork: true}
	hostStep     = step{name: "host", description: "prepare the host", everyBoot: true}
)

func buildFirewall(node Node, s *system) error {
	host := firewall.Host{Policy: node.Firewall, Ranges: node.Ranges, UntrackedDNS: node.Cluster.NodeLocalDNS}
	v4, v4Err := host.Restore(firewall.IPv4)
	v6, v6Err := host.Restore(firewall.IPv6)
	s.addFile(configFolder+"iptables.rules", modePublic, v4)
	s.addFile(configFolder+"ip6tables.rules", modePublic, v6)
	err := errors.Join(v4Err, v6Err, s.addStep(firewallStep))

	// On the first boot units start only after sshd, so the rules are loaded once before that.
	script := scriptFolder + "firewall.sh"
	s.markEarly(scriptFolder+"lib.sh", script, configFolder+"iptables.rules", configFolder+"ip6tables.rules")
	s.earlyCommands = append(s.earlyCommands, []string{"timeout", "300", script})
	return err
}

var defaultSysctls = map[string]string{
	"net.ipv4.ip_forward":                 "1",
	"net.bridge.bridge-nf-call-iptables":  "1",
	"net.bridge.bridge-nf-call-ip6tables": "1",
	"fs.inotify.max_user_instances":       "8192",
	"fs.inotify.max_user_watches":         "524288",
}

func buildHost(node Node, s *system) error {
	s.sshKeys = node.SSHKeys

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
	prepare.environment = map[string]string{"PROVIDER_ID_PREFIX": node.ProviderID, "NODE_LOCAL_DNS": ""}
	if node.Cluster.NodeLocalDNS.IsValid() {
		prepare.environment["NODE_LOCAL_DNS"] = node.Cluster.NodeLocalDNS.String()
	}
	return s.addStep(prepare)
}
