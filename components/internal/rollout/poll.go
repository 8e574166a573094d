package rollout

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const pollInterval = time.Second

// poll calls check until nothing is pending. An error from check ends the wait at once.
func (c Cluster) poll(ctx context.Context, deadline time.Time, what string, check func(context.Context) (pending []string, err error)) error {
	started := time.Now()
	for {
		// The check has its own bounds, so that the last answer is a real one and not "deadline exceeded".
		left, err := check(ctx)
		if err != nil || len(left) == 0 {
			return err
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("gave up after %s waiting for %s:\n  %s", time.Since(started).Round(time.Second), what, strings.Join(left, "\n  "))
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(max(pollInterval, c.Interval)):
		}
	}
}

// pending turns an error that may pass into something to wait for.
func pending(err error) []string {
	if err == nil {
		return nil
	}
	return []string{err.Error()}
}
