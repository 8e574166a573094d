package components

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/userdata"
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
	// Machines maps each machine's name, which is also its Node's, to its private address.
	Machines        pulumi.StringMapOutput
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
	c.declaring.Lock()
	defer c.declaring.Unlock()

	standalone, blueprint := c.ready != nil, c.blueprint
	if standalone {
		var err error
		if blueprint, err = c.addPool(poolName, args.PoolArgs); err != nil {
			return nil, err
		}
	}
	wanted := blueprint.wanted(poolName, c.identity.Secrets.DigestKey)
	wanted.Standalone = standalone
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
	for _, warning := range blueprint.Warnings {
		if !slices.Contains(c.blueprint.Warnings, warning) && strings.HasPrefix(warning.Path, "nodePools."+poolName+".") {
			_ = ctx.Log.Warn(warning.String(), &pulumi.LogArgs{Resource: p})
		}
	}
	if err := p.declareMachines(ctx, blueprint); err != nil {
		return nil, err
	}
	if !standalone {
		// The cluster declares the gate, after the pod network that it waits for.
		return p, nil
	}
	_, err := p.declareReadyGate(ctx, []pulumi.Resource{c.ready})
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

func (p *NodePoolComponent) declareMachines(ctx *pulumi.Context, blueprint *Blueprint) error {
	c, poolName := p.cluster, p.plan.Pool.Name
	checksums, err := c.checksums(ctx, blueprint, poolName, p.plan.HasWork)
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
	spec := infra.PoolSpec{Name: poolName, Network: c.network, Firewall: blueprint.PoolFirewall(poolName), Ranges: ranges, Prepared: p.prepared}
	joiner := p.userdata(blueprint, checksums, false)
	for _, slot := range p.plan.Slots {
		machine := infra.MachineSpec{Name: slot.Name, Tags: slot.Tags, Userdata: joiner}
		if !c.plan.Founded && slot.Name == c.plan.Founder {
			machine.Userdata = p.userdata(blueprint, checksums, true)
		}
		spec.Machines = append(spec.Machines, machine)
	}
	declared, err := blueprint.Args.Cloud.DeclarePool(ctx, p.name, spec, pulumi.Parent(p))
	if err != nil {
		return err
	}
	p.machines, p.Machines, p.SecurityGroupID = declared.Machines, declared.Addresses.ToStringMapOutput(), declared.SecurityGroupID
	p.Generation = pulumi.String(p.plan.Pool.Generation).ToStringOutput()
	return nil
}

func (p *NodePoolComponent) userdata(blueprint *Blueprint, checksums map[string]string, founder bool) pulumi.StringOutput {
	network := p.cluster.network
	return pulumi.ToSecret(pulumi.All(network.NodeEndpoint, network.Endpoint).ApplyT(func(endpoints []any) (string, error) {
		endpoint, err := url.Parse(endpoints[1].(string))
		if err != nil {
			return "", err
		}
		values := bootValues{
			secrets: p.cluster.identity.Secrets, checksums: checksums,
			nodeEndpoint: endpoints[0].(string), endpointHost: endpoint.Hostname(),
		}
		if founder {
			values.foundUntil = time.Now().Add(foundingSlack + p.plan.Pool.BootTimeout)
		}
		text, err := userdata.CloudConfig(blueprint.node(p.plan.Pool.Name, values))
		if err != nil {
			return "", err
		}
		packed, err := userdata.Compress(text)
		return base64.StdEncoding.EncodeToString(packed), err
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
		"generation": p.Generation, "machines": p.Machines, "securityGroupId": p.SecurityGroupID, "ready": ready.passed,
	})
}
