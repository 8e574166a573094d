package tests

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const oneNode = `
slipway:nodePools:
  solo: {roles: [controlplane, etcd, worker], bootTimeout: 5m}`

var wrongChecksum = fmt.Sprintf("\nslipway:downloads: {artifacts: {runc: {sha256: {%s: %q}}}}", runtime.GOARCH, strings.Repeat("ab", 32))

// wantBootFailure checks that up names the node, the step and its log, and did not simply run out of time.
func wantBootFailure(t *testing.T, printed, pool, step string, lines ...string) {
	t.Helper()
	failure := regexp.MustCompile(fmt.Sprintf(`(?s)\w+-%s-\d+-[0-9a-f]{6}-\d+: boot step "%s" failed; its last lines:.*`, pool, step)).FindString(printed)
	if failure == "" || strings.Contains(printed, "gave up after") {
		t.Fatalf("want the failure of step %q on a machine of %s, got:\n%s", step, pool, printed)
	}
	wantAll(t, failure, lines...)
}

// testSecondStack has the first stack's address ranges, and runs while that one does.
func testSecondStack(t *testing.T, first *stack) {
	s := newStack(t, "second", oneNode+wrongChecksum)
	wantBootFailure(t, s.upFails(t), "solo", "download", "wrong checksum: want sha256 abab", "giving up after 5 tries")

	// Nothing listens on this port of the stack's own gateway.
	s.configure(t, oneNode+"\nslipway:downloads: {baseUrl: 'http://10.0.0.1:81'}")
	wantBootFailure(t, s.upFails(t), "solo", "download", "fetching http://10.0.0.1:81/github.com/opencontainers/runc", "Failed to connect")

	// No API has answered yet, so even a fixed setting may still change.
	s.configure(t, oneNode+"\nslipway:network: {podCidr: 10.60.0.0/16}")
	s.up(t)
	for _, node := range s.wantReadyNodes(t, 1) {
		wantAll(t, fmt.Sprint(node.Spec.PodCIDR, node.Spec.Taints), "10.60.0.0/24[]")
	}
	if machines := must(s.cluster().Machines())(t); len(machines) != 1 {
		t.Errorf("the failed machines are still there: %v", machines)
	}
	first.wantReadyNodes(t, 5)
}
