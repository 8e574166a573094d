package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	errCrashed = errors.New("killed")
	errNoAPI   = errors.New("the API does not answer")
)

// world is a cloud, a cluster and a Pulumi state. Machines boot by themselves
// as time passes, and it fails the test when an invariant breaks.
type world struct {
	t      *testing.T
	random *rand.Rand
	ticked time.Time

	records  map[string]string
	machines []*fakeMachine
	created  int
	// names has every machine name that was ever used.
	names map[string]bool
	// etcd is the one living cluster's, and epoch counts foundings.
	etcd  []Member
	epoch int
	nodes []Node
	// cni says that add-ons are installed, after which the cluster may hold users' data.
	cni bool
	// unreachable hides a healthy API from the operator.
	unreachable bool
	// brokenGeneration's machines fail their download step.
	brokenGeneration string
	// limits are each pool's fewest Nodes in service and most machines, while a test sets them.
	limits map[string][2]int
	// stuck Nodes have a pod whose budget cannot be met.
	stuck map[string]bool
	// template is what the group of workers starts, and configured what a joining server reads.
	template   Tags
	configured string
	// restore is the snapshot that is asked for, and restores counts the foundings from one.
	restore  string
	restores int
	// saved are the Nodes in the snapshot.
	saved []Node

	// state is Pulumi's: each gate's last input, and 1 for each machine.
	state map[string]int
	// stepsLeft counts down to a crash. Negative means never.
	stepsLeft, steps int
}

type fakeMachine struct {
	Machine
	mayFound                            bool
	stage, epoch                        int
	failed                              bool
	restores, drained, detached, silent bool
}

const (
	downloading = iota
	joining
	learning
	registering
	joined
)

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), ticked: time.Now(), stepsLeft: -1,
		records: map[string]string{}, names: map[string]bool{}, state: map[string]int{},
	}
}

// step comes before every change that Slipway or Pulumi makes, and takes a second.
func (w *world) step() error {
	if w.stepsLeft == 0 {
		return errCrashed
	}
	w.stepsLeft--
	w.steps++
	time.Sleep(time.Second)
	w.tick()
	return nil
}

func (w *world) tick() {
	for ; w.ticked.Before(time.Now()); w.ticked = w.ticked.Add(time.Second) {
		for _, m := range w.machines {
			if !m.failed && w.random.IntN(3) == 0 {
				w.boot(m)
			}
		}
	}
}

func (w *world) boot(m *fakeMachine) {
	member := slices.IndexFunc(w.etcd, func(e Member) bool { return e.Address == m.Address })
	switch {
	case m.stage == downloading:
		if m.failed = m.Generation == w.brokenGeneration; !m.failed {
			m.stage = joining
		}
	case m.stage == joining && m.mayFound && !w.hasQuorum():
		w.found(m)
	case m.stage == joined || !w.hasQuorum():
	case m.stage == joining && !m.Server:
		m.stage, m.epoch = registering, w.epoch
	case m.stage == joining:
		// etcd admits one learner at a time, and kubeadm waits until all members are healthy.
		if !slices.ContainsFunc(w.etcd, func(e Member) bool { return e.Learner || !w.alive(e) }) {
			w.etcd = append(w.etcd, Member{ID: w.random.Uint64(), Address: m.Address, Learner: true})
			m.stage, m.epoch = learning, w.epoch
		}
	case m.stage == learning && member < 0:
		m.stage = joining
	case m.stage == learning:
		w.etcd[member].Learner, m.stage = false, registering
	default:
		w.nodes = append(w.nodes, Node{Name: m.Name, InstanceID: m.ID, Version: "v1", ServesAPI: m.Server, NotReadySince: time.Now()})
		m.stage = joined
	}
}

func (w *world) found(m *fakeMachine) {
	if w.marked() || w.cni && !m.restores {
		w.t.Fatalf("%s founds a cluster that was already in use", m.Name)
	}
	if w.records[recordFounder] != m.Name {
		w.t.Fatalf("%s founds the cluster, but the record names %q", m.Name, w.records[recordFounder])
	}
	for _, other := range w.machines {
		if other.epoch != 0 && (other.Server || !m.restores) {
			w.t.Fatalf("%s founds a cluster while %s belongs to an earlier one", m.Name, other.Name)
		}
	}
	w.epoch++
	w.etcd, w.nodes = []Member{{ID: w.random.Uint64(), Address: m.Address}}, nil
	m.stage, m.epoch = registering, w.epoch
	if m.restores {
		w.nodes, w.restores = slices.Clone(w.saved), w.restores+1
	}
}

func (w *world) marked() bool { return w.records[recordFounded] == epochIn(w.records) }

// restoring says that the servers are meant to be lost.
func (w *world) restoring() bool {
	return w.restore != "" && (epochIn(w.records) != w.restore || !w.marked())
}

func (w *world) alive(member Member) bool {
	return slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return m.Address == member.Address && m.epoch == w.epoch && !m.Stopped })
}

func (w *world) hasQuorum() bool {
	voters, alive := 0, 0
	for _, member := range w.etcd {
		if !member.Learner {
			if voters++; w.alive(member) {
				alive++
			}
		}
	}
	return alive*2 > voters
}

func (w *world) find(name string) *fakeMachine {
	if at := slices.IndexFunc(w.machines, func(m *fakeMachine) bool { return m.Name == name }); at >= 0 {
		return w.machines[at]
	}
	return nil
}

func (w *world) create(slot Slot, mayFound bool) {
	if w.find(slot.Name) != nil {
		return
	}
	if w.names[slot.Name] {
		w.t.Fatalf("the name %s is used twice", slot.Name)
	}
	w.names[slot.Name] = true
	w.created++
	// Clouds reuse addresses.
	address := 0
	for slices.ContainsFunc(w.machines, func(m *fakeMachine) bool {
		return m.Address == fmt.Sprint(m.Server, address) && m.Server == slot.Server
	}) {
		address++
	}
	if limit, limited := w.limits[slot.Pool]; limited && len(w.inPool(slot.Pool)) >= limit[1] {
		w.t.Fatalf("%s is one more than the %d machines that its pool may have", slot.Name, limit[1])
	}
	if slot.Server && w.marked() && w.configured != slot.Generation {
		w.t.Fatalf("%s would join with the configuration of %q", slot.Name, w.configured)
	}
	if mayFound {
		w.configured = slot.Generation
	}
	w.machines = append(w.machines, &fakeMachine{mayFound: mayFound, restores: mayFound && w.restore != "", Machine: Machine{
		Tags: slot.Tags, Name: slot.Name, ID: fmt.Sprint("i-", w.created), Address: fmt.Sprint(slot.Server, address), Created: time.Now(),
	}})
}

func (w *world) inPool(pool string) []*fakeMachine {
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *fakeMachine) bool { return m.Pool != pool })
}

// lose is an accident, of which Slipway is not told.
func (w *world) lose(name string) {
	w.machines = slices.DeleteFunc(w.machines, func(m *fakeMachine) bool { return m.Name == name })
}

func (w *world) End(_ context.Context, machine Machine) error {
	if err := w.step(); err != nil {
		return err
	}
	m, hadQuorum := w.find(machine.Name), w.hasQuorum()
	w.lose(machine.Name)
	if m == nil || m.Server && w.restoring() {
		return nil
	}
	if w.marked() && hadQuorum && !w.hasQuorum() {
		w.t.Fatalf("ending %s cost etcd its quorum", machine.Name)
	}
	if w.cni && m.Server && !m.Stopped && m.stage == joined && (!m.detached || slices.ContainsFunc(w.etcd, func(e Member) bool { return e.Address == m.Address })) {
		w.t.Fatalf("%s was ended although it was a server of the cluster", machine.Name)
	}
	// A second passes between the look and the end, in which a kubelet can register but no pod can start.
	if node := w.node(m.Name); w.cni && node != nil && node.Applied != nil && !m.drained {
		w.t.Fatalf("%s was ended undrained", machine.Name)
	}
	return nil
}

func (w *world) Detach(_ context.Context, machine Machine) error {
	return w.change(machine.Name, func(m *fakeMachine, _ *Node) { m.detached = true })
}

func (w *world) Resize(_ context.Context, pool string, size int) error {
	err := w.step()
	for err == nil && len(w.inPool(pool)) < size {
		w.create(Slot{Tags: w.template, Name: fmt.Sprint("grouped-", w.created)}, false)
	}
	return err
}

func (w *world) Trouble(context.Context, string) (string, error) { return "", nil }

func (w *world) List(context.Context) ([]Machine, error) {
	w.tick()
	var list []Machine
	for _, m := range w.machines {
		list = append(list, m.Machine)
	}
	return list, nil
}

func (w *world) Console(_ context.Context, machine Machine) (string, error) {
	if m := w.find(machine.Name); m != nil && m.failed {
		return "slipway[download]! started\nslipway[download]: wrong checksum\nslipway[download]! failed\n", nil
	}
	return "slipway[join]! started\nslipway[join]: waiting for the API\n", nil
}

func (w *world) Endpoint(context.Context) (string, error) { return "https://api", nil }

func (w *world) Records(context.Context) (map[string]string, error) {
	return maps.Clone(w.records), nil
}

func (w *world) SetRecord(_ context.Context, key, value string) error {
	if err := w.step(); err != nil {
		return err
	}
	if key == recordFounder && (len(w.inPool("control")) > 0 || w.marked()) {
		w.t.Fatalf("%s is named founder while machines exist, or after the founding", value)
	}
	w.records[key] = value
	return nil
}
