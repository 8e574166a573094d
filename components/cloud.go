package components

import (
	"net/netip"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// Cloud is where machines run. Slipway's cloud packages implement it; its
// methods are not for programs to call or implement, and may change.
type Cloud interface {
	// Site is pure: it must work with no credentials and no network.
	Site(network netip.Prefix) infra.Site
	// Check is pure too. It gets the arguments with their defaults applied.
	Check(args ClusterArgs) Findings

	DeclareNetwork(ctx *pulumi.Context, name string, spec infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error)
	DeclarePool(ctx *pulumi.Context, name string, spec infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error)

	// Machines is the live half, for the cluster with this id.
	Machines(clusterID string) rollout.Machines
}
