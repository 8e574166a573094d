package openstack

import (
	"math"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

var (
	ethertypes  = map[firewall.Family]string{firewall.IPv4: "IPv4", firewall.IPv6: "IPv6"}
	egressRules = []ruleArgs{{Direction: "egress", Ethertype: "IPv4"}, {Direction: "egress", Ethertype: "IPv6"}}
)

// sharedGroups hold once what every pool would otherwise repeat, since the quota of rules is the project's.
func sharedGroups(policy firewall.Policy) map[firewall.Source]firewall.Policy {
	return map[firewall.Source]firewall.Policy{firewall.Cluster: policy.OnEveryNode(), firewall.Servers: policy.OnEveryServer()}
}

// ingressRules names the load balancer by its addresses: its ports are in a group of Octavia's.
func ingressRules(policy firewall.Policy, ranges firewall.Ranges) ([]firewall.Permission, error) {
	return policy.Permissions(ranges, firewall.Cluster, firewall.Servers)
}

func (a *account) newGroup(s infra.Scope, logicalName, thing string) (*plain, error) {
	return register[plain](s, logicalName, groupArgs{Name: a.nameOf(thing), DeleteDefaultRules: true, Tags: a.tags()})
}

// declareSharedGroups returns the rules.
func (a *account) declareSharedGroups(spec infra.NetworkSpec) ([]pulumi.Resource, error) {
	s, policies := a.shared, sharedGroups(spec.Firewall)
	a.groups = map[firewall.Source]pulumi.StringInput{}
	for name := range policies {
		group, err := a.newGroup(s, s.Name("group", string(name)), string(name))
		if err != nil {
			return nil, err
		}
		a.groups[name] = group.ID()
	}
	var rules []pulumi.Resource
	for _, args := range egressRules {
		args.SecurityGroupID = a.groups[firewall.Cluster]
		rule, err := register[plain](s, s.Name("out", args.Ethertype), args)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	for name, policy := range policies {
		declared, err := a.declareIngress(s, string(name), a.groups[name], policy, spec.Ranges)
		if err != nil {
			return nil, err
		}
		rules = append(rules, declared...)
	}
	return rules, nil
}

// declareIngress names each rule by what it admits, so that a new one opens before an old one closes.
func (a *account) declareIngress(s infra.Scope, name string, group pulumi.StringInput, policy firewall.Policy, ranges firewall.Ranges) ([]pulumi.Resource, error) {
	permissions, err := ingressRules(policy, ranges)
	if err != nil {
		return nil, err
	}
	var rules []pulumi.Resource
	for _, permission := range permissions {
		args := ingressArgs(permission, a.groups)
		args.SecurityGroupID = group
		// A new description would make a second rule, which Neutron refuses as a duplicate.
		rule, err := register[plain](s, s.Name(name, permission.Key()), args, madeOnce("description"))
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func ingressArgs(p firewall.Permission, groups map[firewall.Source]pulumi.StringInput) ruleArgs {
	args := ruleArgs{Direction: "ingress", Ethertype: ethertypes[p.Family()], Protocol: string(p.Protocol), Description: p.Reason}
	// Neutron stores the whole range as none, and the provider would then replace the rule on every run.
	if p.Ports != (firewall.Ports{First: 1, Last: math.MaxUint16}) {
		args.PortRangeMin, args.PortRangeMax = int(p.Ports.First), int(p.Ports.Last)
	}
	if p.Protocol == firewall.ICMP && p.Family() == firewall.IPv6 {
		args.Protocol = "ipv6-icmp"
	}
	if p.Group != "" {
		args.RemoteGroupID = groups[p.Group]
	} else {
		args.RemoteIPPrefix = p.Prefix.String()
	}
	return args
}
