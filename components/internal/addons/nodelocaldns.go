package addons

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const cacheHealthPort = 9254

// Cluster names go to CoreDNS over TCP, which spares them conntrack's UDP races. Others go straight out.
const cacheCorefile = `%[1]s in-addr.arpa ip6.arpa {
    errors
    bind %[2]s
    cache 30 {
        denial 9984 5
    }
    forward . %[3]s {
        force_tcp
    }
    prometheus %[2]s:9253
}
. {
    errors
    bind %[2]s
    health %[2]s:%[4]d
    cache 30
    loop
    forward . /etc/resolv.conf
    prometheus %[2]s:9253
}
`

// nodeLocalDNS is stock CoreDNS. Userdata makes its link and its NOTRACK rules, so it needs no privileges.
func nodeLocalDNS(cluster Cluster) addon {
	const name = "node-local-dns"
	config := configMap(name, map[string]string{
		"Corefile": fmt.Sprintf(cacheCorefile, cluster.Domain, cluster.NodeLocalDNS, cluster.ServiceDNS, cacheHealthPort),
	})
	container := dnsContainer(name, cluster.NodeLocalDNSImage)
	container.ReadinessProbe = httpProbe(cluster.NodeLocalDNS.String(), cacheHealthPort, "/health", 2)
	container.LivenessProbe = httpProbe(cluster.NodeLocalDNS.String(), cacheHealthPort, "/health", 15)

	cache := onEveryNode(name, config, "/etc/coredns", corev1.PodSpec{
		AutomountServiceAccountToken: new(false), Containers: []corev1.Container{container},
	})
	// It is a node's only resolver. CoreDNS shares its ports, so the new pod can start beside the old.
	cache.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
	}
	cache.Spec.MinReadySeconds = 2
	return addon{support: []object{config}, workload: cache}
}
