package aws

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

const existingPath = "network.existing."

// existingVPC is the user's. Slipway changes nothing in it but, on request, subnets' tags.
type existingVPC struct {
	*account
	infra.Existing
	known map[string]knownSubnet
}

// knownSubnet is zero for an id that a preview cannot know.
type knownSubnet struct {
	zone string
	cidr netip.Prefix
}

func (v *existingVPC) lookUp(ctx *pulumi.Context, f *components.Findings, path string, ids []string) {
	for _, id := range ids {
		if _, done := v.known[id]; done || id == infra.Unknown {
			continue
		}
		found, err := ec2.LookupSubnet(ctx, &ec2.LookupSubnetArgs{Id: &id}, v.provider)
		if err != nil {
			f.Add(path, id, "could not be found in %s: %v", v.region, err)
			continue
		}
		switch cidr, err := netip.ParsePrefix(found.CidrBlock); {
		case found.VpcId != v.NetworkID:
			f.Add(path, id, "is in %s; use a subnet of %s", found.VpcId, v.NetworkID)
		case err != nil:
			f.Add(path, id, "has no IPv4 range; use a subnet that has")
		default:
			v.known[id] = knownSubnet{found.AvailabilityZone, cidr}
		}
	}
}

// survey returns the VPC's first range or, if the subnets are not all in that, the range that they span.
func (v *existingVPC) survey(ctx *pulumi.Context, pools []infra.Hardware) (netip.Prefix, error) {
	var f components.Findings
	if v.NetworkID == infra.Unknown {
		return netip.Prefix{}, nil
	}
	found, err := ec2.LookupVpc(ctx, &ec2.LookupVpcArgs{Id: &v.NetworkID}, v.provider)
	if err != nil {
		f.Add(existingPath+"networkId", v.NetworkID, "could not be found in %s: %v", v.region, err)
		return netip.Prefix{}, f
	}
	v.lookUp(ctx, &f, existingPath+"nodeSubnetIds", v.NodeSubnetIDs)
	v.lookUp(ctx, &f, existingPath+"apiSubnetIds", v.APISubnetIDs)
	v.lookUp(ctx, &f, existingPath+"publicSubnetIds", v.PublicSubnetIDs)
	for _, pool := range pools {
		v.lookUp(ctx, &f, pool.Path("subnetIds"), pool.SubnetIDs)
	}
	var ranges []netip.Prefix
	for _, one := range v.known {
		ranges = append(ranges, one.cidr)
	}
	span := infra.Cover(ranges)
	if first, err := netip.ParsePrefix(found.CidrBlock); err == nil && (!span.IsValid() || infra.Holds(first, span)) {
		span = first
	}
	return span, f.Err()
}

func (v *existingVPC) subnetIDs(pool infra.Hardware) []string {
	switch {
	case len(pool.SubnetIDs) > 0:
		return pool.SubnetIDs
	case pool.PublicIP:
		return v.PublicSubnetIDs
	default:
		return v.NodeSubnetIDs
	}
}

func (v *existingVPC) byZone(ids []string) map[string][]subnet {
	byZone := map[string][]subnet{}
	for _, id := range ids {
		zone := v.known[id].zone
		byZone[zone] = append(byZone[zone], subnet{id: pulumi.String(id)})
	}
	return byZone
}

func (v *existingVPC) place(ctx *pulumi.Context, network netip.Prefix, pool infra.Hardware) ([]string, error) {
	var f components.Findings
	ids := v.subnetIDs(pool)
	if v.NetworkID == infra.Unknown || slices.Contains(ids, infra.Unknown) {
		return []string{""}, nil
	}
	if v.lookUp(ctx, &f, pool.Path("subnetIds"), ids); len(f) > 0 {
		return nil, f
	}
	v.checkInside(&f, network, ids)
	byZone := v.byZone(ids)
	for _, zone := range pool.Zones {
		if byZone[zone] == nil {
			f.Add(pool.Path("zones"), zone, "has none of the pool's subnets; add one, or remove the zone")
		}
	}
	if len(pool.Zones) > 0 {
		return pool.Zones, f.Err()
	}
	return slices.Sorted(maps.Keys(byZone)), f.Err()
}

func (v *existingVPC) checkInside(f *components.Findings, network netip.Prefix, ids []string) {
	for _, id := range ids {
		if cidr := v.known[id].cidr; cidr.IsValid() && !infra.Holds(network, cidr) {
			f.Add("network.cidr", network, "does not hold %s (%s), so hosts would drop its packets; use a subnet within it", id, cidr)
		}
	}
}

func (v *existingVPC) balancerSubnetIDs(public bool) (key string, ids []string) {
	switch {
	case public:
		return "publicSubnetIds", v.PublicSubnetIDs
	case len(v.APISubnetIDs) > 0:
		return "apiSubnetIds", v.APISubnetIDs
	default:
		return "nodeSubnetIds", v.NodeSubnetIDs
	}
}

// adopt checks that the load balancers can reach every server, and tags the subnets on request.
func (v *existingVPC) adopt(spec infra.NetworkSpec, serverZones []string) error {
	var f components.Findings
	for _, kind := range balancersOf(v.cluster) {
		key, ids := v.balancerSubnetIDs(kind.public)
		v.checkInside(&f, spec.CIDR, ids)
		byZone := v.byZone(ids)
		for _, zone := range serverZones {
			if byZone[zone] == nil && zone != "" && byZone[""] == nil {
				f.Add(existingPath+key, nil, "has no subnet in %s, so the API's load balancer could not reach servers there; add one", zone)
			}
		}
	}
	if len(f) > 0 || !v.args.TagSubnets {
		return f.Err()
	}
	// Only the cluster's own tag: a role tag is shared, and would go with the first cluster that is destroyed.
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.NodeSubnetIDs, v.APISubnetIDs, v.PublicSubnetIDs)))) {
		_, err := ec2.NewTag(v.shared.Ctx, v.shared.Name(id),
			&ec2.TagArgs{ResourceId: pulumi.String(id), Key: pulumi.String(v.clusterTag()), Value: pulumi.String("shared")}, v.shared.Common)
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *existingVPC) id() pulumi.StringOutput { return pulumi.String(v.NetworkID).ToStringOutput() }

func (v *existingVPC) forPool(pool infra.Hardware) (map[string][]subnet, error) {
	byZone := v.byZone(v.subnetIDs(pool))
	maps.DeleteFunc(byZone, func(zone string, _ []subnet) bool { return !slices.Contains(pool.Zones, zone) })
	return byZone, nil
}

func (v *existingVPC) forBalancer(public bool, _ []string, has map[string]string) ([]subnet, error) {
	_, ids := v.balancerSubnetIDs(public)
	byZone := v.byZone(ids)
	for zone, listed := range byZone {
		byZone[zone] = listed[:1]
	}
	for zone, id := range has {
		byZone[zone] = []subnet{{id: pulumi.String(id)}}
	}
	return inOrder(byZone), nil
}
