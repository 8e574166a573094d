package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

// PrepareCluster runs before any machine of the plan is created. Joining servers read the configuration.
func (c Cluster) PrepareCluster(ctx context.Context, plan ClusterPlan, configuration string, progress Progress) error {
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
	// Any pool's dead or half-joined server can keep another pool's from joining.
	for _, pool := range plan.Pools {
		if err := c.retire(ctx, pool.Pool, pool.Dead, progress); err != nil {
			return err
		}
		if pool.Pool.Removed || pool.Pool.Server {
			if err := c.discard(ctx, pool, progress); err != nil {
				return err
			}
		}
	}
	if !plan.Founded {
		return nil
	}
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	return c.persist(ctx, "the cluster's configuration to be stored", func() error { return api.Configure(ctx, configuration) })
}

// PreparePool runs before any machine of the pool's plan is created.
func (c Cluster) PreparePool(ctx context.Context, plan PoolPlan, progress Progress) error {
	if err := c.record(ctx, recordPoolSerial(plan.Pool.Name), strconv.Itoa(plan.Serial)); err != nil {
		return err
	}
	if !plan.Pool.Server {
		if err := c.discard(ctx, plan, progress); err != nil {
			return err
		}
	}
	return c.Advance(ctx, plan, 0, progress)
}

// discard looks again before every few machines, since one may have joined after all.
func (c Cluster) discard(ctx context.Context, plan PoolPlan, progress Progress) error {
	if len(plan.Discard) == 0 {
		return nil
	}
	atOnce := 10
	if plan.Pool.Server {
		atOnce = 1
	}
	var joined []Removal
	for some := range slices.Chunk(plan.Discard, atOnce) {
		seen, err := c.Observe(ctx)
		if err != nil {
			return err
		}
		errs := make([]error, len(some))
		var ending sync.WaitGroup
		for i, discard := range some {
			if machine, exists := seen.machine(discard.Machine.Name); exists && expendable(machine) {
				ending.Go(func() { errs[i] = c.discardOne(ctx, machine) })
			} else if exists {
				joined = append(joined, discard)
			}
		}
		if ending.Wait(); errors.Join(errs...) != nil {
			return errors.Join(errs...)
		}
	}
	if err := c.sweep(ctx); err != nil {
		return err
	}
	return c.retire(ctx, plan.Pool, joined, progress)
}

func (c Cluster) discardOne(ctx context.Context, machine Observed) error {
	if machine.Member != nil {
		// While it runs, a learner can still get itself promoted.
		api, err := c.api(ctx)
		if err != nil {
			return err
		}
		if err := api.RemoveMember(ctx, machine.Member.ID); err != nil {
			return fmt.Errorf("removing %s from etcd: %w", machine.Name, err)
		}
	}
	return c.end(ctx, machine.Machine)
}

// sweep removes the etcd members and Nodes of machines that are gone.
func (c Cluster) sweep(ctx context.Context) error {
	return c.poll(ctx, time.Now().Add(etcdTimeout), "the etcd members and Nodes of lost machines to be removed", func(ctx context.Context) ([]string, error) {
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
