package rollout

import (
	"context"
	"fmt"
	"slices"
)

// RollGroup has a pool's group start its machines, batch by batch. FinishPool follows it.
func (c Cluster) RollGroup(ctx context.Context, plan PoolPlan, progress Progress) error {
	for at, batch := range plan.Batches[:len(plan.Batches)-1] {
		if at > 0 {
			if err := c.Advance(ctx, plan, at, progress); err != nil {
				return err
			}
		}
		if err := c.Groups.Resize(ctx, plan.Pool.Name, batch.Size); err != nil {
			return fmt.Errorf("setting the size of pool %q: %w", plan.Pool.Name, err)
		}
	}
	return nil
}

// before returns the plan with only the slots that are filled before a batch, and how many of those a group has yet to fill.
func (p PoolPlan) before(batch int, seen Observation) (_ PoolPlan, lacking int) {
	if !p.Pool.Grouped {
		p.Slots = slices.DeleteFunc(slices.Clone(p.Slots), func(slot Slot) bool { return slot.ID == "" && slot.Batch >= batch })
		return p, 0
	}
	wanted, kept, leaving := len(p.Slots), p.Slots, slices.Concat(p.Discard, p.Retire())
	for _, earlier := range p.Batches[:batch] {
		wanted += earlier.Create
	}
	// By what it has now: a group replaces by itself the machines that it loses.
	p.Slots = nil
	for _, machine := range p.Pool.byMerit(seen) {
		if at := slices.IndexFunc(kept, func(slot Slot) bool { return slot.ID == machine.ID }); at >= 0 {
			p.Slots = append(p.Slots, kept[at])
		} else if !slices.ContainsFunc(leaving, func(r Removal) bool { return r.Machine.ID == machine.ID }) {
			p.Slots = append(p.Slots, Slot{Name: machine.Name})
		}
	}
	return p, max(0, wanted-len(p.Slots))
}

// shortfall says why a group has too few machines, if it has.
func (c Cluster) shortfall(ctx context.Context, pool string, lacking int) []string {
	if lacking == 0 {
		return nil
	}
	state := fmt.Sprintf("its group has %d more to start", lacking)
	trouble, err := c.Groups.Trouble(ctx, pool)
	if trouble != "" {
		state += ": " + trouble
	}
	return append([]string{state}, pending(err)...)
}
