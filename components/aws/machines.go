package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const (
	endTimeout = 10 * time.Minute
	// detachDelay allows for a load balancer, whose nodes learn of a change some seconds after its API has.
	detachDelay = 15 * time.Second
)

// machines is the live half.
type machines struct {
	cluster  infra.Cluster
	ec2      *ec2.Client
	scaling  *autoscaling.Client
	elb      *elb.Client
	classic  *classic.Client
	consoles infra.Consoles
}

// clusterTag is how the cloud controller finds what is the cluster's.
func (m *machines) clusterTag() string { return "kubernetes.io/cluster/" + m.cluster.KubernetesName() }

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func tagMap(tags []types.Tag) map[string]string {
	byKey := map[string]string{}
	for _, tag := range tags {
		byKey[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return byKey
}

func hasCode(err error, code string) bool {
	refusal, isRefusal := errors.AsType[smithy.APIError](err)
	return isRefusal && refusal.ErrorCode() == code
}

func (m *machines) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	var all []types.Instance
	pages := ec2.NewDescribeInstancesPaginator(m.ec2, &ec2.DescribeInstancesInput{Filters: filters})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			all = append(all, reservation.Instances...)
		}
	}
	return all, nil
}

func (m *machines) List(ctx context.Context) ([]rollout.Machine, error) {
	found, err := m.instances(ctx, filter("tag:"+infra.TagCluster, m.cluster.ID), filter("instance-state-name", "pending", "running", "stopping", "stopped"))
	if err != nil {
		return nil, err
	}
	list := make([]rollout.Machine, len(found))
	for i, instance := range found {
		id, tags := sdk.ToString(instance.InstanceId), tagMap(instance.Tags)
		list[i] = rollout.Machine{
			Name: cmp.Or(tags[infra.TagName], id), ID: id, Address: sdk.ToString(instance.PrivateIpAddress), Zone: sdk.ToString(instance.Placement.AvailabilityZone),
			Created: sdk.ToTime(instance.LaunchTime),
			Stopped: instance.State.Name == types.InstanceStateNameStopping || instance.State.Name == types.InstanceStateNameStopped,
		}
		if list[i].Tags, err = infra.DecodeTags(tags); err != nil {
			return nil, fmt.Errorf("instance %s: %w", id, err)
		}
	}
	slices.SortFunc(list, func(a, b rollout.Machine) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

func (m *machines) End(ctx context.Context, machine rollout.Machine) error {
	members, err := m.scaling.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: []string{machine.ID}})
	switch {
	case err != nil:
		return err
	case len(members.AutoScalingInstances) > 0:
		_, err = m.scaling.TerminateInstanceInAutoScalingGroup(ctx,
			&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &machine.ID, ShouldDecrementDesiredCapacity: new(true)})
	default:
		_, err = m.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{machine.ID}})
	}
	if err != nil && !hasCode(err, "InvalidInstanceID.NotFound") {
		return err
	}
	return infra.Await(ctx, endTimeout, "instance "+machine.ID+" to terminate", func() (bool, error) {
		left, err := m.instances(ctx, filter("instance-id", machine.ID), filter("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped"))
		return len(left) == 0, err
	})
}

func (m *machines) Console(ctx context.Context, machine rollout.Machine) (string, error) {
	return m.consoles.Get(machine.ID, func() (string, error) {
		answer, err := m.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &machine.ID, Latest: new(true)})
		// Older instance types have only what was saved some minutes after their start.
		if hasCode(err, "UnsupportedOperation") {
			answer, err = m.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &machine.ID})
		}
		if hasCode(err, "InvalidInstanceID.NotFound") || hasCode(err, "IncorrectInstanceState") {
			return "", nil
		} else if err != nil {
			return "", err
		}
		text, err := base64.StdEncoding.DecodeString(sdk.ToString(answer.Output))
		return string(text), err
	})
}

// balancer returns nil if there is none.
func (m *machines) balancer(ctx context.Context, kind balancer) (*elbtypes.LoadBalancer, error) {
	found, err := m.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{kind.nameIn(m.cluster)}})
	switch {
	case hasCode(err, "LoadBalancerNotFound") || err == nil && len(found.LoadBalancers) == 0:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("looking up the API's %s load balancer: %w", kind.name, err)
	}
	return &found.LoadBalancers[0], nil
}

// balancerSubnets is by zone.
func (m *machines) balancerSubnets(ctx context.Context, kind balancer) (map[string]string, error) {
	found, err := m.balancer(ctx, kind)
	if found == nil {
		return nil, err
	}
	subnets := map[string]string{}
	for _, zone := range found.AvailabilityZones {
		subnets[sdk.ToString(zone.ZoneName)] = sdk.ToString(zone.SubnetId)
	}
	return subnets, nil
}

func (m *machines) Detach(ctx context.Context, machine rollout.Machine) error {
	for _, kind := range balancersOf(m.cluster) {
		found, err := m.balancer(ctx, kind)
		if found == nil {
			return err
		}
		groups, err := m.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{LoadBalancerArn: found.LoadBalancerArn})
		if err != nil {
			return err
		}
		for _, group := range groups.TargetGroups {
			_, err := m.elb.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: group.TargetGroupArn, Targets: []elbtypes.TargetDescription{{Id: &machine.ID}}})
			if err != nil && !hasCode(err, "InvalidTarget") {
				return err
			}
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(detachDelay):
	}
	return ctx.Err()
}

func (m *machines) Endpoint(ctx context.Context) (string, error) {
	kinds := balancersOf(m.cluster)
	found, err := m.balancer(ctx, kinds[len(kinds)-1])
	if found == nil {
		return "", cmp.Or(err, errors.New("the API has no load balancer"))
	}
	return infra.EndpointAt(sdk.ToString(found.DNSName)), nil
}

func (m *machines) Resize(ctx context.Context, pool string, size int) error {
	_, err := m.scaling.SetDesiredCapacity(ctx,
		&autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: new(groupName(m.cluster, pool)), DesiredCapacity: new(int32(size))})
	return err
}

func (m *machines) Trouble(ctx context.Context, pool string) (string, error) {
	found, err := m.scaling.DescribeScalingActivities(ctx,
		&autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: new(groupName(m.cluster, pool)), MaxRecords: new(int32(1))})
	if err != nil || len(found.Activities) == 0 {
		return "", err
	}
	if last := found.Activities[0]; last.StatusCode == scalingtypes.ScalingActivityStatusCodeFailed || last.StatusCode == scalingtypes.ScalingActivityStatusCodeCancelled {
		return sdk.ToString(last.StatusMessage), nil
	}
	return "", nil
}
