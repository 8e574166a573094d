// Package addons is what Slipway installs into a cluster, as typed Kubernetes
// objects that go in through pulumi-kubernetes.
package addons

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/utilities"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Cluster is what the add-ons need to know.
type Cluster struct {
	Version, Domain string
	PodCIDR         netip.Prefix
	// UnderlayMTU is a pod's MTU plus the overlay's overhead.
	UnderlayMTU int
	ServiceDNS  netip.Addr
	// CoreDNSImage is empty, and NodeLocalDNS zero, when that add-on is off.
	CoreDNSImage      string
	NodeLocalDNS      netip.Addr
	NodeLocalDNSImage string
}

// Deployer declares add-ons. Nothing is awaited here: the cluster's gates do that, and say why they wait.
type Deployer struct {
	// Name prefixes the resources' names.
	Name    string
	Options []pulumi.ResourceOption

	declared []byte
}

// PodNetwork declares kube-proxy and flannel. Both reach the API at its
// endpoint, because its Service does not work before they do.
func (d *Deployer) PodNetwork(ctx *pulumi.Context, cluster Cluster, endpoint pulumi.StringOutput, after []pulumi.Resource) ([]pulumi.Resource, error) {
	api := configMap(endpointConfig, nil)
	data := endpoint.ApplyT(func(endpoint string) (map[string]string, error) {
		host, port, err := net.SplitHostPort(endpoint)
		return map[string]string{"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}, err
	})
	config, err := d.declare(ctx, api, pulumi.Map{"data": data}, after)
	if err != nil {
		return nil, err
	}
	return d.declareAll(ctx, []pulumi.Resource{config}, kubeProxy(cluster), flannel(cluster))
}

// DNS declares CoreDNS and the node-local cache, where they are on.
func (d *Deployer) DNS(ctx *pulumi.Context, cluster Cluster, after []pulumi.Resource) ([]pulumi.Resource, error) {
	var enabled []addon
	if cluster.CoreDNSImage != "" {
		enabled = append(enabled, coreDNS(cluster))
	}
	if cluster.NodeLocalDNS.IsValid() {
		enabled = append(enabled, nodeLocalDNS(cluster))
	}
	return d.declareAll(ctx, after, enabled...)
}

// Digest changes when anything that was declared does.
func (d *Deployer) Digest() string { return digest(d.declared) }

func digest(content []byte) string { return fmt.Sprintf("%.6x", sha256.Sum256(content)) }

// addon is a workload, and what must exist before it.
type addon struct {
	support  []object
	workload object
}

type object interface {
	runtime.Object
	metav1.Object
}

func (d *Deployer) declareAll(ctx *pulumi.Context, after []pulumi.Resource, addons ...addon) ([]pulumi.Resource, error) {
	var workloads []pulumi.Resource
	for _, a := range addons {
		var support []pulumi.Resource
		for _, item := range a.support {
			resource, err := d.declare(ctx, item, nil, after)
			if err != nil {
				return nil, err
			}
			support = append(support, resource)
		}
		workload, err := d.declare(ctx, a.workload, nil, support)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, workload)
	}
	return workloads, nil
}

// declare registers an object by its type token. The SDK's own types would take a quarter of an hour to compile.
func (d *Deployer) declare(ctx *pulumi.Context, item object, unknown pulumi.Map, after []pulumi.Resource) (pulumi.Resource, error) {
	item.SetAnnotations(map[string]string{"pulumi.com/skipAwait": "true"})
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	d.declared = append(d.declared, text...)

	inputs := pulumi.ToMap(fields)
	maps.Copy(inputs, unknown)
	kind := item.GetObjectKind().GroupVersionKind()
	token := fmt.Sprintf("kubernetes:%s/%s:%s", cmp.Or(kind.Group, "core"), kind.Version, kind.Kind)
	var resource struct{ pulumi.CustomResourceState }
	options := utilities.PkgResourceDefaultOpts(slices.Concat(d.Options, []pulumi.ResourceOption{pulumi.DependsOn(after)}))
	return &resource, ctx.RegisterResource(token, d.Name+"-"+strings.TrimPrefix(item.GetName(), rolePrefix), inputs, &resource, options...)
}
