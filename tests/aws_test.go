//go:build clouds

package tests

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// poolOf returns a pool's instances, by zone.
func (m *moto) poolOf(t *testing.T, pool string) []types.Instance {
	t.Helper()
	all := slices.DeleteFunc(must(m.instances(t.Context()))(t), func(i types.Instance) bool { return tagOf(i.Tags, "slipway:pool") != pool })
	slices.SortStableFunc(all, func(a, b types.Instance) int {
		return strings.Compare(*a.Placement.AvailabilityZone, *b.Placement.AvailabilityZone)
	})
	return all
}

// subnets describes each one of a VPC by its range: its zone, where its default route leads, and its role.
func (m *moto) subnets(t *testing.T, vpc string) map[string]string {
	t.Helper()
	routes := map[string]string{}
	for _, table := range must(m.ec2.DescribeRouteTables(t.Context(), &ec2.DescribeRouteTablesInput{Filters: where("vpc-id", vpc)}))(t).RouteTables {
		for _, route := range table.Routes {
			for _, association := range table.Associations {
				if *route.DestinationCidrBlock == "0.0.0.0/0" {
					routes[aws.ToString(association.SubnetId)] = (aws.ToString(route.GatewayId) + aws.ToString(route.NatGatewayId))[:3]
				}
			}
		}
	}
	described := map[string]string{}
	for _, s := range must(m.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{Filters: where("vpc-id", vpc)}))(t).Subnets {
		words := []string{strings.TrimPrefix(*s.AvailabilityZone, "eu-west-1"), routes[*s.SubnetId]}
		for _, tag := range s.Tags {
			if role, isRole := strings.CutPrefix(*tag.Key, "kubernetes.io/role/"); isRole {
				words = append(words, role)
			}
		}
		described[*s.CidrBlock] = strings.Join(words, " ")
	}
	return described
}

// TestAWSMinimal deploys the design's example as it is.
func TestAWSMinimal(t *testing.T) {
	example, err := os.ReadFile("../../shared/examples/aws-minimal.yaml")
	if err != nil {
		missingTestBed(t, "../shared/examples is not beside this checkout")
	}
	m := newMoto(t)
	before := m.inventory(t)
	r := newReplica(t, "10.0.0.0/16", 9001, m.record)
	s := r.newStack(t, "minimal", string(example), m.environment())
	must(s.Preview(t.Context()))(t)
	wantEqual(t, "what a preview leaves", m.inventory(t), before)
	s.up(t)

	servers, workers := m.poolOf(t, "control"), m.poolOf(t, "workers")
	t.Run("NodesAreReady", func(t *testing.T) {
		nodes := s.wantReadyNodes(t, 5)
		for _, i := range slices.Concat(servers, workers) {
			wantEqual(t, "the provider id", nodes[*i.InstanceId].Spec.ProviderID, "aws:///"+*i.Placement.AvailabilityZone+"/"+*i.InstanceId)
		}
	})
	t.Run("Network", func(t *testing.T) { testAWSNetwork(t, m, s) })
	t.Run("Machines", func(t *testing.T) { testAWSMachines(t, m) })
	t.Run("Roles", func(t *testing.T) { testAWSRoles(t, m) })
	t.Run("NothingChangesTheSecondTime", func(t *testing.T) { s.wantNoChanges(t) })
	t.Run("PodsNeedTheOverlaysRule", func(t *testing.T) {
		r.wantOverlayNeedsItsRule(t, s, *workers[0].InstanceId, *workers[1].InstanceId, func() {
			for _, rule := range must(m.ec2.DescribeSecurityGroupRules(t.Context(), nil))(t).SecurityGroupRules {
				if aws.ToInt32(rule.FromPort) == 8472 {
					must(m.ec2.RevokeSecurityGroupIngress(t.Context(),
						&ec2.RevokeSecurityGroupIngressInput{GroupId: rule.GroupId, SecurityGroupRuleIds: []string{*rule.SecurityGroupRuleId}}))(t)
				}
			}
		})
	})
	t.Run("ScalingIgnoresANewerImage", func(t *testing.T) {
		must(m.ec2.CopyImage(t.Context(), &ec2.CopyImageInput{
			SourceImageId: new(ubuntu), SourceRegion: new("eu-west-1"), Name: new(fmt.Sprintf(ubuntuName, "amd64", "2026-01-01")),
		}))(t)
		wantEqual(t, "the changes", s.upChanging(t, edited(t, string(example), "count: 2", "count: 3")), []string{})
		s.wantReadyNodes(t, 6)
		for _, i := range m.poolOf(t, "workers") {
			wantEqual(t, "the image", *i.ImageId, ubuntu)
		}
	})
	t.Run("AServerThatTheStateLacksIsAdopted", func(t *testing.T) {
		s.forget(t, *servers[1].InstanceId)
		s.up(t)
		wantEqual(t, "the number of servers", len(m.poolOf(t, "control")), 3)
		s.wantNoChanges(t)
	})
	t.Run("TheGroupShrinks", func(t *testing.T) {
		s.kubectl(t, "delete", "pods", "--all", "--grace-period=1")
		s.configure(t, edited(t, string(example), "count: 2", "count: 1"))
		s.up(t)
		s.wantReadyNodes(t, 4)
		wantEqual(t, "the group's size", *must(m.scaling.DescribeAutoScalingGroups(t.Context(), nil))(t).AutoScalingGroups[0].DesiredCapacity, 1)
	})
	t.Run("NoSecretLeaks", func(t *testing.T) {
		all := r.machines(t)
		s.wantNoSecrets(t, all[slices.IndexFunc(all, func(one machine) bool { return one.ID == *servers[0].InstanceId })], map[string]string{})
	})

	must(s.Destroy(t.Context()))(t)
	wantEqual(t, "what destroy leaves", m.inventory(t), before)
}

func testAWSNetwork(t *testing.T, m *moto, s *stack) {
	wantEqual(t, "the subnets", m.subnets(t, s.output("networkId")), map[string]string{
		"10.0.0.0/22": "a igw elb", "10.0.4.0/22": "b igw elb", "10.0.8.0/22": "c igw elb",
		"10.0.32.0/23": "a nat", "10.0.34.0/23": "b nat", "10.0.36.0/23": "c nat",
		"10.0.128.0/20": "a nat internal-elb", "10.0.144.0/20": "b nat internal-elb", "10.0.160.0/20": "c nat internal-elb",
	})
	wantEqual(t, "the number of NAT gateways", len(must(m.ec2.DescribeNatGateways(t.Context(), nil))(t).NatGateways), 1)

	balancers := map[string]string{}
	for _, b := range must(m.elb.DescribeLoadBalancers(t.Context(), nil))(t).LoadBalancers {
		balancers[string(b.Scheme)] = fmt.Sprint(b.Type, " ", len(b.AvailabilityZones), " ", s.output("apiEndpoint") == "https://"+*b.DNSName+":6443")
	}
	wantEqual(t, "the load balancers", balancers, map[string]string{"internal": "network 3 false", "internet-facing": "network 3 true"})
	for _, group := range must(m.elb.DescribeTargetGroups(t.Context(), nil))(t).TargetGroups {
		attributes := map[string]string{}
		for _, a := range must(m.elb.DescribeTargetGroupAttributes(t.Context(), &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: group.TargetGroupArn}))(t).Attributes {
			attributes[*a.Key] = *a.Value
		}
		wantEqual(t, "preserve_client_ip", attributes["preserve_client_ip.enabled"], false)
	}
	for _, b := range must(m.record(t.Context()))(t).balancers {
		wantEqual(t, "the number of members", len(b.members), 3)
	}
}

func testAWSMachines(t *testing.T, m *moto) {
	clusterTags := func(tags []types.Tag) int {
		return len(slices.DeleteFunc(slices.Clone(tags), func(tag types.Tag) bool { return !strings.HasPrefix(*tag.Key, "kubernetes.io/cluster/shop-") }))
	}
	for at, i := range m.poolOf(t, "control") {
		volume := must(m.ec2.DescribeVolumes(t.Context(), &ec2.DescribeVolumesInput{VolumeIds: []string{*i.BlockDeviceMappings[0].Ebs.VolumeId}}))(t).Volumes[0]
		taggedGroups := 0
		for _, group := range must(m.ec2.DescribeSecurityGroups(t.Context(), &ec2.DescribeSecurityGroupsInput{GroupIds: must(m.groupsOf(t.Context(), i))(t)}))(t).SecurityGroups {
			taggedGroups += clusterTags(group.Tags)
		}
		wantEqual(t, "a server", []any{
			*i.Placement.AvailabilityZone, i.InstanceType, *i.ImageId, i.MetadataOptions.HttpTokens, *i.MetadataOptions.HttpPutResponseHopLimit,
			*volume.Encrypted, *volume.Size, aws.ToString(i.PublicIpAddress) == "", clusterTags(i.Tags), taggedGroups,
		}, []any{"eu-west-1" + "abc"[at:at+1], "t3.large", ubuntu, "required", 1, true, 50, true, 1, 1})
	}

	worker := m.poolOf(t, "workers")[0]
	template, group := must(m.template(t.Context(), worker))(t), must(m.scaling.DescribeAutoScalingGroups(t.Context(), nil))(t).AutoScalingGroups[0]
	wantEqual(t, "the workers' template", []any{
		template.InstanceType, *template.ImageId, template.MetadataOptions.HttpTokens, *template.MetadataOptions.HttpPutResponseHopLimit,
		*template.BlockDeviceMappings[0].DeviceName, *template.BlockDeviceMappings[0].Ebs.Encrypted, *template.NetworkInterfaces[0].AssociatePublicIpAddress,
		strings.Contains(*template.IamInstanceProfile.Name, "workers"), clusterTags(worker.Tags),
	}, []any{"m6i.large", ubuntu, "required", 1, "/dev/sda1", true, false, true, 1})
	wantEqual(t, "the workers' group", []any{
		*group.DesiredCapacity, len(strings.Split(*group.VPCZoneIdentifier, ",")), *group.NewInstancesProtectedFromScaleIn, *group.SuspendedProcesses[0].ProcessName,
	}, []any{2, 3, true, "AZRebalance"})
}

func testAWSRoles(t *testing.T, m *moto) {
	policies := map[string]string{}
	for _, role := range must(m.iam.ListRoles(t.Context(), nil))(t).Roles {
		kind := strings.Split(*role.RoleName, "-")[1]
		policies[kind] = ""
		for _, name := range must(m.iam.ListRolePolicies(t.Context(), &iam.ListRolePoliciesInput{RoleName: role.RoleName}))(t).PolicyNames {
			document := must(m.iam.GetRolePolicy(t.Context(), &iam.GetRolePolicyInput{RoleName: role.RoleName, PolicyName: &name}))(t).PolicyDocument
			policies[kind] += must(url.PathUnescape(*document))(t)
		}
	}
	wantEqual(t, "the roles", slices.Sorted(maps.Keys(policies)), []string{"servers", "workers"})
	wantEqual(t, "the workers' permissions", policies["workers"], "")
	wantAll(t, policies["servers"], "ec2:DescribeInstances", "aws:ResourceTag/kubernetes.io/cluster/shop-")
	for _, forbidden := range []string{":*", "DescribeInstanceAttribute", "DescribeLaunchTemplate", "iam:"} {
		if strings.Contains(strings.ReplaceAll(policies["servers"], `":"*"`, ""), forbidden) {
			t.Errorf("the servers' policy has %s", forbidden)
		}
	}
}
