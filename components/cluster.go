package components

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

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
	// answers is the first gate after which the API can be used.
	answers *gate
	// workersFollow must be done before a pool of workers is prepared, and podNetwork before one can be Ready.
	workersFollow, podNetwork []pulumi.Resource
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
	c, err := openCluster(ctx, name, args, opts)
	if err != nil {
		return nil, err
	}
	warn(ctx, c, c.blueprint.Warnings)
	for _, step := range []func(*pulumi.Context) error{c.makePlan, c.lookUp, c.declareNetwork, c.declarePreparation, c.declareNodes} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{
		"kubeconfig": c.Kubeconfig, "apiEndpoint": c.APIEndpoint, "caCertificate": c.CACertificate,
		"certificatesExpire": c.CertificatesExpire, "networkId": c.NetworkID, "subnetIds": c.SubnetIDs, "ready": c.ready.passed,
	})
}

// openCluster goes as far as knowing the cluster's secrets and its cloud.
func openCluster(ctx *pulumi.Context, name string, args *ClusterArgs, opts []pulumi.ResourceOption) (*ClusterComponent, error) {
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
	if err := c.declareSecrets(ctx); err != nil {
		return nil, err
	}
	return c, c.openCloud(ctx)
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
	secrets := c.identity.Secrets
	providerID, _, _ := strings.Cut(c.blueprint.site.ProviderID, "{")
	c.access = kube.Access{
		Cluster: c.blueprint.Args.Name, CACertificate: secrets.CA.Certificate, Admin: admin, EtcdCA: secrets.EtcdCA,
		ProviderID: providerID,
	}
	c.CACertificate = pulumi.String(secrets.CA.Certificate).ToStringOutput()
	c.CertificatesExpire = pulumi.String(admin.Expires().UTC().Format(time.RFC3339)).ToStringOutput()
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
