package components

import (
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

// poolRequest is a pool that has been checked, placed and planned.
type poolRequest struct {
	blueprint *Blueprint
	plan      rollout.PoolPlan
	hardware  infra.Hardware
	// sources must outlive the pool. It is prepared once those in after are done.
	sources, after []pulumi.Resource
}

// newPool declares all of a pool up to its machines. The cluster's own pools and those of NewNodePoolComponent both come through here.
func (c *ClusterComponent) newPool(ctx *pulumi.Context, name string, r poolRequest, opts ...pulumi.ResourceOption) (*NodePoolComponent, error) {
	p := &NodePoolComponent{name: name, cluster: c, plan: r.plan, Generation: pulumi.String(r.plan.Pool.Generation).ToStringOutput()}
	p.deadline = func() time.Time { return time.Now().Add(r.plan.Pool.BootTimeout) }
	if !c.plan.InTurns && len(r.plan.Batches) == 2 {
		// Its first call comes just before the machines are created, and several gates then share it.
		p.deadline = sync.OnceValue(p.deadline)
	}
	if err := ctx.RegisterComponentResource("slipway:index:NodePoolComponent", name, p, opts...); err != nil {
		return nil, err
	}
	checksums, err := c.checksums(ctx, r.blueprint, r.plan.Pool.Name, mayBeNew(r.plan))
	if err != nil {
		return nil, err
	}
	image, err := c.image(ctx, r.blueprint, r.plan)
	if err != nil {
		return nil, err
	}
	if err := p.declarePreparation(ctx, r.after); err != nil {
		return nil, err
	}

	_, ranges := r.blueprint.Firewall()
	spec := infra.PoolSpec{Hardware: r.hardware, Boot: image, Firewall: r.blueprint.PoolFirewall(r.plan.Pool.Name), Ranges: ranges, Prepared: p.prepared}
	joiner := p.userdata(ctx, r.blueprint, checksums, false)
	if r.plan.Pool.Grouped {
		spec.Group = &infra.GroupSpec{Tags: r.plan.Pool.Tags(0), Userdata: joiner}
	}
	pool, err := c.account.DeclarePool(ctx, name, spec, pulumi.Parent(p), pulumi.DependsOn(r.sources))
	if err != nil {
		return nil, err
	}
	p.rules, p.SecurityGroupID, p.Group = pool.Rules, pool.SecurityGroupID, pulumi.String(pool.GroupName).ToStringOutput()
	if r.plan.Pool.Grouped {
		return p, p.declareFilling(ctx, pool.Group)
	}
	return p, p.declareBatches(ctx, pool, func(slot rollout.Slot) pulumi.StringOutput {
		if !c.plan.Founded && slot.Name == c.plan.Founder {
			return p.userdata(ctx, r.blueprint, checksums, true)
		}
		return joiner
	})
}

func (p *NodePoolComponent) declarePreparation(ctx *pulumi.Context, after []pulumi.Resource) (err error) {
	c := p.cluster
	progress, addonsFirst := c.progress(ctx, p), c.plan.InTurns && !p.plan.Pool.Server && len(p.plan.Retire()) > 0 && c.plan.AddonsFirst()
	p.prepared, err = c.newGate(ctx, p.name+"-prepare-pool", poolCause(p.plan), p, append([]pulumi.Resource{c.prepared}, after...),
		func(ctx context.Context, _ bool) error {
			defer p.deadline()
			if addonsFirst {
				if err := c.live.AwaitAddons(ctx, time.Now().Add(p.plan.Pool.BootTimeout)); err != nil {
					return err
				}
			}
			return c.live.PreparePool(ctx, p.plan, progress)
		})
	return err
}

func (p *NodePoolComponent) declareFilling(ctx *pulumi.Context, group pulumi.Resource) error {
	progress := p.cluster.progress(ctx, p)
	filled, err := p.cluster.newGate(ctx, p.name+"-fill-group", poolCause(p.plan), p, []pulumi.Resource{group, p.prepared},
		func(ctx context.Context, _ bool) error { return p.cluster.live.RollGroup(ctx, p.plan, progress) })
	p.machines, p.Machines = []pulumi.Resource{filled}, pulumi.StringMap{}.ToStringMapOutput()
	return err
}

// declareBatches has each batch follow all that came before it. Its gate is a hook of its own machines: a
// resource for each batch would have to be deleted by the next run, which then would not be free of changes.
func (p *NodePoolComponent) declareBatches(ctx *pulumi.Context, pool *infra.Pool, userdataOf func(rollout.Slot) pulumi.StringOutput) error {
	addresses := pulumi.StringMap{}
	var previous []pulumi.Resource
	for batch := range p.plan.Batches {
		slots := slices.DeleteFunc(slices.Clone(p.plan.Slots), func(slot rollout.Slot) bool { return slot.Batch != batch })
		if len(slots) == 0 {
			continue
		}
		turn, err := p.turn(ctx, batch, previous)
		if err != nil {
			return err
		}
		previous = nil
		for _, slot := range slots {
			machine, err := pool.DeclareMachine(infra.MachineSpec{Slot: slot, Userdata: userdataOf(slot), Turn: turn})
			if err != nil {
				return err
			}
			previous, addresses[slot.Name] = append(previous, machine.Resources...), machine.Address
		}
		p.machines = append(p.machines, previous...)
	}
	p.Machines = addresses.ToStringMapOutput()
	return nil
}

func (p *NodePoolComponent) turn(ctx *pulumi.Context, batch int, previous []pulumi.Resource) (pulumi.ResourceOption, error) {
	c, after := p.cluster, pulumi.DependsOn(append([]pulumi.Resource{p.prepared}, previous...))
	if batch == 0 {
		return after, nil
	}
	progress := c.progress(ctx, p)
	advance := sync.OnceValue(func() error { return c.redacted(c.live.Advance(ctx.Context(), p.plan, batch, progress)) })
	hook, err := ctx.RegisterResourceHook(c.hookName(fmt.Sprint(p.name, "-batch-", batch)), func(*pulumi.ResourceHookArgs) error { return advance() }, nil)
	return pulumi.Composite(after, pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: []*pulumi.ResourceHook{hook}})), err
}

func (p *NodePoolComponent) userdata(ctx *pulumi.Context, blueprint *Blueprint, checksums map[string]string, founder bool) pulumi.StringOutput {
	c, restores := p.cluster, founder && p.cluster.plan.Restoring && !ctx.DryRun()
	return pulumi.ToSecret(c.apiHosts().ApplyT(func(hosts any) (_ string, err error) {
		values, right := bootValues{secrets: c.identity.Secrets, checksums: checksums, hosts: hosts.(apiHosts)}, foundingSlack+p.plan.Pool.BootTimeout
		if founder {
			values.foundUntil = time.Now().Add(right)
		}
		if restores {
			if values.snapshot, err = c.snapshotToRestore(ctx.Context(), right); err != nil {
				return "", err
			}
		}
		packed, err := blueprint.packedUserdata(p.plan.Pool.Name, values)
		// Preview has checked an estimate. What is too large is never sent: Nova's refusal would quote it.
		if err = errors.Join(err, blueprint.checkUserdataSize(p.plan.Pool.Name, len(packed)).Err()); err != nil {
			return "", err
		}
		return base64.StdEncoding.EncodeToString(packed), nil
	})).(pulumi.StringOutput)
}
