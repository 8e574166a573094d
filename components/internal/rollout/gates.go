package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// logsShown limits, for each pool, how many machines' logs an error holds. The rest are usually the same.
const logsShown = 2

// Progress is told each machine's state on every look.
type Progress func(machine, state string)

// AwaitAPI waits for the API and etcd, and then marks the cluster as founded.
// Nodes cannot be Ready yet, because the CNI is installed after it.
func (c Cluster) AwaitAPI(ctx context.Context, plan ClusterPlan, deadline time.Time, progress Progress) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	err = c.poll(ctx, deadline, "the Kubernetes API", func(ctx context.Context) ([]string, error) {
		unanswered := api.Answers(ctx)
		if unanswered == nil {
			return nil, nil
		}
		var seen Observation
		if err := c.observeMachines(ctx, &seen, nil, nil); err != nil {
			return pending(err), nil
		}
		left, failures := pending(c.explained(unanswered)), []error(nil)
		for _, pool := range plan.Pools {
			begun, _ := pool.before(1, seen)
			waits, err := inspect(begun, seen, progress)
			left, failures = append(left, waits...), append(failures, err)
		}
		return left, errors.Join(failures...)
	})
	if err != nil {
		return err
	}
	if plan.Founded || plan.NewFounder {
		// Either PrepareCluster has swept, or every machine is new.
		return c.mark(ctx)
	}
	return c.markFounded(ctx)
}

// awaitBefore waits until each machine that exists before a batch is Ready at the wanted version and, for a server, healthy in etcd.
func (c Cluster) awaitBefore(ctx context.Context, plan PoolPlan, batch int, deadline time.Time, progress Progress) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	return c.poll(ctx, deadline, fmt.Sprintf("pool %q to be Ready", plan.Pool.Name), func(ctx context.Context) ([]string, error) {
		begun, _ := plan.before(batch, Observation{})
		seen, lookErr := c.observePool(ctx, api, begun)
		if seen.Machines == nil && lookErr != nil {
			return pending(lookErr), nil
		}
		begun, lacking := plan.before(batch, seen)
		left, err := inspect(begun, seen, progress)
		return slices.Concat(left, c.shortfall(ctx, plan.Pool.Name, lacking), pending(errors.Join(lookErr, settle(ctx, api, begun, seen)))), err
	})
}

// settle brings labels and taints to the plan's Nodes.
func settle(ctx context.Context, api API, plan PoolPlan, seen Observation) error {
	// A Node that was never settled has those of its userdata, which are most likely what its neighbours were given.
	usual := plan.Pool.Node
	for _, machine := range plan.Pool.byMerit(seen) {
		if machine.Node != nil && machine.Node.Applied != nil && !machine.Node.Applied.Equal(plan.Pool.Node) {
			usual = *machine.Node.Applied
		}
	}
	var errs []error
	for _, slot := range plan.Slots {
		if machine, _ := seen.machine(slot.Name); machine.Node != nil && !plan.Pool.settled(machine) {
			errs = append(errs, api.Settle(ctx, machine.Node.Name, *cmp.Or(machine.Node.Applied, &usual), plan.Pool.Node))
		}
	}
	return errors.Join(errs...)
}

// observePool returns what it could see beside any error, so that a failed boot is reported even when the API is down.
func (c Cluster) observePool(ctx context.Context, api API, plan PoolPlan) (Observation, error) {
	nodes, err := api.Nodes(ctx)
	var members []Member
	// Asking etcd is slow, and pointless until the servers are up.
	serving := len(slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.ServesAPI }))
	if plan.Pool.Server && serving >= len(plan.Slots) && err == nil {
		members, err = api.Members(ctx)
	}
	var seen Observation
	err = errors.Join(err, c.observeMachines(ctx, &seen, nodes, members))
	return seen, err
}

// inspect returns what a pool's machines are waiting for, and an error for each one that has failed.
func inspect(plan PoolPlan, seen Observation, progress Progress) ([]string, error) {
	var left []string
	var failures []error
	for _, slot := range plan.Slots {
		machine, exists := seen.machine(slot.Name)
		if !exists {
			left = append(left, slot.Name+": the cloud does not list it")
			continue
		}
		state, log := plan.Pool.waitingFor(machine), ""
		if len(left)+len(failures) < logsShown || machine.Boot.Failed && len(failures) < logsShown {
			log = machine.Boot.indentedLog()
		}
		switch {
		case slot.ID == "" && machine.Generation != plan.Pool.Generation:
			failures = append(failures, fmt.Errorf("%s: its group started it from older settings; run this again", slot.Name))
		case state == "":
			state = "Ready"
		case machine.Boot.Failed:
			failures = append(failures, fmt.Errorf("%s: %s%s", slot.Name, machine.Boot, log))
		case machine.Stopped:
			failures = append(failures, fmt.Errorf("%s: %s%s", slot.Name, state, log))
		case machine.Boot.Done:
			left = append(left, slot.Name+": "+state)
		default:
			left = append(left, slot.Name+": "+state+log)
		}
		progress(slot.Name, state)
	}
	return left, errors.Join(failures...)
}

// AwaitAddons waits until every add-on is fully rolled out.
func (c Cluster) AwaitAddons(ctx context.Context, deadline time.Time) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	return c.poll(ctx, deadline, "the add-ons to be available", func(ctx context.Context) ([]string, error) {
		unavailable, err := api.UnavailableAddons(ctx)
		return append(unavailable, pending(err)...), nil
	})
}
