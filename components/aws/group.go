package aws

import (
	"maps"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/autoscaling"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// sizeLimit is above any pool with its surge. One that followed the count would cut into the size before the drain.
const sizeLimit = 10000

func groupName(cluster infra.Cluster, pool string) string {
	return cluster.NameOf(pool, templateNameLimit)
}

// declareGroup leaves the group's size out, so that only a gate ever sets it.
func (p *pool) declareGroup(declared *infra.Pool) error {
	declared.GroupName = groupName(p.cluster, p.spec.Pool)
	template, err := p.declareTemplate(declared.GroupName)
	if err != nil {
		return err
	}
	subnets, _ := idsOf(inOrder(p.subnets))
	args := &autoscaling.GroupArgs{
		Name: pulumi.String(declared.GroupName), VpcZoneIdentifiers: subnets, MinSize: pulumi.Int(0), MaxSize: pulumi.Int(sizeLimit),
		// The group itself may never pick a healthy machine to end: it would not drain it.
		ProtectFromScaleIn: pulumi.Bool(true), SuspendedProcesses: pulumi.ToStringArray([]string{"AZRebalance"}), ForceDelete: pulumi.Bool(true),
		WaitForCapacityTimeout: pulumi.String("0"), Tags: groupTags(p.tags(p.spec.Pool, p.clusterTag(), "owned")),
	}
	version := pulumi.Sprintf("%d", template.LatestVersion)
	if p.spec.Spot {
		args.MixedInstancesPolicy = spotPolicy(template, version, p.spec.Types)
	} else {
		args.LaunchTemplate = autoscaling.GroupLaunchTemplateArgs{Id: template.ID(), Version: version}
	}
	declared.Group, err = autoscaling.NewGroup(p.Ctx, p.Prefix, args, p.After(p.ready...), pulumi.DependsOn([]pulumi.Resource{p.spec.Prepared}))
	return err
}

func (p *pool) declareTemplate(name string) (*ec2.LaunchTemplate, error) {
	yes := pulumi.String("true")
	return ec2.NewLaunchTemplate(p.Ctx, p.Prefix, &ec2.LaunchTemplateArgs{
		Name: pulumi.String(name), UpdateDefaultVersion: pulumi.Bool(true), Tags: p.tags(p.spec.Pool),
		ImageId: pulumi.String(p.spec.Boot.ID), InstanceType: pulumi.String(p.spec.Types[0]), UserData: p.spec.Group.Userdata,
		IamInstanceProfile: ec2.LaunchTemplateIamInstanceProfileArgs{Name: p.profileName}, KeyName: optional(p.spec.KeyPair),
		NetworkInterfaces: ec2.LaunchTemplateNetworkInterfaceArray{ec2.LaunchTemplateNetworkInterfaceArgs{
			SecurityGroups: p.securityGroups, AssociatePublicIpAddress: pulumi.String(strconv.FormatBool(p.spec.PublicIP)), DeleteOnTermination: yes,
		}},
		PrivateDnsNameOptions: ec2.LaunchTemplatePrivateDnsNameOptionsArgs{HostnameType: pulumi.String("resource-name")},
		MetadataOptions: ec2.LaunchTemplateMetadataOptionsArgs{
			HttpEndpoint: pulumi.String("enabled"), HttpTokens: pulumi.String("required"), HttpPutResponseHopLimit: pulumi.Int(metadataHops),
		},
		BlockDeviceMappings: ec2.LaunchTemplateBlockDeviceMappingArray{ec2.LaunchTemplateBlockDeviceMappingArgs{
			DeviceName: pulumi.String(p.spec.Boot.RootDevice),
			Ebs: ec2.LaunchTemplateBlockDeviceMappingEbsArgs{
				Encrypted: yes, KmsKeyId: optional(p.args.KMSKeyID), DeleteOnTermination: yes,
				VolumeSize: pulumi.Int(p.volume.Size), VolumeType: pulumi.String(p.volume.Type),
			},
		}},
		// Here and not on the group, so that a machine's generation always comes with its userdata.
		TagSpecifications: ec2.LaunchTemplateTagSpecificationArray{
			ec2.LaunchTemplateTagSpecificationArgs{ResourceType: pulumi.String("instance"), Tags: p.machineTags(p.cluster.Name+"-"+p.spec.Pool, p.spec.Group.Tags)},
			ec2.LaunchTemplateTagSpecificationArgs{ResourceType: pulumi.String("volume"), Tags: p.tags(p.spec.Pool)},
		},
	}, p.Common, pulumi.AdditionalSecretOutputs([]string{"userData"}))
}

func spotPolicy(template *ec2.LaunchTemplate, version pulumi.StringOutput, types []string) autoscaling.GroupMixedInstancesPolicyArgs {
	var overrides autoscaling.GroupMixedInstancesPolicyLaunchTemplateOverrideArray
	for _, name := range types {
		overrides = append(overrides, autoscaling.GroupMixedInstancesPolicyLaunchTemplateOverrideArgs{InstanceType: pulumi.String(name)})
	}
	return autoscaling.GroupMixedInstancesPolicyArgs{
		InstancesDistribution: autoscaling.GroupMixedInstancesPolicyInstancesDistributionArgs{
			OnDemandBaseCapacity: pulumi.Int(0), OnDemandPercentageAboveBaseCapacity: pulumi.Int(0),
			SpotAllocationStrategy: pulumi.String("price-capacity-optimized"),
		},
		LaunchTemplate: autoscaling.GroupMixedInstancesPolicyLaunchTemplateArgs{
			Overrides: overrides,
			LaunchTemplateSpecification: autoscaling.GroupMixedInstancesPolicyLaunchTemplateLaunchTemplateSpecificationArgs{
				LaunchTemplateId: template.ID(), Version: version,
			},
		},
	}
}

func groupTags(tags pulumi.StringMap) (list autoscaling.GroupTagArray) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, autoscaling.GroupTagArgs{Key: pulumi.String(key), Value: tags[key], PropagateAtLaunch: pulumi.Bool(false)})
	}
	return list
}
