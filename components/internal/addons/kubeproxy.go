package addons

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/internal/releases"
)

// NodePorts stay off 127.0.0.1, which would take route_localnet and open loopback services to neighbours.
// The size of the connection table is left to the host step, which knows whether the kernel is the machine's own.
const kubeProxyConfig = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
clusterCIDR: %s
iptables: {localhostNodePorts: false}
conntrack: {maxPerCore: 0}
`

func kubeProxy(cluster Cluster) addon {
	const name = "kube-proxy"
	config := configMap(name, map[string]string{"config.yaml": fmt.Sprintf(kubeProxyConfig, cluster.PodCIDR)})
	return addon{
		support: append(account(name, "system:node-proxier"), config),
		workload: onEveryNode(name, config, "/var/lib/kube-proxy", withXtablesLock(corev1.PodSpec{
			ServiceAccountName: name,
			Containers: []corev1.Container{{
				Name: name, Image: releases.KubeProxyImage(cluster.Version),
				Command:         []string{"/usr/local/bin/kube-proxy", "--config=/var/lib/kube-proxy/config.yaml", "--hostname-override=$(NODE_NAME)"},
				Env:             []corev1.EnvVar{fieldEnv("NODE_NAME", "spec.nodeName")},
				EnvFrom:         fromConfigMap(endpointConfig),
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				ReadinessProbe:  httpProbe("127.0.0.1", 10256, "/livez", 2),
				Resources:       requests("50m", "50Mi"),
			}},
		})),
	}
}
