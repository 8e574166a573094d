package aws

import (
	"encoding/json"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

type statement struct {
	Effect    string
	Principal *struct{ Service string } `json:",omitempty"`
	Action    []string
	Resource  string `json:",omitempty"`
	// Condition is by operator, and then by key.
	Condition map[string]map[string][]string `json:",omitempty"`
}

func document(statements ...statement) pulumi.String {
	// These types cannot fail to encode.
	text, _ := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements})
	return pulumi.String(text)
}

func allow(condition string, values []string, service string, actions ...string) statement {
	allowed := statement{Effect: "Allow", Resource: "*"}
	for _, action := range actions {
		allowed.Action = append(allowed.Action, service+":"+action)
	}
	if condition != "" {
		allowed.Condition = map[string]map[string][]string{"StringEquals": {condition: values}}
	}
	return allowed
}

// serverPolicy is what the cloud controller needs: to look, to create what it tags as the cluster's, and to
// change only that. It cannot read any instance's userdata. Workers have no permission at all.
func (a *account) serverPolicy() pulumi.String {
	const balancing = "elasticloadbalancing"
	tagging, tagged, owned := "aws:RequestTag/"+a.clusterTag(), "aws:ResourceTag/"+a.clusterTag(), []string{"owned"}
	// The request's tags are not checked against the VPC that a new group is in.
	inVPC := allow("", nil, "ec2", "CreateSecurityGroup")
	inVPC.Resource = "arn:" + a.partition + ":ec2:" + a.region + ":" + a.id + ":vpc/*"
	return document(
		allow("", nil, "ec2", "DescribeAvailabilityZones", "DescribeInstances", "DescribeInstanceTopology", "DescribeRegions",
			"DescribeRouteTables", "DescribeSecurityGroups", "DescribeSubnets", "DescribeVpcs"),
		allow("", nil, balancing, "DescribeListeners", "DescribeLoadBalancerAttributes", "DescribeLoadBalancerPolicies",
			"DescribeLoadBalancers", "DescribeTargetGroupAttributes", "DescribeTargetGroups", "DescribeTargetHealth"),

		allow(tagging, owned, "ec2", "CreateSecurityGroup"), inVPC,
		allow("ec2:CreateAction", []string{"CreateSecurityGroup"}, "ec2", "CreateTags"),
		allow(tagging, owned, balancing, "CreateLoadBalancer", "CreateTargetGroup"),
		allow(balancing+":CreateAction", []string{"CreateListener", "CreateLoadBalancer", "CreateTargetGroup"}, balancing, "AddTags"),

		allow(tagged, owned, "ec2", "AuthorizeSecurityGroupIngress", "DeleteSecurityGroup", "RevokeSecurityGroupIngress"),
		allow(tagged, owned, balancing, "AddTags", "ApplySecurityGroupsToLoadBalancer", "AttachLoadBalancerToSubnets", "ConfigureHealthCheck",
			"CreateListener", "CreateLoadBalancerListeners", "CreateLoadBalancerPolicy", "DeleteListener", "DeleteLoadBalancer",
			"DeleteLoadBalancerListeners", "DeleteTargetGroup", "DeregisterInstancesFromLoadBalancer", "DeregisterTargets",
			"DetachLoadBalancerFromSubnets", "ModifyListener", "ModifyLoadBalancerAttributes", "ModifyTargetGroup", "ModifyTargetGroupAttributes",
			"RegisterInstancesWithLoadBalancer", "RegisterTargets", "SetLoadBalancerPoliciesForBackendServer", "SetLoadBalancerPoliciesOfListener"),
	)
}

// profile returns the name of the pool's instance profile. Slipway's two are declared when first needed.
func (a *account) profile(pool infra.Hardware) (pulumi.StringOutput, error) {
	if pool.InstanceProfile != "" {
		return pulumi.String(pool.InstanceProfile).ToStringOutput(), nil
	}
	kind := "workers"
	if pool.Server {
		kind = "servers"
	}
	if _, exists := a.profiles[kind]; !exists {
		declared, err := a.declareProfile(kind, pool.Server)
		if err != nil {
			return pulumi.StringOutput{}, err
		}
		a.profiles[kind] = declared.Name
	}
	return a.profiles[kind], nil
}

func (a *account) declareProfile(kind string, server bool) (*iam.InstanceProfile, error) {
	s, name := a.shared, pulumi.String(a.cluster.NameOf(kind, roleNameLimit))
	args := &iam.RoleArgs{Name: name, Tags: a.tags(kind), AssumeRolePolicy: document(statement{
		Effect: "Allow", Principal: &struct{ Service string }{"ec2.amazonaws.com"}, Action: []string{"sts:AssumeRole"},
	})}
	if boundary := a.args.PermissionsBoundary; boundary != nil {
		args.PermissionsBoundary = boundary.ToStringOutput()
	}
	role, err := iam.NewRole(s.Ctx, s.Name(kind), args, s.Common)
	if err != nil {
		return nil, err
	}
	var policies []pulumi.Resource
	if server {
		policy, err := iam.NewRolePolicy(s.Ctx, s.Name(kind),
			&iam.RolePolicyArgs{Name: pulumi.String("cloud-controller"), Role: role.Name, Policy: a.serverPolicy()}, s.Common)
		if err != nil {
			return nil, err
		}
		policies = append(policies, policy)
	}
	for _, arn := range slices.Compact(slices.Sorted(slices.Values(a.args.ExtraPolicies))) {
		attached, err := iam.NewRolePolicyAttachment(s.Ctx, s.Name(kind, arn),
			&iam.RolePolicyAttachmentArgs{Role: role.Name, PolicyArn: pulumi.String(arn)}, s.Common)
		if err != nil {
			return nil, err
		}
		policies = append(policies, attached)
	}
	return iam.NewInstanceProfile(s.Ctx, s.Name(kind), &iam.InstanceProfileArgs{Name: name, Role: role.Name, Tags: a.tags(kind)}, s.After(policies...))
}
