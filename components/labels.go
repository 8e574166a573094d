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

// kubeletLabels leaves out those that would make a kubelet exit. They reach its Node through the API.
func kubeletLabels(poolName string, pool PoolArgs) map[string]string {
	labels := map[string]string{poolLabel: poolName, nodeLabel: ""}
	for key, value := range pool.Labels {
		if kubeletMaySet(key) {
			labels[key] = value
		}
	}
	return labels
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
