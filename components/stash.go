package components

import (
	"encoding/json"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
)

// keep stores a value in the stack's state, as a secret, and returns the first
// one that was ever stored under this name. A stash is known in preview too.
func keep[T any](ctx *pulumi.Context, name string, first T, opts ...pulumi.ResourceOption) (T, error) {
	var kept T
	text, err := json.Marshal(first)
	if err != nil {
		return kept, err
	}
	// Every run offers a new value, which must not show as a change.
	stash, err := pulumi.NewStash(ctx, name, &pulumi.StashArgs{Input: pulumi.ToSecret(pulumi.String(text))},
		append(opts, pulumi.IgnoreChanges([]string{"input"}))...)
	if err != nil {
		return kept, err
	}
	result, err := internals.UnsafeAwaitOutput(ctx.Context(), stash.Output)
	if err != nil {
		return kept, fmt.Errorf("reading %s from the stack's state: %w", name, err)
	}
	stored, isText := result.Value.(string)
	if !isText && ctx.RunningWithMocks() {
		return first, nil
	}
	// The decoder's error could quote the secret.
	if !isText || json.Unmarshal([]byte(stored), &kept) != nil {
		return kept, fmt.Errorf("the stack's state has no readable value for %s", name)
	}
	return kept, nil
}

// keepLookUp keeps the first answer to a look-up. A failed one matters only while the state has no answer yet.
func keepLookUp[T comparable](ctx *pulumi.Context, c *ClusterComponent, name string, lookUp func() (T, error)) (T, error) {
	var none T
	answer, failure := lookUp()
	if failure != nil {
		answer = none
	}
	guard, err := ctx.RegisterResourceHook(c.hookName(name), func(*pulumi.ResourceHookArgs) error { return failure }, nil)
	if err != nil {
		return none, err
	}
	kept, err := keep(ctx, name, answer, pulumi.Parent(c),
		pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: []*pulumi.ResourceHook{guard}}))
	if kept == none && failure != nil {
		return none, failure
	}
	return kept, err
}
