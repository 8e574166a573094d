// Package kube is the live side of a kubeadm cluster: its Nodes, its add-ons,
// and etcd through a port-forward.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-iac/slipway/components/internal/pki"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const (
	requestTimeout    = 10 * time.Second
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
)

// Access is what it takes to talk to one cluster.
type Access struct {
	Cluster       string
	CACertificate string
	Admin, EtcdCA pki.Pair
	// ProviderID is how the provider ids of this cloud's Nodes begin.
	ProviderID string
	// AddonSelector is a label selector for the add-ons' workloads.
	AddonSelector string
}

type client struct {
	Access
	config *rest.Config
	core   corev1client.CoreV1Interface
	apps   appsv1client.AppsV1Interface
}

// Connect makes a client for the endpoint, without dialling it.
func (a Access) Connect(endpoint string) (rollout.API, error) {
	config := &rest.Config{
		Host: endpoint, Timeout: requestTimeout, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{
			CAData: []byte(a.CACertificate), CertData: []byte(a.Admin.Certificate), KeyData: []byte(a.Admin.Key),
		},
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	apps, err := appsv1client.NewForConfig(config)
	return &client{Access: a, config: config, core: core, apps: apps}, err
}

func (c *client) Answers(ctx context.Context) error {
	// client-go would retry a dropped connection for ten seconds, and the caller polls anyway.
	get := func(path string) error { return c.core.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error() }
	if err := get("/readyz/etcd"); err != nil {
		return err
	}
	// kubeadm writes cluster-info last, so a cluster that has it can be joined.
	return get("/api/v1/namespaces/kube-public/configmaps/cluster-info")
}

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
			NotReady: whyNotReady(item), ServesAPI: marked && serving[item.Name],
		}
		if strings.HasPrefix(item.Spec.ProviderID, c.ProviderID) {
			nodes[i].InstanceID = path.Base(item.Spec.ProviderID)
		}
	}
	return nodes, nil
}

func (c *client) SetLabels(ctx context.Context, node string, labels map[string]string) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
	if err != nil {
		return err
	}
	if _, err := c.core.Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("labelling Node %s: %w", node, err)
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

func (c *client) staticPods(ctx context.Context, component string) ([]corev1.Pod, error) {
	list, err := c.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane,component=" + component})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func whyNotReady(node corev1.Node) string {
	conditions := map[corev1.NodeConditionType]corev1.NodeCondition{}
	for _, condition := range node.Status.Conditions {
		conditions[condition.Type] = condition
	}
	switch ready, reported := conditions[corev1.NodeReady]; {
	case !reported:
		return "its kubelet has not reported yet"
	case ready.Status != corev1.ConditionTrue:
		return ready.Reason + ": " + ready.Message
	case conditions[corev1.NodeNetworkUnavailable].Status != corev1.ConditionFalse:
		// The kubelet says Ready once it has a pod range. A pod that starts before the overlay hangs on its first connection.
		return "the pod network has not started on it; see flannel's pod in kube-system"
	}
	return ""
}

func podReady(pod corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
