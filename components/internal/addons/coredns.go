package addons

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const corefile = `.:53 {
    errors
    health :8080 {
        lameduck 5s
    }
    ready :8181
    kubernetes %s in-addr.arpa ip6.arpa {
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf
    cache 30
    loop
    loadbalance
}
`

// coreDNS keeps the name kube-dns for its Service and pods, which other software looks for.
func coreDNS(cluster Cluster) addon {
	const name, app = "coredns", "kube-dns"
	config := configMap(name, map[string]string{"Corefile": fmt.Sprintf(corefile, cluster.Domain)})
	service := &corev1.Service{
		TypeMeta: kind("v1", "Service"), ObjectMeta: meta(app),
		Spec: corev1.ServiceSpec{
			ClusterIP: cluster.ServiceDNS.String(), Selector: selector(app).MatchLabels,
			Ports: []corev1.ServicePort{
				{Name: "dns", Port: 53, TargetPort: intstr.FromInt32(53), Protocol: corev1.ProtocolUDP},
				{Name: "dns-tcp", Port: 53, TargetPort: intstr.FromInt32(53), Protocol: corev1.ProtocolTCP},
				{Name: "metrics", Port: 9153, TargetPort: intstr.FromInt32(9153), Protocol: corev1.ProtocolTCP},
			},
		},
	}
	budget := &policyv1.PodDisruptionBudget{
		TypeMeta: kind("policy/v1", "PodDisruptionBudget"), ObjectMeta: meta(name),
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector(app), MaxUnavailable: new(intstr.FromInt32(1))},
	}
	container := dnsContainer(name, cluster.CoreDNSImage)
	container.ReadinessProbe, container.LivenessProbe = httpProbe("", 8181, "/ready", 2), httpProbe("", 8080, "/health", 15)

	return addon{
		support: append(accountWithRules(name,
			allow("", []string{"endpoints", "services", "pods", "namespaces"}, "list", "watch"),
			allow("discovery.k8s.io", []string{"endpointslices"}, "list", "watch"),
		), config, service, budget),
		workload: &appsv1.Deployment{
			TypeMeta: kind("apps/v1", "Deployment"), ObjectMeta: meta(name),
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(2)), Selector: selector(app),
				Template: podTemplate(app, config, "/etc/coredns", corev1.PodSpec{
					ServiceAccountName: name, PriorityClassName: "system-cluster-critical", DNSPolicy: corev1.DNSDefault,
					Containers: []corev1.Container{container},
					Tolerations: []corev1.Toleration{
						{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists},
						{Key: controlPlaneRole, Operator: corev1.TolerationOpExists},
					},
					Affinity: &corev1.Affinity{PodAntiAffinity: apart(selector(app))},
				}),
			},
		},
	}
}

func apart(pods *metav1.LabelSelector) *corev1.PodAntiAffinity {
	return &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
		Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: pods, TopologyKey: corev1.LabelHostname},
	}}}
}

func dnsContainer(name, image string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Args: []string{"-conf", "/etc/coredns/Corefile"}, Resources: requests("50m", "70Mi"),
		SecurityContext: &corev1.SecurityContext{
			ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_BIND_SERVICE"}},
		},
	}
}
