package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	corev1 "k8s.io/api/core/v1"
)

const sshKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f "ops" $HOME #1:`

const fiveNodes = `
slipway:network: {mtu: 1400}
slipway:dns: {zone: lab.example.org}
slipway:firewall:
  apiFrom: [198.51.100.0/24]
  sshFrom: [198.51.100.7]
  nodePortsFrom: [198.51.100.0/24, "::/0"]
  rules:
    metrics: {ports: 9100, from: [cluster]}
    backup: {ports: 9200, from: [servers], pools: [workers]}
    games: {protocol: udp, ports: 7000-7010, from: [0.0.0.0/0], pools: [workers]}
    ping: {protocol: icmp, from: [203.0.113.0/24]}
slipway:nodes:
  sshKeys: ['` + sshKey + `']
  sysctls: {net.core.somaxconn: 2048}
slipway:nodePools:
  control: {roles: [controlplane, etcd], count: 3}
  workers:
    count: 2
    labels: {tier: web, node-role.kubernetes.io/ci: "true"}
    taints: ["batch=yes:PreferNoSchedule"]
    kubeletArgs: {max-pods: 50, eviction-soft: "memory.available<1%", eviction-soft-grace-period: memory.available=1m}`

// TestCluster boots three servers and two workers once, and puts every question to them.
func TestCluster(t *testing.T) {
	s := newStack(t, "five", fiveNodes)
	must(s.Preview(t.Context()))(t)
	s.up(t)

	for _, question := range []struct {
		name string
		ask  func(*testing.T, *stack)
	}{
		{"NodesAreReadyWithTheirSettings", testNodes},
		{"KubeletIsHardened", testKubelet},
		{"HostsHaveTheirSettings", testHosts},
		{"IdentityComesFromMetadataOrTheHost", testIdentity},
		{"PodsServicesAndDNSWork", testWorkloads},
		{"PacketsAgreeWithSlipwayFirewall", testPackets},
		{"NothingChangesTheSecondTime", func(t *testing.T, s *stack) { s.wantNoChanges(t) }},
		{"UnsafeChangesAreRefusedInPreview", testRefusals},
		{"ChecksumsAreKeptInState", testKeptChecksums},
		{"NoSecretLeaks", testSecrets},
		{"WorkersRoll", testWorkersRoll},
		{"SecondStackFailsClearlyThenRunsBesideIt", testSecondStack},
	} {
		t.Run(question.name, func(t *testing.T) { question.ask(t, s) })
	}
}

func testNodes(t *testing.T, s *stack) {
	nodes, servers := s.wantReadyNodes(t, 5), s.machines(t, "control")
	servers[0].wantEtcdMembers(t, servers)
	for _, m := range slices.Concat(servers, s.machines(t, "workers")) {
		node := nodes[m.Name]
		var taints []string
		for _, taint := range node.Spec.Taints {
			taints = append(taints, taint.ToString())
		}
		_, isNode := node.Labels["node.kubernetes.io/node"]
		got := fmt.Sprintln(node.Spec.ProviderID, node.Status.Addresses[0], isNode, node.Labels["node.kubernetes.io/pool"],
			node.Labels["tier"], node.Labels["node-role.kubernetes.io/ci"], taints, node.Status.Capacity.Pods())
		own := "workers web true [batch=yes:PreferNoSchedule] 50"
		if m.Server {
			own = "control   [node-role.kubernetes.io/control-plane:NoSchedule] 110"
		}
		address := corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: m.Address.String()}
		if want := fmt.Sprintln("slipway-local://"+m.ID, address, true, own); got != want {
			t.Errorf("%s:\n got %s\nwant %s", m.Name, got, want)
		}
	}
	wantAll(t, s.kubectl(t, "--tls-server-name", "api.example.org", "get", "--raw", "/readyz"), "ok")
}

func testKubelet(t *testing.T, s *stack) {
	server := s.machines(t, "control")[0]
	for _, m := range []machine{s.machines(t, "control")[1], s.machines(t, "workers")[0]} {
		status := server.shell(t, fmt.Sprintf(`curl -sk -m 20 -o /dev/null -w '%%{http_code}' https://%s:10250/pods`, m.Address))
		if status != "401" {
			t.Errorf("%s answers an anonymous request with %s, want 401", m.Name, status)
		}
		var running struct {
			KubeletConfig struct {
				Address, CgroupDriver, ClusterDomain string
				ReadOnlyPort                         int
				ClusterDNS                           []string
				Authentication                       struct{ Anonymous, Webhook struct{ Enabled bool } }
				Authorization                        struct{ Mode string }
			}
		}
		check(t, json.Unmarshal([]byte(s.kubectl(t, "get", "--raw", "/api/v1/nodes/"+m.Name+"/proxy/configz")), &running))
		want := fmt.Sprintf("{%s systemd cluster.local 0 [169.254.20.10] {{false} {true}} {Webhook}}", m.Address)
		if got := fmt.Sprint(running.KubeletConfig); got != want {
			t.Errorf("%s runs with %s, want %s", m.Name, got, want)
		}
	}
}

func testHosts(t *testing.T, s *stack) {
	worker := s.machines(t, "workers")[0]
	if keys := worker.shell(t, "cat /home/debian/.ssh/authorized_keys"); keys != sshKey+"\n" {
		t.Errorf("authorized_keys holds %q", keys)
	}
	wantAll(t, worker.shell(t, "sysctl net.core.somaxconn"), "= 2048")
	wantAll(t, worker.shell(t, "systemctl is-system-running"), "running")

	// Chains and policy came from cloud-init's first stage, which sshd waits for.
	wantAll(t, worker.shell(t, "grep cc_bootcmd /var/log/cloud-init.log; grep 'config-bootcmd: SUCCESS' /var/log/cloud-init.log"), "config-bootcmd ran successfully")
	worker.wantBefore(t, "cloud-init.service", "ssh.service")

	// By the rule alone: nothing may dial that address.
	worker.shell(t, "iptables -t mangle -C FORWARD -j SLIPWAY-FORWARD; iptables -t mangle -C SLIPWAY-FORWARD -d 169.254.169.254 -j DROP")
	wantAll(t, worker.shell(t, "grep server: /etc/kubernetes/kubelet.conf; getent hosts api.five.lab.example.org"), "//api-private.five.lab.example.org:6443", "10.0.0.2 ")

	// The confinement that keeps a node from acting on the host.
	wantAll(t, worker.shell(t, "for p in /proc/sys/kernel /sys/kernel; do findmnt -no OPTIONS -T $p | tail -1 | cut -d, -f1; done"), "ro\nro\n")
	bounding := worker.shell(t, "setpriv --dump | grep bounding")
	wantAll(t, bounding, "net_admin")
	for _, capability := range []string{"sys_boot", "sys_time", "sys_module", "sys_rawio"} {
		if strings.Contains(bounding, capability) {
			t.Errorf("a machine has %s", capability)
		}
	}
}

// testIdentity runs the host step again, in namespaces where the host's name and the metadata disagree.
func testIdentity(t *testing.T, s *stack) {
	worker := s.machines(t, "workers")[0]
	for metadata, want := range map[string]string{
		`{"v1": {"instance_id": "i-1", "local_hostname": "Given"}, "ds": {"meta_data": {"local_ipv4": "169.254.20.10"}}}`: "given at 169.254.20.10",
		`{"v1": {"instance_id": "i-1", "local_hostname": null}, "ds": {"meta_data": {"local_ipv4": "192.0.2.1"}}}`:        "own at " + worker.Address.String(),
		`{"v1": {"instance_id": "i-1"}, "ds": {"meta_data": {}}}`:                                                         "own at " + worker.Address.String(),
	} {
		wantAll(t, must(try(metadata, "slipway-local", "exec", worker.Name, "unshare", "--uts", "--mount", "sh", "-ec", `hostname Own
			mount -t tmpfs none /var/lib/slipway; mount -t tmpfs none /run/cloud-init
			cat >/run/cloud-init/instance-data-sensitive.json; /opt/slipway/host.sh`))(t), "node "+want+"\n")
	}
}

func testRefusals(t *testing.T, s *stack) {
	defer s.configure(t, fiveNodes)
	for _, c := range []struct{ from, to, want string }{
		{"mtu: 1400", "mtu: 1400, podCidr: 10.50.0.0/16", `network.podCidr: "10.50.0.0/16" cannot replace "10.42.0.0/16"`},
		{"max-pods: 50", "max-pods: 050", "nodePools.workers.kubeletArgs.max-pods: 050 was read by YAML as the number 40"},
		{"slipway:nodes:", "slipway:nodse:", "nodse: is not a known key; did you mean nodes?"},
	} {
		s.configure(t, strings.Replace(fiveNodes, c.from, c.to, 1))
		wantAll(t, s.previewFails(t), c.want)
	}
}

func testWorkersRoll(t *testing.T, s *stack) {
	servers, workers := s.ids(t, "control"), s.ids(t, "workers")
	// The second batch's gate fails, so Pulumi skips all later ones, and would then delete what is no longer declared.
	s.configure(t, edited(t, fiveNodes, "count: 2", "count: 2\n    sysctls: {net.no.such.key: 1}"))
	wantBootFailure(t, s.upFails(t, optup.ContinueOnError()), "workers", "host", "net/no/such/key")
	wantAll(t, fmt.Sprint(s.ids(t, "workers")), workers...)

	s.configure(t, edited(t, fiveNodes, "max-pods: 50", "max-pods: 60", "count: 2", "count: 2\n    maxSurge: 2\n    drain: {gracePeriod: 1s}"))
	wantAll(t, must(s.Preview(t.Context()))(t).StdOut, "workers: 2 machines will be replaced, 2 at a time, because kubeletArgs changed")
	s.up(t)
	wantAllReplaced(t, workers, s.ids(t, "workers"))
	wantEqual(t, "the servers", s.ids(t, "control"), servers)
	replacement := s.wantReadyNodes(t, 5)[s.machines(t, "workers")[0].Name]
	wantEqual(t, "a new worker's room for pods", replacement.Status.Capacity.Pods(), 60)
	s.wantNoChanges(t)
	wantAll(t, s.slipway(t, 0, "diagnose"), replacement.Name, "leader", "kubeconfig: ")
}

// testKeptChecksums takes the publisher's files away. Only a download that the state has not seen misses them.
func testKeptChecksums(t *testing.T, s *stack) {
	s.Workspace().SetEnvVar("SLIPWAY_CACHE", t.TempDir())
	defer s.Workspace().UnsetEnvVar("SLIPWAY_CACHE")
	defer s.configure(t, fiveNodes)

	s.configure(t, strings.Replace(fiveNodes, "count: 2", "count: 3", 1))
	wantAll(t, must(s.Preview(t.Context()))(t).StdOut, "slipway-local:index:Machine five-workers-2-")

	fresh := newStack(t, "fresh", oneNode)
	fresh.Workspace().SetEnvVar("SLIPWAY_CACHE", t.TempDir())
	wantAll(t, fresh.previewFails(t), "is not given, and its checksum file could not be read", "make mirror")
	wantAll(t, fresh.upFails(t), "make mirror")
	// The failure has left no empty answer behind.
	fresh.Workspace().UnsetEnvVar("SLIPWAY_CACHE")
	must(fresh.Preview(t.Context()))(t)
}
