package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// Sweep takes what has the cloud controller's tag for this cluster, as "owned", and not Slipway's own.
func (m *machines) Sweep(ctx context.Context) (swept infra.Swept, err error) {
	for _, sweep := range []func(context.Context, *infra.Swept) error{m.sweepClassic, m.sweepBalancers, m.sweepGroups, m.listVolumes} {
		if err := sweep(ctx, &swept); err != nil {
			return swept, err
		}
	}
	return swept, nil
}

func (m *machines) owns(key, value *string) bool {
	return sdk.ToString(key) == m.clusterTag() && sdk.ToString(value) == "owned"
}

func (m *machines) sweepClassic(ctx context.Context, swept *infra.Swept) error {
	var names []string
	for pages := classic.NewDescribeLoadBalancersPaginator(m.classic, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing classic load balancers: %w", err)
		}
		for _, one := range page.LoadBalancerDescriptions {
			names = append(names, *one.LoadBalancerName)
		}
	}
	for some := range slices.Chunk(names, taggedAtOnce) {
		found, err := m.classic.DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: some})
		if err != nil {
			return fmt.Errorf("reading classic load balancers' tags: %w", err)
		}
		for _, one := range found.TagDescriptions {
			if !slices.ContainsFunc(one.Tags, func(tag classictypes.Tag) bool { return m.owns(tag.Key, tag.Value) }) {
				continue
			}
			if _, err := m.classic.DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: one.LoadBalancerName}); err != nil {
				return fmt.Errorf("deleting load balancer %s: %w", *one.LoadBalancerName, err)
			}
			swept.Deleted = append(swept.Deleted, "load balancer "+*one.LoadBalancerName)
		}
	}
	return nil
}

// taggedAtOnce is as many as DescribeTags takes.
const taggedAtOnce = 20

func (m *machines) sweepBalancers(ctx context.Context, swept *infra.Swept) error {
	var balancers, targetGroups []string
	for pages := elb.NewDescribeLoadBalancersPaginator(m.elb, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing load balancers: %w", err)
		}
		for _, one := range page.LoadBalancers {
			balancers = append(balancers, *one.LoadBalancerArn)
		}
	}
	for pages := elb.NewDescribeTargetGroupsPaginator(m.elb, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing target groups: %w", err)
		}
		for _, one := range page.TargetGroups {
			targetGroups = append(targetGroups, *one.TargetGroupArn)
		}
	}
	err := m.sweepTagged(ctx, swept, "load balancer", balancers, func(arn *string) error {
		_, err := m.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: arn})
		return err
	})
	if err != nil {
		return err
	}
	return m.sweepTagged(ctx, swept, "target group", targetGroups, func(arn *string) error {
		_, err := m.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: arn})
		return err
	})
}

func (m *machines) sweepTagged(ctx context.Context, swept *infra.Swept, kind string, arns []string, remove func(arn *string) error) error {
	for some := range slices.Chunk(arns, taggedAtOnce) {
		found, err := m.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: some})
		if err != nil {
			return fmt.Errorf("reading the tags of each %s: %w", kind, err)
		}
		for _, one := range found.TagDescriptions {
			if !slices.ContainsFunc(one.Tags, func(tag elbtypes.Tag) bool { return m.owns(tag.Key, tag.Value) }) {
				continue
			}
			if err := removeOnceFree(ctx, swept, kind+" "+*one.ResourceArn, func() error { return remove(one.ResourceArn) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeOnceFree allows for a deleted load balancer, which holds on to its target groups and security groups for a while.
func removeOnceFree(ctx context.Context, swept *infra.Swept, what string, remove func() error) error {
	err := infra.Await(ctx, endTimeout, "it to be no longer in use", func() (bool, error) {
		if err := remove(); !hasCode(err, "ResourceInUse") && !hasCode(err, "DependencyViolation") {
			return true, err
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("deleting %s: %w", what, err)
	}
	swept.Deleted = append(swept.Deleted, what)
	return nil
}

func (m *machines) sweepGroups(ctx context.Context, swept *infra.Swept) error {
	found, err := m.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("tag:"+m.clusterTag(), "owned")}})
	if err != nil {
		return fmt.Errorf("listing security groups: %w", err)
	}
	var made []string
	for _, group := range found.SecurityGroups {
		if tagMap(group.Tags)[infra.TagCluster] == "" {
			made = append(made, *group.GroupId)
		}
	}
	// The controller has let each one into the nodes' group, which keeps it from being deleted.
	for _, group := range found.SecurityGroups {
		for _, rule := range group.IpPermissions {
			rule.IpRanges, rule.Ipv6Ranges, rule.PrefixListIds = nil, nil, nil
			rule.UserIdGroupPairs = slices.DeleteFunc(rule.UserIdGroupPairs, func(pair types.UserIdGroupPair) bool { return !slices.Contains(made, sdk.ToString(pair.GroupId)) })
			if len(rule.UserIdGroupPairs) == 0 {
				continue
			}
			if _, err := m.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: []types.IpPermission{rule}}); err != nil {
				return fmt.Errorf("removing a rule from security group %s: %w", *group.GroupId, err)
			}
		}
	}
	for _, id := range made {
		err := removeOnceFree(ctx, swept, "security group "+id, func() error {
			_, err := m.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *machines) listVolumes(ctx context.Context, swept *infra.Swept) error {
	for pages := ec2.NewDescribeVolumesPaginator(m.ec2, &ec2.DescribeVolumesInput{Filters: []types.Filter{filter("tag-key", m.clusterTag())}}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing volumes: %w", err)
		}
		for _, volume := range page.Volumes {
			swept.Kept = append(swept.Kept, fmt.Sprintf("volume %s, of %d GiB", *volume.VolumeId, sdk.ToInt32(volume.Size)))
		}
	}
	return nil
}
