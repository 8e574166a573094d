package rollout

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// sweepTimeout allows for etcd, which refuses changes for some seconds after each one.
const sweepTimeout = 2 * time.Minute

// PrepareCluster runs before any machine of the plan is created.
func (c Cluster) PrepareCluster(ctx context.Context, plan ClusterPlan) error {
	if err := c.record(ctx, recordSerial, strconv.Itoa(plan.Serial)); err != nil {
		return err
	}
	switch {
	case plan.NewFounder:
		if err := c.nameFounder(ctx, plan.Founder); err != nil {
			return err
		}
	case plan.Founded:
		if err := c.markFounded(ctx); err != nil {
			return err
		}
	}
	for _, pool := range plan.Pools {
		if pool.Pool.Removed {
			if err := c.PreparePool(ctx, pool); err != nil {
				return err
			}
		}
	}
	return nil
}

// nameFounder records a founder, once no machine of an earlier attempt is left.
func (c Cluster) nameFounder(ctx context.Context, founder string) error {
	seen, err := c.Observe(ctx)
	if err != nil {
		return err
	}
	if seen.Founded {
		return errors.Join(errors.New("the API has begun to answer since this run was planned; run it again"), c.markFounded(ctx))
	}
	// The old founder goes first: if this is interrupted, the next plan finds it gone and carries on.
	if old, exists := seen.machine(seen.Founder()); exists {
		if err := c.end(ctx, old.Machine); err != nil {
			return err
		}
	}
	for _, machine := range seen.Machines {
		if err := c.end(ctx, machine.Machine); err != nil {
			return err
		}
	}
	return c.record(ctx, recordFounder, founder)
}

// markFounded makes every later server join, and clears away what would block it.
func (c Cluster) markFounded(ctx context.Context) error {
	if err := c.record(ctx, recordFounded, "true"); err != nil {
		return err
	}
	return c.sweep(ctx)
}

// PreparePool runs before any machine of the pool's plan is created.
func (c Cluster) PreparePool(ctx context.Context, plan PoolPlan) error {
	if err := c.record(ctx, recordPoolSerial(plan.Pool.Name), strconv.Itoa(plan.Serial)); err != nil {
		return err
	}
	if len(plan.Discard) == 0 {
		return nil
	}
	for _, discard := range plan.Discard {
		if err := c.discard(ctx, discard.Machine.Name); err != nil {
			return err
		}
	}
	return c.sweep(ctx)
}

func (c Cluster) discard(ctx context.Context, name string) error {
	seen, err := c.Observe(ctx)
	if err != nil {
		return err
	}
	machine, exists := seen.machine(name)
	if !exists {
		return nil
	}
	if !expendable(machine) {
		return fmt.Errorf("%s has joined the cluster since this run was planned; run it again", name)
	}
	if machine.Member != nil {
		// While it runs, a learner can still get itself promoted.
		api, err := c.api(ctx)
		if err != nil {
			return err
		}
		if err := api.RemoveMember(ctx, machine.Member.ID); err != nil {
			return fmt.Errorf("removing %s from etcd: %w", name, err)
		}
	}
	return c.end(ctx, machine.Machine)
}

// sweep removes the etcd members and Nodes of machines that are gone.
func (c Cluster) sweep(ctx context.Context) error {
	return c.poll(ctx, time.Now().Add(sweepTimeout), "the etcd members and Nodes of lost machines to be removed", func(ctx context.Context) ([]string, error) {
		seen, err := c.Observe(ctx)
		if err != nil || !seen.Founded {
			return pending(err), nil
		}
		api, err := c.api(ctx)
		if err != nil {
			return nil, err
		}
		var errs []error
		for _, member := range seen.DeadMembers {
			errs = append(errs, api.RemoveMember(ctx, member.ID))
		}
		for _, node := range seen.OrphanNodes {
			errs = append(errs, api.DeleteNode(ctx, node.Name))
		}
		return pending(errors.Join(errs...)), nil
	})
}

func (c Cluster) end(ctx context.Context, machine Machine) error {
	if err := c.Machines.End(ctx, machine); err != nil {
		return fmt.Errorf("ending %s: %w", machine.Name, err)
	}
	return nil
}

func (c Cluster) record(ctx context.Context, key, value string) error {
	if err := c.Machines.SetRecord(ctx, key, value); err != nil {
		return fmt.Errorf("writing the cluster's record %q: %w", key, err)
	}
	return nil
}
