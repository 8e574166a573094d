package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// etcdTimeout allows for etcd, which refuses changes for some seconds after each one.
const etcdTimeout = 2 * time.Minute

// Advance comes before a batch's machines are created. It waits for those that are to stay so far, and retires the batch's.
func (c Cluster) Advance(ctx context.Context, plan PoolPlan, batch int, progress Progress) error {
	retire := plan.Batches[batch].Retire
	if len(retire) == 0 && batch == 0 {
		return nil
	}
	if err := c.awaitBefore(ctx, plan, batch, time.Now().Add(plan.Pool.BootTimeout), progress); err != nil {
		return err
	}
	if plan.restores {
		return c.markFounded(ctx)
	}
	return c.retire(ctx, plan.Pool, retire, progress)
}

// FinishPool waits until each machine is in service, and retires the last of the old ones.
func (c Cluster) FinishPool(ctx context.Context, plan PoolPlan, deadline time.Time, progress Progress) error {
	last := len(plan.Batches) - 1
	if err := c.awaitBefore(ctx, plan, last, deadline, progress); err != nil {
		return err
	}
	if plan.restores {
		return c.markFounded(ctx)
	}
	return c.retire(ctx, plan.Pool, plan.Batches[last].Retire, progress)
}

// RetireRemoved retires the servers, or the workers, of pools that are no longer declared.
func (c Cluster) RetireRemoved(ctx context.Context, plan ClusterPlan, servers bool, progress Progress) error {
	for _, pool := range plan.Pools {
		if pool.Pool.Removed && pool.Pool.Server == servers {
			if err := c.retire(ctx, pool.Pool, pool.Retire(), progress); err != nil {
				return err
			}
		}
	}
	return nil
}

// retire takes machines out of the cluster, and ends them. Each step can be repeated.
func (c Cluster) retire(ctx context.Context, pool Pool, removals []Removal, progress Progress) error {
	if len(removals) == 0 {
		return nil
	}
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	atOnce := pool.atOnce()
	if pool.Server {
		atOnce = 1
	}
	for some := range slices.Chunk(removals, atOnce) {
		seen, err := c.Observe(ctx)
		if err != nil {
			return err
		}
		errs := make([]error, len(some))
		var retiring sync.WaitGroup
		for i, removal := range some {
			if machine, exists := seen.machine(removal.Machine.Name); exists {
				tell := func(state string) { progress(machine.Name, state) }
				retiring.Go(func() { errs[i] = c.retireOne(ctx, api, pool.Drain, removal, machine, tell) })
			}
		}
		if retiring.Wait(); errors.Join(errs...) != nil {
			return errors.Join(errs...)
		}
		if err := c.sweep(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c Cluster) retireOne(ctx context.Context, api API, options Drain, removal Removal, m Observed, tell func(string)) error {
	// A server that is leaving has been drained, and its kubelet may have no API to talk to.
	if m.Node != nil && m.stage() != StageLeaving && (removal.Surplus && options.Surplus || !removal.Surplus && options.Replaced) {
		tell("draining")
		if err := c.drain(ctx, api, m, options); err != nil {
			if !options.IgnoreErrors {
				return fmt.Errorf("draining %s: %w", m.Name, err)
			}
			tell("not drained, which drain.ignoreErrors allows")
		}
	}
	if m.Server {
		tell("leaving the control plane")
		if err := c.leave(ctx, api, m); err != nil {
			return err
		}
	}
	tell("ending")
	return c.end(ctx, m.Machine)
}

func (c Cluster) drain(ctx context.Context, api API, m Observed, options Drain) error {
	if m.stage() == "" {
		if err := c.persist(ctx, "the Node to be cordoned", func() error { return api.SetStage(ctx, m.Node.Name, StageDraining) }); err != nil {
			return err
		}
	}
	return api.Drain(ctx, *m.Node, options)
}

// leave takes a server out of the load balancer, of the API and of etcd.
func (c Cluster) leave(ctx context.Context, api API, m Observed) error {
	var member *Member
	spared := func() error {
		members, err := api.Members(ctx)
		if err == nil {
			member, err = canSpare(members, m.Address)
		}
		return err
	}
	if err := c.persist(ctx, "the control plane to be able to spare "+m.Name, func() error { return errors.Join(spared(), servedByOthers(ctx, api, m)) }); err != nil {
		return err
	}
	// From here on there is no way back, even if the configuration is reverted.
	if m.Node != nil {
		if err := c.persist(ctx, "the Node of "+m.Name+" to be marked", func() error { return api.SetStage(ctx, m.Node.Name, StageLeaving) }); err != nil {
			return err
		}
	}
	if err := c.Machines.Detach(ctx, m.Machine); err != nil {
		return fmt.Errorf("taking %s out of the load balancer: %w", m.Name, err)
	}
	// Without these two, some requests fail, and writes stall for an election. That is no reason to stop.
	if member != nil && member.Leader {
		_ = api.MoveLeader(ctx, member.ID)
	}
	if m.ready() && !m.Stopped {
		_ = api.StopServing(ctx, *m.Node, m.Address)
	}
	return c.persist(ctx, m.Name+" to leave etcd", func() error {
		if err := spared(); err != nil || member == nil {
			return err
		}
		return api.RemoveMember(ctx, member.ID)
	})
}

func servedByOthers(ctx context.Context, api API, m Observed) error {
	nodes, err := api.Nodes(ctx)
	if err == nil && !slices.ContainsFunc(nodes, func(n Node) bool { return n.ServesAPI && n.Stage != StageLeaving && n.InstanceID != m.ID }) {
		return errors.New("no other server serves the API")
	}
	return err
}

// canSpare returns the member at an address, or nil, and an error unless etcd is sound without it.
func canSpare(members []Member, address string) (*Member, error) {
	var own *Member
	healthy, unhealthy := 0, []string{}
	for i, member := range members {
		switch {
		case member.Address == address:
			own = &members[i]
		case member.Learner:
		case member.Healthy:
			healthy++
		default:
			unhealthy = append(unhealthy, member.Address)
		}
	}
	switch {
	case healthy == 0:
		return own, errors.New("it has the only working vote")
	case own != nil && own.Healthy && len(unhealthy) > 0, healthy <= len(unhealthy):
		return own, fmt.Errorf("the members at %s are not healthy", unhealthy)
	}
	return own, nil
}

// persist tries again for as long as a change of servers can disturb the API.
func (c Cluster) persist(ctx context.Context, what string, try func() error) error {
	return c.poll(ctx, time.Now().Add(etcdTimeout), what, func(context.Context) ([]string, error) { return pending(try()), nil })
}
