package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// firewallTable has one row for each pool, rule and source.
func firewallTable(blueprint *components.Blueprint) ([]byte, error) {
	policy, ranges := blueprint.Firewall()
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	rows := []string{"POOL\tPORT\tSOURCE\tREASON"}
	add := func(pool string, rules firewall.Policy) {
		for _, rule := range rules {
			for _, source := range rule.From {
				rows = append(rows, strings.Join([]string{pool, portColumn(rule), sourceColumn(source, ranges[source]), rule.Reason}, "\t"))
			}
		}
	}
	add("(load-balancer)", policy.ForLoadBalancer())
	for _, pool := range slices.Sorted(maps.Keys(blueprint.Args.NodePools)) {
		add(pool, blueprint.PoolFirewall(pool))
	}
	if _, err := fmt.Fprintln(table, strings.Join(rows, "\n")); err != nil {
		return nil, err
	}
	err := table.Flush()
	return text.Bytes(), err
}

func portColumn(rule firewall.Rule) string {
	port := string(rule.Protocol)
	if rule.Protocol.HasPorts() {
		port = rule.Ports.String() + "/" + port
	}
	if rule.Protocol == firewall.VRRP {
		port = "vrrp"
	}
	if rule.Address.IsValid() {
		port += " on " + rule.Address.String()
	}
	return port
}

func sourceColumn(source firewall.Source, addresses []netip.Prefix) string {
	if len(addresses) == 0 {
		return string(source)
	}
	texts := make([]string, len(addresses))
	for i, prefix := range addresses {
		texts[i] = prefix.String()
	}
	return fmt.Sprintf("%s (%s)", source, strings.Join(texts, ", "))
}
