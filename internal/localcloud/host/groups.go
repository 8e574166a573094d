//go:build linux

package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// The network has no IPv6, so link-local addresses must not become a way around the groups.
const noIPv6 = "*filter\n:INPUT DROP [0:0]\n:FORWARD DROP [0:0]\n:OUTPUT DROP [0:0]\nCOMMIT\n"

func (c cluster) putGroup(ctx context.Context, group localcloud.SecurityGroup) error {
	if err := writeJSON(c.Path("groups", group.Name+".json"), group); err != nil {
		return err
	}
	return c.applyGroups(ctx)
}

func (c cluster) deleteGroup(ctx context.Context, name string) error {
	if err := os.Remove(c.Path("groups", name+".json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.applyGroups(ctx)
}

// applyGroups replaces the rules of the bridge's namespace, through which every packet between machines passes.
func (c cluster) applyGroups(ctx context.Context) error {
	if !isNamespace(c.Path("netns")) {
		return nil
	}
	rules, err := c.groupRules()
	if err != nil {
		return err
	}
	return InNamespace(c.Path("netns"), func() error {
		return errors.Join(
			run(ctx, strings.NewReader(rules), "iptables-restore", "--wait", "30"),
			run(ctx, strings.NewReader(noIPv6), "ip6tables-restore", "--wait", "30"))
	})
}

func (c cluster) groupRules() (string, error) {
	network, err := c.network()
	if err != nil {
		return "", err
	}
	machines, err := c.Machines()
	if err != nil {
		return "", err
	}
	groups, err := c.Rules()
	if err != nil {
		return "", err
	}
	layout := localcloud.LayoutOf(network.CIDR)
	chains := []string{":INPUT DROP [0:0]", ":FORWARD DROP [0:0]", ":OUTPUT DROP [0:0]", ":groups - [0:0]", ":balancer - [0:0]"}
	rules := []string{
		"-A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT",
		// The gateway itself is not a destination that a cloud would filter.
		fmt.Sprintf("-A INPUT -i %s -d %s -j ACCEPT", bridgeName, layout.Gateway),
		fmt.Sprintf("-A INPUT -d %s -j balancer", layout.LoadBalancer),
		"-A FORWARD -j groups",
		"-A OUTPUT -j groups",
		"-A groups -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT",
	}
	if network.Bare {
		rules = append(rules, "-A INPUT -j ACCEPT", "-A OUTPUT -o lo -j ACCEPT")
	}
	for _, match := range network.Rules {
		rules = append(rules, "-A balancer "+match+" -j ACCEPT")
	}
	for _, machine := range machines {
		chain := bridgePort(machine)
		chains = append(chains, ":"+chain+" - [0:0]")
		for _, address := range append(machine.SharedAddresses, machine.Address) {
			rules = append(rules, fmt.Sprintf("-A groups -d %s -j %s", address, chain))
		}
		for _, match := range groups[machine.Group] {
			rules = append(rules, "-A "+chain+" "+match+" -j ACCEPT")
		}
	}
	return "*filter\n" + strings.Join(append(chains, rules...), "\n") + "\nCOMMIT\n", nil
}
