//go:build clouds

package tests

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
)

const awsOptions = `config:
  aws:region: eu-west-1
  slipway:name: internal-name-of-thirty-chars0
  slipway:cloud: aws
  slipway:tags: {team: platform}
  slipway:kubernetes: {version: %s}
  slipway:aws: {nat: perZone, extraPolicies: [%[2]s], permissionsBoundary: %[2]s}
  slipway:network: {cidr: 10.8.0.0/20, dnsServers: [10.8.0.1]}
  slipway:dns: {zone: Example.org., apiName: k8s, ttl: 60}
  slipway:firewall:
    apiFrom: [198.51.100.0/24, "::/0"]
    rules:
      games: {protocol: udp, ports: 7000-7010, from: [0.0.0.0/0, "::/0"], pools: [edge]}
      ping: {protocol: icmp, from: [cluster, "2001:db8::/32"]}
  slipway:nodes: {zones: [eu-west-1c, eu-west-1b], rootVolume: {size: 30}}
  slipway:nodePools:
    control: {roles: [controlplane, etcd, worker], machineType: t3.large, zones: [eu-west-1b]}
    edge: {count: 1, machineType: t3.small, publicIp: true}
    batch: {count: 0, arch: arm64, spot: true, machineTypes: [c7g.large, c6g.large]}
  slipway:downloads:
    artifacts:
`

// armChecksums are pinned, since the mirror has only this machine's architecture.
func armChecksums() (lines string) {
	for _, name := range []string{"containerd", "runc", "cniPlugins", "kubeadm", "kubelet"} {
		lines += fmt.Sprintf("      %s: {sha256: {arm64: %s}}\n", name, strings.Repeat("a", 64))
	}
	return lines
}

func TestAWSOptions(t *testing.T) {
	m := newMoto(t)
	must(m.route53.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.org"), CallerReference: new("test")}))(t)
	policy := must(m.iam.CreatePolicy(t.Context(), &iam.CreatePolicyInput{
		PolicyName: new("extra"), PolicyDocument: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "*"}]}`),
	}))(t).Policy.Arn
	before, file := m.inventory(t), fmt.Sprintf(awsOptions, kubernetesVersion(), *policy)+armChecksums()
	r := newReplica(t, "10.8.0.0/20", 9001, m.record)

	s := r.newStack(t, "options", edited(t, file, "t3.small", "t4g.small"), m.environment())
	wantAll(t, s.upFails(t), `nodePools.edge.machineType: "t4g.small" cannot run amd64`)
	wantEqual(t, "what a refusal leaves", m.inventory(t), before)
	s.configure(t, file)
	s.up(t)

	t.Run("NamesAreInTheZoneAndTheCertificate", func(t *testing.T) {
		wantEqual(t, "the endpoint", s.output("apiEndpoint"), "https://k8s.example.org:6443")
		s.wantReadyNodes(t, 2)
		wantAll(t, r.machines(t)[0].shell(t, "grep -h server: /etc/kubernetes/*.conf"), "https://api-private.internal-name-of-thirty-chars0.example.org:6443")
	})
	t.Run("OptionsReachTheAPI", func(t *testing.T) { testAWSOptions(t, m, s, *policy) })
	t.Run("ReorderingChangesNothing", func(t *testing.T) {
		control := "    control: {roles: [controlplane, etcd, worker], machineType: t3.large, zones: [eu-west-1b]}\n"
		ping := "      ping: {protocol: icmp, from: [cluster, \"2001:db8::/32\"]}\n"
		s.configure(t, edited(t, file, control, "", "  slipway:downloads:", control+"  slipway:downloads:", ping, "", "      games:", ping+"      games:",
			"eu-west-1c, eu-west-1b", "eu-west-1b, eu-west-1c", `0.0.0.0/0, "::/0"`, `"::/0", 0.0.0.0/0`, "c7g.large, c6g.large", "c6g.large, c7g.large"))
		s.wantNoChanges(t)
	})
	t.Run("AddingAZoneMovesNoSubnet", func(t *testing.T) {
		old := m.subnets(t, s.output("networkId"))
		file = edited(t, file, "zones: [eu-west-1b]", "zones: [eu-west-1a, eu-west-1b]", "zones: [eu-west-1c,", "zones: [eu-west-1a, eu-west-1c,")
		wantOnly(t, s.upChanging(t, file), "create ", "update Group ", "update LoadBalancer ")
		now := m.subnets(t, s.output("networkId"))
		wantEqual(t, "the number of new subnets", len(now)-len(old), 4)
		maps.DeleteFunc(now, func(_, described string) bool { return strings.HasPrefix(described, "a ") })
		wantEqual(t, "the other subnets", now, old)
	})
	t.Run("AnOperatorWithANewAddressGetsBackIn", func(t *testing.T) {
		s.up(t)
		s.configure(t, edited(t, file, "apiFrom: [198.51.100.0/24", "apiFrom: [192.0.2.0/24"))
		_ = s.tryUp(t.Context())
		check(t, r.sync(t))
		s.configure(t, file)
		wantAll(t, s.previewFails(t), "check that this machine's public address is in firewall.apiFrom", "--skip-preview")
		s.up(t)
	})
	t.Run("RemovingAPoolTouchesNoOther", func(t *testing.T) {
		file = edited(t, file, "    batch: {count: 0, arch: arm64, spot: true, machineTypes: [c7g.large, c6g.large]}\n", "")
		for _, change := range s.upChanging(t, file) {
			if !strings.HasPrefix(change, "delete ") || !strings.Contains(change, "-batch") && !strings.Contains(change, "-eu-west-1") {
				t.Errorf("%s is not the pool's", change)
			}
		}
		wantEqual(t, "the number of groups", len(must(m.scaling.DescribeAutoScalingGroups(t.Context(), nil))(t).AutoScalingGroups), 1)
	})
	t.Run("BothPoolsRoll", func(t *testing.T) {
		ids := func() []string {
			return []string{*m.poolOf(t, "control")[0].InstanceId, *m.poolOf(t, "edge")[0].InstanceId}
		}
		old := ids()
		file = edited(t, file, "t3.large", "t3.xlarge", "t3.small", "t3.medium")
		s.configure(t, file)
		wantAll(t, must(s.Preview(t.Context()))(t).StdOut, "edge: 1 machine will be replaced, 1 at a time, because machineType changed")
		s.up(t)
		s.wantReadyNodes(t, 2)
		wantAllReplaced(t, old, ids())
		wantEqual(t, "the machines and the members", []any{len(must(m.instances(t.Context()))(t)), m.poolOf(t, "edge")[0].InstanceType,
			len(must(m.record(t.Context()))(t).balancers[0].members)}, []any{2, "t3.medium", 1})
		s.up(t, optup.ExpectNoChanges())
	})
	t.Run("MovingIsRefused", func(t *testing.T) {
		defer s.configure(t, file)
		s.configure(t, edited(t, file, "region: eu-west-1", "region: eu-west-2"))
		wantAll(t, s.previewFails(t), `region eu-west-2" cannot replace "aws, account `+canonical+`, region eu-west-1"`)
	})

	volume := m.actAsControllers(t, s.output("networkId"))
	wantAll(t, s.slipway(t, 0, "destroy", "--yes"), "load balancer classic", "load balancer arn:", "targetgroup/service", "security group sg-", "Kept:\n  volume "+volume)
	must(m.ec2.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &volume}))(t)
	wantEqual(t, "what destroy leaves", m.inventory(t), before)
}

func testAWSOptions(t *testing.T, m *moto, s *stack, policy string) {
	wantEqual(t, "the subnets", m.subnets(t, s.output("networkId")), map[string]string{
		"10.8.0.64/26": "b igw elb", "10.8.0.128/26": "c igw elb", "10.8.2.32/27": "b nat",
		"10.8.4.128/25": "b igw", "10.8.5.0/25": "c igw", "10.8.9.0/24": "b nat internal-elb", "10.8.10.0/24": "c nat internal-elb",
	})
	wantEqual(t, "the number of NAT gateways", len(must(m.ec2.DescribeNatGateways(t.Context(), nil))(t).NatGateways), 2)

	vpc := must(m.ec2.DescribeVpcs(t.Context(), &ec2.DescribeVpcsInput{VpcIds: []string{s.output("networkId")}}))(t).Vpcs[0]
	options := must(m.ec2.DescribeDhcpOptions(t.Context(), &ec2.DescribeDhcpOptionsInput{DhcpOptionsIds: []string{*vpc.DhcpOptionsId}}))(t).DhcpOptions[0]
	edge := m.poolOf(t, "edge")[0]
	template := must(m.template(t.Context(), edge))(t)
	wantEqual(t, "resolver, tags, public address and volume", []any{
		*options.DhcpConfigurations[0].Values[0].Value, tagOf(vpc.Tags, "team"), tagOf(edge.Tags, "team"), tagOf(m.poolOf(t, "control")[0].Tags, "team"),
		*template.NetworkInterfaces[0].AssociatePublicIpAddress, *template.BlockDeviceMappings[0].Ebs.VolumeSize,
	}, []any{"10.8.0.1", "platform", "platform", "platform", true, 30})

	var ipv6 []string
	for _, rule := range must(m.ec2.DescribeSecurityGroupRules(t.Context(), nil))(t).SecurityGroupRules {
		if rule.CidrIpv6 != nil && !*rule.IsEgress {
			ipv6 = append(ipv6, *rule.IpProtocol+" "+*rule.CidrIpv6)
		}
	}
	wantEqual(t, "the IPv6 rules", slices.Sorted(slices.Values(ipv6)), []string{"icmpv6 2001:db8::/32", "udp ::/0"})

	var spot []any
	for _, group := range must(m.scaling.DescribeAutoScalingGroups(t.Context(), nil))(t).AutoScalingGroups {
		if mixed := group.MixedInstancesPolicy; mixed != nil {
			version := must(m.ec2.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{
				LaunchTemplateId: mixed.LaunchTemplate.LaunchTemplateSpecification.LaunchTemplateId,
			}))(t).LaunchTemplateVersions[0]
			spot = append(spot, aws.ToInt32(mixed.InstancesDistribution.OnDemandPercentageAboveBaseCapacity), *mixed.InstancesDistribution.SpotAllocationStrategy,
				len(mixed.LaunchTemplate.Overrides), *version.LaunchTemplateData.ImageId)
		}
	}
	wantEqual(t, "the spot pool", spot, []any{0, "price-capacity-optimized", 2, armUbuntu})

	for _, role := range must(m.iam.ListRoles(t.Context(), nil))(t).Roles {
		attached := must(m.iam.ListAttachedRolePolicies(t.Context(), &iam.ListAttachedRolePoliciesInput{RoleName: role.RoleName}))(t).AttachedPolicies
		boundary := must(m.iam.GetRole(t.Context(), &iam.GetRoleInput{RoleName: role.RoleName}))(t).Role.PermissionsBoundary
		wantEqual(t, "a role's policy and boundary", []string{*attached[0].PolicyArn, *boundary.PermissionsBoundaryArn}, []string{policy, policy})
	}
}

const awsExisting = `config:
  aws:region: eu-west-1
  slipway:cloud: aws
  slipway:kubernetes: {version: %s}
  slipway:aws: {tagSubnets: true}
  slipway:network: {privateApi: true, existing: {networkId: %s, nodeSubnetIds: [%s, %s]}}
  slipway:firewall: {apiFrom: [198.51.100.7]}
  slipway:nodes: {machineType: t3.large, image: ami-0000000a, keyPair: ops, securityGroups: [%s], instanceProfile: own}
  slipway:nodePools:
    control: {roles: [controlplane, etcd], bootTimeout: 2m}
    workers: {count: 1, subnetIds: [%[4]s]}
`

func TestAWSExistingVPCAndPrivateAPI(t *testing.T) {
	m := newMoto(t)
	vpc := must(m.ec2.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: new("172.20.0.0/22")}))(t).Vpc.VpcId
	subnet := func(zone, cidr string) string {
		return *must(m.ec2.CreateSubnet(t.Context(), &ec2.CreateSubnetInput{VpcId: vpc, AvailabilityZone: &zone, CidrBlock: &cidr}))(t).Subnet.SubnetId
	}
	first, second := subnet("eu-west-1a", "172.20.1.0/24"), subnet("eu-west-1b", "172.20.2.0/24")
	extra := *must(m.ec2.CreateSecurityGroup(t.Context(), &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("extra"), Description: new("extra")}))(t).GroupId
	must(m.ec2.CreateKeyPair(t.Context(), &ec2.CreateKeyPairInput{KeyName: new("ops")}))(t)
	must(m.iam.CreateInstanceProfile(t.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: new("own")}))(t)
	before, file := m.inventory(t), fmt.Sprintf(awsExisting, kubernetesVersion(), *vpc, first, second, extra)
	r := newReplica(t, "172.20.0.0/22", 9001, m.record)

	s := r.newStack(t, "existing", edited(t, file, "privateApi: true,", "privateApi: true, podCidr: 172.20.0.0/16,"), m.environment())
	wantAll(t, s.previewFails(t), "network.podCidr: 172.20.0.0/16 overlaps network.cidr (172.20.0.0/22)")
	s.configure(t, file)
	wantAll(t, s.upFails(t), "the API is private (network.privateApi), and this machine may have no way to it")
	booted := *m.poolOf(t, "control")[0].InstanceId

	r.vpn.Store(true)
	s.up(t)
	s.wantReadyNodes(t, 2)
	s.wantNoChanges(t)
	server, worker := m.poolOf(t, "control")[0], m.poolOf(t, "workers")[0]
	balancers := must(m.elb.DescribeLoadBalancers(t.Context(), nil))(t).LoadBalancers
	tagged := must(m.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{Filters: where("tag-value", "shared")}))(t).Subnets
	wantEqual(t, "the cluster", []any{
		*server.InstanceId, *server.SubnetId, *worker.SubnetId, *server.ImageId, *server.KeyName, slices.Contains(must(m.groupsOf(t.Context(), server))(t), extra),
		*must(m.template(t.Context(), worker))(t).IamInstanceProfile.Name, len(must(m.iam.ListRoles(t.Context(), nil))(t).Roles), len(balancers), balancers[0].Scheme, len(tagged),
	}, []any{booted, first, second, "ami-0000000a", "ops", true, "own", 0, 1, "internal", 2})

	must(s.Destroy(t.Context()))(t)
	wantEqual(t, "what destroy leaves", m.inventory(t), before)
}
