package userdata

import (
	"errors"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

var firewallStep = step{name: "firewall", description: "load the host firewall", everyBoot: true, beforeNetwork: true}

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
