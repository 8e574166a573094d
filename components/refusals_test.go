package components

import (
	"strings"
	"testing"
	"time"

	"github.com/slipway-iac/slipway/components/internal/pki"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

func nodeAt(pool, version string) rollout.Observed {
	return rollout.Observed{
		Machine: rollout.Machine{Tags: rollout.Tags{Pool: pool, Server: pool == "control"}, ID: pool, Name: pool + "-0"}, Node: &rollout.Node{Version: version},
	}
}

func TestUpgradesThatAreRefused(t *testing.T) {
	for _, c := range []struct{ servers, workers, paused, wanted, want string }{
		{"v1.33.4", "v1.33.4", "", "1.34.3", ""},
		{"v1.33.4 v1.34.3", "v1.33.4", "workers", "1.34.3", ""},
		{"v1.34.3", "v1.34.3", "control", "1.34.3", ""},
		{"v1.33.4 v1.34.3", "v1.33.4", "", "1.33.4", "is older than 1.34.3, which a server runs"},
		{"v1.34.10", "v1.34.10", "", "1.34.9", "cannot be downgraded"},
		{"v1.33.4 v1.33.4 v1.34.3", "v1.33.4", "", "1.35.0", "upgrade to 1.34 first"},
		{"v1.33.4", "v1.33.4", "control", "1.34.3", "ahead of the paused servers of control"},
		{"v1.35.0", "v1.32.0", "workers", "1.36.0", "more than 3 minor versions ahead of pool workers"},
	} {
		seen := rollout.Observation{Machines: []rollout.Observed{nodeAt("workers", c.workers)}}
		for version := range strings.FieldsSeq(c.servers) {
			seen.Machines = append(seen.Machines, nodeAt("control", version))
		}
		plan := rollout.ClusterPlan{Pools: []rollout.PoolPlan{{Held: []rollout.Removal{{Machine: rollout.Machine{ID: c.paused}}}}}}
		if got := refuseVersion(c.wanted, plan, seen); len(got) != min(1, len(c.want)) || !strings.Contains(got.Error(), c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestCertificatesDoNotRunOutSilently(t *testing.T) {
	born := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	secrets, err := pki.NewSecrets(born)
	if err != nil {
		t.Fatal(err)
	}
	c, server := &ClusterComponent{identity: identity{Secrets: secrets}}, nodeAt("control", "v1.34.3")
	server.Member = &rollout.Member{Healthy: true, Expires: born.AddDate(5, 0, 0)}
	for months, want := range map[int][]string{
		53: nil, 55: {"control-0 end on 2035-01-01; change the pool's revision"}, 109: {"control-0 end", "authorities end on 2039-12-30"},
	} {
		got := c.expiring(rollout.Observation{Time: born.AddDate(0, months, 0), Machines: []rollout.Observed{server}})
		if len(got) != len(want) || len(want) > 0 && !strings.Contains(got.Error(), want[len(want)-1]) {
			t.Errorf("after %d months: got %v", months, got)
		}
	}
}

func TestWhatIsANewRestore(t *testing.T) {
	digest := func(from string) string { return EtcdArgs{RestoreFrom: from}.restoreDigest() }
	// Were the first to change, a key that a user has left in place would restore again.
	if digest("a.db") != "6c7882" || digest("a.db#2") == digest("a.db") || digest("https://a/b?signed=1") != digest("https://a/b?signed=2") {
		t.Errorf("got %s", digest("a.db"))
	}
}
