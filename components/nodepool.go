package components

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// NodePoolArgs describes a pool of a cluster. The cluster's Nodes defaults apply to it.
type NodePoolArgs struct {
	Cluster *ClusterComponent
	// Name is the pool's within its cluster. It defaults to the component's.
	Name string
	PoolArgs
}

// NodePoolComponent is a set of machines that are all alike.
type NodePoolComponent struct {
	pulumi.ResourceState

	// Generation is a hash of the pool's boot settings.
	Generation pulumi.StringOutput
	// Machines maps each machine's name to its private address. An Auto Scaling group has none, but a name in Group.
	Machines        pulumi.StringMapOutput
	Group           pulumi.StringOutput
	SecurityGroupID pulumi.StringOutput

	name     string
	cluster  *ClusterComponent
	plan     rollout.PoolPlan
	prepared *gate
	// rules are its security group's, and machines all that must exist before it can be Ready.
	rules, machines []pulumi.Resource
	// deadline is that of the machines that are created last.
	deadline func() time.Time
}

// NewNodePoolComponent declares a pool of workers. Servers belong in ClusterArgs.NodePools.
func NewNodePoolComponent(ctx *pulumi.Context, name string, args *NodePoolArgs, opts ...pulumi.ResourceOption) (*NodePoolComponent, error) {
	if args == nil || args.Cluster == nil {
		return nil, errors.New("NodePoolArgs.Cluster is required")
	}
	c, poolName := args.Cluster, cmp.Or(args.Name, name)
	ids := resolver{ctx: ctx, sources: slices.Clone(c.sources)}
	given := ids.pool(args.PoolArgs)
	if ids.err != nil {
		return nil, ids.err
	}
	c.declaring.Lock()
	defer c.declaring.Unlock()

	blueprint, err := c.addPool(poolName, given)
	if err != nil {
		return nil, err
	}
	hardware, err := c.place(ctx, blueprint, poolName)
	if err != nil {
		return nil, err
	}
	wanted := blueprint.wanted(poolName, c.identity.Secrets.DigestKey)
	wanted.Standalone, wanted.Zones = true, hardware.Zones
	plan := rollout.PlanPool(wanted, c.plan.Remaining)
	if refused := refusePools(c.plan.Remaining, plan); len(refused) > 0 {
		return nil, refused
	}
	p, err := c.newPool(ctx, name, poolRequest{blueprint, plan, hardware, ids.sources, c.workersFollow}, opts...)
	if err != nil {
		return nil, err
	}
	warn(ctx, p, slices.DeleteFunc(slices.Clone(blueprint.Warnings), func(w Finding) bool { return slices.Contains(c.blueprint.Warnings, w) }))
	c.explain(ctx, plan)
	deployer := c.newDeployer()
	hosts, err := p.declareHostSettings(ctx, blueprint, deployer)
	if err != nil {
		return nil, err
	}
	_, err = p.declareReadyGate(ctx, slices.Concat(c.podNetwork, hosts), deployer.Digest())
	return p, err
}

// addPool checks a pool together with the cluster and with the pools that were added before it.
func (c *ClusterComponent) addPool(name string, pool PoolArgs) (*Blueprint, error) {
	args, path := c.blueprint.given, "nodePools."+name
	args.NodePools = merged(args.NodePools, c.addedPools)
	if _, taken := args.NodePools[name]; taken {
		return nil, Findings{{Path: path, Problem: "is already a pool of this cluster; choose another name"}}
	}
	args.NodePools[name] = pool
	blueprint, err := newBlueprint(args, c.blueprint.defaults)
	if err != nil {
		return nil, err
	}
	if blueprint.Args.NodePools[name].isServer() {
		return nil, Findings{{Path: path + ".roles", Problem: "makes servers, which only the cluster can; move the pool to ClusterArgs.NodePools"}}
	}
	c.addedPools[name] = pool
	return blueprint, nil
}

// declareHostSettings follows the security groups' new rules. Their old ones go last of all, so no port is shut on the way.
func (p *NodePoolComponent) declareHostSettings(ctx *pulumi.Context, blueprint *Blueprint, deployer *addons.Deployer) ([]pulumi.Resource, error) {
	host, err := blueprint.host(p.plan.Pool.Name)
	if err != nil {
		return nil, err
	}
	return deployer.HostSettings(ctx, host, append([]pulumi.Resource{p.cluster.answers}, p.rules...))
}

// declareReadyGate finishes the component. A pool that is apart from its cluster gives the digest of its add-ons, and waits for them itself.
func (p *NodePoolComponent) declareReadyGate(ctx *pulumi.Context, after []pulumi.Resource, ownAddons string) (*gate, error) {
	c := p.cluster
	progress := c.progress(ctx, p)
	ready, err := c.newGate(ctx, p.name+"-await-nodes", poolCause(p.plan).withAddons(ownAddons), p, slices.Concat(after, p.machines, []pulumi.Resource{p.prepared}),
		func(ctx context.Context, _ bool) error {
			if err := c.live.FinishPool(ctx, p.plan, p.deadline(), progress); err != nil || ownAddons == "" {
				return err
			}
			return c.live.AwaitAddons(ctx, time.Now().Add(p.plan.Pool.BootTimeout))
		})
	if err != nil {
		return nil, err
	}
	return ready, ctx.RegisterResourceOutputs(p, pulumi.Map{
		"generation": p.Generation, "machines": p.Machines, "group": p.Group, "securityGroupId": p.SecurityGroupID, "ready": ready.passed,
	})
}
