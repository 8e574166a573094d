package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

type machine struct{ localcloud.MachineState }

func (m machine) namespace() string {
	return localcloud.Cluster(m.Cluster).MachinePath(m.Name, "netns")
}

func (m machine) shell(t *testing.T, script string) string {
	t.Helper()
	return run(t, "slipway-local", "exec", m.Name, "bash", "-euo", "pipefail", "-c", script)
}

// wantEtcdMembers asks etcd itself, from a server.
func (m machine) wantEtcdMembers(t *testing.T, servers []machine) {
	t.Helper()
	var list struct {
		Members []struct {
			Name      string
			IsLearner bool
		}
	}
	check(t, json.Unmarshal([]byte(m.shell(t, `cd /etc/kubernetes/pki/etcd
		curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`)), &list))
	var got, want []string
	for _, member := range list.Members {
		got = append(got, fmt.Sprint(member.Name, " learner=", member.IsLearner))
	}
	for _, server := range servers {
		want = append(want, server.Name+" learner=false")
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("etcd's members are %q, want %q", got, want)
	}
}

// wantBefore checks that one unit had finished starting before the other began.
func (m machine) wantBefore(t *testing.T, first, second string) {
	t.Helper()
	var finished, began int64
	must(fmt.Sscan(m.shell(t, fmt.Sprintf("systemctl show --value -p ActiveEnterTimestampMonotonic %s; systemctl show --value -p InactiveExitTimestampMonotonic %s",
		first, second)), &finished, &began))(t)
	if finished == 0 || began < finished {
		t.Errorf("%s began at %d µs, and %s had finished at %d µs", second, began, first, finished)
	}
}
