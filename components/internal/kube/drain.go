package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// deadNodePatience is how long a pod is waited for on a Node that is not Ready, whose kubelet will never confirm its end.
const deadNodePatience = 10 * time.Second

func (c *client) Drain(ctx context.Context, node rollout.Node, options rollout.Drain) error {
	limited, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	if node.NotReady != "" && options.SkipWaitForDeleteTimeout == 0 {
		options.SkipWaitForDeleteTimeout = deadNodePatience
	}
	helper := &drain.Helper{
		Ctx: limited, Client: c.all, Out: io.Discard, ErrOut: io.Discard,
		// A pod with no controller ends with its machine either way, and so at least ends in good order.
		Force: true, IgnoreAllDaemonSets: true,
		Timeout: options.Timeout, GracePeriodSeconds: seconds(options.GracePeriod), SkipWaitForDeleteTimeoutSeconds: seconds(options.SkipWaitForDeleteTimeout),
		DeleteEmptyDirData: options.DeleteEmptyDirData, DisableEviction: options.DisableEviction,
	}
	var last error
	for limited.Err() == nil {
		pods, errs := helper.GetPodsForDeletion(node.Name)
		if last = errors.Join(errs...); last != nil && strings.Contains(last.Error(), "delete-emptydir-data") {
			return fmt.Errorf("%w; if their data may be lost, set the pool's drain.deleteEmptyDirData", last)
		} else if last == nil {
			if last = helper.DeleteOrEvictPods(pods.Pods()); last == nil {
				return nil
			}
		}
		select {
		case <-limited.Done():
		case <-time.After(time.Second):
		}
	}
	helper.Ctx = ctx
	left, err := c.undrained(ctx, helper, node.Name)
	if err != nil || len(left) == 0 {
		return errors.Join(fmt.Errorf("gave up after %s", options.Timeout), last, err)
	}
	return fmt.Errorf("gave up after %s (drain.timeout) waiting for:\n  %s", options.Timeout, strings.Join(left, "\n  "))
}

func seconds(duration time.Duration) int {
	if duration < 0 {
		return -1
	}
	return int(math.Ceil(duration.Seconds()))
}

// undrained says which pods are left, and why. kubectl's own error names no budget.
func (c *client) undrained(ctx context.Context, helper *drain.Helper, node string) ([]string, error) {
	pods, errs := helper.GetPodsForDeletion(node)
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	var left []string
	for _, pod := range pods.Pods() {
		why, err := c.whyPodStays(ctx, pod)
		if err != nil {
			return nil, err
		}
		left = append(left, fmt.Sprintf("pod %s/%s: %s", pod.Namespace, pod.Name, why))
	}
	return left, nil
}

func (c *client) whyPodStays(ctx context.Context, pod corev1.Pod) (string, error) {
	if pod.DeletionTimestamp != nil {
		return "it was evicted, and has not ended yet", nil
	}
	budgets, err := c.all.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	var reasons []string
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			reasons = append(reasons, fmt.Sprintf("PodDisruptionBudget %s/%s needs %d healthy pods, and has %d",
				budget.Namespace, budget.Name, budget.Status.DesiredHealthy, budget.Status.CurrentHealthy))
		}
	}
	if len(reasons) == 0 {
		return "it could not be evicted, although no budget covers it", nil
	}
	return strings.Join(reasons, "; "), nil
}
