// Package infra holds what the components and the clouds say to each other. It
// is internal, so that a new cloud feature never breaks a user's program.
package infra

import (
	"net/netip"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// Site is what a cloud knows about a network before anything exists.
type Site struct {
	// Ranges has the addresses of the cluster, its servers and its load balancer.
	Ranges firewall.Ranges
	// ProviderID is a Node's provider id up to the instance id.
	ProviderID string
	// InContainer says that machines share the host's kernel.
	InContainer bool
	// ChecksumFile is set by a cloud that serves builds of its own, and so is their publisher.
	ChecksumFile func(url string) ([]byte, error)

	// The cloud's defaults for the settings of the same names.
	OS, Arch         string
	MTU              int
	DownloadsBaseURL string
	ArtifactVersions map[string]string
	RegistryMirrors  map[string][]string
}

// NetworkSpec describes a cluster's network and its API's load balancer.
type NetworkSpec struct {
	// ClusterID is random and permanent. Everything of the cluster is found by it.
	ClusterID string
	CIDR      netip.Prefix
	MTU       int
	// Firewall is the load balancer's part of the policy.
	Firewall firewall.Policy
	Ranges   firewall.Ranges
}

// Network is a declared network.
type Network struct {
	// Resource outlives every machine. The cluster's records last as long as it does.
	Resource  pulumi.Resource
	ID        pulumi.StringOutput
	SubnetIDs pulumi.StringArrayOutput
	// NodeEndpoint is the host and port at which nodes reach the API, and Endpoint the operator's URL.
	NodeEndpoint, Endpoint pulumi.StringOutput
}

// PoolSpec describes a pool's security group and machines.
type PoolSpec struct {
	Name     string
	Network  *Network
	Firewall firewall.Policy
	Ranges   firewall.Ranges
	Machines []MachineSpec
	// Prepared must be done before any machine is created.
	Prepared pulumi.Resource
}

// MachineSpec describes one machine. Creating one whose name exists must adopt
// it: an earlier run may have been killed before it could save its state.
type MachineSpec struct {
	Name string
	Tags rollout.Tags
	// Userdata is gzipped, in base64, and secret. It matters on creation only.
	Userdata pulumi.StringOutput
}

// Pool is a declared pool.
type Pool struct {
	SecurityGroupID pulumi.StringOutput
	Machines        []pulumi.Resource
	// Addresses maps machine names to private addresses.
	Addresses pulumi.StringMap
}
