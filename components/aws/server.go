package aws

import (
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/lb"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// setAtLaunch would stop or replace an instance. A change that needs a new machine gives it a new name.
var setAtLaunch = []string{
	"ami", "instanceType", "subnetId", "keyName", "associatePublicIpAddress", "userData", "userDataBase64", "rootBlockDevice", "privateDnsNameOptions",
}

func (p *pool) declareServer(machine infra.MachineSpec) (declared infra.Machine, err error) {
	opts := []pulumi.ResourceOption{
		p.After(p.ready...), machine.Turn, pulumi.IgnoreChanges(setAtLaunch), pulumi.AdditionalSecretOutputs([]string{"userData", "userDataBase64"}),
	}
	if machine.ID != "" {
		opts = append(opts, pulumi.Import(pulumi.ID(machine.ID)))
	}
	tags := p.machineTags(machine.Name, machine.Tags)
	tags[infra.TagName] = pulumi.String(machine.Name)
	instance, err := ec2.NewInstance(p.Ctx, machine.Name, &ec2.InstanceArgs{
		Ami: pulumi.String(p.spec.Boot.ID), InstanceType: pulumi.String(p.spec.Types[0]), UserDataBase64: machine.Userdata,
		SubnetId: p.subnets[machine.Zone][0].id, AssociatePublicIpAddress: pulumi.Bool(p.spec.PublicIP), VpcSecurityGroupIds: p.securityGroups,
		IamInstanceProfile: p.profileName, KeyName: optional(p.spec.KeyPair), Tags: tags,
		PrivateDnsNameOptions: ec2.InstancePrivateDnsNameOptionsArgs{HostnameType: pulumi.String("resource-name")},
		MetadataOptions: ec2.InstanceMetadataOptionsArgs{
			HttpEndpoint: pulumi.String("enabled"), HttpTokens: pulumi.String("required"), HttpPutResponseHopLimit: pulumi.Int(metadataHops),
		},
		RootBlockDevice: ec2.InstanceRootBlockDeviceArgs{
			Encrypted: pulumi.Bool(true), KmsKeyId: optional(p.args.KMSKeyID), DeleteOnTermination: pulumi.Bool(true),
			VolumeSize: pulumi.Int(p.volume.Size), VolumeType: pulumi.String(p.volume.Type), Tags: p.tags(p.spec.Pool),
		},
	}, opts...)
	if err != nil {
		return declared, err
	}
	declared = infra.Machine{Resources: []pulumi.Resource{instance}, Address: instance.PrivateIp}
	for _, target := range p.targets {
		member, err := lb.NewTargetGroupAttachment(p.Ctx, machine.Name+"-"+target.name,
			&lb.TargetGroupAttachmentArgs{TargetGroupArn: target.arn, TargetId: instance.ID()}, p.Common,
			// By then the instance has been detached and ended, or its target group is going too.
			pulumi.RetainOnDelete(true))
		if err != nil {
			return declared, err
		}
		declared.Resources = append(declared.Resources, member)
	}
	return declared, nil
}
