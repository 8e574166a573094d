package components

import (
	"slices"
	"strings"

	"github.com/slipway-iac/slipway/userdata"
)

const (
	poolLabel        = "node.kubernetes.io/pool"
	nodeLabel        = "node.kubernetes.io/node"
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

// splitLabels separates the labels that a kubelet sets from those that would make it exit.
func splitLabels(poolName string, pool PoolArgs) (kubelet, api map[string]string) {
	kubelet, api = map[string]string{poolLabel: poolName, nodeLabel: ""}, map[string]string{}
	for key, value := range pool.Labels {
		if kubeletMaySet(key) {
			kubelet[key] = value
		} else {
			api[key] = value
		}
	}
	return kubelet, api
}

func kubeletMaySet(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	within := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	return !hasDomain || within("node.kubernetes.io") || within("kubelet.kubernetes.io") || !within("kubernetes.io") && !within("k8s.io")
}

// nodeTaints are the pool's, and the one that keeps pods off a server that is not also a worker.
func nodeTaints(pool PoolArgs) []userdata.Taint {
	var taints []userdata.Taint
	for _, taint := range pool.Taints {
		taints = append(taints, userdata.Taint(taint))
	}
	reserve := userdata.Taint{Key: controlPlaneRole, Effect: "NoSchedule"}
	given := slices.ContainsFunc(taints, func(t userdata.Taint) bool { return t.Key == reserve.Key && t.Effect == reserve.Effect })
	if !slices.Contains(pool.Roles, RoleWorker) && !given {
		taints = append(taints, reserve)
	}
	return taints
}
