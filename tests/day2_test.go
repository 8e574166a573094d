//go:build day2

package tests

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

const firstDay = `
slipway:kubernetes: {version: 1.33.4}
slipway:etcd: {exposeMetrics: true, args: {quota-backend-bytes: "3000000000"}, snapshots: {enabled: true}}
slipway:firewall: {nodePortsFrom: [10.0.0.1], sshFrom: [10.0.0.1], rules: {}}
slipway:nodes: {revision: a}
slipway:nodePools:
  control: {roles: [controlplane, etcd], count: 3}
  workers: {count: 2}`

// life is a cluster with the keys that it was last given.
type life struct {
	*stack
	keys string
}

// edit replaces text in the keys, by pairs.
func (l *life) edit(t *testing.T, pairs ...string) {
	t.Helper()
	l.keys = edited(t, l.keys, pairs...)
	l.configure(t, l.keys)
}

// try is edit, with the way back.
func (l *life) try(t *testing.T, pairs ...string) (revert func()) {
	t.Helper()
	before := l.keys
	l.edit(t, pairs...)
	return func() {
		l.keys = before
		l.configure(t, before)
	}
}

func (l *life) allIDs(t *testing.T) []string {
	return slices.Concat(l.ids(t, "control"), l.ids(t, "workers"))
}

// wantSound checks what every chapter must end with.
func (l *life) wantSound(t *testing.T) map[string]corev1.Node {
	t.Helper()
	nodes, servers := l.wantReadyNodes(t, 5), l.machines(t, "control")
	wantEqual(t, "the numbers of servers and of machines", []int{len(servers), len(must(l.cluster().Machines())(t))}, []int{3, 5})
	servers[0].wantEtcdMembers(t, servers)
	for name, node := range nodes {
		if node.Spec.Unschedulable {
			t.Errorf("%s is still cordoned", name)
		}
	}
	l.up(t, optup.ExpectNoChanges())
	return nodes
}

// TestDay2 follows one cluster through its changes. Each chapter can also run by itself, with -run.
func TestDay2(t *testing.T) {
	l := &life{newStack(t, "day2", firstDay), firstDay}
	l.up(t)
	must(try(shop, l.kubectlWords("apply", "-f", "-")...))(t)
	l.kubectl(t, "create", "namespace", "load")
	l.kubectl(t, "create", "secret", "generic", "precious", "--from-literal", "value="+secretValue)
	l.kubectl(t, "rollout", "status", "deployment/shop", "--timeout=3m")
	for _, chapter := range []struct {
		name string
		play func(*testing.T, *life)
	}{
		{"AFirstServerThatIsCutOffFoundsNothing", testCutOff},
		{"LiveChangesReplaceNothing", testLiveChanges},
		{"ServersAreReplaced", testServersReplaced},
		{"WorkersAreReplaced", testWorkersReplaced},
		{"Upgrade", testUpgrade},
		{"KilledAtEachPhase", testKilledRoll},
		{"RevertedInTheMiddle", testRevertedRoll},
		{"BrokenMachinesTouchNoOldOne", testBrokenRoll},
		{"ABudgetStopsTheDrain", testBudget},
		{"ShutdownRebootAndRepair", testShutdown},
		{"RestoreAndDestroy", testRestore},
	} {
		if !t.Run(chapter.name, func(t *testing.T) { chapter.play(t, l) }) {
			return
		}
	}
}

func (m machine) console() string {
	// One that has just been made or ended has none.
	text, _ := os.ReadFile(localcloud.Cluster(m.Cluster).MachinePath(m.Name, "console.log"))
	return string(text)
}

func testCutOff(t *testing.T, l *life) {
	founder := l.machines(t, "control")[0]
	wantAll(t, founder.console(), "founding the cluster")
	check(t, localcloud.Do(t.Context(), localcloud.Request{Cluster: l.cluster(), DeleteMachine: founder.Name}))
	// The new one gets the address that is free. It reaches the mirror, and nothing else.
	cut := []string{"PREROUTING", "-t", "mangle", "-s", founder.Address.String(), "!", "-d", "10.0.0.1", "-j", "DROP"}
	runIn(t, l.cluster().Path("netns"), append([]string{"iptables", "-A"}, cut...)...)
	done := make(chan error, 1)
	go func() { done <- l.tryUp(t.Context()) }()

	var successor machine
	eventually(t, 5*time.Minute, "the new server to look for the API", func() error {
		if successor = l.machines(t, "control")[0]; successor.Address != founder.Address || !strings.Contains(successor.console(), "waiting for the API") {
			return fmt.Errorf("the first server is %s", successor.Name)
		}
		return nil
	})
	time.Sleep(20 * time.Second)
	successor.shell(t, "test ! -e /etc/kubernetes/manifests/etcd.yaml; test ! -e /etc/slipway/kubeadm-init.yaml; grep -x \"FOUND_UNTIL='0'\" /etc/slipway/join.env")

	runIn(t, l.cluster().Path("netns"), append([]string{"iptables", "-D"}, cut...)...)
	check(t, <-done)
	l.wantSound(t)
}

func testServersReplaced(t *testing.T, l *life) {
	servers, workers := l.ids(t, "control"), l.ids(t, "workers")
	l.edit(t, "3000000000", "4000000000")
	wantAll(t, must(l.Preview(t.Context()))(t).StdOut, "control: 3 machines will be replaced, 1 at a time, because etcd.args changed")
	wantEqual(t, "the most machines", l.underLoad(t, func() { l.up(t) }), map[string]int{"control": 4, "workers": 2})
	l.wantSound(t)
	wantAllReplaced(t, servers, l.ids(t, "control"))
	wantEqual(t, "the workers", l.ids(t, "workers"), workers)
	for _, server := range l.machines(t, "control") {
		wantAll(t, l.machines(t, "workers")[0].shell(t, fmt.Sprintf("curl -fsS -m 20 http://%s:2381/metrics", server.Address)), "etcd_server_quota_backend_bytes 4e+09")
	}
	l.wantSecret(t)
}

func testWorkersReplaced(t *testing.T, l *life) {
	workers := l.ids(t, "workers")
	l.edit(t, "workers: {", "workers: {paused: true, kubeletArgs: {max-pods: 50}, ")
	l.up(t)
	wantEqual(t, "the paused workers", l.ids(t, "workers"), workers)

	l.edit(t, "paused: true, ", "")
	wantEqual(t, "the most machines", l.underLoad(t, func() { l.up(t) }), map[string]int{"control": 3, "workers": 3})
	l.wantSound(t)
	wantAllReplaced(t, workers, l.ids(t, "workers"))
}

func testUpgrade(t *testing.T, l *life) {
	revert := l.try(t, "1.33.4", "1.35.0")
	wantAll(t, l.previewFails(t), `kubernetes.version: "1.35.0" skips a minor version`)
	revert()

	before := l.allIDs(t)
	l.edit(t, "1.33.4", "1.34.3")
	oldServer, newWorker := regexp.MustCompile(`-control-.*v1\.33`), regexp.MustCompile(`-workers-.*v1\.34`)
	nodes := func() string {
		listed, _ := try("", l.kubectlWords("get", "nodes")...)
		return listed
	}
	// The order: no kube-proxy is new while a server is old, and no worker is new while a kube-proxy is old.
	order := repeat(4*time.Second, func() error {
		earlier := nodes()
		proxies, _ := try("", l.kubectlWords("-n", "kube-system", "get", "pods", "-l", "k8s-app=kube-proxy", "-o", "jsonpath={..spec.containers[0].image}")...)
		if newWorker.MatchString(earlier) && strings.Contains(proxies, "v1.33.4") || strings.Contains(proxies, "v1.34.3") && oldServer.MatchString(nodes()) {
			return fmt.Errorf("%s%s", earlier, proxies)
		}
		return nil
	})
	defer order()
	wantEqual(t, "the most machines", l.underLoad(t, func() { l.up(t) }), map[string]int{"control": 4, "workers": 3})
	wantEqual(t, "what was out of order", order().failures, []error{})
	wantAllReplaced(t, before, l.allIDs(t))
	for name, node := range l.wantSound(t) {
		wantEqual(t, "the kubelet of "+name, node.Status.NodeInfo.KubeletVersion, "v1.34.3")
	}
	images := l.kubectl(t, "-n", "kube-system", "get", "pods", "-o", "jsonpath={..spec.containers[0].image}")
	wantEqual(t, "the numbers of new API servers and proxies, and of old images",
		[]int{strings.Count(images, "kube-apiserver:v1.34.3"), strings.Count(images, "kube-proxy:v1.34.3"), strings.Count(images, "v1.33")}, []int{3, 5, 0})

	defer l.try(t, "1.34.3", "1.33.4")()
	wantAll(t, l.previewFails(t), "Kubernetes cannot be downgraded")
}

func testBrokenRoll(t *testing.T, l *life) {
	before := l.allIDs(t)
	wantUntouched := func() {
		t.Helper()
		wantAll(t, fmt.Sprint(l.allIDs(t)), before...)
		wantEqual(t, "the cordoned Nodes", l.kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"), "")
	}
	most := l.underLoad(t, func() {
		revert := l.try(t, "slipway:nodes: {", "slipway:nodes: {sysctls: {net.no.such.key: 1}, ")
		for _, opts := range [][]optup.Option{nil, {optup.ContinueOnError()}} {
			wantBootFailure(t, l.upFails(t, opts...), "control", "host", "net/no/such/key")
			wantUntouched()
		}
		wantAll(t, l.slipway(t, 1, "diagnose"), `boot step "host" failed`, "net/no/such/key")
		revert()

		// This one's downloads hang, so it never fails a step in time and is simply not Ready.
		runIn(t, l.cluster().Path("netns"), "iptables", "-t", "mangle", "-A", "INPUT", "-p", "tcp", "--dport", "5000", "-j", "DROP")
		revert = l.try(t, "workers: {", "workers: {revision: broken, bootTimeout: 30s, ")
		wantAll(t, l.upFails(t, optup.ContinueOnError()), `waiting for pool "workers" to be Ready`, `boot step "download" is running`)
		wantUntouched()
		runIn(t, l.cluster().Path("netns"), "iptables", "-t", "mangle", "-F", "INPUT")
		revert()
		l.up(t)
	})
	wantEqual(t, "the most machines", most, map[string]int{"control": 4, "workers": 3})
	l.wantSound(t)
	wantEqual(t, "the machines", l.allIDs(t), before)
}

const guarded = `
apiVersion: v1
kind: Pod
metadata: {name: guarded, labels: {app: guarded}}
spec: {nodeName: %s, terminationGracePeriodSeconds: 1, containers: [{name: idle, image: busybox, command: [sleep, inf]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: never}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}
`

// testBudget also rolls within a full quota.
func testBudget(t *testing.T, l *life) {
	workers, first := l.ids(t, "workers"), l.machines(t, "workers")[0].Name
	must(try(fmt.Sprintf(guarded, first), l.kubectlWords("apply", "-f", "-")...))(t)
	l.kubectl(t, "wait", "--for=condition=Ready", "--timeout=2m", "pod/guarded")
	most := l.underLoad(t, func() {
		l.edit(t, "workers: {", "workers: {sysctls: {net.core.somaxconn: 1024}, maxSurge: 0, maxUnavailable: 1, drain: {timeout: 20s}, ")
		wantAll(t, l.upFails(t), "draining "+first+": gave up after 20s", "pod default/guarded: PodDisruptionBudget default/never needs 1 healthy pods, and has 1")
		wantEqual(t, "the workers", l.ids(t, "workers"), workers)
		l.kubectl(t, "wait", "--for=condition=Ready", "--timeout=1s", "pod/guarded")

		l.kubectl(t, "delete", "pdb", "never")
		l.edit(t, "drain: {timeout: 20s}, ", "")
		l.up(t)
	})
	wantEqual(t, "the most machines", most, map[string]int{"control": 3, "workers": 2})
	l.wantSound(t)
	wantAllReplaced(t, workers, l.ids(t, "workers"))
}

const polite = `
apiVersion: v1
kind: Pod
metadata: {name: polite}
spec:
  nodeName: %s
  volumes: [{name: host, hostPath: {path: /var/tmp}}]
  containers:
    - name: polite
      image: busybox
      volumeMounts: [{name: host, mountPath: /host}]
      command: [sh, -c, 'trap "sleep 3; echo finished >/host/farewell; exit" TERM; while sleep 1; do :; done']
`

func testShutdown(t *testing.T, l *life) {
	worker := l.machines(t, "workers")[1]
	before := l.wantReadyNodes(t, 5)[worker.Name].UID
	must(try(fmt.Sprintf(polite, worker.Name), l.kubectlWords("apply", "-f", "-")...))(t)
	l.kubectl(t, "wait", "--for=condition=Ready", "--timeout=2m", "pod/polite")
	// The machine can end before the command has answered.
	_, _ = try("", "slipway-local", "exec", worker.Name, "systemctl", "poweroff")
	eventually(t, 4*time.Minute, "the worker to be off", func() error {
		if must(l.cluster().Running(worker.Name))(t) {
			return fmt.Errorf("its console has:\n%s", worker.console())
		}
		return nil
	})
	run(t, "slipway-local", "start", string(l.cluster()))
	l.up(t)
	wantEqual(t, "the Node after a reboot", l.wantReadyNodes(t, 5)[worker.Name].UID, before)
	wantEqual(t, "the pod's last words", worker.shell(t, "cat /var/tmp/farewell"), "finished\n")

	run(t, "slipway-local", "stop", worker.Name)
	l.kubectl(t, "wait", "--for=condition=Ready=Unknown", "--timeout=3m", "node/"+worker.Name)
	defer l.try(t, "workers: {", "workers: {unhealthyTimeout: 1s, ")()
	wantAll(t, must(l.Preview(t.Context()))(t).StdOut, "workers: 1 machine will be replaced, 1 at a time, because it has not been Ready for over 1s")
	l.up(t)
	if _, stays := l.wantSound(t)[worker.Name]; stays {
		t.Error("the stopped worker is still there")
	}
}
