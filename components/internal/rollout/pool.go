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
	Node    NodeSettings
	Change
}

// Change says how a pool's machines come and go.
type Change struct {
	MaxSurge, MaxUnavailable      int
	Paused                        bool
	BootTimeout, UnhealthyTimeout time.Duration
	Drain                         Drain
}

// Drain holds kubectl's options. A negative GracePeriod is each pod's own.
type Drain struct {
	// Replaced and Surplus say which machines are drained at all.
	Replaced, Surplus                                 bool
	Timeout, GracePeriod, SkipWaitForDeleteTimeout    time.Duration
	DeleteEmptyDirData, DisableEviction, IgnoreErrors bool
}

// State says what a machine still lacks, by itself and not against any wanted pool. It is empty for one that is in service.
func (m Observed) State() string { return Pool{Server: m.Server}.waitingFor(m) }

func (p Pool) atOnce() int { return max(1, p.MaxSurge+p.MaxUnavailable) }

// expendable says that ending the machine can cost neither a vote in etcd nor a pod.
func expendable(m Observed) bool {
	joinFailed := m.Boot.Failed && m.Boot.Step == joinStep
	return !m.votes() && (m.Node == nil || joinFailed && !m.ready())
}

// judge gives no reason if the machine is wanted. One that is held stays all the same.
func (p Pool) judge(m Observed, seen Observation, placeTaken bool) (removal Removal, held bool) {
	removal = Removal{Machine: m.Machine}
	fault := cmp.Or(p.outdated(m), p.sickness(m, seen))
	if expendable(m) {
		fault = cmp.Or(p.failure(m, seen), p.outdated(m))
	}
	switch {
	case p.Removed:
		removal.Reason, removal.Surplus = "the pool was removed", true
	case m.Slot >= p.Count && (!p.Grouped || fault == ""):
		removal.Reason, removal.Surplus = fmt.Sprintf("count went down to %d", p.Count), true
	case m.stage() == StageLeaving:
		removal.Reason = cmp.Or(fault, "an earlier run began to take it out of the control plane")
	case placeTaken:
		removal.Reason = cmp.Or(fault, "another machine has its place")
	default:
		removal.Reason = fault
		held = fault != "" && p.Paused && !expendable(m) && m.Slot < p.Count
	}
	return removal, held
}

// outdated says why the machine is not what the pool wants, if it is not.
func (p Pool) outdated(m Observed) string {
	if m.Generation != p.Generation {
		return cmp.Or(strings.Join(ChangedKeys(m.Settings, p.Settings), ", "), "its boot settings") + " changed"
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
	case seen.Founded && seen.Time.Sub(m.Created) > p.BootTimeout:
		// Before the founding, a missing Node shows only that the API could not be asked.
		return fmt.Sprintf("it did not join within %s", p.BootTimeout)
	}
	return ""
}

// sickness says why a machine that has joined is past waiting for, if it is.
func (p Pool) sickness(m Observed, seen Observation) string {
	overdue := seen.Time.Sub(m.Created) > p.BootTimeout
	switch {
	case m.Node == nil && overdue:
		return "it has no Node"
	case m.Node == nil:
		return ""
	case m.Server && m.Member == nil && (overdue || m.stage() == StageLeaving):
		return "it is no member of etcd"
	case !m.ready() && !seen.NoAddons && seen.Time.Sub(m.Node.NotReadySince) > p.UnhealthyTimeout:
		return fmt.Sprintf("it has not been Ready for over %s", p.UnhealthyTimeout)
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
	case m.Generation == p.Generation && m.Node.Version != p.Version:
		return fmt.Sprintf("its kubelet is %s, not %s", m.Node.Version, p.Version)
	case p.Server && !m.Node.ServesAPI:
		return "Ready, but its API server is not"
	case p.Server && !m.healthyVoter():
		return "Ready, but not a healthy member of etcd"
	}
	return ""
}

// settled says that the machine's Node needs nothing from the API.
func (p Pool) settled(m Observed) bool {
	if m.Node == nil || m.Node.Applied == nil || m.stage() != "" || !m.Node.Applied.Equal(p.Node) {
		return false
	}
	for key, value := range p.Node.Labels {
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
