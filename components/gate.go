package components

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// gate is a marker resource whose hook runs between what it depends on and what depends on it.
type gate struct {
	*pulumi.Stash
	// passed fails unless the hook ran and succeeded, or had no need to. A component
	// registers it as an output, which fails the program: with --continue-on-error
	// nothing else stops Pulumi from deleting old machines after a skipped gate.
	passed pulumi.Output
}

// newGate declares a gate. The hook runs when the input has changed, and never in preview.
func (c *ClusterComponent) newGate(ctx *pulumi.Context, name string, input pulumi.Input, parent pulumi.Resource,
	after []pulumi.Resource, run func(ctx context.Context, passedBefore bool) error,
) (*gate, error) {
	hook, err := ctx.RegisterResourceHook(c.hookName(name), func(args *pulumi.ResourceHookArgs) error {
		return c.redacted(run(ctx.Context(), len(args.OldInputs) > 0))
	}, nil)
	if err != nil {
		return nil, err
	}
	hooks := []*pulumi.ResourceHook{hook}
	marker, err := pulumi.NewStash(ctx, name, &pulumi.StashArgs{Input: input}, pulumi.Parent(parent), pulumi.DependsOn(after),
		pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: hooks, BeforeUpdate: hooks}))
	if err != nil {
		return nil, err
	}
	passed, resolve, reject := ctx.NewOutput()
	go func() {
		result, err := internals.UnsafeAwaitOutput(ctx.Context(), marker.Input)
		if err != nil || !result.Known && !ctx.DryRun() {
			reject(fmt.Errorf("%s did not pass", name))
			return
		}
		resolve(true)
	}()
	return &gate{marker, passed}, nil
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
