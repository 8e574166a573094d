package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

// upChanging applies a file, and returns what that did to the cloud's resources, as "create Type name".
func (s *stack) upChanging(t *testing.T, file string) []string {
	t.Helper()
	s.configure(t, file)
	stream, done := make(chan events.EngineEvent), make(chan []string, 1)
	go func() {
		var changes []string
		for event := range stream {
			if step := event.ResourcePreEvent; step != nil && step.Metadata.Op != apitype.OpSame && !strings.HasPrefix(step.Metadata.Type, "pulumi:") {
				m := step.Metadata
				changes = append(changes, fmt.Sprint(m.Op, " ", m.Type[strings.LastIndex(m.Type, ":")+1:], " ", m.URN[strings.LastIndex(m.URN, "::")+2:]))
			}
		}
		done <- changes
	}()
	s.up(t, optup.EventStreams(stream))
	return slices.Sorted(slices.Values(<-done))
}

// wantOnly checks that there were changes, and that each names one of the parts.
func wantOnly(t *testing.T, changes []string, parts ...string) {
	t.Helper()
	if len(changes) == 0 {
		t.Error("nothing changed")
	}
	for _, change := range changes {
		if !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(change, part) }) {
			t.Errorf("%q has none of %q", change, parts)
		}
	}
}

func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// forget takes a machine, and what refers to it, out of the state, as if the run that created it had been killed.
func (s *stack) forget(t *testing.T, id string) {
	t.Helper()
	exported := must(s.Export(t.Context()))(t)
	var state apitype.DeploymentV3
	check(t, json.Unmarshal(exported.Deployment, &state))
	at := slices.IndexFunc(state.Resources, func(r apitype.ResourceV3) bool { return string(r.ID) == id })
	if at < 0 {
		t.Fatalf("%s is not in the state", id)
	}
	lost := state.Resources[at].URN
	state.Resources = slices.Delete(state.Resources, at, at+1)
	for i := range state.Resources {
		r := &state.Resources[i]
		if at := slices.Index(r.Dependencies, lost); at >= 0 {
			r.Dependencies, r.PropertyDependencies = slices.Delete(r.Dependencies, at, at+1), nil
		}
	}
	exported.Deployment = must(json.Marshal(state))(t)
	check(t, s.Import(t.Context(), exported))
}

func edited(t *testing.T, file string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		wantAll(t, file, pair[0])
		file = strings.Replace(file, pair[0], pair[1], 1)
	}
	return file
}
