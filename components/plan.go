package components

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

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
	seen, err := c.live.Observe(ctx.Context())
	if err != nil {
		return err
	}
	// A birth belongs to its founder: until the API has answered, anything may still change.
	if seen.Founded {
		if err := c.recallBirth(ctx, seen.Founder()); err != nil {
			return err
		}
	}
	var wanted []rollout.Pool
	for _, name := range sortedKeys(c.blueprint.Args.NodePools) {
		wanted = append(wanted, c.blueprint.wanted(name, c.identity.Secrets.DigestKey))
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
	var refused Findings
	fixed := c.blueprint.fixedSettings()
	for _, key := range sortedKeys(born.Fixed) {
		if fixed[key] != born.Fixed[key] {
			refused.add(key, fixed[key], "cannot replace %q on a running cluster; put it back, or make a new stack", born.Fixed[key])
		}
	}
	if len(refused) > 0 {
		return refused
	}
	return nil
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
			refused.add("nodePools."+plan.Pool.Name, nil,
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
