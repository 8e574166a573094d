package components

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// plainCloud has real machines and no defaults of its own.
type plainCloud struct{ Cloud }

func (plainCloud) Check(ClusterArgs) Findings { return nil }

func (plainCloud) Review(*Blueprint) Findings { return nil }

func (plainCloud) Site(network netip.Prefix, _ bool) infra.Site {
	return infra.Site{ProviderID: "plain://", Ranges: infra.SharedRanges(network)}
}

func plainArgs(changes ...func(*ClusterArgs)) ClusterArgs {
	args := ClusterArgs{
		Name: "shop", Cloud: plainCloud{}, Kubernetes: KubernetesArgs{Version: "1.34.3"},
		NodePools: map[string]PoolArgs{"control": {Roles: []string{RoleControlPlane, RoleEtcd}}, "workers": {}},
	}
	for _, change := range changes {
		change(&args)
	}
	return args
}

func blueprintOf(t *testing.T, args ClusterArgs, d defaults) *Blueprint {
	t.Helper()
	blueprint, err := newBlueprint(args, d)
	if err != nil {
		t.Fatal(err)
	}
	return blueprint
}

func wantedOf(t *testing.T, pool string, changes ...func(*ClusterArgs)) rollout.Pool {
	t.Helper()
	args := plainArgs(changes...)
	return blueprintOf(t, args, currentDefaults(args)).wanted(pool, "key")
}

// If this fails, upgrading Slipway would replace every user's machines. New defaults do not touch it.
func TestGenerationsArePinned(t *testing.T) {
	born := defaults{
		Distribution: "kubeadm", ClusterDomain: "cluster.local", CIDR: "10.0.0.0/16", PodCIDR: "10.42.0.0/16", ServiceCIDR: "10.43.0.0/16",
		MTU: 1500, CNI: "flannel", NodeLocalDNS: true, NodeLocalDNSAddress: "169.254.20.10", OS: "ubuntu-24.04", Arch: "amd64",
		ArtifactVersions: map[string]string{"containerd": "2.0.0", "runc": "1.2.0", "cniPlugins": "1.6.0"},
	}
	blueprint := blueprintOf(t, plainArgs(func(a *ClusterArgs) {
		a.Kubernetes.TLSSANs, a.Downloads.BaseURL = []string{"api.example.org"}, "https://mirror.example.org"
		a.Registries.Mirrors = map[string]MirrorArgs{"docker.io": {[]string{"https://mirror.example.org"}}}
		a.Nodes = PoolArgs{Revision: "1", KubeletArgs: map[string]string{"v": "2"}, Sysctls: map[string]string{"net.a": "1"}}
	}), born)
	for pool, want := range map[string]string{"control": "6f92a9", "workers": "94229f"} {
		if got := blueprint.wanted(pool, "key").Generation; got != want {
			t.Errorf("%s: got %s, want %s", pool, got, want)
		}
	}
	if blueprint.wanted("workers", "another key").Generation == blueprint.wanted("workers", "key").Generation {
		t.Error("generations are not keyed")
	}
	if text, err := blueprint.Userdata("workers"); !strings.Contains(string(text), "containerd-2.0.0-linux-amd64") {
		t.Errorf("new machines do not get the containerd that the cluster was born with (%v)", err)
	}
}

func TestWhatAChangeMeansForWorkers(t *testing.T) {
	sums := func(arch string) func(*ClusterArgs) {
		return func(a *ClusterArgs) {
			a.Downloads.Artifacts = map[string]ArtifactArgs{"kubelet": {SHA256: map[string]string{arch: strings.Repeat("ab", 32)}}}
		}
	}
	rule := func(pool string) func(*ClusterArgs) {
		return func(a *ClusterArgs) {
			a.Firewall.Rules = map[string]RuleArgs{"a": {Ports: "80", From: []string{"cluster"}, Pools: []string{pool}}}
		}
	}
	before := wantedOf(t, "workers")
	for name, c := range map[string]struct {
		change  func(*ClusterArgs)
		rolls   bool
		changed string
	}{
		"a default, spelt out": {func(a *ClusterArgs) {
			a.Network.MTU, a.Nodes.Arch, a.Nodes.Labels = 1500, "x86_64", map[string]string{}
		}, false, ""},
		"size and patience":       {func(a *ClusterArgs) { a.Nodes.Count, a.Nodes.BootTimeout = new(3), time.Hour }, false, ""},
		"another pool":            {func(a *ClusterArgs) { a.NodePools["more"] = PoolArgs{Revision: "2"} }, false, ""},
		"the servers' names":      {func(a *ClusterArgs) { a.Kubernetes.TLSSANs = []string{"a.example.org"} }, false, ""},
		"an add-on's image":       {func(a *ClusterArgs) { a.Addons.NodeLocalDNS.Image = "example.org/dns:1" }, false, ""},
		"another arch's checksum": {sums("arm64"), false, ""},
		"another pool's rule":     {rule("control"), false, ""},
		"its rule":                {rule("workers"), false, ""},
		"labels":                  {func(a *ClusterArgs) { a.Nodes.Labels = map[string]string{"a": ""} }, false, ""},
		"how it rolls":            {func(a *ClusterArgs) { a.Nodes.MaxSurge, a.Nodes.Drain.Timeout = new(3), time.Hour }, false, ""},
		"etcd":                    {func(a *ClusterArgs) { a.Etcd.ExposeMetrics, a.Kubernetes.SecretsEncryption = true, new(false) }, false, ""},
		"its checksum":            {sums("amd64"), true, "downloads.artifacts"},
		"the version":             {func(a *ClusterArgs) { a.Kubernetes.Version = "1.34.4" }, true, "kubernetes.version"},
		"the cache":               {func(a *ClusterArgs) { a.Addons.NodeLocalDNS.Enabled = new(false) }, true, "addons.nodeLocalDns"},
		"revision":                {func(a *ClusterArgs) { a.Nodes.Revision = "2" }, true, "revision"},
	} {
		after := wantedOf(t, "workers", c.change)
		rolls, changed := after.Generation != before.Generation, strings.Join(rollout.ChangedKeys(before.Settings, after.Settings), " ")
		if rolls != c.rolls || changed != c.changed {
			t.Errorf("%s: rolls is %t, and what changed is %q", name, rolls, changed)
		}
	}
}

func TestRestrictedLabelsNeverReachTheKubelet(t *testing.T) {
	for key, allowed := range map[string]bool{
		"tier": true, "example.org/a": true, "node.kubernetes.io/a": true, "x.kubelet.kubernetes.io/a": true, "notkubernetes.io/a": true,
		"node-role.kubernetes.io/ci": false, "node-restriction.kubernetes.io/a": false, "kubernetes.io/role": false, "x.k8s.io/a": false,
	} {
		if labels := kubeletLabels("p", PoolArgs{Labels: map[string]string{key: "v"}}); (labels[key] == "v") != allowed {
			t.Errorf("%s: the kubelet gets %v", key, labels)
		}
	}
}
