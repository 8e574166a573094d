package components

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// birth is what a cluster was founded with. Its JSON form is in users' state.
type birth struct {
	Fixed    map[string]string `json:"fixed"`
	Defaults defaults          `json:"defaults"`
}

// makePlan observes the cluster and plans all of its own pools, so that every
// refusal comes before any change.
func (c *ClusterComponent) makePlan(ctx *pulumi.Context) error {
	seen, err := c.observe(ctx)
	if err != nil {
		return err
	}
	var wanted []rollout.Pool
	for _, hardware := range c.hardware {
		pool := c.blueprint.wanted(hardware.Pool, c.identity.Secrets.DigestKey)
		pool.Zones = hardware.Zones
		wanted = append(wanted, pool)
	}
	c.plan = rollout.PlanCluster(wanted, seen)
	if refused := refusals(c.plan.Pools...); len(refused) > 0 {
		return refused
	}
	if !seen.Founded {
		_, err = c.keepBirth(ctx, c.plan.Founder)
	}
	if c.plan.Abandoned != "" {
		c.log(ctx, c, "the cluster's API never answered, and its machines will be made again, because "+c.plan.Abandoned)
	}
	return err
}

// observe also settles the blueprint, and where its pools go.
func (c *ClusterComponent) observe(ctx *pulumi.Context) (rollout.Observation, error) {
	seen, unseen := c.live.Observe(ctx.Context())
	mayBeShutOut := unseen != nil && seen.Founded && c.live.Unreachable != "" && !ctx.DryRun()
	if unseen != nil && !mayBeShutOut {
		return seen, unseen
	}
	// A birth belongs to its founder: until the API has answered, anything may still change.
	if seen.Founded {
		if err := c.recallBirth(ctx, seen.Founder()); err != nil {
			return seen, err
		}
	}
	if err := c.placePools(ctx); err != nil || unseen == nil {
		return seen, err
	}

	// An operator with a new address needs the new firewall.apiFrom before anything can be planned.
	c.log(ctx, c, "the API does not answer; updating the network and its firewall, and trying again")
	if err := c.declareNetwork(ctx); err != nil {
		return seen, err
	}
	for _, resource := range c.network.Ready {
		if _, err := internals.UnsafeAwaitOutput(ctx.Context(), resource.URN()); err != nil {
			return seen, err
		}
	}
	return c.live.Observe(ctx.Context())
}

func (c *ClusterComponent) keepBirth(ctx *pulumi.Context, founder string) (birth, error) {
	return keep(ctx, c.name+"-birth-"+founder, birth{c.blueprint.fixedSettings(), c.blueprint.defaults}, pulumi.Parent(c))
}

// recallBirth goes back to the defaults that the cluster was born with, and refuses a change to what is fixed.
func (c *ClusterComponent) recallBirth(ctx *pulumi.Context, founder string) error {
	born, err := c.keepBirth(ctx, founder)
	if err != nil {
		return err
	}
	if c.blueprint, err = newBlueprint(c.blueprint.given, born.Defaults); err != nil {
		return err
	}
	return refuseChanges(born.Fixed, c.blueprint.fixedSettings(), "on a running cluster; put it back, or make a new stack")
}

// refusals names the changes that would take machines out of a running cluster.
func refusals(plans ...rollout.PoolPlan) Findings {
	var refused Findings
	for _, plan := range plans {
		machines := map[string][]string{}
		for _, removal := range plan.Retire {
			machines[removal.Reason] = append(machines[removal.Reason], removal.Machine.Name)
		}
		for _, reason := range sortedKeys(machines) {
			refused.Add("nodePools."+plan.Pool.Name, nil,
				"%s, and Slipway cannot yet change, replace or remove a running node (%s); undo the change, or add a new pool",
				reason, summary(machines[reason]))
		}
	}
	return refused
}

func summary(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
