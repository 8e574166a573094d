package userdata

import (
	"bytes"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func placeholder(name string) string { return "(" + name + ")\n" }

func worker() Node {
	download := func(name string) Download {
		return Download{URL: "https://mirror.example.org/" + name, SHA256: strings.Repeat("0", 64)}
	}
	cache := netip.MustParseAddr("169.254.20.10")
	return Node{
		Cluster: Cluster{
			Name: "shop", Version: "1.34.3", Endpoint: "api.example.org:6443", Domain: "cluster.local",
			CACertificate: placeholder("the cluster's CA"), JoinToken: "abcdef.0123456789abcdef",
			PodCIDR: netip.MustParsePrefix("10.42.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.43.0.0/16"), PodMTU: 1450,
			ServiceDNS: netip.MustParseAddr("10.43.0.10"), NodeLocalDNS: cache,
		},
		Arch: "arm64",
		Downloads: Downloads{
			Containerd: download("containerd.tar.gz"), Runc: download("runc"), CNIPlugins: download("cni.tgz"),
			Kubeadm: download("kubeadm"), Kubelet: download("kubelet"),
		},
		RegistryMirrors: map[string][]string{"docker.io": {"https://mirror.example.org"}},
		ProviderID:      "example://",
		Labels:          map[string]string{"node.kubernetes.io/pool": "workers", "node.kubernetes.io/node": ""},
		Taints:          []Taint{{Key: "gpu", Effect: "NoSchedule"}},
		KubeletArgs:     map[string]string{"max-pods": "200"},
		SSHKeys:         []string{"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org"},
		Sysctls:         map[string]string{"fs.inotify.max_user_watches": "1048576"},
		Firewall:        policy(cache).ForPool("workers", false),
		Ranges: firewall.Ranges{
			firewall.Cluster: {netip.MustParsePrefix("10.0.0.0/16")}, firewall.Servers: {netip.MustParsePrefix("10.0.1.0/24")},
			firewall.LoadBalancer: {netip.MustParsePrefix("10.0.0.0/24")}, firewall.Pods: {netip.MustParsePrefix("10.42.0.0/16")},
		},
		BootTimeout: 10 * time.Minute,
	}
}

func policy(cache netip.Addr) firewall.Policy {
	base := firewall.Base(firewall.Access{SSH: []firewall.Source{"198.51.100.7/32", "2001:db8::/32"}})
	return slices.Concat(base, firewall.Etcd(), firewall.Flannel(), firewall.NodeLocalDNS(cache))
}

func server() Node {
	pair := func(name string) KeyPair { return KeyPair{placeholder(name), placeholder("the key of " + name)} }
	node := worker()
	node.Arch, node.KubeletArgs = "amd64", nil
	node.Labels["node.kubernetes.io/pool"] = "control"
	node.Taints = []Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}}
	node.Firewall = policy(node.Cluster.NodeLocalDNS).ForPool("control", true)
	node.Server = &Server{
		CAKey: placeholder("the key of the cluster's CA"), FrontProxyCA: pair("the front proxy's CA"), EtcdCA: pair("etcd's CA"),
		ServiceAccount: pair("service accounts"), APINames: []string{"k8s.example.org"},
		EncryptionKey: "(the key of Secrets)", EncryptsSecrets: true, EtcdArgs: map[string]string{"quota-backend-bytes": "8589934592"},
	}
	return node
}

func founder() Node {
	node := server()
	node.Server.FoundUntil = time.Unix(1_800_000_000, 0)
	return node
}

func render(t *testing.T, node Node) []byte {
	t.Helper()
	text, err := CloudConfig(node)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// filesOf decodes a rendering again, and returns its files by path.
func filesOf(t *testing.T, node Node) (cloudConfig, map[string]writeFile) {
	t.Helper()
	var config cloudConfig
	if err := yaml.Unmarshal(render(t, node), &config); err != nil {
		t.Fatal(err)
	}
	files := map[string]writeFile{}
	for _, f := range config.WriteFiles {
		files[f.Path] = f
	}
	return config, files
}

func TestGolden(t *testing.T) {
	for role, node := range map[string]Node{"founder": founder(), "server": server(), "worker": worker()} {
		path, got := filepath.Join("testdata", role+".yaml"), render(t, node)
		if *update {
			t.Errorf("rewrote %s (%v); run again without -update", path, os.WriteFile(path, got, 0o644))
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s (%v) differs; if that is meant, run `make golden`:\n%s", path, err, diff)
		}
	}
}

func TestOutputIsDeterministic(t *testing.T) {
	node := founder()
	for i := range 20 {
		node.Labels[fmt.Sprint("label", i)], node.Sysctls[fmt.Sprint("net.x", i)] = "v", "1"
		node.RegistryMirrors[fmt.Sprint("registry", i)] = []string{"https://mirror.example.org"}
	}
	first, _ := Compress(render(t, node))
	for range 5 {
		if again, _ := Compress(render(t, node)); !bytes.Equal(first, again) {
			t.Fatal("two renderings differ")
		}
	}
}

func TestSecretsAreForRootAlone(t *testing.T) {
	node, secret := founder(), 0
	_, files := filesOf(t, node)
	for path, f := range files {
		if strings.Contains(f.Content, "(the key of") || strings.Contains(f.Content, node.Cluster.JoinToken) {
			if secret++; f.Permissions != "0600" {
				t.Errorf("%s has mode %s", path, f.Permissions)
			}
		}
	}
	if secret != 7 {
		t.Errorf("%d files hold a secret, want five keys and two with the token", secret)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `it's "$HOME" ${X} $(id) ` + "`id`" + ` {{ x }} %h \n #: x`
	node := worker()
	node.Downloads.Runc.URL, node.SSHKeys = hostile, []string{hostile + ":"}
	node.KubeletArgs = map[string]string{"flag": hostile}
	config, files := filesOf(t, node)

	if config.SSHAuthorizedKeys[0] != hostile+":" {
		t.Errorf("the key became %q", config.SSHAuthorizedKeys[0])
	}
	sourced, err := exec.CommandContext(t.Context(), "sh", "-c", files["/etc/slipway/download.env"].Content+`printf %s "$RUNC_URL"`).Output()
	if string(sourced) != hostile {
		t.Errorf("the shell reads %q (%v)", sourced, err)
	}
	const quoted = `"--flag=it's \"$$HOME\" $${X} $$(id) ` + "`id`" + ` {{ x }} %%h \\n #: x"` + "\n"
	if unit := files["/etc/systemd/system/kubelet.service"].Content; !strings.Contains(unit, quoted) {
		t.Errorf("want %s in:\n%s", quoted, unit)
	}
}

func TestBadNodesAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Node){
		"download KUBELET needs":   func(n *Node) { n.Downloads.Kubelet.SHA256 = "" },
		`architecture "riscv64"`:   func(n *Node) { n.Arch = "riscv64" },
		"spans lines":              func(n *Node) { n.Sysctls["net.x"] = "1\nkernel.panic=0" },
		`source "servers"`:         func(n *Node) { delete(n.Ranges, firewall.Servers) },
		"the node has no BootTime": func(n *Node) { n.BootTimeout = 0 },
	} {
		node := worker()
		spoil(&node)
		if _, err := CloudConfig(node); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestTwoBuildersCannotWriteOnePath(t *testing.T) {
	described, err := describe(worker())
	if err != nil {
		t.Fatal(err)
	}
	described.addFile("/etc/containerd/config.toml", modePublic, "")
	if err := described.checkPaths(); err == nil || err.Error() != "/etc/containerd/config.toml is written twice" {
		t.Errorf("got %v", err)
	}
}
