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
			Cluster: "c", Name: name, Server: name == "control", Count: count, Version: "v1",
			Change:     Change{MaxSurge: 1, BootTimeout: bootTimeout, UnhealthyTimeout: bootTimeout, Drain: Drain{Replaced: true, Surplus: true, Timeout: time.Minute}},
			Generation: generation, Settings: map[string]string{"revision": generation}, Node: NodeSettings{Labels: map[string]string{"role": name}},
		}
	}
	return []Pool{pool("control", servers), pool("workers", workers)}
}

// with changes the workers.
func with(want []Pool, change func(*Pool)) []Pool {
	change(&want[1])
	return want
}

func grouped(p *Pool) { p.Grouped = true }

// running brings a cluster up, and from then on holds its pools to these fewest and most machines.
func running(want []Pool, servers, workers [2]int) func(*world) {
	return func(w *world) {
		w.mustUp(want)
		w.limits, w.saved = map[string][2]int{"control": servers, "workers": workers}, slices.Clone(w.nodes)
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
		if m := w.find(node.Name); m.Server && m.epoch != w.epoch || m.Generation != want[0].Generation || node.Labels["role"] != m.Pool || node.Stage != "" || m.detached || m.Stopped {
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
	"everything rolls":      {before: running(pools(3, 2, "a"), [2]int{3, 4}, [2]int{2, 3}), run: pools(3, 2, "b")},
	"a single server rolls": {before: running(pools(1, 1, "a"), [2]int{1, 2}, [2]int{1, 2}), run: pools(1, 1, "b")},
	"a roll is reverted":    {before: running(pools(3, 2, "a"), [2]int{3, 4}, [2]int{2, 3}), run: pools(3, 2, "b"), finalConfig: pools(3, 2, "a")},
	"a roll is overtaken":   {before: running(pools(3, 2, "a"), [2]int{3, 4}, [2]int{2, 3}), run: pools(3, 2, "b"), finalConfig: pools(3, 2, "c")},
	"a group rolls, two at a time": {
		before: running(with(pools(1, 3, "a"), grouped), [2]int{1, 2}, [2]int{3, 5}),
		run:    with(pools(1, 3, "b"), func(p *Pool) { p.Grouped, p.MaxSurge = true, 2 }),
	},
	"a group's roll is reverted": {
		before: running(with(pools(1, 2, "a"), grouped), [2]int{1, 2}, [2]int{2, 3}), run: with(pools(1, 2, "b"), grouped), finalConfig: with(pools(1, 2, "a"), grouped),
	},
	"a roll within a full quota": {
		before: running(pools(3, 3, "a"), [2]int{2, 3}, [2]int{1, 3}),
		run: func(want []Pool) []Pool {
			want[0].MaxSurge, want[0].MaxUnavailable, want[1].MaxSurge, want[1].MaxUnavailable = 0, 1, 0, 2
			return want
		}(pools(3, 3, "b")),
	},
	"a broken roll is reverted": {
		before: func(w *world) { running(pools(3, 2, "a"), [2]int{3, 4}, [2]int{2, 3})(w); w.brokenGeneration = "bad" }, run: pools(3, 2, "bad"), finalConfig: pools(3, 2, "a"),
	},
	"both pools shrink": {before: running(pools(3, 3, "a"), [2]int{1, 3}, [2]int{1, 3}), run: pools(1, 1, "a")},
	"both pools are renamed": {
		before: running(pools(3, 2, "a"), [2]int{0, 3}, [2]int{0, 2}),
		run: func(want []Pool) []Pool {
			for i := range want {
				want[i].Name += "-new"
				want[i].Node.Labels["role"] = want[i].Name
			}
			return want
		}(pools(3, 2, "a")),
	},
	"a server and a worker are down for long": {
		before: func(w *world) {
			running(pools(3, 2, "a"), [2]int{2, 3}, [2]int{1, 3})(w)
			w.find(w.named("control", 0)).Stopped, w.find(w.named("workers", 1)).Stopped = true, true
			time.Sleep(2 * bootTimeout)
		},
		run: pools(3, 2, "a"),
	},
	"all servers are lost, and restored": {
		before: func(w *world) {
			running(pools(3, 2, "a"), [2]int{3, 3}, [2]int{2, 2})(w)
			for slot := range 3 {
				w.lose(w.named("control", slot))
			}
			w.restore = "snap"
		},
		run: pools(3, 2, "a"),
	},
	"a running cluster is restored, and its workers roll": {
		before: func(w *world) { running(pools(3, 2, "a"), [2]int{3, 3}, [2]int{2, 3})(w); w.restore = "snap" }, run: pools(3, 2, "b"),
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
	if w.wantSettled(final); w.restores != len(restoresIn(w.records)) || (w.restore != "") != (w.restores == 1) {
		t.Fatalf("it was restored %d times", w.restores)
	}
	return crashed
}

func TestACrashAfterAnyStepIsPutRight(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runs := 0
			for seed := range uint64(6) {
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

func TestAStuckDrainKeepsItsMachineUnlessErrorsAreIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.mustUp(pools(1, 2, "a"))
		stuck := w.named("workers", 1)
		w.stuck = map[string]bool{stuck: true}
		w.mustFail(pools(1, 1, "a"), "draining "+stuck+": a budget forbids it")
		w.mustUp(pools(1, 2, "a"))
		if w.wantSettled(pools(1, 2, "a")); w.created != 3 {
			t.Errorf("%d machines were created, and the cordoned one was not taken back", w.created)
		}
		// The world would otherwise object to its end.
		w.find(stuck).drained = true
		w.mustFail(with(pools(1, 1, "a"), func(p *Pool) { p.Drain.Replaced = false }), "a budget forbids it")
		w.mustUp(with(pools(1, 1, "a"), func(p *Pool) { p.Drain.IgnoreErrors = true }))
		w.wantSettled(pools(1, 1, "a"))
	})
}

func TestARestoreHappensOnceAndCannotBeAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.restore = "first"
		w.mustFail(pools(1, 1, "a"), ErrNothingToRestore.Error())
		w.restore = ""
		running(pools(1, 1, "a"), [2]int{1, 1}, [2]int{1, 1})(w)

		w.restore, w.brokenGeneration = "first", "a"
		w.mustFail(pools(1, 1, "a"), `boot step "download" failed`)
		w.restore, w.brokenGeneration = "", ""
		w.mustFail(pools(1, 1, "a"), ErrRestoreBegun.Error())
		for _, w.restore = range []string{"first", "first", "second", "", "second"} {
			w.mustUp(pools(1, 1, "a"))
		}
		if first := (Observation{Records: w.records}).FirstFounder(); first != "c-control-0-a-1" {
			t.Errorf("the cluster has forgotten its birth, for that of %s", first)
		}
		steps := w.steps
		w.restore = "first"
		if w.mustUp(pools(1, 1, "a")); w.restores != 2 || w.steps != steps {
			t.Errorf("%d restores, want one for each snapshot", w.restores)
		}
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
