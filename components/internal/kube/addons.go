package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

type workload struct {
	meta                       metav1.ObjectMeta
	selector                   *metav1.LabelSelector
	observedGeneration         int64
	wanted, updated, available int32
	// total includes pods of the previous version.
	total int32
}

func (w workload) rolledOut() bool {
	return w.observedGeneration >= w.meta.Generation &&
		w.updated >= w.wanted && w.available >= w.wanted && w.total <= w.updated
}

func (c *client) UnavailableAddons(ctx context.Context) ([]string, error) {
	workloads, err := c.addonWorkloads(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(workloads, func(w workload) bool { return w.meta.Name == addons.NetworkName }) {
		return nil, rollout.ErrNoAddons
	}
	var unavailable []string
	for _, w := range workloads {
		if w.rolledOut() {
			continue
		}
		pods, err := c.core.Pods(w.meta.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(w.selector)})
		if err != nil {
			return nil, err
		}
		lines := []string{fmt.Sprintf("%s: %d of %d pods are updated and available", w.meta.Name, min(w.updated, w.available), w.wanted)}
		for _, pod := range pods.Items {
			if !podReady(pod) {
				lines = append(lines, fmt.Sprintf("%s on node %q: %s", pod.Name, pod.Spec.NodeName, whyPodWaits(pod)))
			}
		}
		unavailable = append(unavailable, strings.Join(lines, "\n    "))
	}
	return unavailable, nil
}

func (c *client) addonWorkloads(ctx context.Context) ([]workload, error) {
	ours := metav1.ListOptions{LabelSelector: addons.Selector}
	daemonSets, err := c.all.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, ours)
	if err != nil {
		return nil, err
	}
	deployments, err := c.all.AppsV1().Deployments(metav1.NamespaceSystem).List(ctx, ours)
	if err != nil {
		return nil, err
	}
	var workloads []workload
	for _, d := range daemonSets.Items {
		workloads = append(workloads, workload{
			meta: d.ObjectMeta, selector: d.Spec.Selector, observedGeneration: d.Status.ObservedGeneration,
			wanted: d.Status.DesiredNumberScheduled, updated: d.Status.UpdatedNumberScheduled,
			available: d.Status.NumberAvailable, total: d.Status.CurrentNumberScheduled,
		})
	}
	for _, d := range deployments.Items {
		workloads = append(workloads, workload{
			meta: d.ObjectMeta, selector: d.Spec.Selector, observedGeneration: d.Status.ObservedGeneration,
			wanted: *d.Spec.Replicas, updated: d.Status.UpdatedReplicas, available: d.Status.AvailableReplicas, total: d.Status.Replicas,
		})
	}
	return workloads, nil
}

func whyPodWaits(pod corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if last := container.LastTerminationState.Terminated; last != nil && last.ExitCode != 0 && last.Message != "" {
			return fmt.Sprintf("%s failed: %s", container.Name, strings.TrimSpace(last.Message))
		}
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSpace(waiting.Reason + " " + waiting.Message)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Status != corev1.ConditionTrue && condition.Message != "" {
			return condition.Message
		}
	}
	return string(pod.Status.Phase)
}
