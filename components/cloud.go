package components

import (
	"net/netip"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// Cloud is where machines run. Slipway's cloud packages implement it; its
// methods are not for programs to call or implement, and may change.
type Cloud interface {
	// Site is pure: it must work with no credentials and no network.
	Site(network netip.Prefix, existing bool) infra.Site
	// Check is pure too. It gets the arguments with their defaults applied, and any faults that they have.
	Check(args ClusterArgs) Findings
	// Review is pure too. It gets only what has passed every other check.
	Review(blueprint *Blueprint) Findings

	Open(ctx *pulumi.Context, cluster infra.Cluster) (infra.Account, error)
}
