package local

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

type network struct {
	pulumi.CustomResourceState
	Endpoint pulumi.StringOutput `pulumi:"endpoint"`
}

type securityGroup struct {
	pulumi.CustomResourceState
	Name pulumi.StringOutput `pulumi:"name"`
}

type machine struct {
	pulumi.CustomResourceState
	Address pulumi.StringOutput `pulumi:"address"`
}

func register(ctx *pulumi.Context, token, name string, inputs pulumi.Map, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	version := pulumi.Version(strings.TrimPrefix(localcloud.Version, "v"))
	return ctx.RegisterResource(token, name, inputs, resource, pulumi.Composite(opts...), version)
}

// account has no credentials, images or zones to look up.
type account struct {
	machines
	args      Args
	component string
	networkID pulumi.StringOutput
}

func (c cloud) Open(_ *pulumi.Context, cluster infra.Cluster) (infra.Account, error) {
	return &account{machines: machines{localcloud.Cluster(cluster.ID)}, args: c.args, component: cluster.Component}, nil
}

func (*account) Home() string { return name }

func (*account) Survey(*pulumi.Context, *infra.Existing, []infra.Hardware) (infra.Survey, error) {
	return infra.Survey{}, nil
}

func (*account) Place(*pulumi.Context, netip.Prefix, infra.Hardware) ([]string, error) {
	return nil, nil
}

func (*account) FindImage(*pulumi.Context, infra.Hardware) (infra.Image, error) {
	return infra.Image{}, nil
}

func (a *account) DeclareNetwork(ctx *pulumi.Context, spec infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error) {
	rules, err := spec.Firewall.ForLoadBalancer().Matches(spec.Ranges, firewall.IPv4)
	if err != nil {
		return nil, err
	}
	balancer := pulumi.String(localcloud.LayoutOf(spec.CIDR).LoadBalancer.String())
	inputs := pulumi.Map{
		"cluster": pulumi.String(a.cluster), "cidr": pulumi.String(spec.CIDR.String()), "mtu": pulumi.Int(spec.MTU),
		"apiPort": pulumi.Int(a.args.APIPort), "rules": pulumi.ToStringArray(rules),
	}
	if dns := spec.DNS; dns != nil {
		inputs["zone"] = pulumi.Map{
			"name": pulumi.String(dns.Zone), "ttl": pulumi.Int(dns.TTL), "records": pulumi.Map{dns.APIName: balancer, dns.PrivateAPIName: balancer},
		}
	}
	var declared network
	if err := register(ctx, localcloud.NetworkType, a.component, inputs, &declared, opts...); err != nil {
		return nil, err
	}
	a.networkID = declared.ID().ToStringOutput()
	return &infra.Network{
		Resource: &declared, ID: a.networkID,
		// The bridge is the network's one subnet.
		SubnetIDs:   pulumi.StringArray{a.networkID}.ToStringArrayOutput(),
		PrivateHost: balancer.ToStringOutput(), Endpoint: declared.Endpoint,
	}, nil
}

func (a *account) DeclarePool(ctx *pulumi.Context, name string, spec infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error) {
	rules, err := spec.Firewall.Matches(spec.Ranges, firewall.IPv4)
	if err != nil {
		return nil, err
	}
	// The rules are a resource that is named by its content, so that the new ones are there before the old ones go.
	var ruleSet, group securityGroup
	content := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(strings.Join(rules, "\n"))))
	err = register(ctx, localcloud.SecurityGroupType, name+content, pulumi.Map{
		"cluster": a.networkID, "name": pulumi.String(spec.Pool + content), "partOf": pulumi.String(spec.Pool), "rules": pulumi.ToStringArray(rules),
	}, &ruleSet, opts...)
	if err != nil {
		return nil, err
	}
	err = register(ctx, localcloud.SecurityGroupType, name, pulumi.Map{"cluster": a.networkID, "name": pulumi.String(spec.Pool)},
		&group, pulumi.Composite(opts...), pulumi.DependsOn([]pulumi.Resource{&ruleSet}))
	if err != nil {
		return nil, err
	}
	declare := func(wanted infra.MachineSpec) (infra.Machine, error) {
		tags, err := json.Marshal(wanted.Tags)
		if err != nil {
			return infra.Machine{}, err
		}
		var declared machine
		err = register(ctx, localcloud.MachineType, wanted.Name, pulumi.Map{
			"cluster": a.networkID, "name": pulumi.String(wanted.Name), "group": pulumi.String(spec.Pool),
			"server": pulumi.Bool(wanted.Server), "tags": pulumi.String(tags), "userdata": wanted.Userdata,
		}, &declared, pulumi.Composite(opts...), wanted.Turn, pulumi.DependsOn([]pulumi.Resource{&group}),
			// Userdata matters on the first boot only. A change that needs a new machine gives it a new name.
			pulumi.IgnoreChanges([]string{"userdata"}))
		return infra.Machine{Resources: []pulumi.Resource{&declared}, Address: declared.Address}, err
	}
	return &infra.Pool{SecurityGroupID: group.ID().ToStringOutput(), Rules: []pulumi.Resource{&ruleSet}, DeclareMachine: declare}, nil
}
