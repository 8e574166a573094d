package components

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// openCloud connects, and takes the defaults that only the cloud knows.
func (c *ClusterComponent) openCloud(ctx *pulumi.Context) (err error) {
	args, site := c.blueprint.Args, c.blueprint.site
	c.account, err = args.Cloud.Open(ctx, infra.Cluster{
		Component: c.name, Name: args.Name, ID: c.identity.ID, Tags: args.Tags, PrivateAPI: args.Network.PrivateAPI, Parent: c,
		Keep: func(name, first string) (string, error) { return keep(ctx, c.name+"-"+name, first, pulumi.Parent(c)) },
	})
	if err != nil {
		return err
	}
	c.live = rollout.Cluster{
		Machines: c.account, Connect: c.access.Connect, Interval: site.PollInterval,
		Unreachable: c.blueprint.unreachable(), Restore: args.Etcd.restoreDigest(),
	}
	c.live.Groups, _ = c.account.(rollout.Groups)

	var pools []infra.Hardware
	for _, name := range sortedKeys(args.NodePools) {
		pools = append(pools, c.blueprint.hardware(name))
	}
	survey, err := c.account.Survey(ctx, c.blueprint.existing(), pools)
	if err != nil {
		return err
	}
	surveyed := c.blueprint.defaults
	surveyed.MTU, surveyed.Zones = cmp.Or(survey.MTU, surveyed.MTU), survey.Zones
	if survey.CIDR.IsValid() {
		surveyed.CIDR = survey.CIDR.String()
	}
	if c.blueprint, err = newBlueprint(c.blueprint.given, surveyed); err != nil {
		return err
	}
	return c.keepHome(ctx)
}

// keepHome refuses a change to where the cluster is. Elsewhere there is no record of
// it, so the change would look like a new cluster, and Pulumi would delete the old one.
func (c *ClusterComponent) keepHome(ctx *pulumi.Context) error {
	home := merged(c.blueprint.homeSettings(), map[string]string{"cloud": c.account.Home()})
	first, err := keep(ctx, c.name+"-home", home, pulumi.Parent(c))
	if err != nil {
		return err
	}
	if home["cloud"] != first["cloud"] {
		home = merged(first, map[string]string{"cloud": home["cloud"]})
	}
	return refuseChanges(first, home, "in a stack that has been deployed; put it back, or destroy the stack first")
}

func refuseChanges(before, after map[string]string, advice string) error {
	var refused Findings
	for _, key := range rollout.ChangedKeys(before, after) {
		refused.Add(key, after[key], "cannot replace %q %s", before[key], advice)
	}
	return refused.Err()
}

// place returns a pool's hardware, with the zones that its machines go to.
func (c *ClusterComponent) place(ctx *pulumi.Context, b *Blueprint, pool string) (hardware infra.Hardware, err error) {
	hardware = b.hardware(pool)
	hardware.Zones, err = c.account.Place(ctx, networkOf(b.Args), hardware)
	return hardware, err
}

// placePools places the cluster's own, and reports the faults of all.
func (c *ClusterComponent) placePools(ctx *pulumi.Context) error {
	var errs []error
	for _, name := range sortedKeys(c.blueprint.Args.NodePools) {
		hardware, err := c.place(ctx, c.blueprint, name)
		c.hardware, errs = append(c.hardware, hardware), append(errs, err)
	}
	return errors.Join(errs...)
}

// image returns what a pool boots. It is looked up once for each generation, so a newer one replaces nothing.
func (c *ClusterComponent) image(ctx *pulumi.Context, b *Blueprint, plan rollout.PoolPlan) (infra.Image, error) {
	name := fmt.Sprintf("%s-image-%s-%s", c.name, plan.Pool.Name, plan.Pool.Generation)
	if image, known := c.keptImages[name]; known || b.site.InContainer {
		return image, nil
	}
	image, err := keepLookUp(ctx, c, name, func() (infra.Image, error) {
		if !mayBeNew(plan) {
			return infra.Image{}, fmt.Errorf("nodePools.%s: the stack's state no longer has its image; restore the state", plan.Pool.Name)
		}
		return c.account.FindImage(ctx, b.hardware(plan.Pool.Name))
	})
	if err == nil {
		c.keptImages[name] = image
	}
	return image, err
}

// mayBeNew says that the pool's generation may be one that no earlier run has looked anything up for.
func mayBeNew(plan rollout.PoolPlan) bool {
	return plan.HasWork || len(plan.Held) > 0 || plan.Pool.Count == 0
}

// lookUp comes before the network, so that a checksum or an image that cannot be had changes nothing.
func (c *ClusterComponent) lookUp(ctx *pulumi.Context) error {
	var missingImages []error
	for _, plan := range c.plan.Pools {
		if plan.Pool.Removed {
			continue
		}
		if _, err := c.checksums(ctx, c.blueprint, plan.Pool.Name, mayBeNew(plan)); err != nil {
			return err
		}
		_, err := c.image(ctx, c.blueprint, plan)
		missingImages = append(missingImages, err)
	}
	return errors.Join(missingImages...)
}
