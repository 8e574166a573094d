//go:build long

package tests

import (
	"strings"
	"testing"
)

// cgroup2/run.sh runs this in QEMU, where everything takes ten times as long.
func TestOnCgroupV2(t *testing.T) {
	if filesystem := run(t, "stat", "-fc", "%T", "/sys/fs/cgroup"); filesystem != "cgroup2fs\n" {
		missingTestBed(t, "this host has cgroup v1, and `make test-cgroup2` provides one with v2")
	}
	s := newStack(t, "v2", strings.Replace(oneNode, "5m", "30m", 1))
	s.up(t)
	s.wantReadyNodes(t, 1)
	node := s.machines(t, "solo")[0]
	wantAll(t, node.shell(t, "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/kubepods.slice/cgroup.controllers"), "4294967296\n", "cpu", "memory")
	// Unlike some hosts' kernels, Debian's has dummy links.
	wantAll(t, node.shell(t, "ip -d link show nodelocaldns"), "dummy")
	s.deployWorkloads(t, node.Name, node.Name)
	s.wantBlob(t, "web")

	must(s.Destroy(t.Context()))(t)
	if left := run(t, "find", "/sys/fs/cgroup", "-name", "*slipway*"); left != "" {
		t.Errorf("destroy left these cgroups:\n%s", left)
	}
}
