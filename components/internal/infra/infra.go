// Package infra holds what the components and the clouds say to each other. It
// is internal, so that a new cloud feature never breaks a user's program.
package infra

import (
	"context"
	"net/netip"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// Unknown stands for an id that a preview cannot know, because the same program has yet to create it.
const Unknown = "(known after up)"

// Cluster is what a cloud is opened for.
type Cluster struct {
	// Component prefixes resources' names in Pulumi, and Name those in the cloud.
	Component, Name string
	// ID is random and permanent. Everything of the cluster is found by it.
	ID   string
	Tags map[string]string
	// PrivateAPI says that the API has no public address.
	PrivateAPI bool
	// Parent is the cluster's component. Look-ups go through its providers.
	Parent Parent
	// Keep returns the first text that was ever given under this name.
	Keep func(name, first string) (string, error)
}

// Parent is a component, which knows the providers that the user gave it.
type Parent interface {
	pulumi.Resource
	GetProvider(token string) pulumi.ProviderResource
}

// Account is a cloud, opened for one cluster in one run of the program.
// A fault in what the user asked for is returned as components.Findings.
type Account interface {
	rollout.Machines

	// Home says where the cluster is, in words. It may never change.
	Home() string
	// Survey looks up the defaults that only the cloud knows. The pools have only their network and subnets.
	Survey(ctx *pulumi.Context, existing *Existing, pools []Hardware) (Survey, error)
	// Place checks where a pool is to run, and returns the zones to spread it over.
	Place(ctx *pulumi.Context, network netip.Prefix, pool Hardware) ([]string, error)
	// FindImage also checks that the pool's machine types exist, and can run it.
	FindImage(ctx *pulumi.Context, pool Hardware) (Image, error)

	DeclareNetwork(ctx *pulumi.Context, spec NetworkSpec, opts ...pulumi.ResourceOption) (*Network, error)
	// DeclarePool comes after DeclareNetwork.
	DeclarePool(ctx *pulumi.Context, name string, spec PoolSpec, opts ...pulumi.ResourceOption) (*Pool, error)

	// Sweep deletes what the cluster made for itself, which Pulumi does not know of. It comes once all machines are ended.
	Sweep(ctx context.Context) (Swept, error)
}

// Survey is zero wherever the cloud has no say.
type Survey struct {
	CIDR  netip.Prefix
	MTU   int
	Zones []string
}

// Existing is a network that the user made.
type Existing struct {
	NetworkID                                    string
	NodeSubnetIDs, APISubnetIDs, PublicSubnetIDs []string
}

// Hardware is what a pool's machines are, and where.
type Hardware struct {
	// Pool is its name.
	Pool   string
	Server bool

	Types           []string
	OS, Arch, Image string
	RootVolume      *Volume
	Spot, PublicIP  bool

	Zones                    []string
	NetworkID                string
	SubnetIDs                []string
	SecurityGroups           []string
	InstanceProfile, KeyPair string
}

// Path is that of one of the pool's keys.
func (h Hardware) Path(key string) string { return "nodePools." + h.Pool + "." + key }

// Volume is a root volume. Its zero fields are the cloud's to choose.
type Volume struct {
	Size         int
	Type, Device string
}

// Image is what a pool boots. Its JSON form is in users' state.
type Image struct {
	ID         string `json:"id"`
	RootDevice string `json:"rootDevice,omitempty"`
}

// NetworkSpec describes a cluster's network, its shared security groups, and its API's address.
type NetworkSpec struct {
	CIDR       netip.Prefix
	MTU        int
	DNSServers []string
	Existing   *Existing
	// DNS is nil unless records are to be made.
	DNS *DNS
	// Firewall is the whole policy.
	Firewall firewall.Policy
	Ranges   firewall.Ranges
	// RoutedPods is set when pods' addresses appear on the machines' network, with no overlay.
	RoutedPods netip.Prefix
	// Pools are the cluster's own, each with the zones that Place gave.
	Pools []Hardware
}

// DNS describes the API's records. No name has a final dot.
type DNS struct {
	Zone, ZoneID            string
	APIName, PrivateAPIName string
	TTL                     int
}

// Network is a declared network.
type Network struct {
	// Resource outlives every machine. The cluster's records last as long as it does.
	Resource  pulumi.Resource
	ID        pulumi.StringOutput
	SubnetIDs pulumi.StringArrayOutput
	// PrivateHost is the name or address at which nodes reach the API, and Endpoint the operator's URL.
	// Neither needs the cluster's DNS records.
	PrivateHost, Endpoint pulumi.StringOutput
	// Ready must all exist before the API can be reached.
	Ready []pulumi.Resource
}

// PoolSpec describes a pool's security group and machines.
type PoolSpec struct {
	Hardware
	Boot Image
	// Firewall is the pool's whole part of the policy.
	Firewall firewall.Policy
	Ranges   firewall.Ranges
	// Group is nil for a pool whose machines are declared one by one.
	Group *GroupSpec
	// Prepared must be done before a group is created or changed.
	Prepared pulumi.Resource
}

// MachineSpec describes one machine. One that has an ID exists, but may be missing from
// the state of a run that was killed. It must then be adopted, and not made a second time.
type MachineSpec struct {
	rollout.Slot
	// Userdata is gzipped, in base64, and secret. It matters on creation only.
	Userdata pulumi.StringOutput
	// Turn holds back each of its resources that counts against a quota.
	Turn pulumi.ResourceOption
}

// Machine is a declared machine.
type Machine struct {
	// Resources must all exist before it can serve.
	Resources []pulumi.Resource
	Address   pulumi.StringOutput
}

// GroupSpec describes a group. It is declared without a size, which a gate gives it.
type GroupSpec struct {
	Tags     rollout.Tags
	Userdata pulumi.StringOutput
}

// Pool is a declared pool.
type Pool struct {
	SecurityGroupID pulumi.StringOutput
	Rules           []pulumi.Resource
	// A pool has DeclareMachine, or a Group.
	DeclareMachine func(MachineSpec) (Machine, error)
	Group          pulumi.Resource
	GroupName      string
}

// Swept is what Sweep has deleted, and what it leaves. Each is in words.
type Swept struct{ Deleted, Kept []string }
