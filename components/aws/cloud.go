// Package aws runs a cluster on Amazon EC2. docs/aws.md says what it needs and what it creates.
package aws

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

// The values of Args.NAT.
const (
	NATSingle  = "single"
	NATPerZone = "perZone"
	NATNone    = "none"
)

const (
	userdataLimit = 16384
	jumboMTU      = 9001
	// maxExtraGroups is what Slipway's three leave of an interface's five.
	maxExtraGroups = 2
)

// Args configures AWS. The region and the credentials are the provider's.
type Args struct {
	// NAT says how many NAT gateways a new VPC gets. It defaults to NATSingle.
	NAT string `yaml:"nat,omitempty"`
	// KMSKeyID is the ARN of the key that encrypts root volumes. It defaults to the account's key for EBS.
	KMSKeyID string `yaml:"kmsKeyId,omitempty"`
	// ExtraPolicies are ARNs of policies for both the servers' and the workers' role.
	ExtraPolicies       []string           `yaml:"extraPolicies,omitempty"`
	PermissionsBoundary pulumi.StringInput `yaml:"permissionsBoundary,omitempty"`
	// TagSubnets puts the cluster's tag on an existing VPC's subnets.
	TagSubnets bool `yaml:"tagSubnets,omitempty"`
}

type cloud struct{ args Args }

// New returns AWS, for ClusterArgs.Cloud.
func New(args Args) components.Cloud {
	for _, word := range []string{NATSingle, NATPerZone, NATNone} {
		if strings.EqualFold(word, args.NAT) {
			args.NAT = word
		}
	}
	return cloud{args}
}

func (c cloud) Site(network netip.Prefix, existing bool) infra.Site {
	site := infra.Site{
		Name:     "aws",
		Requires: []string{"firewall.apiFrom", "machineType", "network.existing.nodeSubnetIds"}, Refuses: []string{"networkId"},
		UserdataLimit: userdataLimit, Ranges: infra.SharedRanges(network), GroupsWorkers: true, PollInterval: 3 * time.Second,
		ProviderID: "aws:///{zone}/", NamedByInstanceID: true, MTU: jumboMTU,
		Boot: map[string]string{"aws.kmsKeyId": c.args.KMSKeyID},
	}
	if !existing {
		site.Ranges = rangesOf(network)
	}
	return site
}

var (
	policyARN    = regexp.MustCompile(`^arn:aws[a-z-]*:iam::(aws|\d{12}):policy/.+$`)
	keyARN       = regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key/.+$`)
	imageID      = regexp.MustCompile(`^ami-[0-9a-f]+$`)
	groupID      = regexp.MustCompile(`^sg-[0-9a-f]+$`)
	instanceType = regexp.MustCompile(`^[a-z0-9-]+\.[a-z0-9-]+$`)
	// Magnetic and throughput volumes cannot boot, and provisioned ones need a rate.
	volumeTypes = []string{"", "gp3", "gp2"}
)

func (c cloud) Check(args components.ClusterArgs) components.Findings {
	var f components.Findings
	if !slices.Contains([]string{"", NATSingle, NATPerZone, NATNone}, c.args.NAT) {
		f.Add("aws.nat", c.args.NAT, "is not known; use single, perZone or none")
	}
	if c.args.KMSKeyID != "" && !keyARN.MatchString(c.args.KMSKeyID) {
		f.Add("aws.kmsKeyId", c.args.KMSKeyID, "is not a key's ARN; give one such as arn:aws:kms:REGION:ACCOUNT:key/ID")
	}
	for _, policy := range c.args.ExtraPolicies {
		checkID(&f, "aws.extraPolicies", pulumi.String(policy), policyARN, "a policy's ARN")
	}
	checkID(&f, "aws.permissionsBoundary", c.args.PermissionsBoundary, policyARN, "a policy's ARN")
	c.checkNetwork(&f, args.Network)
	for name, pool := range args.NodePools {
		c.checkPool(&f, "nodePools."+name, pool, args.Network)
	}
	if records := len(args.NodePools) + len(args.Tags); records > maxPoolsAndTags {
		f.Add("nodePools", nil, "and tags have %d entries together, and the cluster's records have room for %d; use fewer", records, maxPoolsAndTags)
	}
	return f
}

func (c cloud) checkNetwork(f *components.Findings, network components.NetworkArgs) {
	if network.MTU > jumboMTU {
		f.Add("network.mtu", network.MTU, "is more than a VPC carries; use at most %d", jumboMTU)
	}
	if network.Existing == nil {
		if cidr, err := netip.ParsePrefix(network.CIDR); err == nil && (cidr.Bits() < largestVPC || cidr.Bits() > smallestVPC) {
			f.Add("network.cidr", network.CIDR, "is not a size that Slipway can lay a VPC out in; use /%d to /%d", largestVPC, smallestVPC)
		}
		if c.args.TagSubnets {
			f.Add("aws.tagSubnets", true, "is for network.existing, since new subnets are always tagged; remove it")
		}
		return
	}
	if c.args.NAT != "" {
		f.Add("aws.nat", c.args.NAT, "does not apply to an existing VPC, whose routes are yours; remove it")
	}
	if !network.PrivateAPI && len(network.Existing.PublicSubnetIDs) == 0 {
		f.Add("network.existing.publicSubnetIds", nil, "is required for a public API; list one for each of the servers' zones, or set network.privateApi")
	}
}

func (c cloud) checkPool(f *components.Findings, path string, pool components.PoolArgs, network components.NetworkArgs) {
	for _, name := range append([]string{pool.MachineType}, pool.MachineTypes...) {
		if name != "" {
			checkID(f, path+".machineType", pulumi.String(name), instanceType, "an instance type, such as m6i.large")
		}
	}
	checkID(f, path+".image", pool.Image, imageID, "an AMI's id; without one, the official image of os and arch is used")
	for _, group := range pool.SecurityGroups {
		checkID(f, path+".securityGroups", group, groupID, "a security group's id")
	}
	if len(pool.SecurityGroups) > maxExtraGroups {
		f.Warn(path+".securityGroups", nil, "has more than %d, which may pass the default quota of five on an interface", maxExtraGroups)
	}
	if pool.RootVolume != nil && !slices.Contains(volumeTypes, pool.RootVolume.Type) {
		f.Add(path+".rootVolume.type", pool.RootVolume.Type, "is not a type that Slipway boots from; use gp3 or gp2")
	}
	if c.args.NAT == NATNone && pool.PublicIP == nil {
		f.Add(path+".publicIp", nil, "is required with aws.nat none; set it to true, or to false if the machines reach their downloads in another way")
	}
	if e := network.Existing; e != nil && pool.PublicIP != nil && *pool.PublicIP && len(pool.SubnetIDs)+len(e.PublicSubnetIDs) == 0 {
		f.Add(path+".publicIp", true, "needs public subnets; list them in subnetIds or in network.existing.publicSubnetIds")
	}
}

// checkID passes an id that is not set, or not known yet.
func checkID(f *components.Findings, path string, id pulumi.StringInput, pattern *regexp.Regexp, what string) {
	if text, isKnown := id.(pulumi.String); isKnown && !pattern.MatchString(string(text)) {
		f.Add(path, string(text), "is not %s", what)
	}
}

func (cloud) Review(blueprint *components.Blueprint) components.Findings {
	var f components.Findings
	policy, ranges := blueprint.Firewall()
	groups := sharedGroups(policy)
	for pool := range blueprint.Args.NodePools {
		groups["pool "+pool] = blueprint.PoolFirewall(pool).OnSomePools()
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if rules, err := ingressRules(groups[name], ranges, name == balancerGroup); err == nil && len(rules) > rulesPerGroup {
			f.Warn("firewall", nil, "needs %d rules in the security group for %s, and the default quota is %d; merge sources, or have the quota raised",
				len(rules), name, rulesPerGroup)
		}
	}
	return f
}
