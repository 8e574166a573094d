package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-iac/slipway/stacks"
)

// renderings are the golden files, which cover each role, both architectures and
// real machines, and every pool of the stack files that the project ships or boots.
func renderings(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, golden := range must(filepath.Glob("../userdata/testdata/*.yaml"))(t) {
		all["golden/"+filepath.Base(golden)] = string(must(os.ReadFile(golden))(t))
	}
	if len(all) < 3 {
		t.Fatal("the golden files have moved")
	}
	booted := filepath.Join(t.TempDir(), "five.yaml")
	check(t, os.WriteFile(booted, []byte(stackFile(fiveNodes)), 0o600))
	for _, file := range append(must(filepath.Glob("../examples/*.yaml"))(t), "../Pulumi.dev.yaml", booted) {
		loaded := must(stacks.LoadFile(file))(t)
		for pool := range loaded.Args.NodePools {
			all[filepath.Base(file)+"/"+pool] = string(must(loaded.Userdata(pool))(t))
		}
	}
	return all
}

func TestEveryRenderingPassesItsValidators(t *testing.T) {
	image := needTestBed(t, "shellcheck", "kubeadm", "unshare")
	kubeadm := string(must(os.ReadFile(must(exec.LookPath("kubeadm"))(t)))(t))
	for name, cloudConfig := range renderings(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, image)
			d.unpack(t, cloudConfig)

			wantAll(t, d.run(t, "cloud-init", "schema", "--config-file", "/user-data"), "Valid cloud-config")
			d.run(t, "iptables-restore", "--test", "--noflush", "/etc/slipway/iptables.rules")
			d.run(t, "ip6tables-restore", "--test", "--noflush", "/etc/slipway/ip6tables.rules")
			for _, script := range d.glob(t, "/opt/slipway/*.sh") {
				run(t, "shellcheck", string(d)+script)
			}
			d.write(t, "/usr/local/bin/kubeadm", "0755", kubeadm)
			for _, config := range d.glob(t, "/etc/slipway/kubeadm-*.yaml") {
				// As join.sh does.
				text := strings.ReplaceAll(string(must(os.ReadFile(string(d)+config))(t)), "advertiseAddress: 0.0.0.0", "advertiseAddress: 10.0.64.1")
				d.write(t, config, "0600", text)
				wantAll(t, d.run(t, "kubeadm", "config", "validate", "--config", config), "ok")
			}

			// What the download step installs.
			d.write(t, "/usr/local/bin/kubelet", "0755", "")
			d.write(t, "/usr/local/bin/containerd", "0755", string(must(os.ReadFile(image+"/packages/usr/bin/containerd"))(t)))
			wantAll(t, d.run(t, "containerd", "config", "dump"), "SystemdCgroup = true", `conf_template = "/etc/containerd/cni.template"`)
			units := slices.Concat(d.glob(t, "/etc/systemd/system/slipway-*.service"), []string{"kubelet.service", "containerd.service"})
			// It exits with 0 after most complaints.
			if complaints := d.run(t, append([]string{"systemd-analyze", "verify", "--man=no"}, units...)...); complaints != "" {
				t.Errorf("systemd-analyze verify:\n%s", complaints)
			}
		})
	}
}
