//go:build long

package tests

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/local"
	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

const fourNodes = `
slipway:nodePools:
  control: {roles: [controlplane, etcd], count: 3}
  workers: {count: 1}`

// TestLongLifeOfACluster follows one cluster through accidents, each of which starts where the last ended.
func TestLongLifeOfACluster(t *testing.T) {
	s := newStack(t, "life", fourNodes)
	for _, chapter := range []struct {
		name string
		play func(*testing.T, *stack)
	}{
		{"FirstUpIsKilledAndRunAgain", testKilledUp},
		{"BootStepsAreSafeToRunAgain", testStepsRunAgain},
		{"LostFounderJoinsAgain", testLostFounder},
		{"FailedPoolDeletesNothingEvenWithContinueOnError", testFailedPool},
		{"UnavailableAddonFailsUp", testBrokenAddon},
		{"APIPortChanges", testAPIPort},
		{"HostReboots", testHostReboot},
		{"DestroyNeedsNoAPI", testDestroyWhileDead},
	} {
		if !t.Run(chapter.name, func(t *testing.T) { chapter.play(t, s) }) {
			return
		}
	}
}

func machinesNamed(t *testing.T, prefix string) (ids []string) {
	for _, cluster := range must(localcloud.Clusters())(t) {
		for _, m := range must(cluster.Machines())(t) {
			if strings.HasPrefix(m.Name, prefix) {
				ids = append(ids, m.ID)
			}
		}
	}
	return ids
}

func testKilledUp(t *testing.T, s *stack) {
	up := s.command(t, "pulumi", "up", "--yes", "--skip-preview")
	check(t, up.Start())
	var before []string
	eventually(t, 2*time.Minute, "the first machines", func() error {
		if before = machinesNamed(t, "life-"); len(before) < 4 {
			return fmt.Errorf("there are %d", len(before))
		}
		return nil
	})
	check(t, up.Process.Signal(syscall.SIGKILL))
	_ = up.Wait()
	check(t, s.Cancel(t.Context()))

	s.up(t)
	s.wantReadyNodes(t, 4)
	if after := machinesNamed(t, "life-"); !slices.Equal(before, after) {
		t.Errorf("the machines were %v, and are now %v", before, after)
	}
	s.kubectl(t, "create", "configmap", "precious", "--from-literal", "value=kept")
}

func testLostFounder(t *testing.T, s *stack) {
	founder, worker := s.machines(t, "control")[0], s.machines(t, "workers")[0]
	for _, m := range []machine{founder, worker} {
		check(t, localcloud.Do(t.Context(), localcloud.Request{Cluster: s.cluster(), DeleteMachine: m.Name}))
	}
	s.up(t)
	if _, stale := s.wantReadyNodes(t, 4)[founder.Name]; stale {
		t.Error("the founder's name is in use again")
	}
	servers := s.machines(t, "control")
	servers[0].wantEtcdMembers(t, servers)
	wantAll(t, s.kubectl(t, "get", "configmap", "precious", "-o", "yaml"), "kept")
	s.wantNoChanges(t)
}

func testFailedPool(t *testing.T, s *stack) {
	// Turning CoreDNS off gives Pulumi something to delete at the end, if it gets there.
	const withoutDNS = "\nslipway:addons: {coreDns: {enabled: false}}"
	s.configure(t, fourNodes+"\n  broken: {sysctls: {net.no.such.key: 1}}"+withoutDNS)
	wantBootFailure(t, s.upFails(t, optup.ContinueOnError()), "broken", "host", "net/no/such/key")
	s.kubectl(t, "-n", "kube-system", "get", "deployment", "coredns")

	s.configure(t, fourNodes)
	s.up(t)
	if left := s.machines(t, "broken"); len(left) > 0 {
		t.Errorf("%s is still there", left[0].Name)
	}
	s.wantNoChanges(t)
}

func testBrokenAddon(t *testing.T, s *stack) {
	s.configure(t, fourNodes+"\nslipway:nodes: {bootTimeout: 45s}\nslipway:addons: {nodeLocalDns: {image: docker.io/library/missing:1}}")
	wantAll(t, s.upFails(t), "waiting for the add-ons to be available", "node-local-dns: ", `docker.io/library/missing:1`)
	// The old pods never left, so names still resolve.
	s.deployWorkloads(t, s.machines(t, "workers")[0].Name, s.machines(t, "workers")[0].Name)
	s.wantBlob(t, "web")
	s.configure(t, fourNodes)
	s.up(t)
	s.wantNoChanges(t)
}

func testAPIPort(t *testing.T, s *stack) {
	taken := must(new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:0"))(t)
	s.configure(t, fmt.Sprintf("%s\nslipway:local: {apiPort: %d}", fourNodes, taken.Addr().(*net.TCPAddr).Port))
	wantAll(t, s.upFails(t), "the API's port is not free")
	s.wantReadyNodes(t, 4)

	check(t, taken.Close())
	before := s.kubectl(t, "-n", "kube-system", "get", "daemonset", "flannel", "-o", "jsonpath={.metadata.uid}")
	s.up(t)
	wantAll(t, s.output("kubeconfig"), "https://"+taken.Addr().String())
	wantAll(t, s.kubectl(t, "-n", "kube-system", "get", "daemonset", "flannel", "-o", "jsonpath={.metadata.uid}"), before)
}

// powerOff leaves what a reboot of the host would: files, and no process or mount.
func (s *stack) powerOff(t *testing.T) {
	for _, m := range must(s.cluster().Machines())(t) {
		run(t, "slipway-local", "stop", m.Name)
	}
	gateway := must(localcloud.Holder(s.cluster().Path("gateway.lock")))(t)
	if gateway <= 0 {
		t.Fatal("the gateway is not running")
	}
	check(t, syscall.Kill(gateway, syscall.SIGKILL))
	check(t, host.Unmount(s.cluster().Path("netns")))
}

func testHostReboot(t *testing.T, s *stack) {
	before := s.wantReadyNodes(t, 4)
	s.powerOff(t)
	wantAll(t, s.previewFails(t), "the local cluster is stopped")
	run(t, "slipway-local", "start", string(s.cluster()))
	s.up(t)
	s.wantBlob(t, "web")
	for name, node := range s.wantReadyNodes(t, 4) {
		if node.UID != before[name].UID {
			t.Errorf("%s is a new Node", name)
		}
	}
	worker, server := s.machines(t, "workers")[0], s.machines(t, "control")[0]
	for _, service := range []string{"ssh", "containerd", "kubelet"} {
		worker.wantBefore(t, "slipway-firewall.service", service+".service")
	}
	wantAll(t, worker.shell(t, "iptables -S INPUT; ip6tables -S"), "-P INPUT DROP", "-A INPUT -j SLIPWAY-INPUT", "-P FORWARD DROP")
	sendAll(t, []probe{{server.endpoint(), worker.endpoint(), port{"tcp", 10250}, true}, {server.endpoint(), worker.endpoint(), port{"tcp", 22}, false}})
}

func testDestroyWhileDead(t *testing.T, s *stack) {
	s.powerOff(t)
	must(s.Destroy(t.Context()))(t)
	if slices.Contains(must(localcloud.Clusters())(t), s.cluster()) {
		t.Error("the cluster's folder is still there")
	}
}

// TestLongLibrary uses the components from a program of its own, and grows the cluster from one server to three.
func TestLongLibrary(t *testing.T) {
	servers := 1
	s := newStack(t, "library", "", auto.Program(func(ctx *pulumi.Context) error {
		cluster, err := components.NewClusterComponent(ctx, "shop", &components.ClusterArgs{
			Cloud: local.New(local.Args{}), Kubernetes: components.KubernetesArgs{Version: kubernetesVersion()},
			Addons: components.AddonsArgs{NodeLocalDNS: components.NodeLocalDNSArgs{AddonArgs: components.AddonArgs{Enabled: new(false)}}},
			NodePools: map[string]components.PoolArgs{
				"control": {Roles: []string{components.RoleControlPlane, components.RoleEtcd}, Count: &servers},
			},
		})
		if err != nil {
			return err
		}
		ctx.Export("kubeconfig", cluster.Kubeconfig)
		ctx.Export("networkId", cluster.NetworkID)
		_, err = components.NewNodePoolComponent(ctx, "extra", &components.NodePoolArgs{Cluster: cluster})
		return err
	}))
	s.up(t)
	s.wantReadyNodes(t, 2)
	s.wantNoChanges(t)
	s.deployWorkloads(t, s.machines(t, "extra")[0].Name, s.machines(t, "control")[0].Name)
	s.wantBlob(t, "web")
	wantAll(t, must(s.inPod("client", "cat /etc/resolv.conf"))(t), "nameserver 10.43.0.10")

	servers = 3
	s.up(t)
	s.wantReadyNodes(t, 4)
	s.machines(t, "control")[2].wantEtcdMembers(t, s.machines(t, "control"))

	run(t, "slipway-local", "remove", string(s.cluster()))
	wantAll(t, s.upFails(t), "a cluster of which the cloud holds no record")
}

func testStepsRunAgain(t *testing.T, s *stack) {
	servers := s.machines(t, "control")
	for _, m := range []machine{servers[0], servers[1], s.machines(t, "workers")[0]} {
		if output := m.shell(t, "for step in firewall host download join; do /opt/slipway/step.sh $step; done"); strings.Contains(output, "error execution phase") {
			t.Errorf("kubeadm needed another try on %s:\n%s", m.Name, output)
		}
	}
	s.up(t)
	s.wantReadyNodes(t, 4)
	servers[0].wantEtcdMembers(t, servers)
}
