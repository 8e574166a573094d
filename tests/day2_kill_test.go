//go:build day2

package tests

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// killUp starts `pulumi up`, and kills it as soon as a point is reached. That is given all that it has printed.
func (s *stack) killUp(t *testing.T, point string, reached func(printed string) bool) {
	t.Helper()
	log := must(os.Create(s.path("up.log")))(t)
	defer func() { _ = log.Close() }()
	up := s.command(t, "pulumi", "up", "--yes", "--skip-preview")
	up.Stdout, up.Stderr = log, log
	check(t, up.Start())
	ended, deadline := make(chan error, 1), time.After(15*time.Minute)
	go func() { ended <- up.Wait() }()
	for printed := ""; !reached(printed); printed = string(must(os.ReadFile(log.Name()))(t)) {
		select {
		case err := <-ended:
			t.Fatalf("up ended (%v) before %s:\n%s", err, point, must(os.ReadFile(log.Name()))(t))
		case <-deadline:
			t.Fatalf("gave up waiting until %s:\n%s", point, printed)
		case <-time.After(30 * time.Millisecond):
		}
	}
	check(t, up.Process.Signal(syscall.SIGKILL))
	<-ended
	check(t, s.Cancel(t.Context()))
	t.Logf("killed once %s", point)
}

// split returns a pool's machines that are among some, and the others.
func (l *life) split(t *testing.T, pool string, ids []string) (old, fresh []machine) {
	for _, m := range l.machines(t, pool) {
		if slices.Contains(ids, m.ID) {
			old = append(old, m)
		} else {
			fresh = append(fresh, m)
		}
	}
	return old, fresh
}

// testKilledRoll has each run carry on from where the last was killed.
func testKilledRoll(t *testing.T, l *life) {
	before, serial := l.allIDs(t), must(l.cluster().Records())(t)["serial"]
	prints := func(pattern string) func(string) bool { return regexp.MustCompile(pattern).MatchString }
	has := func(pool string, wanted func(old, fresh []machine) bool) func(string) bool {
		return func(string) bool { return wanted(l.split(t, pool, before)) }
	}
	anyOf := slices.ContainsFunc[[]machine]
	silent := func(m machine) bool {
		_, err := os.Stat(l.cluster().MachinePath(m.Name, "private/upper/etc/kubernetes/manifests/kube-apiserver.yaml"))
		return err != nil
	}
	l.edit(t, "revision: a", "revision: b")
	most := l.underLoad(t, func() {
		for _, point := range []struct {
			name    string
			reached func(string) bool
		}{
			{"the plan was recorded", func(string) bool { return must(l.cluster().Records())(t)["serial"] != serial }},
			{"a new server was being created", has("control", func(_, fresh []machine) bool { return len(fresh) > 0 })},
			{"it was joining etcd", has("control", func(_, fresh []machine) bool {
				return anyOf(fresh, func(m machine) bool { return strings.Contains(m.console(), "[etcd] ") })
			})},
			{"an old server was draining", prints(`-control-\S+: draining`)},
			{"it was out of the load balancer", has("control", func(old, _ []machine) bool { return anyOf(old, func(m machine) bool { return m.Detached }) })},
			{"its API server was stopping", has("control", func(old, _ []machine) bool { return anyOf(old, silent) })},
			{"it had left etcd", prints(`-control-\S+: ending`)},
			{"a second one was about to leave", func(printed string) bool {
				old, _ := l.split(t, "control", before)
				return len(old) == 2 && prints(old[0].Name+": leaving")(printed)
			}},
			{"the last was gone, but not its Node", has("control", func(old, _ []machine) bool { return len(old) == 0 })},
			{"a new worker was being created", has("workers", func(_, fresh []machine) bool { return len(fresh) > 0 })},
			{"an old worker was draining", prints(`-workers-\S+: draining`)},
			{"it was drained", prints(`-workers-\S+: ending`)},
			{"Pulumi was deleting the old machines", prints(`Machine \S+ delet`)},
		} {
			l.killUp(t, point.name, point.reached)
		}
		l.up(t)
	})
	wantEqual(t, "the most machines", most, map[string]int{"control": 4, "workers": 3})
	l.wantSound(t)
	wantAllReplaced(t, before, l.allIDs(t))
}

func testRevertedRoll(t *testing.T, l *life) {
	before, generations := l.allIDs(t), l.outputs["nodePools"].Value.(map[string]any)
	most := l.underLoad(t, func() {
		revert := l.try(t, "control: {", "control: {revision: regretted, ")
		l.killUp(t, "an old server was out of the load balancer", func(string) bool {
			return slices.ContainsFunc(l.machines(t, "control"), func(m machine) bool { return m.Detached })
		})
		revert()
		l.up(t)
	})
	wantEqual(t, "the most machines", most, map[string]int{"control": 4, "workers": 2})
	l.wantSound(t)
	old, fresh := l.split(t, "control", before)
	wantEqual(t, "the numbers of untouched and of new servers", []int{len(old), len(fresh)}, []int{2, 1})
	wantAll(t, fresh[0].Name, generations["control"].(map[string]any)["generation"].(string))
}
