package rollout

import (
	"context"
	"fmt"
)

// FillGroup has a pool's group start the machines that it lacks.
func (c Cluster) FillGroup(ctx context.Context, plan PoolPlan) error {
	if err := c.Groups.Resize(ctx, plan.Pool.Name, plan.Pool.Count); err != nil {
		return fmt.Errorf("setting the size of pool %q: %w", plan.Pool.Name, err)
	}
	return nil
}

// withGroupMembers gives a group's plan a slot for each machine that it has now.
func (p PoolPlan) withGroupMembers(seen Observation) PoolPlan {
	if p.Pool.Grouped {
		p.Slots = nil
		for _, machine := range poolMachines(seen, p.Pool.Name) {
			p.Slots = append(p.Slots, Slot{Name: machine.Name})
		}
	}
	return p
}

// shortfall says why a group has too few machines, if it has.
func (c Cluster) shortfall(ctx context.Context, plan PoolPlan) []string {
	if !plan.Pool.Grouped || len(plan.Slots) >= plan.Pool.Count {
		return nil
	}
	state := fmt.Sprintf("its group has started %d of %d machines", len(plan.Slots), plan.Pool.Count)
	trouble, err := c.Groups.Trouble(ctx, plan.Pool.Name)
	if trouble != "" {
		state += ": " + trouble
	}
	return append([]string{state}, pending(err)...)
}
