package rollout

import (
	"context"
	"slices"
	"time"
)

// What follows is `pulumi up`: the real observation, plans and hooks, in the orders that the components declare.

func quiet(_, _ string) {}

// run is one `pulumi up`. After its first error it does nothing more.
type run struct {
	*world
	ctx      context.Context
	cluster  Cluster
	plan     ClusterPlan
	declared map[string]bool
	err      error
}

func (r *run) do(step func() error) {
	if r.err == nil {
		r.err = step()
	}
}

// gate does what the engine does with one: runs the hook if the input has changed, and then saves the input.
func (r *run) gate(name string, input int, hook func() error) {
	if saved, exists := r.state[name]; !exists || saved != input {
		r.do(hook)
		r.save(name, input)
	}
}

func (r *run) save(name string, value int) {
	if r.do(r.step); r.err == nil {
		r.state[name] = value
	}
}

func (r *run) each(wanted func(Pool) bool, steps ...func(PoolPlan)) {
	for _, pool := range r.plan.Pools {
		if !pool.Pool.Removed && wanted(pool.Pool) {
			for _, step := range steps {
				step(pool)
			}
		}
	}
}

func soon() time.Time { return time.Now().Add(bootTimeout) }

func (w *world) up(want []Pool) error {
	r := &run{world: w, ctx: context.Background(), declared: map[string]bool{}}
	r.cluster = Cluster{Machines: w, Groups: w, Restore: w.restore, Interval: 3 * time.Second, Connect: func(string) (API, error) { return w, nil }}
	seen, err := r.cluster.Observe(r.ctx)
	if err != nil {
		return err
	}
	if r.plan = PlanCluster(want, want[0].Change, seen); seen.NoAddons && r.plan.InTurns {
		return errRefused
	}
	r.gate("prepare", r.plan.Serial, func() error { return r.cluster.PrepareCluster(r.ctx, r.plan, want[0].Generation, quiet) })
	if all := func(Pool) bool { return true }; !r.plan.InTurns {
		r.each(all, r.machines)
		r.api()
		r.each(all, r.ready)
	} else {
		r.each(func(p Pool) bool { return p.Server }, r.machines, r.ready)
		if r.api(); r.plan.Restoring && r.err == nil {
			seen, r.err = r.cluster.Observe(r.ctx)
			r.plan.PlanWorkersAgain(want, want[0].Change, seen)
		}
		r.each(func(p Pool) bool { return !p.Server }, r.machines, r.ready)
	}
	r.gate("addons", r.plan.Serial, func() error {
		r.do(func() error { return r.cluster.RetireRemoved(r.ctx, r.plan, false, quiet) })
		r.do(func() error { return r.cluster.AwaitAddons(r.ctx, soon()) })
		return r.err
	})
	r.do(r.deleteUndeclared)
	return r.err
}

func (r *run) machines(pool PoolPlan) {
	r.gate("prepare-"+pool.Pool.Name, pool.Serial, func() error { return r.cluster.PreparePool(r.ctx, pool, quiet) })
	if pool.Pool.Grouped {
		r.template = pool.Pool.Tags(0)
		r.gate("fill-"+pool.Pool.Name, pool.Serial, func() error { return r.cluster.RollGroup(r.ctx, pool, quiet) })
		return
	}
	for batch := range pool.Batches {
		slots := slices.DeleteFunc(slices.Clone(pool.Slots), func(slot Slot) bool { return slot.Batch != batch })
		if batch > 0 && len(slots) > 0 {
			r.do(func() error { return r.cluster.Advance(r.ctx, pool, batch, quiet) })
		}
		for _, slot := range slots {
			if r.declared[slot.Name] = true; r.state[slot.Name] == 1 {
				continue
			}
			if r.do(r.step); r.err == nil {
				r.create(slot, !r.plan.Founded && slot.Name == r.plan.Founder)
			}
			r.save(slot.Name, 1)
		}
	}
}

func (r *run) api() {
	r.gate("api", r.plan.Serial, func() error {
		r.do(func() error { return r.cluster.AwaitAPI(r.ctx, r.plan, soon(), quiet) })
		r.do(func() error { return r.cluster.RetireRemoved(r.ctx, r.plan, true, quiet) })
		return r.err
	})
	r.cni = r.cni || r.err == nil
}

func (r *run) ready(pool PoolPlan) {
	r.gate("ready-"+pool.Pool.Name, pool.Serial, func() error { return r.cluster.FinishPool(r.ctx, pool, soon(), quiet) })
}

// deleteUndeclared is Pulumi's last act. It drains nothing, so it must find every machine gone.
func (r *run) deleteUndeclared() error {
	for name := range r.names {
		if !r.declared[name] && r.state[name] == 1 {
			if r.find(name) != nil {
				r.t.Fatalf("Pulumi deletes the running machine %s", name)
			}
			delete(r.state, name)
		}
	}
	return nil
}
