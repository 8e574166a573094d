package components

import (
	"slices"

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
		return explainRestore(err)
	}
	c.plan = rollout.PlanCluster(c.wantedPools(), c.blueprint.leftoverChange(), seen)
	if refused := slices.Concat(refuseVersion(c.blueprint.Args.Kubernetes.Version, c.plan, seen), refusePools(seen, c.plan.Pools...)); len(refused) > 0 {
		return refused
	}
	if c.plan.Restoring && c.plan.NewFounder {
		if err := c.checkSnapshot(ctx); err != nil {
			return err
		}
		warn(ctx, c, Findings{{Path: restorePath, Problem: "every server will be ended, and the control plane rebuilt from the snapshot; what was written after it is lost"}})
	}
	if c.plan.Abandoned != "" {
		c.log(ctx, c, "the cluster's API never answered, and its machines will be made again, because "+c.plan.Abandoned)
	}
	c.explain(ctx, c.plan.Pools...)
	warn(ctx, c, c.expiring(seen))
	if !seen.Born() {
		_, err = c.keepBirth(ctx, c.plan.Founder)
	}
	return err
}

func (c *ClusterComponent) wantedPools() []rollout.Pool {
	var wanted []rollout.Pool
	for _, hardware := range c.hardware {
		pool := c.blueprint.wanted(hardware.Pool, c.identity.Secrets.DigestKey)
		pool.Zones = hardware.Zones
		wanted = append(wanted, pool)
	}
	return wanted
}

func (c *ClusterComponent) explain(ctx *pulumi.Context, plans ...rollout.PoolPlan) {
	for _, plan := range plans {
		for _, line := range plan.Explain() {
			c.log(ctx, c, line)
		}
	}
}

// planWorkersAgain waits for a restored API. Before it answers, nobody can know which workers are still part of the cluster.
func (c *ClusterComponent) planWorkersAgain(ctx *pulumi.Context, api *gate) error {
	if !c.plan.Restoring || ctx.DryRun() {
		return nil
	}
	if _, err := internals.UnsafeAwaitOutput(ctx.Context(), api.passed); err != nil {
		return err
	}
	seen, err := c.live.Observe(ctx.Context())
	if err != nil {
		return err
	}
	c.plan.PlanWorkersAgain(c.wantedPools(), c.blueprint.leftoverChange(), seen)
	c.explain(ctx, slices.DeleteFunc(slices.Clone(c.plan.Pools), func(p rollout.PoolPlan) bool { return p.Pool.Server })...)
	return nil
}

// observe also settles the blueprint, and where its pools go.
func (c *ClusterComponent) observe(ctx *pulumi.Context) (rollout.Observation, error) {
	seen, unseen := c.live.Observe(ctx.Context())
	mayBeShutOut := unseen != nil && seen.Founded && c.live.Unreachable != "" && !ctx.DryRun()
	if unseen != nil && !mayBeShutOut {
		return seen, unseen
	}
	// A birth belongs to its founder: until the API has answered, anything may still change.
	if seen.Born() {
		if err := c.recallBirth(ctx, seen.FirstFounder()); err != nil {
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
