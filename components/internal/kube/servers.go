package kube

import (
	"context"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata"
)

const stopTimeout = time.Minute

func (c *client) Configure(ctx context.Context, configuration string) error {
	const key = "ClusterConfiguration"
	maps := c.core.ConfigMaps(metav1.NamespaceSystem)
	stored, err := maps.Get(ctx, "kubeadm-config", metav1.GetOptions{})
	if err != nil || stored.Data[key] == configuration {
		return err
	}
	stored.Data[key] = configuration
	_, err = maps.Update(ctx, stored, metav1.UpdateOptions{})
	return err
}

// StopServing cannot watch its pod: the kubelet reports through the very API server that stops.
func (c *client) StopServing(ctx context.Context, node rollout.Node, address string) error {
	_, err := c.core.Pods(metav1.NamespaceSystem).Create(ctx, addons.StopServing(node.Name), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	// An API server's first step towards its end is to leave the kubernetes Service.
	err = wait.PollUntilContextTimeout(ctx, time.Second, stopTimeout, true, func(ctx context.Context) (bool, error) {
		slice, err := c.all.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		return err == nil && !slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return slices.Contains(e.Addresses, address) }), nil
	})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(userdata.APIShutdown):
	}
	return ctx.Err()
}
