//go:build clouds

package tests

import (
	"context"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// template returns the one that an instance was started from, or nil.
func (m *moto) template(ctx context.Context, i types.Instance) (*types.ResponseLaunchTemplateData, error) {
	id := tagOf(i.Tags, "aws:ec2launchtemplate:id")
	if id == "" {
		return nil, nil
	}
	found, err := m.ec2.DescribeLaunchTemplateVersions(ctx,
		&ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: []string{tagOf(i.Tags, "aws:ec2launchtemplate:version")}})
	if err != nil {
		return nil, err
	}
	return found.LaunchTemplateVersions[0].LaunchTemplateData, nil
}

// groupsOf reads a template's, which moto does not pass on to its instances.
func (m *moto) groupsOf(ctx context.Context, i types.Instance) (ids []string, err error) {
	if template, err := m.template(ctx, i); template != nil || err != nil {
		if err != nil {
			return nil, err
		}
		return template.NetworkInterfaces[0].Groups, nil
	}
	for _, group := range i.NetworkInterfaces[0].Groups {
		ids = append(ids, *group.GroupId)
	}
	return ids, nil
}

// awsReading is one reading of the account.
type awsReading struct {
	*moto
	recorded
	// groups is by address, for instances and load balancers.
	groups map[netip.Addr][]string
}

func (m *moto) record(ctx context.Context) (recorded, error) {
	r := &awsReading{
		moto: m, groups: map[netip.Addr][]string{}, recorded: recorded{floating: map[netip.Addr]netip.Addr{}, names: map[string]netip.Addr{}},
	}
	for _, read := range []func(context.Context) error{r.readInstances, r.readBalancers, r.readRules, r.readNames} {
		if err := read(ctx); err != nil {
			return recorded{}, err
		}
	}
	return r.recorded, nil
}

func (r *awsReading) readInstances(ctx context.Context) error {
	all, err := r.moto.instances(ctx)
	if err != nil {
		return err
	}
	for _, i := range all {
		one := instance{id: *i.InstanceId, zone: *i.Placement.AvailabilityZone, address: netip.MustParseAddr(*i.PrivateIpAddress)}
		one.hostname, _, _ = strings.Cut(*i.PrivateDnsName, ".")
		attribute, err := r.ec2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: i.InstanceId, Attribute: types.InstanceAttributeNameUserData})
		if err != nil {
			return err
		}
		if one.userdata, err = base64.StdEncoding.DecodeString(*attribute.UserData.Value); err != nil {
			return err
		}
		if r.groups[one.address], err = r.groupsOf(ctx, i); err != nil {
			return err
		}
		r.recorded.instances = append(r.recorded.instances, one)
	}
	return nil
}

// readBalancers gives each load balancer an address in one of its subnets, which moto does not.
func (r *awsReading) readBalancers(ctx context.Context) error {
	found, err := r.elb.DescribeLoadBalancers(ctx, nil)
	if err != nil {
		return err
	}
	for _, b := range found.LoadBalancers {
		var ids []string
		for _, zone := range b.AvailabilityZones {
			ids = append(ids, *zone.SubnetId)
		}
		subnets, err := r.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: ids})
		if err != nil {
			return err
		}
		lowest := slices.MinFunc(subnets.Subnets, func(a, b types.Subnet) int { return strings.Compare(*a.CidrBlock, *b.CidrBlock) })
		// AWS gives instances none of a subnet's first four addresses.
		address := netip.MustParsePrefix(*lowest.CidrBlock).Addr().Next().Next()
		r.names[*b.DNSName] = address
		if b.Scheme == "internet-facing" {
			public := netip.MustParseAddr("203.0.113.10")
			address = address.Next()
			r.names[*b.DNSName], r.floating[public] = public, address
		}
		r.groups[address] = b.SecurityGroups
		if err := r.readListeners(ctx, b.LoadBalancerArn, address); err != nil {
			return err
		}
	}
	return nil
}

func (r *awsReading) readListeners(ctx context.Context, arn *string, address netip.Addr) error {
	listeners, err := r.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: arn})
	if err != nil {
		return err
	}
	for _, listener := range listeners.Listeners {
		target := listener.DefaultActions[0].TargetGroupArn
		groups, err := r.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: []string{*target}})
		if err != nil {
			return err
		}
		members, err := r.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: target})
		if err != nil {
			return err
		}
		one := balancer{at: netip.AddrPortFrom(address, uint16(*listener.Port)), healthPath: *groups.TargetGroups[0].HealthCheckPath}
		for _, member := range members.TargetHealthDescriptions {
			if at := slices.IndexFunc(r.recorded.instances, func(i instance) bool { return i.id == *member.Target.Id }); at >= 0 {
				one.members = append(one.members, netip.AddrPortFrom(r.recorded.instances[at].address, uint16(*groups.TargetGroups[0].Port)))
			}
		}
		r.balancers = append(r.balancers, one)
	}
	return nil
}

func (r *awsReading) readRules(ctx context.Context) error {
	found, err := r.ec2.DescribeSecurityGroups(ctx, nil)
	if err != nil {
		return err
	}
	rulesAt := func(address netip.Addr) (rules []recordedRule) {
		for _, group := range found.SecurityGroups {
			if slices.Contains(r.groups[address], *group.GroupId) {
				for _, permission := range group.IpPermissions {
					rules = append(rules, r.rulesOf(permission)...)
				}
			}
		}
		return rules
	}
	for i, one := range r.recorded.instances {
		r.recorded.instances[i].rules = rulesAt(one.address)
	}
	for i, one := range r.balancers {
		r.balancers[i].rules = rulesAt(one.at.Addr())
	}
	return nil
}

func (r *awsReading) rulesOf(p types.IpPermission) (rules []recordedRule) {
	add := func(from netip.Prefix) {
		rules = append(rules, recordedRule{from, *p.IpProtocol, max(0, int(aws.ToInt32(p.FromPort))), int(aws.ToInt32(p.ToPort))})
	}
	for _, source := range p.IpRanges {
		add(netip.MustParsePrefix(*source.CidrIp))
	}
	for _, source := range p.UserIdGroupPairs {
		for address, groups := range r.groups {
			if slices.Contains(groups, *source.GroupId) {
				add(netip.PrefixFrom(address, 32))
			}
		}
	}
	return rules
}

func (r *awsReading) readNames(ctx context.Context) error {
	zones, err := r.route53.ListHostedZones(ctx, nil)
	if err != nil {
		return err
	}
	for _, zone := range zones.HostedZones {
		sets, err := r.route53.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: zone.Id})
		if err != nil {
			return err
		}
		for _, set := range sets.ResourceRecordSets {
			if set.Type == "CNAME" {
				r.names[strings.TrimSuffix(*set.Name, ".")] = r.names[*set.ResourceRecords[0].Value]
			}
		}
	}
	return nil
}
