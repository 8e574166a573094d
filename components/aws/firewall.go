package aws

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	awsvpc "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/vpc"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	rulesPerGroup = 60
	balancerGroup = string(firewall.LoadBalancer)
	// anyICMP is every type and every code.
	anyICMP = -1
)

// sharedGroups has the rules of the security groups that the policy can name as sources.
func sharedGroups(policy firewall.Policy) map[string]firewall.Policy {
	return map[string]firewall.Policy{
		string(firewall.Cluster): policy.OnEveryNode(), string(firewall.Servers): policy.OnEveryServer(), balancerGroup: policy.ForLoadBalancer(),
	}
}

// ingressRules leaves out IPv6 sources where only IPv4 can arrive.
func ingressRules(policy firewall.Policy, ranges firewall.Ranges, onlyIPv4 bool) ([]firewall.Permission, error) {
	all, err := policy.Permissions(ranges, firewall.Cluster, firewall.Servers, firewall.LoadBalancer)
	return slices.DeleteFunc(all, func(p firewall.Permission) bool { return onlyIPv4 && p.Family() == firewall.IPv6 }), err
}

func (a *account) newGroup(s infra.Scope, logicalName, thing string, tags pulumi.StringMap, opts ...pulumi.ResourceOption) (*ec2.SecurityGroup, error) {
	return ec2.NewSecurityGroup(s.Ctx, logicalName, &ec2.SecurityGroupArgs{
		Name: pulumi.String(a.cluster.NameOf(thing, nameLimit)), Description: pulumi.String("Slipway: " + thing), VpcId: a.vpc.id(), Tags: tags,
		// The cloud controller adds rules that name other groups, which would block their deletion.
		RevokeRulesOnDelete: pulumi.Bool(true),
	}, append(opts, s.Common)...)
}

// declareSharedGroups returns the rules.
func (a *account) declareSharedGroups(spec infra.NetworkSpec) ([]pulumi.Resource, error) {
	s, policies := a.shared, sharedGroups(spec.Firewall)
	names := slices.Sorted(maps.Keys(policies))
	a.groups = map[firewall.Source]pulumi.StringOutput{}
	for _, name := range names {
		tags := a.tags(name)
		// The cloud controller fails if two groups of one instance have this tag.
		if name == string(firewall.Cluster) {
			tags[a.clusterTag()] = pulumi.String("owned")
		}
		group, err := a.newGroup(s, s.Name("group", name), name, tags)
		if err != nil {
			return nil, err
		}
		a.groups[firewall.Source(name)] = group.ID().ToStringOutput()
	}
	rules, err := a.declareEgress(spec.Firewall.BalancedPorts())
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		declared, err := a.declareIngress(s, name, a.groups[firewall.Source(name)], policies[name], spec.Ranges)
		if err != nil {
			return nil, err
		}
		rules = append(rules, declared...)
	}
	return rules, nil
}

func (a *account) declareEgress(balancedPorts []int) ([]pulumi.Resource, error) {
	nodes, anything := a.groups[firewall.Cluster], pulumi.String("-1")
	wanted := map[string]*awsvpc.SecurityGroupEgressRuleArgs{
		"ipv4": {SecurityGroupId: nodes, IpProtocol: anything, CidrIpv4: pulumi.String(everywhere)},
		"ipv6": {SecurityGroupId: nodes, IpProtocol: anything, CidrIpv6: pulumi.String("::/0")},
	}
	for _, port := range balancedPorts {
		wanted[fmt.Sprint(balancerGroup, "-", port)] = &awsvpc.SecurityGroupEgressRuleArgs{
			SecurityGroupId: a.groups[firewall.LoadBalancer], ReferencedSecurityGroupId: a.groups[firewall.Servers],
			IpProtocol: pulumi.String(firewall.TCP), FromPort: pulumi.Int(port), ToPort: pulumi.Int(port),
		}
	}
	var rules []pulumi.Resource
	for name, args := range wanted {
		args.Tags = a.tags("out-" + name)
		rule, err := awsvpc.NewSecurityGroupEgressRule(a.shared.Ctx, a.shared.Name("out", name), args, a.shared.Common)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// declareIngress makes each rule a resource of its own, named by what it admits, so that a new one opens before an old one closes.
func (a *account) declareIngress(s infra.Scope, name string, group pulumi.StringOutput, policy firewall.Policy, ranges firewall.Ranges) ([]pulumi.Resource, error) {
	permissions, err := ingressRules(policy, ranges, name == balancerGroup)
	if err != nil {
		return nil, err
	}
	var rules []pulumi.Resource
	for _, permission := range permissions {
		args := ingressArgs(permission, a.groups)
		args.SecurityGroupId, args.Tags = group, a.tags(name)
		rule, err := awsvpc.NewSecurityGroupIngressRule(s.Ctx, s.Name(name, permission.Key()), args, s.Common)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func ingressArgs(p firewall.Permission, groups map[firewall.Source]pulumi.StringOutput) *awsvpc.SecurityGroupIngressRuleArgs {
	args := &awsvpc.SecurityGroupIngressRuleArgs{
		// EC2 takes no quotes in a description.
		IpProtocol: pulumi.String(p.Protocol), Description: pulumi.String(strings.ReplaceAll(p.Reason, "'", "")),
	}
	switch {
	case p.Protocol.HasPorts():
		args.FromPort, args.ToPort = pulumi.Int(p.Ports.First), pulumi.Int(p.Ports.Last)
	case p.Protocol == firewall.ICMP:
		args.FromPort, args.ToPort = pulumi.Int(anyICMP), pulumi.Int(anyICMP)
		if p.Family() == firewall.IPv6 {
			args.IpProtocol = pulumi.String("icmpv6")
		}
	}
	switch {
	case p.Group != "":
		args.ReferencedSecurityGroupId = groups[p.Group]
	case p.Family() == firewall.IPv6:
		args.CidrIpv6 = pulumi.String(p.Prefix.String())
	default:
		args.CidrIpv4 = pulumi.String(p.Prefix.String())
	}
	return args
}
