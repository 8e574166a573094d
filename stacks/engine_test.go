package stacks

import (
	"maps"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func engineContext(t *testing.T, extra map[string]string, secretKeys ...string) *pulumi.Context {
	t.Helper()
	config := map[string]string{
		"slipway:cloud": "local", "slipway:kubernetes": `{"version":"1.34.3"}`, "aws:region": "eu-west-1",
		"slipway:nodePools": `{"control":{"roles":["controlplane","etcd"],"count":1},"workers":{"count":"2"}}`,
	}
	maps.Copy(config, extra)
	ctx, err := pulumi.NewContext(t.Context(), pulumi.RunInfo{Project: namespace, Stack: "test", Config: config, ConfigSecretKeys: secretKeys})
	if err != nil {
		t.Fatal(err)
	}
	return ctx
}

func TestTheEngineAndTheFileAgree(t *testing.T) {
	stack, err := loadFromEngine(engineContext(t, nil))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := stack.EffectiveJSON(); string(got) != effective(t, minimal) {
		t.Errorf("got %s, %v", got, err)
	}
}

// The context has no engine, so a run that got as far as a resource would fail differently.
func TestRunRefusesBeforeAnyResource(t *testing.T) {
	err := Run(engineContext(t, map[string]string{
		"slipway:nodePool": "{}", "slipway:kubernetes": `{"version":1.3}`, "slipway:firewall": `{"sshFrom":["hunter2"]}`,
	}, "slipway:firewall"))
	want := []string{
		"firewall.sshFrom: [secret] is not a source; use a CIDR, an address, cluster or servers",
		"kubernetes.version: 1.3 was read by YAML as a number, which may have lost digits; put it in quotes",
		"nodePool: is not a known key; did you mean nodePools?",
	}
	if err == nil || err.Error() != strings.Join(want, "\n") {
		t.Errorf("got %v", err)
	}
}
