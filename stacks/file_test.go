package stacks

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-iac/slipway/components"
)

const minimal = `config:
  slipway:cloud: local
  slipway:kubernetes: {version: 1.34.3}
  slipway:nodePools:
    control: {roles: [controlplane, etcd], count: 1}
    workers: {count: 2}
`

func loadText(t *testing.T, text string) (*Stack, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "Pulumi.test.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadFile(path)
}

func effective(t *testing.T, text string) string {
	t.Helper()
	stack, err := loadText(t, text)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	printed, err := stack.EffectiveJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(printed)
}

func with(keys string) string        { return minimal + "  slipway:" + keys + "\n" }
func workers(keys string) string     { return replaced("count: 2", keys) }
func replaced(old, by string) string { return strings.Replace(minimal, old, by, 1) }

func TestEachFaultIsOneFinding(t *testing.T) {
	sum := strings.Repeat("ab", 32)
	for _, c := range []struct{ text, want string }{
		{replaced("1.34.3", "1.30"), "kubernetes.version: 1.30 was read by YAML as a number, which may have lost digits; put it in quotes"},
		{replaced("1.34.3", `"1.34"`), `kubernetes.version: "1.34" is not a full version`},
		{replaced("1.34.3", "1.30.2"), `kubernetes.version: "1.30.2" is not supported; use 1.33 to 1.36`},
		{replaced("version: 1.34.3", ""), "kubernetes.version: is required"},
		{replaced("1.34.3", "1.34.3, distribution: k3s"), `kubernetes.distribution: "k3s" is not supported yet; use kubeadm`},
		{replaced("1.34.3", "1.34.3, clusterDomain: a.b."), `kubernetes.clusterDomain: "a.b." is not a domain`},
		{replaced("1.34.3", "1.34.3, tlsSans: [a_b]"), `kubernetes.tlsSans: "a_b" is neither`},
		{replaced("local", "azure"), `cloud: "azure" is not known`},
		{replaced("slipway:cloud: local", ""), "cloud: is required"},
		{replaced("[controlplane, etcd]", "[worker]"), "nodePools: has no server"},
		{replaced("[controlplane, etcd]", "[controlplane]"), "nodePools.control.roles: [controlplane] separates etcd"},
		{replaced("workers", "Workers"), `nodePools.Workers: "Workers" is not a valid name`},
		{with("name: DemoProd"), `name: "DemoProd" is not a valid name; use at most 40 lower-case letters`},
		{with("netork: {}"), "netork: is not a known key; did you mean network?"},
		{with("network: {podcidr: 10.1.0.0/16}"), "network.podcidr: is not a known key; did you mean podCidr?"},
		{with("network: {zzzzzz: 1}"), "network.zzzzzz: is not a known key; the keys here are cidr, dnsServers, existing, mtu, podCidr"},
		{with("network: [a]"), "network: must be a map of keys, not a list"},
		{with("network: {serviceCidr: 10.42.8.0/24}"), "network.serviceCidr: 10.42.8.0/24 overlaps network.podCidr (10.42.0.0/16)"},
		{with("network: {podCidr: 10.0.0.0/17}"), "network.podCidr: 10.0.0.0/17 overlaps network.cidr (10.0.0.0/16)"},
		{with("network: {cidr: 10.0.0.5/16}"), `network.cidr: "10.0.0.5/16" does not start its range; use 10.0.0.0/16`},
		{with("network: {cidr: 169.254.0.0/16}"), `network.cidr: "169.254.0.0/16" overlaps 169.254.0.0/16, which is reserved`},
		{with("network: {podCidr: 10.42.0.0/23}"), "network.podCidr: 10.42.0.0/23 has a /24 each for 2 nodes, and the pools have 3"},
		{with("network: {mtu: 100}"), "network.mtu: 100 is out of range"},
		{with("cni: {mtu: 1500}"), "cni.mtu: 1500 is out of range; use 576 to 1450"},
		{with("cni: {name: cilium}"), `cni.name: "cilium" is not supported yet`},
		{with("proxy: {http: 'http://a'}"), "proxy: is not supported yet; remove it"},
		{with("etcd: {args: {data-dir: /tmp}}"), "etcd.args.data-dir: is set by Slipway"},
		{with("etcd: {snapshots: {schedule: '15 */4 * *'}}"), `etcd.snapshots.schedule: "15 */4 * *" is not a schedule`},
		{with("etcd: {snapshots: {schedule: '0 0 30 2 *'}}"), `etcd.snapshots.schedule: "0 0 30 2 *" is not a schedule`},
		{with("etcd: {snapshots: {schedule: 'TZ=UTC'}}"), `etcd.snapshots.schedule: "TZ=UTC" is not a schedule`},
		{with("etcd: {snapshots: {schedule: '@daily', retention: 0}}"), "etcd.snapshots.retention: 0 is out of range"},
		{with("etcd: {snapshots: {schedule: '15 */4 * * *', s3: {bucket: backups, accessKey: a}}}"), "etcd.snapshots.s3.secretKey: is required"},
		{with("etcd: {snapshots: {s3: {bucket: 's3://backups', accessKey: a, secretKey: b}}}"), `etcd.snapshots.s3.bucket: "s3://backups" is not`},
		{with("etcd: {restoreFrom: latest}"), `etcd.restoreFrom: "latest" is not a snapshot's name`},
		{with("etcd: {restoreFrom: a-1-20261224T120000Z.db}"), `etcd.restoreFrom: "a-1-20261224T120000Z.db" needs etcd.snapshots.s3`},
		{workers("maxSurge: 0"), "nodePools.workers.maxSurge: 0 and maxUnavailable 0 leave no way"},
		{workers("maxUnavailable: -1"), "nodePools.workers.maxUnavailable: -1 is out of range"},
		{workers("drain: {timeout: 600}"), `nodePools.workers.drain.timeout: "600" is not a duration`},
		{with("nodes: {maxSurge: 0, maxUnavailable: 1}"), "nodePools.control.maxSurge: 0 would end the only server"},
		{with("local: {egress: true}"), "local.egress: true is not supported yet"},
		{with("local: {apiPort: 70000}"), "local.apiPort: 70000 is not a port"},
		{with("addons: {coreDns: {enabled: maybe}}"), `addons.coreDns.enabled: "maybe" is neither true nor false`},
		{with("addons: {nodeLocalDns: {address: 169.254.169.254}}"), `addons.nodeLocalDns.address: "169.254.169.254" is in 169.254.169.0/24`},
		{with("firewall: {sshFrom: [10.1.2.3/8]}"), `firewall.sshFrom: "10.1.2.3/8" is ambiguous; use 10.0.0.0/8 for the range, or 10.1.2.3`},
		{with("firewall: {rules: {a: {ports: 9-8, from: [cluster]}}}"), `firewall.rules.a.ports: "9-8" is not a port`},
		{with("firewall: {rules: {a: {ports: 80}}}"), "firewall.rules.a.from: is required"},
		{with("firewall: {rules: {a: {ports: 80, from: servers, pools: [web]}}}"), `firewall.rules.a.pools: "web" is not a pool; use control or workers`},
		{with("downloads: {baseUrl: mirror.example.org}"), `downloads.baseUrl: "mirror.example.org" is not a URL`},
		{with("downloads: {baseUrl: 'https://me:hunter2@example.org'}"), "downloads.baseUrl: holds credentials, which would reach nodes' logs; remove them"},
		{with("downloads: {artifacts: {runc: {sha256: {arm64: abc}}}}"), `downloads.artifacts.runc.sha256.arm64: "abc" is not a sha256`},
		{with("downloads: {artifacts: {runc: {sha256: {amd64: " + sum + ", x86_64: " + sum + "}}}}"), "downloads.artifacts.runc.sha256: names one architecture twice"},
		{with("downloads: {artifacts: {runc: {url: 'https://example.org/{arch}'}}}"), "downloads.artifacts.runc.sha256."},
		{with("downloads: {artifacts: {kubelet: {version: 1.33.0}}}"), `downloads.artifacts.kubelet.version: "1.33.0" cannot be set here`},
		{with("registries: {mirrors: {docker.io: {endpoints: ['https://a'], rewrite: {}}}}"), "registries.mirrors.docker.io.rewrite: is not supported yet"},
		{with("registries: {mirrors: {../x: {endpoints: ['https://a']}}}"), `registries.mirrors.../x: "../x" is not a registry's host`},
		{with("nodes: {labels: {'a b': c}}"), `nodes.labels.a b: "a b" is not a valid key`},
		{workers("count: -1"), "nodePools.workers.count: -1 is out of range"},
		{workers("count: "), "nodePools.workers.count: has no value"},
		{with("network: 10.1.0.0/16"), `network: "10.1.0.0/16" is not a map of keys`},
		{workers("count: two"), `nodePools.workers.count: "two" is not a whole number`},
		{workers("cuont: 2"), "nodePools.workers.cuont: is not a known key; did you mean count?"},
		{workers("max: 5"), "nodePools.workers.max: is not supported yet"},
		{workers("packageMiror: x"), "nodePools.workers.packageMiror: is not a known key; the nearest is packageMirror, which is not supported yet"},
		{workers("os: ubuntu-24.04"), `nodePools.workers.os: "ubuntu-24.04" is not an image of the local cloud; use debian-12`},
		{workers("bootTimeout: 600"), `nodePools.workers.bootTimeout: "600" is not a duration`},
		{workers("revision: 2026-01-02"), "nodePools.workers.revision: 2026-01-02 was read by YAML as a date"},
		{workers("labels: {mode: 0644}"), "nodePools.workers.labels.mode: 0644 was read by YAML as the number 420"},
		{workers("labels: {node.kubernetes.io/pool: x}"), "nodePools.workers.labels.node.kubernetes.io/pool: is set by Slipway"},
		{workers("taints: [gpu]"), `nodePools.workers.taints: "" is not an effect; write key=value:Effect`},
		{workers("taints: ['a=1:NoSchedule', 'a=2:NoSchedule']"), `nodePools.workers.taints: "a" has the effect NoSchedule twice`},
		{workers("kubeletArgs: {anonymous-auth: true}"), "nodePools.workers.kubeletArgs.anonymous-auth: is set by Slipway"},
		{workers("kubeletArgs: {--v: 2}"), `nodePools.workers.kubeletArgs.--v: "--v" is not a flag's name`},
		{workers(`sysctls: {net.a: "1\nkernel.panic=0"}`), `nodePools.workers.sysctls.net.a: "1\nkernel.panic=0" holds a line break`},
		{workers("sshKeys: [hello]"), `nodePools.workers.sshKeys: "hello" is not an SSH public key`},
		{workers("sshKeys: ['-----BEGIN OPENSSH PRIVATE KEY----- x']"), "nodePools.workers.sshKeys: holds a private key; give the public one"},
		{minimal + "slipway:name: x\n", "slipway:name: is outside config"},
		{minimal + "  slipwya:name: x\n", "slipwya:name: is not a known key; did you mean slipway:name?"},
		{replaced("1.34.3", "{secure: v1:abc}"), "kubernetes.version: is encrypted"},
	} {
		_, err := loadText(t, c.text)
		var findings components.Findings
		if !errors.As(err, &findings) || len(findings) != 1 || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("want only %s\n got %v", c.want, err)
		}
	}
}

func TestAllFindingsComeAtOnce(t *testing.T) {
	_, err := loadText(t, workers("count: -1, colour: red, labels: {a: 1.10}")+"  slipway:name: A\n  slipway:trustedCas: {}\n")
	var findings components.Findings
	errors.As(err, &findings)
	var paths []string
	for _, finding := range findings {
		paths = append(paths, finding.Path)
	}
	if want := []string{"name", "nodePools.workers.colour", "nodePools.workers.count", "nodePools.workers.labels.a", "trustedCas"}; !slices.Equal(paths, want) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "is empty",
		"config: [":                      "line 1",
		minimal + "    workers: {}\n":    `"workers" already defined`,
		minimal + "---\nconfig: {}\n":    "a second document",
		"config: &a {slipway:nodes: *a}": "contains itself",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func TestSpellingsOfOneConfiguration(t *testing.T) {
	const key, otherKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f", " b:"
	for name, c := range map[string][2]string{
		"CRLF and a BOM":    {minimal, "\ufeff" + strings.ReplaceAll(minimal, "\n", "\r\n")},
		"v, case and space": {minimal, strings.NewReplacer("1.34.3", `" v1.34.3"`, "local", "Local", "[controlplane, etcd]", "[etcd, ControlPlane]").Replace(minimal)},
		"a quoted number":   {minimal, workers(`count: "2"`)},
		"no namespace":      {minimal, strings.ReplaceAll(minimal, "slipway:", "")},
		"others' keys":      {minimal, "encryptionsalt: x\n" + minimal + "  aws:region: eu-west-1\n"},
		"ranges that touch": {with("network: {podCidr: 10.1.0.0/16}"), with("network: {podCidr: 10.1.0.0/16, cidr: 10.0.0.0/16}")},
		"an anchor":         {minimal, strings.NewReplacer("control: {", "control: &c {", "count: 2", "<<: *c, roles: worker, count: 2").Replace(minimal)},
		"a taint's object":  {workers("taints: ['a=b:NoSchedule', 'gpu:NoExecute']"), workers("taints: [{key: gpu, effect: noexecute}, {key: a, value: b, effect: NoSchedule}]")},
		"two keys in one":   {workers(`sshKeys: ["` + key + `", "` + key + otherKey + `"]`), workers(`sshKeys: "` + key + otherKey + `\r\n` + key + `\r\n"`)},
		"defaults of nodes": {
			strings.NewReplacer("count: 1", "count: 1, labels: {a: x, b: x}, taints: ['t:NoSchedule']", "count: 2", "count: 2, labels: {a: x, b: y}").Replace(minimal),
			workers("labels: {b: y}, taints: []") + "  slipway:nodes: {count: 2, labels: {a: x, b: x}, taints: ['t:NoSchedule']}\n",
		},
	} {
		if diff := cmp.Diff(effective(t, c[0]), effective(t, c[1])); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestEncryptedValuesAreSkippedAndNamed(t *testing.T) {
	text := workers("labels: {a: {secure: v1:ciphertext}}")
	stack, err := loadText(t, text)
	if err != nil || !slices.Equal(stack.Skipped, []string{"nodePools.workers.labels.a"}) || strings.Contains(effective(t, text), "ciphertext") {
		t.Errorf("got %+v, %v", stack, err)
	}
}

func TestAStoresKeysAreNeverPrinted(t *testing.T) {
	printed := effective(t, with("etcd: {restoreFrom: 'https://a/b?hush', snapshots: {s3: {bucket: backups, accessKey: hush, secretKey: {secure: v1:hush}}}}"))
	if strings.Contains(printed, "hush") || strings.Count(printed, "[secret]") != 3 {
		t.Error(printed)
	}
}

// Whatever the design's examples use and is not built must be refused as such, never as a misspelling.
func TestTheDesignsExamples(t *testing.T) {
	files, _ := filepath.Glob("../../shared/examples/*.yaml")
	if len(files) == 0 && os.Getenv("CI") == "" {
		t.Skip("../shared/examples is not beside this checkout")
	} else if len(files) == 0 {
		t.Fatal("../shared/examples is missing")
	}
	for _, file := range files {
		_, err := LoadFile(file)
		if name := filepath.Base(file); name == "local.yaml" || name == "aws-minimal.yaml" {
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
		} else if err == nil || !strings.Contains(err.Error(), "is not supported yet") || strings.Contains(err.Error(), "known") {
			t.Errorf("%s: %v", file, err)
		}
	}
}
