package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// These annotations are on users' Nodes, so neither may change.
const (
	stageAnnotation   = "slipway/retiring"
	appliedAnnotation = "slipway/applied"
)

func (c *client) Nodes(ctx context.Context) ([]rollout.Node, error) {
	list, err := c.core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	apiServers, err := c.staticPods(ctx, "kube-apiserver")
	if err != nil {
		return nil, err
	}
	serving := map[string]bool{}
	for _, pod := range apiServers {
		serving[pod.Spec.NodeName] = podReady(pod)
	}
	nodes := make([]rollout.Node, len(list.Items))
	for i, item := range list.Items {
		_, marked := item.Labels[controlPlaneLabel]
		nodes[i] = rollout.Node{
			Name: item.Name, Version: item.Status.NodeInfo.KubeletVersion, Labels: item.Labels,
			ServesAPI: marked && serving[item.Name], Stage: rollout.Stage(item.Annotations[stageAnnotation]),
		}
		nodes[i].NotReady, nodes[i].NotReadySince = whyNotReady(item)
		if applied := new(rollout.NodeSettings); json.Unmarshal([]byte(item.Annotations[appliedAnnotation]), applied) == nil {
			nodes[i].Applied = applied
		}
		if strings.HasPrefix(item.Spec.ProviderID, c.ProviderID) {
			nodes[i].InstanceID = path.Base(item.Spec.ProviderID)
		}
	}
	return nodes, nil
}

func whyNotReady(node corev1.Node) (why string, since time.Time) {
	conditions := map[corev1.NodeConditionType]corev1.NodeCondition{}
	for _, condition := range node.Status.Conditions {
		conditions[condition.Type] = condition
	}
	switch ready, reported := conditions[corev1.NodeReady]; {
	case !reported:
		return "its kubelet has not reported yet", node.CreationTimestamp.Time
	case ready.Status != corev1.ConditionTrue:
		return ready.Reason + ": " + ready.Message, ready.LastTransitionTime.Time
	case conditions[corev1.NodeNetworkUnavailable].Status != corev1.ConditionFalse:
		// The kubelet says Ready once it has a pod range. A pod that starts before the overlay hangs on its first connection.
		return "the pod network has not started on it; see flannel's pod in kube-system", ready.LastTransitionTime.Time
	}
	return "", time.Time{}
}

func (c *client) Settle(ctx context.Context, name string, previous, wanted rollout.NodeSettings) error {
	applied, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	return c.changeNode(ctx, name, func(node *corev1.Node) {
		for key := range previous.Labels {
			delete(node.Labels, key)
		}
		maps.Copy(node.Labels, wanted.Labels)
		ours := slices.Concat(previous.Taints, wanted.Taints)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(has corev1.Taint) bool {
			return slices.ContainsFunc(ours, func(t rollout.Taint) bool { return t.Key == has.Key && t.Effect == string(has.Effect) })
		})
		for _, taint := range wanted.Taints {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		// A cordon that someone else made stays.
		if node.Annotations[stageAnnotation] == string(rollout.StageDraining) {
			delete(node.Annotations, stageAnnotation)
			node.Spec.Unschedulable = false
		}
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, appliedAnnotation, string(applied))
	})
}

func (c *client) SetStage(ctx context.Context, name string, stage rollout.Stage) error {
	return c.changeNode(ctx, name, func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, stageAnnotation, string(stage))
	})
}

func (c *client) changeNode(ctx context.Context, name string, change func(*corev1.Node)) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(node)
		_, err = c.core.Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("updating Node %s: %w", name, err)
	}
	return nil
}

func (c *client) DeleteNode(ctx context.Context, name string) error {
	if err := c.core.Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Node %s: %w", name, err)
	}
	// Its pods would otherwise hold up DaemonSets until they are collected, a minute later.
	return c.core.Pods(metav1.NamespaceSystem).DeleteCollection(ctx,
		metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
}
