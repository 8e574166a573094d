package components

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// gate is a stash whose hook runs between what it depends on and what depends on it.
type gate struct {
	pulumi.CustomResourceState
	// Absent is no output of a stash. The engine answers for a skipped one as if it had
	// succeeded, with a dry run's outputs; only one that it leaves out is then unknown.
	Absent pulumi.AnyOutput `pulumi:"absent"`

	// passed fails unless the hook ran and succeeded, or had no need to. A component
	// registers it as an output, which fails the program: with --continue-on-error
	// nothing else stops Pulumi from deleting old machines after a skipped gate.
	passed pulumi.Output
}

// cause is a gate's input. The hook runs when that has changed, and never in preview.
type cause struct {
	serial int
	// risen says that this run has raised the serial, so that the hook cannot but run.
	risen bool
	// addons is a digest of those that the gate waits for.
	addons string
}

func clusterCause(plan rollout.ClusterPlan) cause {
	return cause{serial: plan.Serial, risen: plan.HasWork}
}
func poolCause(plan rollout.PoolPlan) cause { return cause{serial: plan.Serial, risen: plan.HasWork} }

func (c cause) withAddons(digest string) cause {
	c.addons = digest
	return c
}

func (c cause) input() pulumi.Input {
	if c.addons == "" {
		return pulumi.Int(c.serial)
	}
	return pulumi.String(fmt.Sprint(c.serial, " ", c.addons))
}

func (c *ClusterComponent) newGate(ctx *pulumi.Context, name string, why cause, parent pulumi.Resource,
	after []pulumi.Resource, run func(ctx context.Context, passedBefore bool) error,
) (*gate, error) {
	var succeeded atomic.Bool
	hook, err := ctx.RegisterResourceHook(c.hookName(name), func(args *pulumi.ResourceHookArgs) error {
		err := run(ctx.Context(), len(args.OldInputs) > 0)
		succeeded.Store(err == nil)
		return c.redacted(err)
	}, nil)
	if err != nil {
		return nil, err
	}
	hooks, marker := []*pulumi.ResourceHook{hook}, new(gate)
	err = ctx.RegisterResource("pulumi:index:Stash", name, pulumi.Map{"input": why.input()}, marker, pulumi.Parent(parent), pulumi.DependsOn(after),
		pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: hooks, BeforeUpdate: hooks}))
	if err != nil {
		return nil, err
	}
	passed, resolve, reject := ctx.NewOutput()
	go func() {
		result, err := internals.UnsafeAwaitOutput(ctx.Context(), marker.Absent)
		// The second test rests on nothing that the engine says, and covers every run in which machines leave.
		skipped := !result.Known || why.risen && !succeeded.Load()
		if err != nil || skipped && !ctx.DryRun() && !ctx.RunningWithMocks() {
			reject(fmt.Errorf("%s did not pass", name))
			return
		}
		resolve(true)
	}()
	marker.passed = passed
	return marker, nil
}

// hookName is unique in a program, even if two clusters have one name under different parents.
func (c *ClusterComponent) hookName(name string) string { return c.identity.ID + "-" + name }

// redacted guards against a tool on a node that prints the join token.
func (c *ClusterComponent) redacted(err error) error {
	_, secret, _ := strings.Cut(c.identity.Secrets.JoinToken, ".")
	if err == nil || !strings.Contains(err.Error(), secret) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), secret, "[secret]"))
}

// progress shows each change of a machine's state, on a component's line of Pulumi's display.
func (c *ClusterComponent) progress(ctx *pulumi.Context, about pulumi.Resource) rollout.Progress {
	return func(machine, state string) {
		// What follows a colon is the kubelet's long explanation, which a failure shows.
		state, _, _ = strings.Cut(state, ":")
		if last, _ := c.lastStates.Swap(machine, state); last != state {
			_ = ctx.Log.Info(machine+": "+state, &pulumi.LogArgs{Resource: about, Ephemeral: true})
		}
	}
}

// log tells the user something. A message that cannot be sent is no reason to fail.
func (c *ClusterComponent) log(ctx *pulumi.Context, about pulumi.Resource, message string) {
	_ = ctx.Log.Info(message, &pulumi.LogArgs{Resource: about})
}

func warn(ctx *pulumi.Context, about pulumi.Resource, warnings Findings) {
	for _, warning := range warnings {
		_ = ctx.Log.Warn(warning.String(), &pulumi.LogArgs{Resource: about})
	}
}
