package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// A cluster is founded once in each epoch. The first begins with nothing, and each later one with a snapshot.
// One write begins an epoch (recordRestores) and one completes it (recordFounded), so no kill can leave a doubt.
const (
	firstEpoch = "true"
	// restoresKept fit in one tag.
	restoresKept = 30
)

func restoresIn(records map[string]string) []string {
	return strings.FieldsFunc(records[recordRestores], func(r rune) bool { return r == '.' })
}

func epochIn(records map[string]string) string {
	if restores := restoresIn(records); len(restores) > 0 {
		return restores[len(restores)-1]
	}
	return firstEpoch
}

func (o Observation) marked() bool { return o.Records[recordFounded] == epochIn(o.Records) }

// Born says that the API has answered in this epoch or an earlier one.
func (o Observation) Born() bool { return o.Founded || o.Records[recordFounded] != "" }

// FirstFounder is that of the first epoch, whose settings the cluster was born with.
func (o Observation) FirstFounder() string { return cmp.Or(o.Records[recordFirstFounder], o.Founder()) }

// Restoring says that the next founder starts from a snapshot.
func (o Observation) Restoring() bool { return o.Born() && !o.Founded }

// ErrRestoreBegun means that the snapshot that a cluster's servers were ended for is no longer asked for.
var ErrRestoreBegun = errors.New("a restore has begun and not finished")

// ErrNothingToRestore means that a snapshot is asked for in a cluster that has never run.
var ErrNothingToRestore = errors.New("the cluster has never been founded")

// observeEpoch decides whether there is a cluster to ask.
func (c Cluster) observeEpoch(ctx context.Context, seen *Observation) error {
	if seen.newRestore = c.Restore != "" && !slices.Contains(restoresIn(seen.Records), c.Restore); seen.newRestore {
		if !seen.Born() {
			return ErrNothingToRestore
		}
		return nil
	}
	if seen.Founded = seen.marked(); !seen.Founded && seen.Founder() != "" {
		// An earlier run may have been killed before it could write the mark.
		api, err := c.api(ctx)
		if err != nil {
			return err
		}
		seen.Founded = api.Answers(ctx) == nil
	}
	if seen.Restoring() && c.Restore != epochIn(seen.Records) {
		return ErrRestoreBegun
	}
	return nil
}

// nameFounder records a founder, once no machine of an earlier attempt is left. A restore keeps the workers.
func (c Cluster) nameFounder(ctx context.Context, founder string) error {
	seen, err := c.Observe(ctx)
	if err != nil {
		return err
	}
	if seen.Founded {
		return errors.Join(errors.New("the API has begun to answer since this run was planned; run it again"), c.markFounded(ctx))
	}
	// The old founder goes first: if this is interrupted, the next plan finds it gone and carries on.
	slices.SortStableFunc(seen.Machines, func(a, b Observed) int { return before(a.Name == seen.Founder(), b.Name == seen.Founder()) })
	for _, machine := range seen.Machines {
		if machine.Server || !seen.Restoring() {
			if err := c.end(ctx, machine.Machine); err != nil {
				return err
			}
		}
	}
	if seen.newRestore {
		if err := c.record(ctx, recordFirstFounder, seen.FirstFounder()); err != nil {
			return err
		}
		restores := append(restoresIn(seen.Records), c.Restore)
		if err := c.record(ctx, recordRestores, strings.Join(restores[max(0, len(restores)-restoresKept):], ".")); err != nil {
			return err
		}
	}
	return c.record(ctx, recordFounder, founder)
}

// mark makes every later server join.
func (c Cluster) mark(ctx context.Context) error {
	records, err := c.Machines.Records(ctx)
	if epoch := epochIn(records); err == nil && records[recordFounded] != epoch {
		return c.record(ctx, recordFounded, epoch)
	}
	return err
}

// markFounded also clears away what would keep a server from joining.
func (c Cluster) markFounded(ctx context.Context) error {
	if err := c.mark(ctx); err != nil {
		return err
	}
	return c.sweep(ctx)
}
