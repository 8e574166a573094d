package aws

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// defaultZones is how many zones a pool spreads over when it names none.
const defaultZones = 3

// account is AWS, opened for one cluster.
type account struct {
	*machines
	args                  Args
	cluster               infra.Cluster
	id, region, partition string
	// provider is that of the cluster's component, which pools use too, wherever they are declared.
	provider pulumi.ResourceOrInvokeOption

	// Survey sets one of these.
	zones    []string
	existing *existingVPC

	// DeclareNetwork sets the rest.
	shared   infra.Scope
	vpc      vpc
	groups   map[firewall.Source]pulumi.StringOutput
	targets  []targetGroup
	profiles map[string]pulumi.StringOutput
}

func (c cloud) Open(ctx *pulumi.Context, cluster infra.Cluster) (infra.Account, error) {
	a := &account{
		args: c.args, cluster: cluster, provider: cluster.Through(cluster.Parent.GetProvider("aws:index:Any")),
		profiles: map[string]pulumi.StringOutput{},
	}
	region, err := aws.GetRegion(ctx, nil, a.provider)
	if err != nil {
		return nil, fmt.Errorf("asking the AWS provider for its region; are aws:region and credentials set? %w", err)
	}
	caller, err := aws.GetCallerIdentity(ctx, nil, a.provider)
	if err != nil {
		return nil, fmt.Errorf("asking the AWS provider for its account: %w", err)
	}
	a.id, a.region = caller.AccountId, region.Name
	a.partition, _, _ = strings.Cut(strings.TrimPrefix(caller.Arn, "arn:"), ":")
	a.machines, err = connect(ctx, cluster, a.id, a.region)
	return a, err
}

func (a *account) Home() string { return fmt.Sprintf("aws, account %s, region %s", a.id, a.region) }

func (a *account) Survey(ctx *pulumi.Context, existing *infra.Existing, pools []infra.Hardware) (infra.Survey, error) {
	if existing != nil {
		a.existing = &existingVPC{account: a, Existing: *existing, known: map[string]knownSubnet{}}
		cidr, err := a.existing.survey(ctx, pools)
		return infra.Survey{CIDR: cidr}, err
	}
	// Local and Wavelength Zones must be opted into, and have no load balancers.
	found, err := aws.GetAvailabilityZones(ctx, &aws.GetAvailabilityZonesArgs{
		Filters: []aws.GetAvailabilityZonesFilter{{Name: "zone-type", Values: []string{"availability-zone"}}},
	}, a.provider)
	if err != nil {
		return infra.Survey{}, fmt.Errorf("listing the zones of %s: %w", a.region, err)
	}
	a.zones = slices.DeleteFunc(slices.Sorted(slices.Values(found.Names)), func(zone string) bool { return !hasSubnets(zone) })
	if len(a.zones) == 0 {
		return infra.Survey{}, fmt.Errorf("%s has no availability zone for this account", a.region)
	}
	return infra.Survey{Zones: a.zones[:min(defaultZones, len(a.zones))]}, nil
}

func (a *account) Place(ctx *pulumi.Context, network netip.Prefix, pool infra.Hardware) ([]string, error) {
	if a.existing != nil {
		return a.existing.place(ctx, network, pool)
	}
	var f components.Findings
	for _, zone := range pool.Zones {
		if !slices.Contains(a.zones, zone) {
			f.Add(pool.Path("zones"), zone, "is not a zone of %s; use %s", a.region, strings.Join(a.zones, " or "))
		}
	}
	return pool.Zones, f.Err()
}

// The longest names that each service takes.
const (
	balancerNameLimit = 32
	roleNameLimit     = 64
	templateNameLimit = 125
	nameLimit         = 255
)

// tags are those of one of the cluster's things. More are given as key, value.
func (a *account) tags(thing string, more ...string) pulumi.StringMap {
	tags := a.cluster.TagsWith(map[string]string{"Name": a.cluster.Name + "-" + thing})
	for pair := range slices.Chunk(more, 2) {
		tags[pair[0]] = pair[1]
	}
	return pulumi.ToStringMap(tags)
}

// optional is unset for an empty text.
func optional(text string) pulumi.StringPtrInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}
