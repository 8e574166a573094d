package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/slipway-iac/slipway/userdata"
)

const dev = "../../Pulumi.dev.yaml"

func TestCommands(t *testing.T) {
	bad := filepath.Join(t.TempDir(), "bad.yaml")
	if err := os.WriteFile(bad, []byte("config: {slipway:cloud: local}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{"check", dev}, 0, `(?s)^\{\n.*"name": "dev".*"podCidr": "10.42.0.0/16".*"bootTimeout": "10m0s".*\}\n$`, "^skipped: "},
		{[]string{"check", bad}, 1, "^$", "^kubernetes.version: is required.*\nnodePools: has no server.*\n$"},
		{[]string{"check", "missing.yaml"}, 1, "^$", "missing.yaml: no such file"},
		{[]string{"render", dev, "workers"}, 0, `(?s)^#cloud-config\n.*node.kubernetes.io/pool=workers`, ""},
		{[]string{"render", dev, "web"}, 1, "^$", `^"web" is not a pool; use control or workers`},
		{[]string{"firewall", "../../examples/ha.yaml"}, 0, `(?m)^web +7000-7010/udp +::/0 +firewall.rules.games$`, ""},
		{[]string{"render", dev}, 2, "^$", "^usage:"},
		{[]string{"frobnicate", dev}, 2, "^$", "^usage:"},
		{[]string{"--help"}, 0, "^usage:", "^$"},
	} {
		var stdout, stderr bytes.Buffer
		exit := run(c.args, &stdout, &stderr)
		if exit != c.exit || !regexp.MustCompile(c.stdout).Match(stdout.Bytes()) || !regexp.MustCompile(c.stderr).Match(stderr.Bytes()) {
			t.Errorf("%v: exit %d\n%s\n%s", c.args, exit, &stdout, &stderr)
		}
	}
}

func TestAServersUserdataLeavesRoom(t *testing.T) {
	var stdout, stderr bytes.Buffer
	if run([]string{"render", dev, "control"}, &stdout, &stderr) != 0 {
		t.Fatal(stderr.String())
	}
	packed, err := userdata.Compress(stdout.Bytes())
	if err != nil || len(packed) > 12000 {
		t.Errorf("it is %d bytes compressed (%v), and may be 12,000", len(packed), err)
	}
}
