package openstack

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// setAtBoot would rebuild, resize or replace a server. A change that needs a new machine gives it a new name.
var setAtBoot = []string{
	"imageId", "imageName", "flavorName", "flavorId", "blockDevices", "networks", "availabilityZone", "schedulerHints", "keyPair", "configDrive", "userData",
}

var serverGroupPolicies = map[string]string{AntiAffinitySoft: "soft-anti-affinity", AntiAffinityHard: "anti-affinity"}

type pool struct {
	*account
	infra.Scope
	spec           infra.PoolSpec
	securityGroups []pulumi.StringInput
	// ready must exist before a machine boots.
	ready []pulumi.Resource
	// placed is the last server that needs a host of its own. Nova may pick one host for two that it places at once, and then fails both.
	placed []pulumi.Resource
}

func (a *account) DeclarePool(ctx *pulumi.Context, name string, spec infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error) {
	p := &pool{account: a, Scope: infra.NewScope(ctx, name, a.provider, opts), spec: spec}
	own, err := a.newGroup(p.Scope, name, "pool-"+spec.Pool)
	if err != nil {
		return nil, err
	}
	rules, err := a.declareIngress(p.Scope, "in", own.ID(), spec.Firewall.OnSomePools(), spec.Ranges)
	if err != nil {
		return nil, err
	}
	p.ready, p.securityGroups = rules, []pulumi.StringInput{a.groups[firewall.Cluster], own.ID()}
	if spec.Server {
		p.securityGroups = append(p.securityGroups, a.groups[firewall.Servers])
	}
	for _, group := range spec.SecurityGroups {
		p.securityGroups = append(p.securityGroups, pulumi.String(a.extraGroups[group]))
	}
	if policy := serverGroupPolicies[a.args.AntiAffinity]; spec.Server && policy != "" && a.serverGroup == nil {
		a.serverGroup, err = register[plain](a.shared, a.shared.Name(policy), serverGroupArgs{Name: a.nameOf(policy), Policies: policy})
		if err != nil {
			return nil, err
		}
	}
	return &infra.Pool{SecurityGroupID: own.ID().ToStringOutput(), Rules: rules, DeclareMachine: p.declareMachine}, nil
}

func (p *port) address() pulumi.StringOutput { return p.AllFixedIPs.Index(pulumi.Int(0)) }

func (p *pool) declareMachine(machine infra.MachineSpec) (declared infra.Machine, err error) {
	in := p.subnetOf(p.spec.Hardware, machine.Slot.Slot)
	args := portArgs{Name: machine.Name, NetworkID: in.networkID, FixedIPs: []fixedIP{{in.id}}, SecurityGroupIDs: p.securityGroups, Tags: p.tags()}
	// Port security drops packets from any other address.
	if p.spec.Server && p.virtualAddress != nil {
		args.AllowedAddressPairs = append(args.AllowedAddressPairs, addressPair{p.virtualAddress})
	}
	if p.routedPods.IsValid() {
		args.AllowedAddressPairs = append(args.AllowedAddressPairs, addressPair{pulumi.String(p.routedPods.String())})
	}
	link, err := register[port](p.Scope, machine.Name, args, after(in.routed...), machine.Turn, madeOnce("networkId", "fixedIps"))
	if err != nil {
		return declared, err
	}
	server, err := p.declareServer(machine, link)
	if err != nil {
		return declared, err
	}
	if p.spec.Server && p.args.AntiAffinity == AntiAffinityHard {
		p.placed = []pulumi.Resource{server}
	}
	declared = infra.Machine{Resources: []pulumi.Resource{server}, Address: link.address()}
	if p.spec.PublicIP {
		public, err := p.newFloatingIP(p.Scope, machine.Name, link.ID(), in.routed)
		if err != nil {
			return declared, err
		}
		declared.Resources = append(declared.Resources, public)
	}
	if !p.spec.Server {
		return declared, nil
	}
	members, err := p.declareMembers(machine.Name, link, in)
	declared.Resources = append(declared.Resources, members...)
	return declared, err
}

func (p *pool) declareServer(machine infra.MachineSpec, link *port) (*plain, error) {
	metadata := p.cluster.TagsWith(infra.EncodeTags(machine.Tags))
	metadata[infra.TagName] = machine.Name
	args := instanceArgs{
		Name: machine.Name, FlavorName: p.spec.Types[0], Networks: []instanceNetwork{{link.ID()}}, AvailabilityZone: machine.Zone,
		KeyPair: p.spec.KeyPair, ConfigDrive: !isOff(p.args.ConfigDrive), UserData: machine.Userdata, Metadata: pulumi.ToStringMap(metadata),
	}
	if p.spec.Server && p.serverGroup != nil {
		args.SchedulerHints = []schedulerHint{{p.serverGroup.ID()}}
	}
	if p.spec.RootVolume == nil {
		args.ImageID = p.spec.Boot.ID
	} else {
		root, err := p.rootVolume(machine)
		if err != nil {
			return nil, err
		}
		args.BlockDevices = []blockDevice{root}
	}
	opts := []pulumi.ResourceOption{
		after(p.ready...), after(p.placed...), machine.Turn, madeOnce(setAtBoot...), pulumi.AdditionalSecretOutputs([]string{"userData"}),
	}
	if machine.ID != "" {
		opts = append(opts, pulumi.Import(pulumi.ID(machine.ID)))
	}
	return register[plain](p.Scope, machine.Name, args, opts...)
}

// rootVolume leaves it to Nova, which picks the zone that suits the server, unless one is given.
func (p *pool) rootVolume(machine infra.MachineSpec) (blockDevice, error) {
	wanted := p.spec.RootVolume
	root := blockDevice{DestinationType: "volume", BootIndex: new(0), DeleteOnTermination: true}
	if p.args.VolumeZone == "" {
		root.SourceType, root.UUID, root.VolumeSize, root.VolumeType = "image", pulumi.String(p.spec.Boot.ID), wanted.Size, wanted.Type
		return root, nil
	}
	volume, err := register[plain](p.Scope, machine.Name, volumeArgs{
		Name: machine.Name, ImageID: p.spec.Boot.ID, Size: wanted.Size, VolumeType: wanted.Type, AvailabilityZone: p.args.VolumeZone,
		Metadata: pulumi.ToStringMap(p.cluster.TagsWith(nil)),
	}, machine.Turn, madeOnce("imageId", "metadata", "size", "volumeType", "availabilityZone"))
	root.SourceType, root.UUID = "volume", volume.ID()
	return root, err
}

func (p *pool) declareMembers(name string, link *port, in subnet) (members []pulumi.Resource, err error) {
	for number, balanced := range p.balanced {
		args := memberArgs{Name: name, PoolID: balanced.ID(), Address: link.address(), ProtocolPort: number, Tags: p.tags()}
		// Only the API has /readyz.
		if number != firewall.APIPort {
			args.MonitorPort = firewall.APIPort
		}
		// With a subnet, Octavia connects from inside it. In a new network it must come from its own, by the router.
		if p.existing != nil {
			args.SubnetID = in.id
		}
		member, err := register[plain](p.Scope, fmt.Sprint(name, "-", number), args, madeOnce("subnetId"))
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}
