//go:build clouds

package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

const (
	// canonical is also the tests' own account, so that they can publish a newer image.
	canonical         = "099720109477"
	ubuntuName        = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-%s-server-%s"
	ubuntu, armUbuntu = "ami-0000000b", "ami-0000000c"
)

// images has, beside the right ones, an older one and a newer one of a stranger's.
func images() (all []map[string]string) {
	for _, image := range [][]string{
		{"ami-0000000a", canonical, "amd64", "x86_64", "2025-01-01"}, {ubuntu, canonical, "amd64", "x86_64", "2025-02-01"},
		{armUbuntu, canonical, "arm64", "arm64", "2025-03-01"}, {"ami-0000000d", "111111111111", "amd64", "x86_64", "2025-04-01"},
	} {
		all = append(all, map[string]string{
			"ami_id": image[0], "owner_id": image[1], "name": fmt.Sprintf(ubuntuName, image[2], image[4]),
			"architecture": image[3], "creation_date": image[4] + "T00:00:00.000Z", "root_device_type": "ebs",
		})
	}
	return all
}

// moto is an empty AWS on loopback.
type moto struct {
	config  aws.Config
	ec2     *ec2.Client
	elb     *elb.Client
	classic *classic.Client
	scaling *autoscaling.Client
	iam     *iam.Client
	route53 *route53.Client
}

func newMoto(t *testing.T) *moto {
	t.Helper()
	needTestBed(t, "moto_server")
	probe := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	port := fmt.Sprint(probe.Addr().(*net.TCPAddr).Port)
	check(t, probe.Close())

	imageFile := filepath.Join(t.TempDir(), "images.json")
	check(t, os.WriteFile(imageFile, must(json.Marshal(images()))(t), 0o600))
	// Not the test's context, which ends before the stacks are destroyed.
	server := exec.CommandContext(context.WithoutCancel(t.Context()), "moto_server", "--host", "127.0.0.1", "--port", port)
	server.Env = append(os.Environ(), "MOTO_AMIS_PATH="+imageFile, "MOTO_ACCOUNT_ID="+canonical, "MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION=true")
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})

	config := aws.Config{Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:" + port), Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	m := &moto{
		config: config, ec2: ec2.NewFromConfig(config), elb: elb.NewFromConfig(config), scaling: autoscaling.NewFromConfig(config),
		iam: iam.NewFromConfig(config), route53: route53.NewFromConfig(config), classic: classic.NewFromConfig(config),
	}
	eventually(t, 2*time.Minute, "moto", func() error {
		_, err := m.ec2.DescribeVpcs(t.Context(), nil)
		return err
	})
	return m
}

func (m *moto) environment() map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": *m.config.BaseEndpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_SESSION_TOKEN": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

func where(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func tagOf(tags []types.Tag, key string) string {
	for _, tag := range tags {
		if *tag.Key == key {
			return *tag.Value
		}
	}
	return ""
}

func (m *moto) instances(ctx context.Context) (all []types.Instance, err error) {
	found, err := m.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: where("instance-state-name", "running")})
	if err != nil {
		return nil, err
	}
	for _, reservation := range found.Reservations {
		all = append(all, reservation.Instances...)
	}
	return all, nil
}

// inventory lists everything of each kind that Slipway creates.
func (m *moto) inventory(t *testing.T) (all []string) {
	t.Helper()
	ctx := t.Context()
	for _, one := range must(m.instances(ctx))(t) {
		all = append(all, *one.InstanceId)
	}
	for _, one := range must(m.ec2.DescribeVpcs(ctx, nil))(t).Vpcs {
		all = append(all, *one.VpcId)
	}
	for _, one := range must(m.ec2.DescribeSubnets(ctx, nil))(t).Subnets {
		all = append(all, fmt.Sprint(*one.SubnetId, " with tags: ", len(one.Tags)))
	}
	for _, one := range must(m.ec2.DescribeSecurityGroups(ctx, nil))(t).SecurityGroups {
		// moto keeps that of a deleted VPC.
		if *one.GroupName != "default" {
			all = append(all, *one.GroupName)
		}
	}
	for _, one := range must(m.ec2.DescribeRouteTables(ctx, nil))(t).RouteTables {
		all = append(all, *one.RouteTableId)
	}
	for _, one := range must(m.ec2.DescribeInternetGateways(ctx, nil))(t).InternetGateways {
		all = append(all, *one.InternetGatewayId)
	}
	for _, one := range must(m.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: where("state", "available")}))(t).NatGateways {
		all = append(all, *one.NatGatewayId)
	}
	for _, one := range must(m.ec2.DescribeAddresses(ctx, nil))(t).Addresses {
		all = append(all, *one.AllocationId)
	}
	for _, one := range must(m.ec2.DescribeDhcpOptions(ctx, nil))(t).DhcpOptions {
		all = append(all, *one.DhcpOptionsId)
	}
	for _, one := range must(m.ec2.DescribeVolumes(ctx, nil))(t).Volumes {
		all = append(all, *one.VolumeId)
	}
	for _, one := range must(m.ec2.DescribeLaunchTemplates(ctx, nil))(t).LaunchTemplates {
		all = append(all, *one.LaunchTemplateId)
	}
	for _, one := range must(m.scaling.DescribeAutoScalingGroups(ctx, nil))(t).AutoScalingGroups {
		all = append(all, *one.AutoScalingGroupARN)
	}
	for _, one := range must(m.elb.DescribeLoadBalancers(ctx, nil))(t).LoadBalancers {
		all = append(all, *one.LoadBalancerArn)
	}
	for _, one := range must(m.classic.DescribeLoadBalancers(ctx, nil))(t).LoadBalancerDescriptions {
		all = append(all, *one.LoadBalancerName)
	}
	for _, one := range must(m.elb.DescribeTargetGroups(ctx, nil))(t).TargetGroups {
		all = append(all, *one.TargetGroupArn)
	}
	for _, one := range must(m.iam.ListRoles(ctx, nil))(t).Roles {
		all = append(all, *one.Arn)
	}
	for _, one := range must(m.iam.ListInstanceProfiles(ctx, nil))(t).InstanceProfiles {
		all = append(all, *one.Arn)
	}
	for name := range must(m.record(ctx))(t).names {
		all = append(all, name)
	}
	return slices.Sorted(slices.Values(all))
}
