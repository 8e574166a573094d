package components

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// endedAtOnce keeps a sweep within a cloud's rate limits.
const endedAtOnce = 10

// Swept is what a sweep has deleted, and what of the cluster's outlives it. Each is in words.
type Swept struct{ Deleted, Kept []string }

// Sweep comes before `pulumi destroy`, and cannot be undone. It ends every machine, so that no controller
// makes anything again, and deletes what the cluster made for itself. It needs no API.
func (d *Deployed) Sweep(ctx context.Context) (swept Swept, err error) {
	account := d.cluster.account
	machines, err := account.List(ctx)
	if err != nil {
		return swept, fmt.Errorf("listing machines: %w", err)
	}
	for some := range slices.Chunk(machines, endedAtOnce) {
		errs := make([]error, len(some))
		var ending sync.WaitGroup
		for i, machine := range some {
			ending.Go(func() { errs[i] = account.End(ctx, machine) })
			swept.Deleted = append(swept.Deleted, "machine "+machine.Name)
		}
		if ending.Wait(); errors.Join(errs...) != nil {
			return Swept{}, fmt.Errorf("ending machines: %w", errors.Join(errs...))
		}
	}
	own, err := account.Sweep(ctx)
	swept.Deleted, swept.Kept = append(swept.Deleted, own.Deleted...), own.Kept
	stored, place, unlisted := d.storedSnapshots(ctx)
	for _, name := range stored {
		swept.Kept = append(swept.Kept, "snapshot "+name+" in "+place)
	}
	if unlisted != nil {
		// A store that is down is no reason to keep a cluster's network.
		swept.Kept = append(swept.Kept, fmt.Sprintf("any snapshots, which could not be listed: %v", unlisted))
	}
	return swept, err
}
