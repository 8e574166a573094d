package addons

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/internal/releases"
)

const (
	// NetworkName is that of the workload without which no Node is Ready.
	NetworkName       = "flannel"
	flannelHealthPort = 10267
)

// flannel only routes between nodes. Each node's containerd writes the CNI configuration.
func flannel(cluster Cluster) addon {
	const name = NetworkName
	config := configMap(name, map[string]string{
		"net-conf.json": fmt.Sprintf(`{"Network": %q, "Backend": {"Type": "vxlan", "Port": 8472, "MTU": %d}}`, cluster.PodCIDR, cluster.UnderlayMTU),
	})
	return addon{
		support: append(accountWithRules(name,
			allow("", []string{"pods"}, "get"),
			allow("", []string{"nodes"}, "get", "list", "watch"),
			allow("", []string{"nodes/status"}, "patch"),
		), config),
		workload: onEveryNode(name, config, "/etc/kube-flannel", withXtablesLock(corev1.PodSpec{
			ServiceAccountName: name,
			Containers: []corev1.Container{{
				Name: name, Image: releases.FlannelImage,
				Command: []string{
					"/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr", "--iface=$(NODE_IP)",
					"--healthz-ip=127.0.0.1", fmt.Sprintf("--healthz-port=%d", flannelHealthPort),
				},
				Env:     []corev1.EnvVar{fieldEnv("NODE_NAME", "spec.nodeName"), fieldEnv("NODE_IP", "status.hostIP")},
				EnvFrom: fromConfigMap(endpointConfig),
				SecurityContext: &corev1.SecurityContext{
					Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}},
				},
				ReadinessProbe: httpProbe("127.0.0.1", flannelHealthPort, "/readyz", 2),
				Resources:      requests("50m", "50Mi"),
			}},
		})),
	}
}
