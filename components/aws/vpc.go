package aws

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

const everywhere = "0.0.0.0/0"

// ownVPC declares each subnet, route table and gateway when it is first needed.
type ownVPC struct {
	*account
	resource *ec2.Vpc
	cidr     netip.Prefix
	// natZone has the gateway when there is only one.
	natZone string
	// resolvers must be set before a machine asks for its lease.
	resolvers []pulumi.Resource
	internet  *ec2.InternetGateway

	subnets map[string]subnet
	tables  map[string]routeTable
	nats    map[string]*ec2.NatGateway
}

type routeTable struct {
	*ec2.RouteTable
	routes []pulumi.Resource
}

func (a *account) newVPC(spec infra.NetworkSpec, firstZone string) (*ownVPC, error) {
	s := a.shared
	v := &ownVPC{account: a, cidr: spec.CIDR, subnets: map[string]subnet{}, tables: map[string]routeTable{}, nats: map[string]*ec2.NatGateway{}}
	var err error
	// Others may have admitted its address, so it stays where it is when zones are added.
	if v.natZone, err = a.cluster.Keep("nat-zone", firstZone); err != nil {
		return nil, err
	}
	v.resource, err = ec2.NewVpc(s.Ctx, s.Name("vpc"), &ec2.VpcArgs{
		CidrBlock: pulumi.String(spec.CIDR.String()), EnableDnsSupport: pulumi.Bool(true), EnableDnsHostnames: pulumi.Bool(true),
		Tags: a.tags("vpc", a.clusterTag(), "owned"),
	}, s.Common)
	if err != nil {
		return nil, err
	}
	v.internet, err = ec2.NewInternetGateway(s.Ctx, s.Name("internet"), &ec2.InternetGatewayArgs{VpcId: v.id(), Tags: a.tags("internet")}, s.Common)
	if err != nil || len(spec.DNSServers) == 0 {
		return v, err
	}
	options, err := ec2.NewVpcDhcpOptions(s.Ctx, s.Name("resolvers"), &ec2.VpcDhcpOptionsArgs{
		DomainNameServers: pulumi.ToStringArray(spec.DNSServers), Tags: a.tags("resolvers"),
	}, s.Common)
	if err != nil {
		return nil, err
	}
	applied, err := ec2.NewVpcDhcpOptionsAssociation(s.Ctx, s.Name("resolvers"),
		// Deleting an association resets the VPC's options, whichever they are by then.
		&ec2.VpcDhcpOptionsAssociationArgs{VpcId: v.id(), DhcpOptionsId: options.ID()}, s.Common, pulumi.DeleteBeforeReplace(true))
	v.resolvers = []pulumi.Resource{applied}
	return v, err
}

func (v *ownVPC) id() pulumi.StringOutput { return v.resource.ID().ToStringOutput() }

func (v *ownVPC) forPool(pool infra.Hardware) (map[string][]subnet, error) {
	byZone := map[string][]subnet{}
	for _, zone := range pool.Zones {
		// A Service's load balancer reaches only the zones where it has a subnet.
		if _, err := v.subnet(edgeBlock, zone); err != nil {
			return nil, err
		}
		one, err := v.subnet(blockOf(pool), zone)
		if err != nil {
			return nil, err
		}
		byZone[zone] = []subnet{one}
	}
	return byZone, nil
}

func (v *ownVPC) forBalancer(_ bool, serverZones []string, has map[string]string) ([]subnet, error) {
	var all []subnet
	for _, zone := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(serverZones), maps.Keys(has))))) {
		one, err := v.subnet(edgeBlock, zone)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// subnetRoles tell the cloud controller where Services' load balancers go.
var subnetRoles = map[block]string{edgeBlock: "kubernetes.io/role/elb", workersBlock: "kubernetes.io/role/internal-elb"}

func (v *ownVPC) subnet(b block, zone string) (subnet, error) {
	s, name := v.shared, b.name+"-"+zone
	if known, exists := v.subnets[name]; exists {
		return known, nil
	}
	if !hasSubnets(zone) {
		return subnet{}, fmt.Errorf("the VPC has no room for zone %s", zone)
	}
	tags := v.tags(name, v.clusterTag(), "owned")
	if role, hasRole := subnetRoles[b]; hasRole {
		tags[role] = pulumi.String("1")
	}
	declared, err := ec2.NewSubnet(s.Ctx, s.Name(name), &ec2.SubnetArgs{
		VpcId: v.id(), AvailabilityZone: pulumi.String(zone), CidrBlock: pulumi.String(b.subnet(v.cidr, zone).String()), Tags: tags,
	}, s.Common)
	if err != nil {
		return subnet{}, err
	}
	table, err := v.routeTable(b.public, zone)
	if err != nil {
		return subnet{}, err
	}
	routed, err := ec2.NewRouteTableAssociation(s.Ctx, s.Name(name),
		&ec2.RouteTableAssociationArgs{SubnetId: declared.ID(), RouteTableId: table.ID()}, s.Common)
	v.subnets[name] = subnet{declared.ID().ToStringOutput(), slices.Concat(table.routes, v.resolvers, []pulumi.Resource{routed})}
	return v.subnets[name], err
}

// routeTable is one for all public subnets, and one for each zone's private ones, so that changing aws.nat moves no subnet.
func (v *ownVPC) routeTable(public bool, zone string) (routeTable, error) {
	s, name := v.shared, "private-"+zone
	if public {
		name = "public"
	}
	if known, exists := v.tables[name]; exists {
		return known, nil
	}
	declared, err := ec2.NewRouteTable(s.Ctx, s.Name(name), &ec2.RouteTableArgs{VpcId: v.id(), Tags: v.tags(name)}, s.Common)
	if err != nil {
		return routeTable{}, err
	}
	table := routeTable{RouteTable: declared}
	if public || v.args.NAT != NATNone {
		route, err := v.defaultRoute(name, declared, public, zone)
		if err != nil {
			return routeTable{}, err
		}
		table.routes = []pulumi.Resource{route}
	}
	v.tables[name] = table
	return table, nil
}

func (v *ownVPC) defaultRoute(name string, table *ec2.RouteTable, public bool, zone string) (*ec2.Route, error) {
	args := &ec2.RouteArgs{RouteTableId: table.ID(), DestinationCidrBlock: pulumi.String(everywhere)}
	if public {
		args.GatewayId = v.internet.ID()
	} else {
		nat, err := v.nat(zone)
		if err != nil {
			return nil, err
		}
		args.NatGatewayId = nat.ID()
	}
	return ec2.NewRoute(v.shared.Ctx, v.shared.Name(name), args, v.shared.Common)
}

func (v *ownVPC) nat(zone string) (*ec2.NatGateway, error) {
	if v.args.NAT != NATPerZone {
		zone = v.natZone
	}
	if known, exists := v.nats[zone]; exists {
		return known, nil
	}
	edge, err := v.subnet(edgeBlock, zone)
	if err != nil {
		return nil, err
	}
	s, name := v.shared, "nat-"+zone
	address, err := ec2.NewEip(s.Ctx, s.Name(name), &ec2.EipArgs{Domain: pulumi.String("vpc"), Tags: v.tags(name)}, s.After(v.internet))
	if err != nil {
		return nil, err
	}
	v.nats[zone], err = ec2.NewNatGateway(s.Ctx, s.Name(name),
		&ec2.NatGatewayArgs{SubnetId: edge.id, AllocationId: address.ID(), Tags: v.tags(name)}, s.After(edge.routed...))
	return v.nats[zone], err
}
