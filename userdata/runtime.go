package userdata

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const runtimeSocket = "unix:///run/containerd/containerd.sock"

// Version 2 of the format is the one that containerd 1.6, 1.7 and 2 all read.
const containerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = %t
cni.conf_template = "/etc/containerd/cni.template"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
`

// containerd fills in the node's pod range. flannel routes and masquerades it.
const bridgeTemplate = `{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [
    {
      "type": "bridge", "bridge": "cni0", "mtu": %d, "isDefaultGateway": true, "hairpinMode": true,
      "ipam": {"type": "host-local", "ranges": [[{"subnet": "{{.PodCIDR}}"}]], "dataDir": "/run/cni/networks"}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
`

func buildRuntime(node Node, s *system) error {
	s.addFile("/etc/containerd/config.toml", modePublic,
		fmt.Sprintf(containerdConfig, pauseImage(node.Cluster.Version), node.InContainer))
	s.addFile("/etc/containerd/cni.template", modePublic, fmt.Sprintf(bridgeTemplate, node.Cluster.PodMTU))
	for _, registry := range slices.Sorted(maps.Keys(node.RegistryMirrors)) {
		var hosts strings.Builder
		for _, endpoint := range node.RegistryMirrors[registry] {
			fmt.Fprintf(&hosts, "[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", endpoint)
		}
		s.addFile("/etc/containerd/certs.d/"+registry+"/hosts.toml", modePublic, hosts.String())
	}

	oomScore := "-999"
	if node.InContainer {
		oomScore = "0"
	}
	return s.addUnit("containerd.service",
		section("Unit", "Description=containerd", "Wants="+downloadStep.unit(), "After="+downloadStep.unit(),
			"ConditionPathExists=/var/lib/slipway/download.done"),
		section("Service", "Type=notify", "ExecStart=/usr/local/bin/containerd", "Delegate=yes", "KillMode=process",
			"Restart=always", "RestartSec=2", "TasksMax=infinity", "LimitNOFILE=1048576", "OOMScoreAdjust="+oomScore),
		section("Install", "WantedBy=multi-user.target"))
}

// pauseImage is the one that kubeadm pulls.
func pauseImage(version string) string {
	if strings.HasPrefix(version, "1.33.") {
		return "registry.k8s.io/pause:3.10"
	}
	return "registry.k8s.io/pause:3.10.1"
}
