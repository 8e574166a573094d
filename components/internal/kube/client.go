// Package kube is the live side of a kubeadm cluster: its Nodes, its add-ons,
// and etcd through a port-forward.
package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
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
}

type client struct {
	Access
	config *rest.Config
	core   corev1client.CoreV1Interface
	all    kubernetes.Interface
}

// Connect makes a client for the endpoint, without dialling it.
func (a Access) Connect(endpoint string) (rollout.API, error) { return a.connect(endpoint) }

func (a Access) connect(endpoint string) (*client, error) {
	config := &rest.Config{
		Host: endpoint, Timeout: requestTimeout, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{
			CAData: []byte(a.CACertificate), CertData: []byte(a.Admin.Certificate), KeyData: []byte(a.Admin.Key),
		},
	}
	all, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &client{Access: a, config: config, core: all.CoreV1(), all: all}, nil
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

func (c *client) staticPods(ctx context.Context, component string) ([]corev1.Pod, error) {
	list, err := c.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane,component=" + component})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func podReady(pod corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
