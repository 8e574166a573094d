package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPlanPool(t *testing.T) {
	now, want := time.Now(), pools(1, 1, "a")[0]
	notReady := func(m *Observed) { m.Node.NotReady, m.Node.NotReadySince = "no network", now }
	unjoined := func(m *Observed) { m.Node, m.Member = nil, nil }
	overdue := func(m *Observed) { m.Created = now.Add(-2 * bootTimeout) }
	changed := func(m *Observed) { m.Generation, m.Settings = "b", map[string]string{"revision": "b", "sysctls": "x"} }
	failedAt := func(step string) func(*Observed) {
		return func(m *Observed) { m.Boot = Boot{Step: step, Failed: true} }
	}
	learner := func(m *Observed) { m.Member.Learner = true }

	for name, c := range map[string]struct {
		changes []func(*Observed)
		want    string
	}{
		"in service":                           {nil, "4 old"},
		"not Ready":                            {[]func(*Observed){notReady, overdue}, "5 old"},
		"without its labels":                   {[]func(*Observed){func(m *Observed) { m.Node.Labels = nil }}, "5 old"},
		"unhealthy in etcd":                    {[]func(*Observed){func(m *Observed) { m.Member.Healthy = false }}, "5 old"},
		"cordoned by a roll that was reverted": {[]func(*Observed){func(m *Observed) { m.Node.Stage = StageDraining }}, "5 old"},
		"not Ready for long": {
			[]func(*Observed){notReady, func(m *Observed) { m.Node.NotReadySince = time.Time{} }}, "5 c-control-0-a-5 retire: it has not been Ready for over 10m0s",
		},
		"still booting":             {[]func(*Observed){unjoined}, "5 old"},
		"stopped after joining":     {[]func(*Observed){func(m *Observed) { m.Stopped = true }}, "5 old"},
		"failed on a later boot":    {[]func(*Observed){notReady, learner, failedAt("host")}, "5 old"},
		"failed, but with a vote":   {[]func(*Observed){notReady, failedAt("join")}, "5 old"},
		"failed as a learner":       {[]func(*Observed){notReady, learner, failedAt("join")}, `5 c-control-0-a-5 discard: boot step "join" failed`},
		"overdue":                   {[]func(*Observed){unjoined, overdue}, "5 c-control-0-a-5 discard: it did not join within 10m0s"},
		"outdated before it joined": {[]func(*Observed){unjoined, changed}, "5 c-control-0-a-5 discard: revision, sysctls changed"},
		"outdated":                  {[]func(*Observed){changed}, "5 c-control-0-a-5 retire: revision, sysctls changed"},
		"a vote with no Node":       {[]func(*Observed){changed, func(m *Observed) { m.Node = nil }}, "5 c-control-0-a-5 retire: revision, sysctls changed"},
	} {
		machine := Observed{
			Machine: Machine{Tags: want.Tags(0), Name: "old", Created: now},
			Node:    &Node{Version: "v1", ServesAPI: true, Labels: want.Node.Labels, Applied: &want.Node}, Member: &Member{Healthy: true},
		}
		for _, change := range c.changes {
			change(&machine)
		}
		plan := PlanPool(want, Observation{Time: now, Founded: true, Records: map[string]string{"serial.control": "4"}, Machines: []Observed{machine}})
		got := fmt.Sprint(plan.Serial, " ", plan.Slots[0].Name)
		for _, removal := range plan.Discard {
			got += " discard: " + removal.Reason
		}
		for _, removal := range plan.Retire() {
			got += " retire: " + removal.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func inService(want Pool, zones ...string) (seen Observation) {
	for slot, zone := range zones {
		seen.Machines = append(seen.Machines, Observed{
			Machine: Machine{Tags: want.Tags(slot), Name: fmt.Sprint("old-", slot), ID: fmt.Sprint(slot), Zone: zone},
			Node:    &Node{Version: "v1", Labels: want.Node.Labels, Applied: &want.Node},
		})
	}
	return seen
}

func TestPreviewExplains(t *testing.T) {
	before := pools(1, 6, "a")[1]
	seen := inService(before, "x", "x", "x", "x", "y", "y")
	newType := func(p *Pool) { p.Generation, p.Settings = "b", map[string]string{"revision": "a", "machineType": "b"} }
	for want, change := range map[string]func(*Pool){
		"workers: 6 machines will be replaced, 2 at a time, because machineType changed":                 func(p *Pool) { newType(p); p.MaxSurge = 2 },
		"workers: 6 machines would be replaced if the pool were not paused, because machineType changed": func(p *Pool) { newType(p); p.Paused = true },
		"workers: 1 machine will be removed, because count went down to 5":                               func(p *Pool) { p.Count, p.Paused = 5, true },
		"workers: 2 machines will be replaced, 1 at a time, because zone y was removed":                  func(p *Pool) { p.Zones = []string{"x", "z"} },
		"": func(p *Pool) { p.Zones, p.Count = []string{"x", "y", "z"}, 7 },
	} {
		after := before
		change(&after)
		if got := strings.Join(PlanPool(after, seen).Explain(), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNewMachinesGoToTheEmptiestZone(t *testing.T) {
	want := pools(1, 6, "a")[1]
	want.Zones = []string{"z", "y", "x"}
	var zones string
	for _, slot := range PlanPool(want, inService(want, "x", "x", "y")).Slots {
		zones += slot.Zone
	}
	if zones != "xxyzyz" {
		t.Errorf("got %s", zones)
	}
}

func TestLongNamesFitAndStayDistinct(t *testing.T) {
	long := strings.Repeat("x", 39)
	first := Pool{Cluster: long + "a", Name: long + "a", Generation: "abcdef"}.machineName(4999, 99999)
	second := Pool{Cluster: long + "a", Name: long + "b", Generation: "abcdef"}.machineName(4999, 99999)
	if len(first) > 63 || first == second {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestReadBoot(t *testing.T) {
	for console, want := range map[string]Boot{
		"Linux version 6\r\nkernel panic\r\n": {Log: []string{"Linux version 6", "kernel panic"}},
		"slipway[host]: one\r\nslipway[host]! done\r\n\x1b[Kslipway[join]! started\r\nnoise\r\n[ 3.1] slipway[join]: failed\r\n": {
			Step: "join", Log: []string{"failed"},
		},
		"slipway[join]: why\nslipway[join]! failed\n":                         {Step: "join", Failed: true, Log: []string{"why"}},
		"slipway[join]: why\nslipway[join]! failed\nslipway[join]! started\n": {Step: "join"},
		strings.Repeat("slipway[join]: x\n", 99) + "slipway[join]! done": {
			Step: "join", Done: true, Log: strings.Fields(strings.Repeat("x ", logLinesShown)),
		},
	} {
		if diff := cmp.Diff(want, ReadBoot(console)); diff != "" {
			t.Errorf("%q:\n%s", console, diff)
		}
	}
}
