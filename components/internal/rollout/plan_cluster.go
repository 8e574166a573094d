package rollout

import "slices"

// ClusterPlan is what to do for a cluster and the pools that it declares itself.
type ClusterPlan struct {
	// Serial rises when, and only when, there is work anywhere in the cluster.
	Serial int
	// Unrecorded is true when the cloud holds no record of the cluster.
	Unrecorded bool
	// Founded is true when the API has ever answered. Nobody may found it again.
	Founded bool
	Founder string
	// NewFounder is true when Founder is named by this plan. Every existing machine is ended first.
	NewFounder bool
	// Abandoned says why the previous founder lost its right, if there was one.
	Abandoned string
	Pools     []PoolPlan
	// Remaining is the observation less what NewFounder ends. Pools that are declared later plan from it.
	Remaining Observation
}

// PlanCluster is a pure function of what is wanted and what was observed.
// At least one of the pools must have a server.
func PlanCluster(want []Pool, seen Observation) ClusterPlan {
	plan := ClusterPlan{Serial: seen.serial(recordSerial), Founded: seen.Founded, Founder: seen.Founder(), Remaining: seen}
	if plan.Unrecorded = plan.Serial == 0; plan.Unrecorded {
		// It starts from the clock, so that the gates run even if the state remembers a cluster that has vanished.
		plan.Serial = int(seen.Time.Unix())
	}
	plan.Pools = planPools(want, seen)

	if !seen.Founded {
		plan.Abandoned = abandonment(plan.Pools, seen)
		plan.NewFounder = plan.Founder == "" || plan.Abandoned != ""
	}
	if plan.NewFounder {
		plan.Remaining.Machines = nil
		plan.Pools = planPools(want, plan.Remaining)
		first := slices.IndexFunc(plan.Pools, func(p PoolPlan) bool { return p.Pool.Server && len(p.Slots) > 0 })
		plan.Founder = plan.Pools[first].Slots[0].Name
	}

	poolWork := slices.ContainsFunc(plan.Pools, func(p PoolPlan) bool { return p.HasWork })
	if poolWork || seen.Records[recordFounded] == "" || len(seen.OrphanNodes)+len(seen.DeadMembers)+len(seen.UnavailableAddons) > 0 {
		plan.Serial++
	}
	return plan
}

// planPools also plans, as wanted empty, the pools that are no longer declared.
func planPools(want []Pool, seen Observation) []PoolPlan {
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
		plans = append(plans, PlanPool(Pool{Name: machine.Pool, Server: machine.Server, Removed: true}, seen))
	}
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
