package addons

import (
	_ "embed"
	"net/netip"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-iac/slipway/internal/releases"
)

var (
	//go:embed scripts/apply.sh
	applyScript string
	//go:embed scripts/stop-serving.sh
	stopServingScript string
)

// CacheStandIn takes the DNS cache's place in Host's rules. Each machine puts in the address that it booted with.
var CacheStandIn = netip.MustParseAddr("255.255.255.254")

// Host is what reaches a pool's running machines.
type Host struct {
	Pool string
	// Nodes selects them.
	Nodes               map[string]string
	IPTables, IP6Tables string
	SSHKeys             []string
}

// onHost runs the variable SCRIPT with the host's own bash, files and network.
const onHost = `nsenter -t 1 -m -u -n -- /bin/bash -c "$SCRIPT"`

func hostContainer(name, command string) corev1.Container {
	return corev1.Container{
		Name: name, Image: releases.ShellImage, Command: []string{"sh", "-ec", command}, Resources: requests("1m", "8Mi"),
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)}, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func hostPod(containers ...corev1.Container) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: containers, HostPID: true, HostNetwork: true, DNSPolicy: corev1.DNSDefault, PriorityClassName: "system-node-critical",
		Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(1)),
	}
}

// HostSettings declares a DaemonSet whose pods are Ready once they have applied the settings.
func (d *Deployer) HostSettings(ctx *pulumi.Context, host Host, after []pulumi.Resource) ([]pulumi.Resource, error) {
	name := "slipway-host-" + host.Pool
	config := configMap(name, map[string]string{
		"SCRIPT": applyScript, "CACHE_STAND_IN": regexp.QuoteMeta(CacheStandIn.String()), "IPTABLES": host.IPTables, "IP6TABLES": host.IP6Tables,
		"SSH_KEYS": strings.Join(append(host.SSHKeys, ""), "\n"),
	})
	apply := hostContainer("apply", onHost)
	apply.EnvFrom = fromConfigMap(name)
	idle := corev1.Container{Name: "idle", Image: releases.ShellImage, Command: []string{"sleep", "2147483647"}, Resources: requests("1m", "8Mi")}
	spec := hostPod(idle)
	spec.InitContainers, spec.NodeSelector = []corev1.Container{apply}, host.Nodes
	return d.declareAll(ctx, after, addon{support: []object{config}, workload: &appsv1.DaemonSet{
		TypeMeta: kind("apps/v1", "DaemonSet"), ObjectMeta: meta(name),
		Spec: appsv1.DaemonSetSpec{
			Selector: selector(name), Template: corev1.PodTemplateSpec{ObjectMeta: podMeta(name, config), Spec: spec},
			// They serve nothing, and one node that is down must not keep a revoked key on the others.
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))}},
		},
	}})
}

// StopServing returns a pod that ends the API server of a node.
func StopServing(node string) *corev1.Pod {
	stop := hostContainer("stop", onHost)
	stop.Env = []corev1.EnvVar{{Name: "SCRIPT", Value: literal(stopServingScript)}}
	pod := &corev1.Pod{ObjectMeta: meta("slipway-leave-" + node), Spec: hostPod(stop)}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = node, corev1.RestartPolicyNever
	return pod
}

// literal keeps the kubelet from expanding $(NAME) in a command or a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
