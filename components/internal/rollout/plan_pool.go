package rollout

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxPrefix leaves room in a 63-character host name for slot, generation and incarnation.
const maxPrefix = 44

// Pool is what is wanted of one pool.
type Pool struct {
	Cluster, Name      string
	Server, Standalone bool
	// Removed marks a pool that has machines but is no longer declared.
	Removed bool
	// Grouped marks a pool whose cloud starts and names the machines.
	Grouped bool
	// Zones, when set, are where machines may run.
	Zones      []string
	Count      int
	Generation string
	Settings   map[string]string
	// Version is the kubelet's, such as v1.34.3.
	Version string
	// APILabels are the labels that a kubelet may not set on itself.
	APILabels   map[string]string
	BootTimeout time.Duration
}

// PoolPlan is what to do for one pool.
type PoolPlan struct {
	Pool Pool
	// Serial rises when, and only when, there is work. It is the input of the pool's gates, and the
	// incarnation of the machines that this plan creates, so that no name is ever used twice.
	Serial  int
	HasWork bool
	// Slots are the machines to declare. A group has none.
	Slots []Slot
	// Discard are machines that never became part of the cluster, and can simply be ended.
	Discard []Removal
	// Retire are machines that are part of the cluster, and would have to be drained first.
	Retire []Removal
}

// Slot is one machine of a pool.
type Slot struct {
	Tags
	Name, Zone string
	// ID is set if the machine exists.
	ID string
}

// Removal is a machine that is not wanted, and why.
type Removal struct {
	Machine Machine
	Reason  string
}

// PlanPool is a pure function of what is wanted and what was observed.
func PlanPool(want Pool, seen Observation) PoolPlan {
	plan := PoolPlan{Pool: want, Serial: seen.serial(recordPoolSerial(want.Name))}
	work := plan.Serial == 0

	kept := map[int]Observed{}
	for _, machine := range poolMachines(seen, want.Name) {
		if want.Grouped {
			machine.Slot = len(kept)
		}
		reason := want.objection(machine)
		if _, taken := kept[machine.Slot]; taken && reason == "" {
			reason = "another machine has its place"
		}
		if expendable(machine) {
			reason = cmp.Or(want.failure(machine, seen), reason)
		}
		switch {
		case reason == "":
			kept[machine.Slot] = machine
			work = work || want.waitingFor(machine) != "" || !want.labelled(machine)
		case expendable(machine):
			plan.Discard = append(plan.Discard, Removal{machine.Machine, reason})
		default:
			plan.Retire = append(plan.Retire, Removal{machine.Machine, reason})
		}
	}
	plan.HasWork = work || len(kept) < want.Count || len(plan.Discard)+len(plan.Retire) > 0
	if plan.HasWork {
		plan.Serial++
	}

	if !want.Grouped {
		plan.Slots = want.slots(kept, plan.Serial)
	}
	return plan
}

// slots leaves each machine where it is, and puts each new one in the zone that has the fewest.
func (p Pool) slots(kept map[int]Observed, incarnation int) []Slot {
	inZone := map[string]int{}
	for _, machine := range kept {
		inZone[machine.Zone]++
	}
	var slots []Slot
	for index := range p.Count {
		slot := Slot{Tags: p.Tags(index), Name: p.machineName(index, incarnation)}
		if machine, exists := kept[index]; exists {
			slot = Slot{Tags: machine.Tags, Name: machine.Name, Zone: machine.Zone, ID: machine.ID}
		} else if len(p.Zones) > 0 {
			slot.Zone = slices.MinFunc(p.Zones, func(a, b string) int { return cmp.Or(inZone[a]-inZone[b], cmp.Compare(a, b)) })
			inZone[slot.Zone]++
		}
		slots = append(slots, slot)
	}
	return slots
}

// poolMachines puts machines that have joined first, so that they keep their slots.
func poolMachines(seen Observation, pool string) []Observed {
	var joined, others []Observed
	for _, machine := range seen.Machines {
		switch {
		case machine.Pool != pool:
		case expendable(machine):
			others = append(others, machine)
		default:
			joined = append(joined, machine)
		}
	}
	return append(joined, others...)
}

// expendable says that ending the machine can cost neither a vote in etcd nor a pod.
func expendable(m Observed) bool {
	joinFailed := m.Boot.Failed && m.Boot.Step == joinStep
	return !m.votes() && (m.Node == nil || joinFailed && !m.ready())
}

// objection says why the machine is not what the pool wants, if it is not.
func (p Pool) objection(m Observed) string {
	if p.Removed {
		return "the pool was removed"
	}
	if m.Slot >= p.Count {
		return fmt.Sprintf("count went down to %d", p.Count)
	}
	if changed := ChangedKeys(m.Settings, p.Settings); len(changed) > 0 {
		return strings.Join(changed, ", ") + " changed"
	}
	if m.Generation != p.Generation {
		return "its boot settings changed"
	}
	if m.Zone != "" && len(p.Zones) > 0 && !slices.Contains(p.Zones, m.Zone) {
		return "zone " + m.Zone + " was removed"
	}
	return ""
}

// failure says why the machine will never join, if that is known.
func (p Pool) failure(m Observed, seen Observation) string {
	switch {
	case m.Stopped:
		return "it is stopped"
	case m.Boot.Failed:
		return m.Boot.String()
	case seen.Founded && !p.Removed && seen.Time.Sub(m.Created) > p.BootTimeout:
		// Before the founding, a missing Node shows only that the API could not be asked.
		return fmt.Sprintf("it did not join within %s", p.BootTimeout)
	}
	return ""
}

// waitingFor says what the machine still lacks. It is empty for one that is fully in service.
func (p Pool) waitingFor(m Observed) string {
	switch {
	case m.Stopped:
		return "the machine is stopped"
	case m.Node == nil:
		return m.Boot.String()
	case !m.ready():
		return "joined, but not Ready: " + m.Node.NotReady
	case m.Node.Version != p.Version:
		return fmt.Sprintf("its kubelet is %s, not %s", m.Node.Version, p.Version)
	case p.Server && !m.Node.ServesAPI:
		return "Ready, but its API server is not"
	case p.Server && (!m.votes() || !m.Member.Healthy):
		return "Ready, but not a healthy member of etcd"
	}
	return ""
}

func (p Pool) labelled(m Observed) bool {
	for key, value := range p.APILabels {
		if m.Node == nil {
			return false
		}
		if has, ok := m.Node.Labels[key]; !ok || has != value {
			return false
		}
	}
	return true
}

// Tags are those of a new machine.
func (p Pool) Tags(slot int) Tags {
	return Tags{Pool: p.Name, Standalone: p.Standalone, Server: p.Server, Slot: slot, Generation: p.Generation, Settings: p.Settings}
}

func (p Pool) machineName(slot, incarnation int) string {
	prefix := p.Cluster + "-" + p.Name
	if len(prefix) > maxPrefix {
		sum := sha256.Sum256([]byte(prefix))
		prefix = fmt.Sprintf("%s%x", prefix[:maxPrefix-6], sum[:3])
	}
	return fmt.Sprintf("%s-%d-%s-%d", prefix, slot, p.Generation, incarnation)
}

// ChangedKeys lists, in order, the keys whose values differ or that only one side has.
func ChangedKeys(before, after map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return before[key] == after[key] })
}
