package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const bootTimeout = 10 * time.Minute

var errRefused = errors.New("refused")

func pools(servers, workers int, generation string) []Pool {
	pool := func(name string, count int) Pool {
		return Pool{
			Cluster: "c", Name: name, Server: name == "control", Count: count, Version: "v1", BootTimeout: bootTimeout,
			Generation: generation, Settings: map[string]string{"revision": generation}, APILabels: map[string]string{"role": name},
		}
	}
	return []Pool{pool("control", servers), pool("workers", workers)}
}

// gate does what the engine does with one: runs the hook if the input has changed, and then saves the input.
func (w *world) gate(name string, input int, hook func() error) error {
	if saved, exists := w.state[name]; exists && saved == input {
		return nil
	}
	if err := hook(); err != nil {
		return err
	}
	return w.save(name, input)
}

func (w *world) save(name string, value int) error {
	err := w.step()
	if err == nil {
		w.state[name] = value
	}
	return err
}

// up is `pulumi up`: the real observation, plans and hooks, in the order that the components declare.
func (w *world) up(want []Pool) error {
	ctx, quiet := context.Background(), func(_, _, _ string) {}
	c := Cluster{Machines: w, Connect: func(string) (API, error) { return w, nil }}
	seen, err := c.Observe(ctx)
	if err != nil {
		return err
	}
	plan := PlanCluster(want, seen)
	if slices.ContainsFunc(plan.Pools, func(p PoolPlan) bool { return len(p.Retire) > 0 }) {
		return errRefused
	}
	deadline, declared := time.Now().Add(bootTimeout), map[string]bool{}
	steps := []func() error{func() error {
		return w.gate("prepare", plan.Serial, func() error { return c.PrepareCluster(ctx, plan) })
	}}
	for _, pool := range plan.Pools[:len(want)] {
		steps = append(steps, func() error {
			return w.gate("prepare-"+pool.Pool.Name, pool.Serial, func() error { return c.PreparePool(ctx, pool) })
		})
		for _, slot := range pool.Slots {
			declared[slot.Name] = true
			steps = append(steps, func() error { return w.declare(slot, !plan.Founded && slot.Name == plan.Founder) })
		}
	}
	steps = append(steps, func() error {
		err := w.gate("api", plan.Serial, func() error { return c.AwaitAPI(ctx, plan, deadline, quiet) })
		w.cni = w.cni || err == nil
		return err
	})
	for _, pool := range plan.Pools[:len(want)] {
		steps = append(steps, func() error {
			return w.gate("ready-"+pool.Pool.Name, pool.Serial, func() error { return c.AwaitPool(ctx, pool, deadline, quiet) })
		})
	}
	steps = append(steps, func() error {
		return w.gate("addons", plan.Serial, func() error { return c.AwaitAddons(ctx, deadline) })
	})
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	w.deleteUndeclared(declared)
	return nil
}

func (w *world) declare(slot Slot, mayFound bool) error {
	if w.state[slot.Name] == 1 {
		return nil
	}
	if err := w.step(); err != nil {
		return err
	}
	w.create(slot, mayFound)
	return w.save(slot.Name, 1)
}

// deleteUndeclared is Pulumi's last act. It drains nothing, so it must find every machine gone.
func (w *world) deleteUndeclared(declared map[string]bool) {
	for name := range w.names {
		if !declared[name] && w.state[name] == 1 {
			if w.find(name) != nil {
				w.t.Fatalf("Pulumi deletes the running machine %s", name)
			}
			delete(w.state, name)
		}
	}
}

func (w *world) mustUp(want []Pool) {
	w.t.Helper()
	if err := w.up(want); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) mustFail(want []Pool, parts ...string) {
	w.t.Helper()
	err := w.up(want)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			w.t.Fatalf("want an error with %q, got %v", part, err)
		}
	}
}

// wantSettled checks the outcome, and that one more run changes nothing.
func (w *world) wantSettled(want []Pool) {
	w.t.Helper()
	servers, total := want[0].Count, want[0].Count+want[1].Count
	if len(w.machines) != total || len(w.nodes) != total || len(w.etcd) != servers {
		w.t.Fatalf("%d machines, %d Nodes and %d members; want %d, %d and %d", len(w.machines), len(w.nodes), len(w.etcd), total, total, servers)
	}
	for _, node := range w.nodes {
		if m := w.find(node.Name); m.epoch != w.epoch || m.Generation != want[0].Generation || node.Labels["role"] != m.Pool {
			w.t.Fatalf("%+v is not as wanted: %+v", m, node)
		}
	}
	steps, state := w.steps, maps.Clone(w.state)
	if w.mustUp(want); w.steps != steps || !maps.Equal(state, w.state) {
		w.t.Fatalf("a second run took %d steps", w.steps-steps)
	}
}

func (w *world) named(pool string, slot int) string {
	return w.machines[slices.IndexFunc(w.machines, func(m *fakeMachine) bool { return m.Pool == pool && m.Slot == slot })].Name
}

// scenario is a run that gets killed, between a set-up and the run that must put things right.
type scenario struct {
	before      func(*world)
	run         []Pool
	meanwhile   func(*world)
	finalConfig []Pool
}

var scenarios = map[string]scenario{
	"one server":    {run: pools(1, 2, "a")},
	"three servers": {run: pools(3, 2, "a")},
	"a failed founder is replaced": {
		before: func(w *world) {
			w.brokenGeneration = "bad"
			w.mustFail(pools(3, 2, "bad"), `-bad-1: boot step "download" failed`, "wrong checksum")
		},
		run: pools(3, 2, "a"),
	},
	"a failing run is killed, then corrected": {
		before: func(w *world) { w.brokenGeneration = "bad" }, run: pools(3, 1, "bad"), finalConfig: pools(3, 1, "a"),
	},
	"the founder is lost before the mark": {
		run: pools(3, 1, "a"),
		meanwhile: func(w *world) {
			// With a second voter and no third, the loss would take quorum from a cluster that may be marked.
			if w.records[recordFounded] == "" {
				w.lose(w.records[recordFounder])
			}
		},
	},
	"the first server is lost, and joins again": {
		before: func(w *world) { w.mustUp(pools(3, 1, "a")); w.lose(w.records[recordFounder]) }, run: pools(3, 1, "a"),
	},
	"a worker is lost": {
		before: func(w *world) { w.mustUp(pools(1, 3, "a")); w.lose(w.named("workers", 1)) }, run: pools(1, 3, "a"),
	},
	"both pools grow": {before: func(w *world) { w.mustUp(pools(1, 1, "a")) }, run: pools(3, 3, "a")},
	"new servers fail, and are made again": {
		before: func(w *world) {
			w.mustUp(pools(1, 1, "a"))
			w.brokenGeneration = "a"
			w.mustFail(pools(3, 2, "a"), `boot step "download" failed`)
			time.Sleep(time.Minute)
			w.tick()
			w.brokenGeneration = ""
		},
		run: pools(3, 2, "a"),
	},
	"a failed growth is reverted": {
		before: func(w *world) { w.mustUp(pools(1, 1, "a")); w.brokenGeneration = "a" }, run: pools(3, 3, "a"), finalConfig: pools(1, 1, "a"),
	},
}

// play reports whether the run was killed before it ended by itself.
func (s scenario) play(t *testing.T, seed uint64, crashAfter int, pause time.Duration) (crashed bool) {
	w := newWorld(t, seed)
	if s.before != nil {
		s.before(w)
	}
	w.stepsLeft = crashAfter
	_ = w.up(s.run) // It is judged by what it leaves behind.
	crashed, w.stepsLeft = w.stepsLeft == 0, -1

	time.Sleep(pause)
	if w.tick(); s.meanwhile != nil {
		s.meanwhile(w)
	}
	final := s.finalConfig
	if final == nil {
		final = s.run
	}
	// A machine that changes under a run can fail that run, but not the next.
	if err := w.up(final); err != nil {
		w.mustUp(final)
	}
	w.wantSettled(final)
	return crashed
}

func TestACrashAfterAnyStepIsPutRight(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			runs := 0
			for seed := range uint64(12) {
				pause := []time.Duration{0, 5 * time.Second, 2 * bootTimeout}[seed%3]
				for step, crashed := 0, true; crashed && !t.Failed(); step, runs = step+1, runs+1 {
					t.Run(fmt.Sprintf("seed %d, step %d", seed, step), func(t *testing.T) {
						synctest.Test(t, func(t *testing.T) { crashed = s.play(t, seed, step, pause) })
					})
				}
			}
			t.Logf("%d runs", runs)
		})
	}
}

func TestAFailedProbeNeverRefounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, want := newWorld(t, 1), pools(3, 1, "a")
		w.unreachable = true
		for range 3 {
			w.mustFail(want, "gave up after", "waiting for the Kubernetes API", errNoAPI.Error(), `boot step "join" is running`, "waiting for the API")
		}
		w.unreachable = false
		if w.mustUp(want); w.epoch != 1 || w.created != 4 {
			t.Errorf("%d foundings and %d machines, want 1 and 4", w.epoch, w.created)
		}
	})
}

func TestAFoundedClusterIsNeverFoundedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, want := newWorld(t, 1), pools(1, 1, "a")
		w.mustUp(want)
		w.lose(w.named("control", 0))
		steps := w.steps
		if w.mustFail(want, "without which nothing can be planned"); w.steps != steps {
			t.Error("something was changed")
		}
	})
}

func TestAnUnmarkedClusterThatAnswersIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.unreachable = true
		w.mustFail(pools(3, 1, "a"), "gave up")
		w.unreachable = false
		w.mustFail(pools(3, 1, "b"), errRefused.Error())
	})
}

type failingRecords struct{ *world }

func (failingRecords) Records(context.Context) (map[string]string, error) {
	return nil, errors.New("throttled")
}

func TestAFailedLookUpIsAnError(t *testing.T) {
	_, err := Cluster{Machines: failingRecords{newWorld(t, 1)}}.Observe(t.Context())
	if err == nil || !strings.Contains(err.Error(), "throttled") {
		t.Errorf("got %v", err)
	}
}
