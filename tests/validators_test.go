package tests

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud/host"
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

// disk is a throw-away copy of the machine image, whose own programs judge the userdata.
type disk string

func newDisk(t *testing.T, image string) disk {
	folder := t.TempDir()
	// The temporary folder may itself be on an overlay, which cannot hold another's upper layer.
	check(t, unix.Mount("tmpfs", folder, "tmpfs", 0, ""))
	t.Cleanup(func() { check(t, host.Unmount(folder)) })
	for _, part := range []string{"upper", "work", "root"} {
		check(t, os.Mkdir(filepath.Join(folder, part), 0o755))
	}
	root := filepath.Join(folder, "root")
	check(t, unix.Mount("overlay", root, "overlay", 0, "lowerdir="+image+"/rootfs,upperdir="+folder+"/upper,workdir="+folder+"/work"))
	return disk(root)
}

func (d disk) write(t *testing.T, path, mode, content string) {
	path = filepath.Join(string(d), path)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), fs.FileMode(must(strconv.ParseUint(mode, 8, 32))(t))))
}

// run has no network and no mounts but its own.
func (d disk) run(t *testing.T, words ...string) string {
	t.Helper()
	return run(t, slices.Concat([]string{"unshare", "--net", "--mount", "--pid", "--fork", "--root", string(d), "--mount-proc",
		"sh", "-c", `PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@" 2>&1`, "sh"}, words)...)
}

func (d disk) glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths := must(filepath.Glob(string(d) + pattern))(t)
	if len(paths) == 0 {
		t.Fatalf("the userdata writes no %s", pattern)
	}
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], string(d))
	}
	return paths
}

// unpack writes the files as cloud-init would: the early ones by running their commands.
func (d disk) unpack(t *testing.T, cloudConfig string) {
	var config struct {
		BootCommands [][]string                                    `yaml:"bootcmd"`
		Files        []struct{ Path, Permissions, Content string } `yaml:"write_files"`
	}
	check(t, yaml.Unmarshal([]byte(cloudConfig), &config))
	d.write(t, "/user-data", "0600", cloudConfig)
	for _, command := range config.BootCommands {
		d.run(t, command...)
	}
	for _, file := range config.Files {
		d.write(t, file.Path, file.Permissions, file.Content)
	}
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
