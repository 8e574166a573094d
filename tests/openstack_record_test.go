//go:build clouds

package tests

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/recordsets"
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/zones"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// vrrpGroup is the multicast address that Neutron delivers to every port whose groups admit the packet.
var vrrpGroup = netip.MustParseAddr("224.0.0.18")

func every[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	pages, err := pager.AllPages(ctx)
	if err != nil {
		return nil, err
	}
	return extract(pages)
}

// servers returns them by name.
func (p *project) servers(ctx context.Context) ([]servers.Server, error) {
	all, err := every(ctx, servers.List(p.novaAdmin, servers.ListOpts{AllTenants: true, TenantID: p.id}), servers.ExtractServers)
	slices.SortFunc(all, func(a, b servers.Server) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func (p *project) record(ctx context.Context) (recorded, error) {
	r := recorded{floating: map[netip.Addr]netip.Addr{}, names: map[string]netip.Addr{}}
	for _, read := range []func(context.Context, *recorded) error{p.readInstances, p.readBalancers, p.readAddresses} {
		if err := read(ctx, &r); err != nil {
			return recorded{}, err
		}
	}
	return r, nil
}

func (p *project) readInstances(ctx context.Context, r *recorded) error {
	all, err := p.servers(ctx)
	if err != nil {
		return err
	}
	links, err := every(ctx, ports.List(p.neutron, nil), ports.ExtractPorts)
	if err != nil {
		return err
	}
	allRules, err := every(ctx, rules.List(p.neutron, rules.ListOpts{Direction: "ingress"}), rules.ExtractRules)
	if err != nil {
		return err
	}
	for _, server := range all {
		at := slices.IndexFunc(links, func(link ports.Port) bool { return link.DeviceID == server.ID })
		if at < 0 || server.Status != "ACTIVE" {
			continue
		}
		one := instance{
			id: server.ID, hostname: *server.Hostname, zone: server.AvailabilityZone,
			address: netip.MustParseAddr(links[at].FixedIPs[0].IPAddress), shared: []netip.Addr{vrrpGroup},
		}
		if one.userdata, err = base64.StdEncoding.DecodeString(*server.Userdata); err != nil {
			return err
		}
		for _, pair := range links[at].AllowedAddressPairs {
			one.shared = append(one.shared, netip.MustParseAddr(pair.IPAddress))
		}
		for _, rule := range allRules {
			if slices.Contains(links[at].SecurityGroups, rule.SecGroupID) {
				one.rules = append(one.rules, neutronRules(rule, links)...)
			}
		}
		r.instances = append(r.instances, one)
	}
	return nil
}

func neutronRules(rule rules.SecGroupRule, links []ports.Port) (all []recordedRule) {
	add := func(from netip.Prefix) {
		all = append(all, recordedRule{from, cmp.Or(rule.Protocol, "all"), rule.PortRangeMin, rule.PortRangeMax})
	}
	if rule.RemoteIPPrefix != "" {
		add(netip.MustParsePrefix(rule.RemoteIPPrefix))
	}
	for _, link := range links {
		if slices.Contains(link.SecurityGroups, rule.RemoteGroupID) && rule.EtherType == "IPv4" {
			add(netip.MustParsePrefix(link.FixedIPs[0].IPAddress + "/32"))
		}
	}
	return all
}

func (p *project) readBalancers(ctx context.Context, r *recorded) error {
	all, err := every(ctx, listeners.List(p.octavia, nil), listeners.ExtractListeners)
	if err != nil {
		return err
	}
	checks, err := every(ctx, monitors.List(p.octavia, nil), monitors.ExtractMonitors)
	if err != nil || len(checks) == 0 {
		return err
	}
	for _, listener := range all {
		owner, err := loadbalancers.Get(ctx, p.octavia, listener.Loadbalancers[0].ID).Extract()
		if err != nil {
			return err
		}
		members, err := every(ctx, pools.ListMembers(p.octavia, listener.DefaultPoolID, nil), pools.ExtractMembers)
		if err != nil {
			return err
		}
		one := balancer{at: netip.AddrPortFrom(netip.MustParseAddr(owner.VipAddress), uint16(listener.ProtocolPort)), healthPath: checks[0].URLPath}
		for _, source := range listener.AllowedCIDRs {
			one.rules = append(one.rules, recordedRule{from: netip.MustParsePrefix(source), protocol: "tcp"})
		}
		for _, member := range members {
			if member.ProvisioningStatus != "ERROR" {
				one.members = append(one.members, netip.AddrPortFrom(netip.MustParseAddr(member.Address), uint16(member.ProtocolPort)))
			}
		}
		r.balancers = append(r.balancers, one)
	}
	return nil
}

func (p *project) readAddresses(ctx context.Context, r *recorded) error {
	floating, err := every(ctx, floatingips.List(p.neutron, nil), floatingips.ExtractFloatingIPs)
	if err != nil {
		return err
	}
	for _, one := range floating {
		r.floating[netip.MustParseAddr(one.FloatingIP)], _ = netip.ParseAddr(one.FixedIP)
	}
	allZones, err := every(ctx, zones.List(p.designate, nil), zones.ExtractZones)
	if err != nil {
		return err
	}
	for _, zone := range allZones {
		sets, err := every(ctx, recordsets.ListByZone(p.designate, zone.ID, recordsets.ListOpts{Type: "A"}), recordsets.ExtractRecordSets)
		if err != nil {
			return err
		}
		for _, set := range sets {
			r.names[strings.TrimSuffix(set.Name, ".")] = netip.MustParseAddr(set.Records[0])
		}
	}
	return nil
}
