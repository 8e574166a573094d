package rollout

import (
	"cmp"
	"fmt"
	"slices"
)

// PoolPlan is what to do for one pool.
type PoolPlan struct {
	Pool Pool
	// Serial rises when, and only when, there is work. It is the input of the pool's gates, and the
	// incarnation of the machines that this plan creates, so that no name is ever used twice.
	Serial  int
	HasWork bool
	// Slots are the machines to declare. A group declares none, and has here only those that it keeps.
	Slots []Slot
	// Discard are machines that never became part of the cluster, and can simply be ended.
	Discard []Removal
	// Dead are servers without a working vote. They go before anything else, since they keep others from joining.
	Dead []Removal
	// Batches has at least two. The first retires before any machine is declared, and the last creates nothing.
	Batches []Batch
	// Held would be replaced if the pool were not paused.
	Held []Removal

	// restores marks the pool whose first batch is the founder of a restore.
	restores bool
}

// Slot is one machine of a pool.
type Slot struct {
	Tags
	Name, Zone string
	// ID is set if the machine exists. If it does not, Batch says when it is created.
	ID    string
	Batch int
}

// Removal is a machine that is not wanted, and why.
type Removal struct {
	Machine Machine
	Reason  string
	// Surplus marks a machine that goes because its pool has shrunk or is gone.
	Surplus bool
}

// Batch is one step of a roll: wait for the machines so far, retire some, and create some.
type Batch struct {
	Retire []Removal
	Create int
	// Size is how many machines the pool has after it.
	Size int
}

// Retire returns all machines that are part of the cluster and will leave it.
func (p PoolPlan) Retire() []Removal {
	all := slices.Clone(p.Dead)
	for _, batch := range p.Batches {
		all = append(all, batch.Retire...)
	}
	return all
}

// PlanPool is a pure function of what is wanted and what was observed.
func PlanPool(want Pool, seen Observation) PoolPlan {
	plan := PoolPlan{Pool: want, Serial: seen.serial(recordPoolSerial(want.Name))}
	work := plan.Serial == 0

	kept := map[int]Observed{}
	var leaving []Observed
	removals := map[string]Removal{}
	for _, machine := range want.byMerit(seen) {
		if want.Grouped {
			machine.Slot = len(kept)
		}
		_, taken := kept[machine.Slot]
		removal, held := want.judge(machine, seen, taken)
		switch {
		case removal.Reason == "" || held:
			kept[machine.Slot] = machine
			work = work || want.waitingFor(machine) != "" || !want.settled(machine)
			if held {
				plan.Held = append(plan.Held, removal)
			}
		case expendable(machine):
			plan.Discard = append(plan.Discard, removal)
		case machine.Server && !machine.healthyVoter() && want.sickness(machine, seen) != "":
			plan.Dead = append(plan.Dead, removal)
		default:
			leaving, removals[machine.ID] = append(leaving, machine), removal
		}
	}
	if plan.HasWork = work || len(kept) < want.Count || len(plan.Discard)+len(plan.Dead)+len(leaving) > 0; plan.HasWork {
		plan.Serial++
	}

	// What serves least goes first, and then what an earlier run began with.
	slices.SortStableFunc(leaving, func(a, b Observed) int {
		return cmp.Or(before(!a.ready(), !b.ready()), before(a.stage() != "", b.stage() != ""), a.Slot-b.Slot)
	})
	var retire []Removal
	for _, machine := range leaving {
		retire = append(retire, removals[machine.ID])
	}
	plan.Batches = want.batches(len(kept), retire)
	plan.Slots = want.slots(kept, plan)
	return plan
}

// before sorts true first.
func before(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// byMerit returns the pool's machines, with those first that should keep a place that two of them claim.
func (p Pool) byMerit(seen Observation) []Observed {
	machines := slices.DeleteFunc(slices.Clone(seen.Machines), func(m Observed) bool { return m.Pool != p.Name })
	slices.SortStableFunc(machines, func(a, b Observed) int {
		return cmp.Or(before(!expendable(a), !expendable(b)), before(p.outdated(a) == "", p.outdated(b) == ""),
			before(a.ready(), b.ready()), before(a.stage() == "", b.stage() == ""))
	})
	return machines
}

// batches never has more than Count+MaxSurge machines, nor retires one if that leaves fewer than Count-MaxUnavailable.
func (p Pool) batches(kept int, retire []Removal) []Batch {
	floor, ceiling := p.Count-p.MaxUnavailable, p.Count+p.MaxSurge
	if floor == ceiling {
		ceiling++
	}
	if p.Removed {
		// Its pods may need the pools that the same run creates.
		return []Batch{{Size: len(retire)}, {Retire: retire}}
	}
	var batches []Batch
	for size, missing := kept+len(retire), p.Count-kept; len(batches) < 2 || batches[len(batches)-1].Create > 0; {
		going := min(len(retire), max(0, size-floor))
		coming := min(missing, max(0, ceiling-size+going))
		size, missing = size-going+coming, missing-coming
		batches, retire = append(batches, Batch{retire[:going], coming, size}), retire[going:]
	}
	return batches
}

// slots leaves each machine where it is, and puts each new one in the zone that has the fewest.
func (p Pool) slots(kept map[int]Observed, plan PoolPlan) []Slot {
	inZone := map[string]int{}
	for _, machine := range kept {
		inZone[machine.Zone]++
	}
	var turns []int
	for at, batch := range plan.Batches {
		turns = append(turns, slices.Repeat([]int{at}, batch.Create)...)
	}
	var slots []Slot
	for index := range p.Count {
		if machine, exists := kept[index]; exists {
			slots = append(slots, Slot{Tags: machine.Tags, Name: machine.Name, Zone: machine.Zone, ID: machine.ID})
		} else if !p.Grouped {
			slot := Slot{Tags: p.Tags(index), Name: p.machineName(index, plan.Serial), Batch: turns[0]}
			if turns = turns[1:]; len(p.Zones) > 0 {
				slot.Zone = slices.MinFunc(p.Zones, func(a, b string) int { return cmp.Or(inZone[a]-inZone[b], cmp.Compare(a, b)) })
				inZone[slot.Zone]++
			}
			slots = append(slots, slot)
		}
	}
	return slots
}

// Explain says what will happen to machines that exist, and why.
func (p PoolPlan) Explain() []string {
	var lines []string
	tell := func(removals []Removal, fate func(Removal) string) {
		counts := map[string]int{}
		for _, removal := range removals {
			counts[fate(removal)+", because "+removal.Reason]++
		}
		for what, count := range counts {
			noun := "machines"
			if count == 1 {
				noun = "machine"
			}
			lines = append(lines, fmt.Sprintf("%s: %d %s %s", p.Pool.Name, count, noun, what))
		}
	}
	tell(p.Discard, func(Removal) string { return "that did not join will be ended" })
	tell(p.Held, func(Removal) string { return "would be replaced if the pool were not paused" })
	tell(p.Retire(), func(removal Removal) string {
		if removal.Surplus {
			return "will be removed"
		}
		return fmt.Sprintf("will be replaced, %d at a time", p.Pool.atOnce())
	})
	slices.Sort(lines)
	return lines
}
