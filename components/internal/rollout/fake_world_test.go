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

	// state is Pulumi's: each gate's last input, and 1 for each machine.
	state map[string]int
	// stepsLeft counts down to a crash. Negative means never.
	stepsLeft, steps int
}

type fakeMachine struct {
	Machine
	mayFound     bool
	stage, epoch int
	failed       bool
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
		w.nodes = append(w.nodes, Node{Name: m.Name, InstanceID: m.ID, Version: "v1", ServesAPI: m.Server, Labels: map[string]string{}})
		m.stage = joined
	}
}

func (w *world) found(m *fakeMachine) {
	if w.records[recordFounded] != "" || w.cni {
		w.t.Fatalf("%s founds a cluster that was already in use", m.Name)
	}
	if w.records[recordFounder] != m.Name {
		w.t.Fatalf("%s founds the cluster, but the record names %q", m.Name, w.records[recordFounder])
	}
	for _, other := range w.machines {
		if other.epoch != 0 {
			w.t.Fatalf("%s founds a cluster while %s belongs to an earlier one", m.Name, other.Name)
		}
	}
	w.epoch++
	w.etcd, w.nodes = []Member{{ID: w.random.Uint64(), Address: m.Address}}, nil
	m.stage, m.epoch = registering, w.epoch
}

func (w *world) alive(member Member) bool {
	return slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return m.Address == member.Address && m.epoch == w.epoch })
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
	w.machines = append(w.machines, &fakeMachine{mayFound: mayFound, Machine: Machine{
		Tags: slot.Tags, Name: slot.Name, ID: fmt.Sprint("i-", w.created), Address: fmt.Sprint(slot.Server, address), Created: time.Now(),
	}})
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
	inUse := w.records[recordFounded] != ""
	if inUse && hadQuorum && !w.hasQuorum() {
		w.t.Fatalf("ending %s cost etcd its quorum", machine.Name)
	}
	// A second passes between the look and the end, in which a kubelet can register but no pod can start.
	if m != nil && w.cni && m.stage == joined && m.Server {
		w.t.Fatalf("%s was ended although it was a server of the cluster", machine.Name)
	}
	return nil
}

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
	if key == recordFounder && (len(w.machines) > 0 || w.records[recordFounded] != "") {
		w.t.Fatalf("%s is named founder while machines exist, or after the founding", value)
	}
	w.records[key] = value
	return nil
}

func (w *world) Answers(context.Context) error {
	if w.tick(); w.unreachable || !w.hasQuorum() {
		return errNoAPI
	}
	return nil
}

func (w *world) Nodes(ctx context.Context) ([]Node, error) {
	err := w.Answers(ctx)
	nodes := slices.Clone(w.nodes)
	for i, node := range nodes {
		if !w.cni || w.find(node.Name) == nil {
			nodes[i].NotReady = "no network"
		}
	}
	return nodes, err
}

func (w *world) Members(ctx context.Context) ([]Member, error) {
	err := w.Answers(ctx)
	members := slices.Clone(w.etcd)
	for i, member := range members {
		members[i].Healthy = !member.Learner && w.alive(member)
	}
	return members, err
}

func (w *world) UnavailableAddons(ctx context.Context) ([]string, error) {
	var unavailable []string
	for _, node := range w.nodes {
		if w.find(node.Name) == nil {
			unavailable = append(unavailable, "a pod waits on "+node.Name)
		}
	}
	return unavailable, w.Answers(ctx)
}

func (w *world) SetLabels(_ context.Context, name string, labels map[string]string) error {
	if err := w.step(); err != nil {
		return err
	}
	maps.Copy(w.nodes[slices.IndexFunc(w.nodes, func(n Node) bool { return n.Name == name })].Labels, labels)
	return nil
}

func (w *world) DeleteNode(_ context.Context, name string) error {
	if err := w.step(); err != nil {
		return err
	}
	if w.find(name) != nil {
		w.t.Fatalf("the Node of the running machine %s is deleted", name)
	}
	w.nodes = slices.DeleteFunc(w.nodes, func(n Node) bool { return n.Name == name })
	return nil
}

func (w *world) RemoveMember(_ context.Context, id uint64) error {
	if err := w.step(); err != nil {
		return err
	}
	if !w.hasQuorum() {
		return errNoAPI
	}
	if w.etcd = slices.DeleteFunc(w.etcd, func(m Member) bool { return m.ID == id }); !w.hasQuorum() {
		w.t.Fatal("removing a member cost etcd its quorum")
	}
	return nil
}
