package components

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// foundingSlack allows for the time between rendering the founder's userdata and its boot.
const foundingSlack = 15 * time.Minute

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
	machines []pulumi.Resource
	// deadline is fixed by its first call, which comes just before the machines are created.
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

	standalone, blueprint := c.ready != nil, c.blueprint
	if standalone {
		var err error
		if blueprint, err = c.addPool(poolName, given); err != nil {
			return nil, err
		}
	}
	hardware, err := c.place(ctx, blueprint, poolName)
	if err != nil {
		return nil, err
	}
	wanted := blueprint.wanted(poolName, c.identity.Secrets.DigestKey)
	wanted.Standalone, wanted.Zones = standalone, hardware.Zones
	p := &NodePoolComponent{
		name: name, cluster: c, plan: rollout.PlanPool(wanted, c.plan.Remaining),
		deadline: sync.OnceValue(func() time.Time { return time.Now().Add(wanted.BootTimeout) }),
	}
	if refused := refusals(p.plan); len(refused) > 0 {
		return nil, refused
	}
	if err := ctx.RegisterComponentResource("slipway:index:NodePoolComponent", name, p, opts...); err != nil {
		return nil, err
	}
	if standalone {
		warn(ctx, p, slices.DeleteFunc(slices.Clone(blueprint.Warnings), func(w Finding) bool { return slices.Contains(c.blueprint.Warnings, w) }))
	}
	if err := p.declareMachines(ctx, blueprint, hardware, ids.sources); err != nil {
		return nil, err
	}
	if !standalone {
		// The cluster declares the gate, after the pod network that it waits for.
		return p, nil
	}
	_, err = p.declareReadyGate(ctx, []pulumi.Resource{c.ready})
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

func (p *NodePoolComponent) declareMachines(ctx *pulumi.Context, blueprint *Blueprint, hardware infra.Hardware, sources []pulumi.Resource) error {
	c, poolName := p.cluster, p.plan.Pool.Name
	checksums, err := c.checksums(ctx, blueprint, poolName, p.plan.HasWork)
	if err != nil {
		return err
	}
	image, err := c.image(ctx, blueprint, p.plan)
	if err != nil {
		return err
	}
	for _, discard := range p.plan.Discard {
		c.log(ctx, p, fmt.Sprintf("%s is not part of the cluster and will be ended, because %s", discard.Machine.Name, discard.Reason))
	}
	p.prepared, err = c.newGate(ctx, p.name+"-prepare-pool", pulumi.Int(p.plan.Serial), p, []pulumi.Resource{c.prepared},
		func(ctx context.Context, _ bool) error {
			defer p.deadline()
			return c.live.PreparePool(ctx, p.plan)
		})
	if err != nil {
		return err
	}

	_, ranges := blueprint.Firewall()
	spec := infra.PoolSpec{Hardware: hardware, Boot: image, Firewall: blueprint.PoolFirewall(poolName), Ranges: ranges, Prepared: p.prepared}
	joiner := p.userdata(blueprint, checksums, false)
	for _, slot := range p.plan.Slots {
		machine := infra.MachineSpec{Slot: slot, Userdata: joiner}
		if !c.plan.Founded && slot.Name == c.plan.Founder {
			machine.Userdata = p.userdata(blueprint, checksums, true)
		}
		spec.Machines = append(spec.Machines, machine)
	}
	if p.plan.Pool.Grouped {
		spec.Group = &infra.GroupSpec{MaxSize: p.plan.Pool.Count, Tags: p.plan.Pool.Tags(0), Userdata: joiner}
	}
	declared, err := c.account.DeclarePool(ctx, p.name, spec, pulumi.Parent(p), pulumi.DependsOn(sources))
	if err != nil {
		return err
	}
	p.machines, p.Machines, p.SecurityGroupID = declared.Resources, declared.Addresses.ToStringMapOutput(), declared.SecurityGroupID
	p.Generation, p.Group = pulumi.String(p.plan.Pool.Generation).ToStringOutput(), pulumi.String(declared.Group).ToStringOutput()
	if !p.plan.Pool.Grouped {
		return nil
	}
	filled, err := c.newGate(ctx, p.name+"-fill-group", pulumi.Int(p.plan.Serial), p, slices.Concat(p.machines, []pulumi.Resource{p.prepared}),
		func(ctx context.Context, _ bool) error { return c.live.FillGroup(ctx, p.plan) })
	p.machines = append(p.machines, filled)
	return err
}

func (p *NodePoolComponent) userdata(blueprint *Blueprint, checksums map[string]string, founder bool) pulumi.StringOutput {
	return pulumi.ToSecret(p.cluster.apiHosts().ApplyT(func(hosts any) (string, error) {
		values := bootValues{secrets: p.cluster.identity.Secrets, checksums: checksums, hosts: hosts.(apiHosts)}
		if founder {
			values.foundUntil = time.Now().Add(foundingSlack + p.plan.Pool.BootTimeout)
		}
		packed, err := blueprint.packedUserdata(p.plan.Pool.Name, values)
		// Preview has checked an estimate. What is too large is never sent: Nova's refusal would quote it.
		if err = errors.Join(err, blueprint.checkUserdataSize(p.plan.Pool.Name, len(packed)).Err()); err != nil {
			return "", err
		}
		return base64.StdEncoding.EncodeToString(packed), nil
	})).(pulumi.StringOutput)
}

// declareReadyGate finishes the component.
func (p *NodePoolComponent) declareReadyGate(ctx *pulumi.Context, after []pulumi.Resource) (*gate, error) {
	c := p.cluster
	progress := c.progress(ctx, p)
	ready, err := c.newGate(ctx, p.name+"-await-nodes", pulumi.Int(p.plan.Serial), p, slices.Concat(after, p.machines, []pulumi.Resource{p.prepared}),
		func(ctx context.Context, _ bool) error {
			if err := c.live.AwaitPool(ctx, p.plan, p.deadline(), progress); err != nil || !p.plan.Pool.Standalone {
				return err
			}
			// The cluster's own last gate has passed already, and these nodes run add-ons too.
			return c.live.AwaitAddons(ctx, time.Now().Add(p.plan.Pool.BootTimeout))
		})
	if err != nil {
		return nil, err
	}
	return ready, ctx.RegisterResourceOutputs(p, pulumi.Map{
		"generation": p.Generation, "machines": p.Machines, "group": p.Group, "securityGroupId": p.SecurityGroupID, "ready": ready.passed,
	})
}
