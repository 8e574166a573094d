package components

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/kube"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// ClusterComponent is a Kubernetes cluster. `pulumi up` succeeds only once its
// nodes are Ready and its add-ons available.
type ClusterComponent struct {
	pulumi.ResourceState

	// Kubeconfig is the administrator's, and secret. It is known before any machine has booted.
	Kubeconfig    pulumi.StringOutput
	APIEndpoint   pulumi.StringOutput
	CACertificate pulumi.StringOutput
	// CertificatesExpire is when the kubeconfig's certificate ends, in RFC 3339.
	CertificatesExpire pulumi.StringOutput
	NetworkID          pulumi.StringOutput
	SubnetIDs          pulumi.StringArrayOutput
	// Provider deploys to the cluster, once its API answers.
	Provider *kubernetes.Provider
	// NodePools are those of ClusterArgs.NodePools.
	NodePools map[string]*NodePoolComponent

	name      string
	blueprint *Blueprint
	identity  identity
	access    kube.Access
	account   infra.Account
	live      rollout.Cluster
	// sources are the user's resources whose ids are in the arguments.
	sources []pulumi.Resource
	// hardware is that of the cluster's own pools.
	hardware []infra.Hardware
	plan     rollout.ClusterPlan
	network  *infra.Network
	prepared *gate
	// ready is nil while the cluster declares its own pools.
	ready *gate

	// declaring guards the account and the three maps, for pools that are declared side by side.
	declaring     sync.Mutex
	addedPools    map[string]PoolArgs
	keptChecksums map[string]string
	keptImages    map[string]infra.Image
	lastStates    sync.Map
}

// NewClusterComponent declares a cluster. Bad arguments, and changes that cannot
// be made safely, give [Findings] before any machine is touched.
func NewClusterComponent(ctx *pulumi.Context, name string, args *ClusterArgs, opts ...pulumi.ResourceOption) (*ClusterComponent, error) {
	ids := resolver{ctx: ctx}
	given := ids.cluster(*cmp.Or(args, &ClusterArgs{}))
	if ids.err != nil {
		return nil, ids.err
	}
	given.Name = cmp.Or(given.Name, name)
	blueprint, err := NewBlueprint(given)
	if err != nil {
		return nil, err
	}
	c := &ClusterComponent{
		NodePools: map[string]*NodePoolComponent{}, name: name, blueprint: blueprint, sources: ids.sources,
		addedPools: map[string]PoolArgs{}, keptChecksums: map[string]string{}, keptImages: map[string]infra.Image{},
	}
	if err := ctx.RegisterComponentResource("slipway:index:ClusterComponent", name, c, opts...); err != nil {
		return nil, err
	}
	warn(ctx, c, blueprint.Warnings)
	for _, step := range []func(*pulumi.Context) error{
		c.declareSecrets, c.openCloud, c.makePlan, c.lookUp, c.declareNetwork, c.declarePreparation, c.declarePools, c.declareAddons,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{
		"kubeconfig": c.Kubeconfig, "apiEndpoint": c.APIEndpoint, "caCertificate": c.CACertificate,
		"certificatesExpire": c.CertificatesExpire, "networkId": c.NetworkID, "subnetIds": c.SubnetIDs, "ready": c.ready.passed,
	})
}

func (c *ClusterComponent) declareSecrets(ctx *pulumi.Context) (err error) {
	now := time.Now()
	if c.identity, err = c.keepIdentity(ctx, now); err != nil {
		return err
	}
	admin, err := c.keepAdmin(ctx, now)
	if err != nil {
		return err
	}
	certificate, err := admin.TLS()
	if err != nil {
		return fmt.Errorf("reading the administrator's certificate: %w", err)
	}
	secrets := c.identity.Secrets
	providerID, _, _ := strings.Cut(c.blueprint.site.ProviderID, "{")
	c.access = kube.Access{
		Cluster: c.blueprint.Args.Name, CACertificate: secrets.CA.Certificate, Admin: admin, EtcdCA: secrets.EtcdCA,
		ProviderID: providerID, AddonSelector: addons.Selector,
	}
	c.CACertificate = pulumi.String(secrets.CA.Certificate).ToStringOutput()
	c.CertificatesExpire = pulumi.String(certificate.Leaf.NotAfter.UTC().Format(time.RFC3339)).ToStringOutput()
	return nil
}

func (c *ClusterComponent) declareNetwork(ctx *pulumi.Context) (err error) {
	if c.network != nil {
		return nil
	}
	c.network, err = c.account.DeclareNetwork(ctx, c.blueprint.networkSpec(c.hardware), pulumi.Parent(c), pulumi.DependsOn(c.sources))
	if err != nil {
		return err
	}
	c.NetworkID, c.SubnetIDs = c.network.ID, c.network.SubnetIDs
	c.APIEndpoint = c.network.Endpoint.ApplyT(c.blueprint.kubeconfigEndpoint).(pulumi.StringOutput)
	c.Kubeconfig = c.kubeconfigFor(c.APIEndpoint)
	c.tellRecords(ctx)
	return nil
}

func (c *ClusterComponent) kubeconfigFor(endpoint pulumi.StringOutput) pulumi.StringOutput {
	return pulumi.ToSecret(endpoint.ApplyT(c.access.Kubeconfig)).(pulumi.StringOutput)
}

func (c *ClusterComponent) declarePreparation(ctx *pulumi.Context) (err error) {
	// The birth is in state by now, so the founder that this records always has one.
	c.prepared, err = c.newGate(ctx, c.name+"-prepare-cluster", pulumi.Int(c.plan.Serial), c, slices.Concat(c.network.Ready, []pulumi.Resource{c.network.Resource}),
		func(ctx context.Context, passedBefore bool) error {
			if passedBefore && c.plan.Unrecorded {
				return errors.New("the stack's state has a cluster of which the cloud holds no record; " +
					"if its network was deleted, run `pulumi destroy` and then `pulumi up`")
			}
			return c.live.PrepareCluster(ctx, c.plan)
		})
	return err
}

func (c *ClusterComponent) declarePools(ctx *pulumi.Context) (err error) {
	for _, pool := range sortedKeys(c.blueprint.Args.NodePools) {
		c.NodePools[pool], err = NewNodePoolComponent(ctx, c.name+"-"+pool,
			&NodePoolArgs{Cluster: c, Name: pool, PoolArgs: c.blueprint.given.NodePools[pool]}, pulumi.Parent(c))
		if err != nil {
			return err
		}
	}
	return nil
}

// declareAddons orders what follows the machines: the API, the pod network, Ready nodes, the other add-ons.
func (c *ClusterComponent) declareAddons(ctx *pulumi.Context) error {
	api, err := c.declareAPIGate(ctx)
	if err != nil {
		return err
	}
	c.Provider, err = kubernetes.NewProvider(ctx, c.name, &kubernetes.ProviderArgs{
		// Like the gates, it does not depend on DNS records, which may be new or not made yet.
		Kubeconfig: c.kubeconfigFor(c.network.Endpoint),
		// With it, a renewed kubeconfig replaces nothing.
		ClusterIdentifier: pulumi.String(c.identity.ID),
		// The provider fails if the API's schema takes 32 seconds, as it can from a busy new server.
		KubeClientSettings: kubernetes.KubeClientSettingsArgs{Timeout: pulumi.Int(180)},
	}, pulumi.Parent(c), pulumi.DependsOn([]pulumi.Resource{api}))
	if err != nil {
		return err
	}
	// Add-ons go with the network, so that a dead API cannot block a destroy.
	deployer := addons.Deployer{Name: c.name, Options: []pulumi.ResourceOption{
		pulumi.Parent(c), pulumi.Provider(c.Provider), pulumi.DeletedWith(c.network.Resource),
	}}
	cluster := c.blueprint.addons()

	nodeEndpoint := c.network.PrivateHost.ApplyT(c.blueprint.nodeEndpoint).(pulumi.StringOutput)
	podNetwork, err := deployer.PodNetwork(ctx, cluster, nodeEndpoint, []pulumi.Resource{api})
	if err != nil {
		return err
	}
	var nodesReady []pulumi.Resource
	var patience time.Duration
	for _, name := range sortedKeys(c.NodePools) {
		ready, err := c.NodePools[name].declareReadyGate(ctx, podNetwork)
		if err != nil {
			return err
		}
		nodesReady, patience = append(nodesReady, ready), max(patience, c.NodePools[name].plan.Pool.BootTimeout)
	}
	dns, err := deployer.DNS(ctx, cluster, nodesReady)
	if err != nil {
		return err
	}
	c.ready, err = c.newGate(ctx, c.name+"-await-addons", pulumi.Sprintf("%d %s", c.plan.Serial, deployer.Digest()), c, append(dns, nodesReady...),
		func(ctx context.Context, _ bool) error { return c.live.AwaitAddons(ctx, time.Now().Add(patience)) })
	return err
}

func (c *ClusterComponent) declareAPIGate(ctx *pulumi.Context) (*gate, error) {
	var pools []*NodePoolComponent
	var machines []pulumi.Resource
	for _, name := range sortedKeys(c.NodePools) {
		pool := c.NodePools[name]
		pools, machines = append(pools, pool), append(append(machines, pool.prepared), pool.machines...)
	}
	progress := c.progress(ctx, pools...)
	return c.newGate(ctx, c.name+"-await-api", pulumi.Int(c.plan.Serial), c, machines, func(ctx context.Context, _ bool) error {
		var deadline time.Time
		for _, pool := range pools {
			if pool.plan.Pool.Server && pool.deadline().After(deadline) {
				deadline = pool.deadline()
			}
		}
		return c.live.AwaitAPI(ctx, c.plan, deadline, progress)
	})
}
