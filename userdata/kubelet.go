package userdata

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

type typeMeta struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
}

// kubeletConfiguration has only the fields that are set here. Upstream's type
// would write every unset duration too, and userdata has little room.
type kubeletConfiguration struct {
	typeMeta       `yaml:",inline"`
	Authentication struct {
		Anonymous toggle `yaml:"anonymous"`
		Webhook   toggle `yaml:"webhook"`
	} `yaml:"authentication"`
	Authorization struct {
		Mode string `yaml:"mode"`
	} `yaml:"authorization"`
	ReadOnlyPort       int               `yaml:"readOnlyPort"`
	CgroupDriver       string            `yaml:"cgroupDriver"`
	ClusterDNS         []string          `yaml:"clusterDNS"`
	ClusterDomain      string            `yaml:"clusterDomain"`
	RotateCertificates bool              `yaml:"rotateCertificates"`
	ShutdownGrace      string            `yaml:"shutdownGracePeriod"`
	CriticalGrace      string            `yaml:"shutdownGracePeriodCriticalPods"`
	RegisterWithTaints []Taint           `yaml:"registerWithTaints,omitempty"`
	FailSwapOn         *bool             `yaml:"failSwapOn,omitempty"`
	FailCgroupV1       *bool             `yaml:"failCgroupV1,omitempty"`
	ImageGCThreshold   int               `yaml:"imageGCHighThresholdPercent,omitempty"`
	EvictionHard       map[string]string `yaml:"evictionHard,omitempty"`
}

type toggle struct {
	Enabled bool `yaml:"enabled"`
}

// sharedKubeletConfiguration is the part that holds for every pool.
func sharedKubeletConfiguration(node Node) kubeletConfiguration {
	dns := node.Cluster.ServiceDNS
	if node.Cluster.NodeLocalDNS.IsValid() {
		dns = node.Cluster.NodeLocalDNS
	}
	config := kubeletConfiguration{
		typeMeta:           typeMeta{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"},
		CgroupDriver:       "systemd",
		ClusterDNS:         []string{dns.String()},
		ClusterDomain:      node.Cluster.Domain,
		RotateCertificates: true,
		// Ubuntu lets nothing delay a shutdown for longer.
		ShutdownGrace: "30s", CriticalGrace: "10s",
	}
	config.Authentication.Webhook.Enabled = true
	config.Authorization.Mode = "Webhook"
	if node.InContainer {
		// The swap, the cgroups and the disk are the host's.
		config.FailSwapOn, config.FailCgroupV1 = new(false), new(false)
		config.ImageGCThreshold = 100
		config.EvictionHard = map[string]string{"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"}
	}
	return config
}

func buildKubelet(node Node, s *system) error {
	// A joining node downloads the founder's configuration. The patch makes its own userdata decide.
	config := sharedKubeletConfiguration(node)
	config.RegisterWithTaints = node.Taints
	patch, err := yamlDocuments(config)
	s.addFile(patchFolder+"/kubeletconfiguration+merge.yaml", modePublic, patch)

	return errors.Join(err, s.addUnit("kubelet.service",
		section("Unit", "Description=kubelet", "Wants=containerd.service", "Requires="+hostStep.unit(),
			"After=containerd.service "+hostStep.unit(), "ConditionPathExists=/var/lib/kubelet/config.yaml"),
		section("Service", "EnvironmentFile=/var/lib/slipway/node.env", "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
			"ExecStart="+strings.Join(kubeletCommand(node), " "), "Restart=always", "RestartSec=2"),
		section("Install", "WantedBy=multi-user.target")))
}

func kubeletCommand(node Node) []string {
	command := []string{
		"/usr/local/bin/kubelet",
		"--config=/var/lib/kubelet/config.yaml",
		"--kubeconfig=/etc/kubernetes/kubelet.conf",
		"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
		"$KUBELET_KUBEADM_ARGS",
		"--hostname-override=${NODE_NAME}",
		"--node-ip=${NODE_IP}",
		"--address=${NODE_IP}",
		"--provider-id=${PROVIDER_ID}",
	}
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		command = append(command, unitWord("--node-labels="+key+"="+node.Labels[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(node.KubeletArgs)) {
		command = append(command, unitWord("--"+name+"="+node.KubeletArgs[name]))
	}
	return command
}
