package rollout

import (
	"cmp"
	"slices"
)

// ClusterPlan is what to do for a cluster and the pools that it declares itself.
type ClusterPlan struct {
	// Serial rises when, and only when, there is work anywhere in the cluster.
	Serial  int
	HasWork bool
	// Unrecorded is true when the cloud holds no record of the cluster.
	Unrecorded bool
	// Founded is true when the API has ever answered. Nobody may found it again.
	Founded bool
	Founder string
	// NewFounder is true when Founder is named by this plan. Every existing machine is ended first, but for a restore's workers.
	NewFounder bool
	// Abandoned says why the previous founder lost its right, if there was one.
	Abandoned string
	// Pools has the servers first, and among them those that do not shrink, so that etcd never shrinks on the way.
	Pools []PoolPlan
	// Restoring is true when Founder starts from a snapshot. Workers stay, and are planned again once the API answers.
	Restoring bool
	// InTurns is true when machines leave the cluster. Pools of servers then take turns, and everything else waits for them.
	InTurns bool
	// Remaining is the observation less what NewFounder ends. Pools that are declared later plan from it.
	Remaining Observation
}

// PlanCluster is a pure function of what is wanted and what was observed.
// At least one of the pools must have a server. Pools that are no longer declared go as leftover says.
func PlanCluster(want []Pool, leftover Change, seen Observation) ClusterPlan {
	plan := ClusterPlan{Serial: seen.serial(recordSerial), Founded: seen.Founded, Founder: seen.Founder(), Remaining: seen}
	if plan.Unrecorded = plan.Serial == 0; plan.Unrecorded {
		// It starts from the clock, so that the gates run even if the state remembers a cluster that has vanished.
		plan.Serial = int(seen.Time.Unix())
	}
	plan.Pools = planPools(want, leftover, seen)

	if plan.Restoring = seen.Restoring(); seen.newRestore {
		plan.NewFounder = true
	} else if !seen.Founded {
		plan.Abandoned = abandonment(plan.Pools, seen)
		plan.NewFounder = plan.Founder == "" || plan.Abandoned != ""
	}
	if plan.NewFounder {
		plan.Remaining.Machines = slices.DeleteFunc(slices.Clone(seen.Machines), func(m Observed) bool { return m.Server || !plan.Restoring })
		plan.Pools = planPools(want, leftover, plan.Remaining)
		first := slices.IndexFunc(plan.Pools, func(p PoolPlan) bool { return p.Pool.Server && len(p.Slots) > 0 })
		plan.Founder = plan.Pools[first].Slots[0].Name
	}
	if plan.Restoring {
		plan.restoreFirst()
	}

	plan.InTurns = plan.Restoring || slices.ContainsFunc(plan.Pools, func(p PoolPlan) bool { return len(p.Retire()) > 0 })
	poolWork := slices.ContainsFunc(plan.Pools, func(p PoolPlan) bool { return p.HasWork })
	plan.HasWork = poolWork || seen.NoAddons || !seen.marked() || len(seen.OrphanNodes)+len(seen.DeadMembers)+len(seen.UnavailableAddons) > 0
	if plan.HasWork {
		plan.Serial++
	}
	return plan
}

// restoreFirst has the other servers wait for the founder. Until that has finished, they would read the snapshot's configuration.
func (p *ClusterPlan) restoreFirst() {
	for i := range p.Pools {
		pool := &p.Pools[i]
		if !pool.Pool.Server {
			// With no API to ask, nothing is known of any worker.
			pool.Discard = nil
		} else if slices.ContainsFunc(pool.Slots, func(slot Slot) bool { return slot.Name == p.Founder }) {
			pool.restores, pool.Batches = true, make([]Batch, 3)
			for at, slot := range pool.Slots {
				if slot.Name != p.Founder {
					pool.Slots[at].Batch = 1
				}
			}
		}
	}
	slices.SortStableFunc(p.Pools, func(a, b PoolPlan) int { return before(a.restores, b.restores) })
}

// AddonsFirst says that workers are behind the servers' version, and that no machine is down that add-ons would wait for in vain.
func (p ClusterPlan) AddonsFirst() bool {
	machines := p.Remaining.Machines
	return slices.ContainsFunc(machines, func(m Observed) bool { return m.Node != nil && m.Node.Version != p.Pools[0].Pool.Version }) &&
		!slices.ContainsFunc(machines, func(m Observed) bool { return !m.Server && m.Node != nil && !m.ready() })
}

// PlanWorkersAgain follows a restore, with an observation of the restored cluster.
func (p *ClusterPlan) PlanWorkersAgain(want []Pool, leftover Change, seen Observation) {
	workers := slices.DeleteFunc(planPools(want, leftover, seen), func(pool PoolPlan) bool { return pool.Pool.Server })
	servers := slices.DeleteFunc(slices.Clone(p.Pools), func(pool PoolPlan) bool { return !pool.Pool.Server })
	p.Pools, p.Remaining = slices.Concat(servers, workers), seen
}

// planPools also plans, as wanted empty, the pools that are no longer declared.
func planPools(want []Pool, leftover Change, seen Observation) []PoolPlan {
	var plans []PoolPlan
	planned := map[string]bool{}
	for _, pool := range want {
		plans = append(plans, PlanPool(pool, seen))
		planned[pool.Name] = true
	}
	for _, machine := range seen.Machines {
		if planned[machine.Pool] || machine.Standalone {
			continue
		}
		planned[machine.Pool] = true
		plans = append(plans, PlanPool(Pool{Name: machine.Pool, Server: machine.Server, Removed: true, Change: leftover}, seen))
	}
	growth := func(p PoolPlan) int {
		more := -len(p.Retire())
		for _, batch := range p.Batches {
			more += batch.Create
		}
		return more
	}
	slices.SortStableFunc(plans, func(a, b PoolPlan) int {
		return cmp.Or(before(a.Pool.Server, b.Pool.Server), before(!a.Pool.Removed, !b.Pool.Removed), before(growth(a) >= 0, growth(b) >= 0))
	})
	return plans
}

// abandonment says why a founding cannot go on, if it cannot. It rests on what
// the cloud or a console shows, and never on a probe that failed.
func abandonment(pools []PoolPlan, seen Observation) string {
	founder := seen.Founder()
	if _, exists := seen.machine(founder); founder != "" && !exists {
		return founder + " is gone"
	}
	for _, pool := range pools {
		for _, discard := range pool.Discard {
			// With no API to ask, any server may hold a vote, so none can be ended alone.
			if discard.Machine.Server {
				return discard.Machine.Name + ": " + discard.Reason
			}
		}
	}
	return ""
}
