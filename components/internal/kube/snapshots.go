package kube

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-iac/slipway/components/internal/addons"
)

// NewestSnapshot returns the last one that was saved on a server, and that server. Both are empty if there is none.
func (a Access) NewestSnapshot(ctx context.Context, endpoint string) (name, node string, err error) {
	c, err := a.connect(endpoint)
	if err != nil {
		return "", "", err
	}
	pods, err := c.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: addons.SnapshotSelector})
	if err != nil {
		return "", "", err
	}
	for _, pod := range pods.Items {
		// The first container saves it, and leaves its name as its message. Names sort by time.
		saved := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
		if len(saved) > 0 && saved[0].State.Terminated != nil && saved[0].State.Terminated.ExitCode == 0 {
			if message := strings.TrimSpace(saved[0].State.Terminated.Message); message > name {
				name, node = message, pod.Spec.NodeName
			}
		}
	}
	return name, node, nil
}
