package components

import (
	"cmp"
	"time"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// What follows is about the keys that say how a pool's machines come and go.

const (
	defaultBootTimeout      = 10 * time.Minute
	defaultUnhealthyTimeout = 5 * time.Minute
	defaultDrainTimeout     = 10 * time.Minute
	minBootTimeout          = 30 * time.Second
)

func changeDefaults(effective *PoolArgs, pool, nodes PoolArgs) {
	effective.MaxSurge, effective.MaxUnavailable = cmp.Or(pool.MaxSurge, nodes.MaxSurge, new(1)), cmp.Or(pool.MaxUnavailable, nodes.MaxUnavailable, new(0))
	effective.Paused = cmp.Or(pool.Paused, nodes.Paused)
	effective.BootTimeout = cmp.Or(pool.BootTimeout, nodes.BootTimeout, defaultBootTimeout)
	effective.UnhealthyTimeout = cmp.Or(pool.UnhealthyTimeout, nodes.UnhealthyTimeout, defaultUnhealthyTimeout)
	own, shared := pool.Drain, nodes.Drain
	enabled := cmp.Or(own.Enabled, shared.Enabled, new(true))
	effective.Drain = DrainArgs{
		Enabled: enabled, BeforeDelete: cmp.Or(own.BeforeDelete, shared.BeforeDelete, enabled),
		Timeout: cmp.Or(own.Timeout, shared.Timeout, defaultDrainTimeout), GracePeriod: cmp.Or(own.GracePeriod, shared.GracePeriod),
		DeleteEmptyDirData: cmp.Or(own.DeleteEmptyDirData, shared.DeleteEmptyDirData), DisableEviction: cmp.Or(own.DisableEviction, shared.DisableEviction),
		IgnoreErrors: cmp.Or(own.IgnoreErrors, shared.IgnoreErrors), SkipWaitForDeleteTimeout: cmp.Or(own.SkipWaitForDeleteTimeout, shared.SkipWaitForDeleteTimeout),
	}
}

// change needs a pool with its defaults applied.
func (p PoolArgs) change() rollout.Change {
	change := rollout.Change{
		MaxSurge: *p.MaxSurge, MaxUnavailable: *p.MaxUnavailable, Paused: isTrue(p.Paused), BootTimeout: p.BootTimeout, UnhealthyTimeout: p.UnhealthyTimeout,
		Drain: rollout.Drain{
			Replaced: *p.Drain.Enabled, Surplus: *p.Drain.BeforeDelete, Timeout: p.Drain.Timeout, GracePeriod: cmp.Or(p.Drain.GracePeriod, -1),
			DeleteEmptyDirData: isTrue(p.Drain.DeleteEmptyDirData), DisableEviction: isTrue(p.Drain.DisableEviction),
			IgnoreErrors: isTrue(p.Drain.IgnoreErrors), SkipWaitForDeleteTimeout: p.Drain.SkipWaitForDeleteTimeout,
		},
	}
	if p.isServer() {
		change.MaxSurge = min(change.MaxSurge, 1)
		change.MaxUnavailable = 1 - change.MaxSurge
	}
	return change
}

// leftoverChange is for pools that are no longer declared, and so have only the keys of nodes.
func (b *Blueprint) leftoverChange() rollout.Change {
	return b.defaults.applyToPool(PoolArgs{Roles: []string{RoleWorker}}, b.given.Nodes).change()
}

// checkChangeValues checks what one pool, or nodes, sets itself.
func (f *Findings) checkChangeValues(path string, pool PoolArgs) {
	for key, value := range map[string]*int{"maxSurge": pool.MaxSurge, "maxUnavailable": pool.MaxUnavailable} {
		if value != nil && (*value < 0 || *value > maxPoolSize) {
			f.Add(path+"."+key, *value, "is out of range; use 0 to %d", maxPoolSize)
		}
	}
	if pool.BootTimeout != 0 && pool.BootTimeout < minBootTimeout {
		f.Add(path+".bootTimeout", pool.BootTimeout, "is too short for a machine to boot; use at least %s", minBootTimeout)
	}
	for key, value := range map[string]time.Duration{
		"unhealthyTimeout": pool.UnhealthyTimeout, "drain.timeout": pool.Drain.Timeout,
		"drain.gracePeriod": pool.Drain.GracePeriod, "drain.skipWaitForDeleteTimeout": pool.Drain.SkipWaitForDeleteTimeout,
	} {
		if value != 0 && value < time.Second {
			f.Add(path+"."+key, value, "is too short; use at least 1s")
		}
	}
}

// checkChange checks how they go together, once the pool has those of nodes too.
func (f *Findings) checkChange(path string, given, pool PoolArgs, servers int) {
	switch {
	case *pool.MaxSurge == 0 && *pool.MaxUnavailable == 0:
		f.Add(path+".maxSurge", 0, "and maxUnavailable 0 leave no way to replace a machine; raise one of them, or set paused")
	case *pool.MaxSurge == 0 && pool.isServer() && servers == 1:
		f.Add(path+".maxSurge", 0, "would end the only server before it has a successor; set it to 1")
	case pool.isServer() && (given.MaxSurge != nil || given.MaxUnavailable != nil) && *pool.MaxSurge+*pool.MaxUnavailable > 1:
		f.Warn(path, nil, "has a maxSurge and maxUnavailable of more than 1 together, but servers go one at a time")
	}
}
