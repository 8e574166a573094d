package components

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata"
)

// What follows orders a cluster's machines, gates and add-ons. Both orders declare the same resources.

func (c *ClusterComponent) declarePreparation(ctx *pulumi.Context) (err error) {
	plan, progress := c.plan, c.progress(ctx, c)
	// The birth is in state by now, so the founder that this records always has one.
	c.prepared, err = c.newGate(ctx, c.name+"-prepare-cluster", clusterCause(plan), c, slices.Concat(c.network.Ready, []pulumi.Resource{c.network.Resource}),
		func(ctx context.Context, passedBefore bool) error {
			if passedBefore && plan.Unrecorded {
				return errors.New("the stack's state has a cluster of which the cloud holds no record; " +
					"if its network was deleted, run `pulumi destroy` and then `pulumi up`")
			}
			hosts, err := internals.UnsafeAwaitOutput(ctx, c.apiHosts())
			known, isKnown := hosts.Value.(apiHosts)
			if !isKnown {
				return errors.Join(errors.New("the API has no address"), err)
			}
			configuration, err := userdata.ClusterConfiguration(c.blueprint.node(plan.Pools[0].Pool.Name, bootValues{secrets: c.identity.Secrets, hosts: known}))
			if err != nil {
				return err
			}
			return c.live.PrepareCluster(ctx, plan, configuration, progress)
		})
	return err
}

// declared is what one of the two orders has declared.
type declared struct {
	api      *gate
	deployer *addons.Deployer
	// last is what the cluster's last gate comes after.
	last []pulumi.Resource
}

func (c *ClusterComponent) declareNodes(ctx *pulumi.Context) error {
	order := c.declareSideBySide
	if c.plan.InTurns {
		order = c.declareInTurns
	}
	d, err := order(ctx)
	if err != nil {
		return err
	}
	var patience time.Duration
	for _, name := range sortedKeys(c.NodePools) {
		pool := c.NodePools[name]
		hosts, err := pool.declareHostSettings(ctx, c.blueprint, d.deployer)
		if err != nil {
			return err
		}
		d.last, patience = append(d.last, hosts...), max(patience, pool.plan.Pool.BootTimeout)
	}
	snapshots, err := c.declareSnapshots(ctx, d.deployer, []pulumi.Resource{d.api})
	if err != nil {
		return err
	}
	progress := c.progress(ctx, c)
	c.ready, err = c.newGate(ctx, c.name+"-await-addons", clusterCause(c.plan).withAddons(d.deployer.Digest()), c, append(d.last, snapshots...),
		func(ctx context.Context, _ bool) error {
			if err := c.live.RetireRemoved(ctx, c.plan, false, progress); err != nil {
				return err
			}
			return c.live.AwaitAddons(ctx, time.Now().Add(patience))
		})
	return err
}

// declareSideBySide boots all machines at once. Then come the API, the pod network, Ready nodes and the other add-ons.
func (c *ClusterComponent) declareSideBySide(ctx *pulumi.Context) (d declared, err error) {
	var machines []pulumi.Resource
	for _, name := range sortedKeys(c.blueprint.Args.NodePools) {
		pool, err := c.declarePool(ctx, name, nil)
		if err != nil {
			return d, err
		}
		machines = append(append(machines, pool.prepared), pool.machines...)
	}
	if d, err = c.declareAPI(ctx, machines); err != nil {
		return d, err
	}
	for _, name := range sortedKeys(c.NodePools) {
		ready, err := c.NodePools[name].declareReadyGate(ctx, c.podNetwork, "")
		if err != nil {
			return d, err
		}
		d.last = append(d.last, ready)
	}
	dns, err := d.deployer.DNS(ctx, c.blueprint.addons(), d.last)
	d.last = append(d.last, dns...)
	return d, err
}

// declareInTurns has each pool of servers finish before the next begins. Then come the add-ons, and then the workers.
func (c *ClusterComponent) declareInTurns(ctx *pulumi.Context) (d declared, err error) {
	turn := []pulumi.Resource{c.prepared}
	for _, plan := range c.plan.Pools {
		if plan.Pool.Server && !plan.Pool.Removed {
			if turn, err = c.declareWholePool(ctx, plan.Pool.Name, turn); err != nil {
				return d, err
			}
		}
	}
	if d, err = c.declareAPI(ctx, turn); err != nil {
		return d, err
	}
	dns, err := d.deployer.DNS(ctx, c.blueprint.addons(), []pulumi.Resource{d.api})
	if err != nil {
		return d, err
	}
	if err := c.planWorkersAgain(ctx, d.api); err != nil {
		return d, err
	}
	c.workersFollow = slices.Concat(c.podNetwork, dns)
	d.last = slices.Clone(c.workersFollow)
	for _, plan := range c.plan.Pools {
		if !plan.Pool.Server && !plan.Pool.Removed {
			ready, err := c.declareWholePool(ctx, plan.Pool.Name, c.workersFollow)
			if err != nil {
				return d, err
			}
			d.last = append(d.last, ready...)
		}
	}
	return d, nil
}

func (c *ClusterComponent) declarePool(ctx *pulumi.Context, name string, after []pulumi.Resource) (pool *NodePoolComponent, err error) {
	plan := c.plan.Pools[slices.IndexFunc(c.plan.Pools, func(p rollout.PoolPlan) bool { return p.Pool.Name == name })]
	hardware := c.hardware[slices.IndexFunc(c.hardware, func(h infra.Hardware) bool { return h.Pool == name })]
	c.NodePools[name], err = c.newPool(ctx, c.name+"-"+name, poolRequest{c.blueprint, plan, hardware, c.sources, after}, pulumi.Parent(c))
	return c.NodePools[name], err
}

// declareWholePool returns the gate that ends it.
func (c *ClusterComponent) declareWholePool(ctx *pulumi.Context, name string, after []pulumi.Resource) ([]pulumi.Resource, error) {
	pool, err := c.declarePool(ctx, name, after)
	if err != nil {
		return nil, err
	}
	ready, err := pool.declareReadyGate(ctx, nil, "")
	return []pulumi.Resource{ready}, err
}

// declareAPI declares the gate for the API, its provider, and the pod network.
func (c *ClusterComponent) declareAPI(ctx *pulumi.Context, after []pulumi.Resource) (d declared, err error) {
	plan, progress := c.plan, c.progress(ctx, c)
	var deadlines []func() time.Time
	for _, pool := range c.NodePools {
		if pool.plan.Pool.Server {
			deadlines = append(deadlines, pool.deadline)
		}
	}
	d.api, err = c.newGate(ctx, c.name+"-await-api", clusterCause(plan), c, after, func(ctx context.Context, _ bool) error {
		latest := slices.MaxFunc(deadlines, func(a, b func() time.Time) int { return a().Compare(b()) })
		if err := c.live.AwaitAPI(ctx, plan, latest(), progress); err != nil {
			return err
		}
		return c.live.RetireRemoved(ctx, plan, true, progress)
	})
	if err != nil {
		return d, err
	}
	answers := d.api
	if plan.Founded {
		// A revoked key does not wait for a roll, which may be stuck.
		answers = c.prepared
	}
	c.Provider, err = kubernetes.NewProvider(ctx, c.name, &kubernetes.ProviderArgs{
		// Like the gates, it does not depend on DNS records, which may be new or not made yet.
		Kubeconfig: c.kubeconfigFor(c.network.Endpoint),
		// With it, a renewed kubeconfig replaces nothing.
		ClusterIdentifier: pulumi.String(c.identity.ID),
		// The provider fails if the API's schema takes 32 seconds, as it can from a busy new server.
		KubeClientSettings: kubernetes.KubeClientSettingsArgs{Timeout: pulumi.Int(180)},
	}, pulumi.Parent(c), pulumi.DependsOn([]pulumi.Resource{answers}))
	if err != nil {
		return d, err
	}
	c.answers, d.deployer = answers, c.newDeployer()
	nodeEndpoint := c.network.PrivateHost.ApplyT(c.blueprint.nodeEndpoint).(pulumi.StringOutput)
	c.podNetwork, err = d.deployer.PodNetwork(ctx, c.blueprint.addons(), nodeEndpoint, []pulumi.Resource{d.api})
	return d, err
}

func (c *ClusterComponent) newDeployer() *addons.Deployer {
	// Add-ons go with the network, so that a dead API cannot block a destroy.
	return &addons.Deployer{Name: c.name, Options: []pulumi.ResourceOption{pulumi.Parent(c), pulumi.Provider(c.Provider), pulumi.DeletedWith(c.network.Resource)}}
}
