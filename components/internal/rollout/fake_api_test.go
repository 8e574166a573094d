package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// What follows is the world's Kubernetes API.

func (w *world) Answers(context.Context) error {
	if w.tick(); w.unreachable || !w.hasQuorum() || !slices.ContainsFunc(w.machines, func(m *fakeMachine) bool {
		return m.Server && m.epoch == w.epoch && !m.detached && !m.silent
	}) {
		return errNoAPI
	}
	return nil
}

func (w *world) Nodes(ctx context.Context) ([]Node, error) {
	err := w.Answers(ctx)
	nodes := slices.Clone(w.nodes)
	for i, node := range nodes {
		if m := w.find(node.Name); !w.cni || m == nil || m.Stopped {
			nodes[i].NotReady = "no network"
		}
	}
	return nodes, err
}

func (w *world) Members(ctx context.Context) ([]Member, error) {
	err := w.Answers(ctx)
	members := slices.Clone(w.etcd)
	for i, member := range members {
		members[i].Healthy, members[i].Leader = !member.Learner && w.alive(member), i == 0
	}
	return members, err
}

func (w *world) UnavailableAddons(ctx context.Context) ([]string, error) {
	if !w.cni {
		return nil, ErrNoAddons
	}
	var unavailable []string
	for _, node := range w.nodes {
		if w.find(node.Name) == nil {
			unavailable = append(unavailable, "a pod waits on "+node.Name)
		}
	}
	return unavailable, w.Answers(ctx)
}

func (w *world) node(name string) *Node {
	if at := slices.IndexFunc(w.nodes, func(n Node) bool { return n.Name == name }); at >= 0 {
		return &w.nodes[at]
	}
	return nil
}

func (w *world) change(name string, change func(*fakeMachine, *Node)) error {
	err := w.step()
	if m := w.find(name); err == nil && m != nil {
		change(m, w.node(name))
	}
	return err
}

func (w *world) Settle(_ context.Context, name string, _, wanted NodeSettings) error {
	return w.change(name, func(m *fakeMachine, node *Node) {
		if node.Labels, node.Applied = maps.Clone(wanted.Labels), &wanted; node.Stage == StageDraining {
			node.Stage, m.drained = "", false
		}
	})
}

func (w *world) SetStage(_ context.Context, name string, stage Stage) error {
	return w.change(name, func(m *fakeMachine, node *Node) {
		wasInService := node.Stage == "" && !m.Stopped
		node.Stage = stage
		inService := slices.DeleteFunc(w.inPool(m.Pool), func(m *fakeMachine) bool { return m.stage != joined || m.Stopped || w.node(m.Name).Stage != "" })
		if limit := w.limits[m.Pool][0]; wasInService && len(inService) < limit {
			w.t.Fatalf("without %s, its pool has %d Nodes in service, and not %d", name, len(inService), limit)
		}
	})
}

func (w *world) Drain(_ context.Context, node Node, options Drain) error {
	if w.stuck[node.Name] {
		time.Sleep(options.Timeout)
		return errors.New("a budget forbids it")
	}
	return w.change(node.Name, func(m *fakeMachine, node *Node) { m.drained = node.Stage != "" })
}

func (w *world) StopServing(_ context.Context, node Node, _ string) error {
	return w.change(node.Name, func(m *fakeMachine, _ *Node) { m.silent = true })
}

func (w *world) MoveLeader(context.Context, uint64) error {
	err := w.step()
	if err == nil {
		slices.Reverse(w.etcd)
	}
	return err
}

func (w *world) Configure(_ context.Context, configuration string) error {
	err := w.step()
	if err == nil {
		w.configured = configuration
	}
	return err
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
