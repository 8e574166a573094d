package addons

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	partOfLabel = "app.kubernetes.io/part-of"
	// Selector matches every object of every add-on.
	Selector = partOfLabel + "=slipway"

	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	rolePrefix       = "slipway:"
	endpointConfig   = "api-endpoint"
)

func clusterMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{partOfLabel: "slipway"}}
}

func meta(name string) metav1.ObjectMeta {
	m := clusterMeta(name)
	m.Namespace = metav1.NamespaceSystem
	return m
}

func kind(apiVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: name}
}

func configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: kind("v1", "ConfigMap"), ObjectMeta: meta(name), Data: data}
}

// account returns a service account with a built-in cluster role.
func account(name, role string) []object {
	return []object{
		&corev1.ServiceAccount{TypeMeta: kind("v1", "ServiceAccount"), ObjectMeta: meta(name)},
		&rbacv1.ClusterRoleBinding{
			TypeMeta: kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"), ObjectMeta: clusterMeta(rolePrefix + name),
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: name, Namespace: metav1.NamespaceSystem}},
		},
	}
}

// accountWithRules returns a service account with a cluster role of its own.
func accountWithRules(name string, rules ...rbacv1.PolicyRule) []object {
	return append(account(name, rolePrefix+name), &rbacv1.ClusterRole{
		TypeMeta: kind("rbac.authorization.k8s.io/v1", "ClusterRole"), ObjectMeta: clusterMeta(rolePrefix + name), Rules: rules,
	})
}

func allow(group string, resources []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": app}}
}

// podTemplate mounts the configuration into the one container.
func podTemplate(app string, config *corev1.ConfigMap, folder string, spec corev1.PodSpec) corev1.PodTemplateSpec {
	spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}},
	}})
	container := &spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "config", MountPath: folder, ReadOnly: true})
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	return corev1.PodTemplateSpec{ObjectMeta: podMeta(app, config), Spec: spec}
}

// podMeta rolls the pods when the configuration changes.
func podMeta(app string, config *corev1.ConfigMap) metav1.ObjectMeta {
	content, _ := json.Marshal(config.Data) // A map of strings always encodes.
	return metav1.ObjectMeta{Labels: selector(app).MatchLabels, Annotations: map[string]string{"checksum/config": digest(content)}}
}

// onEveryNode runs a pod on each node's own network, whatever its taints.
func onEveryNode(name string, config *corev1.ConfigMap, folder string, spec corev1.PodSpec) *appsv1.DaemonSet {
	spec.HostNetwork, spec.DNSPolicy = true, corev1.DNSDefault
	spec.PriorityClassName = "system-node-critical"
	spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return &appsv1.DaemonSet{
		TypeMeta: kind("apps/v1", "DaemonSet"), ObjectMeta: meta(name),
		Spec: appsv1.DaemonSetSpec{Selector: selector(name), Template: podTemplate(name, config, folder, spec)},
	}
}

// withXtablesLock shares the node's iptables lock with the one container.
func withXtablesLock(spec corev1.PodSpec) corev1.PodSpec {
	const name, path = "xtables-lock", "/run/xtables.lock"
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathFileOrCreate)},
	}})
	container := &spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	return spec
}

func fromConfigMap(name string) []corev1.EnvFromSource {
	return []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}
}

func fieldEnv(name, field string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}}}
}

func httpProbe(host string, port int32, path string, periodSeconds int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: host, Port: intstr.FromInt32(port), Path: path}},
		PeriodSeconds: periodSeconds, TimeoutSeconds: 5, FailureThreshold: 5,
	}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
	}}
}
