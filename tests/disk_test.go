package tests

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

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
	// The image's own is the device, and so the host's console.
	check(t, os.RemoveAll(filepath.Join(root, "dev", "console")))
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
