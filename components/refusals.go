package components

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const (
	// kubeletSkew is how many minor versions a kubelet may be behind the API.
	kubeletSkew = 3
	// expiryNotice is how long before a certificate's end every run warns of it.
	expiryNotice = 180 * 24 * time.Hour
)

// refuseVersion goes by the Nodes and not by the last configuration, so that it holds in the middle of an upgrade too.
func refuseVersion(text string, plan rollout.ClusterPlan, seen rollout.Observation) (f Findings) {
	const path = "kubernetes.version"
	wanted := version.MustParseGeneric(text)
	stays := map[string]bool{}
	for _, pool := range plan.Pools {
		for _, held := range pool.Held {
			stays[held.Machine.ID] = true
		}
	}
	for _, m := range seen.Machines {
		if m.Node == nil {
			continue
		}
		switch has, err := version.ParseGeneric(m.Node.Version); {
		case err != nil:
		case m.Server && wanted.LessThan(has):
			f.Add(path, text, "is older than %s, which a server runs, and Kubernetes cannot be downgraded; use %[1]s or later", has)
		case m.Server && wanted.Minor() > has.Minor()+1:
			f.Add(path, text, "skips a minor version, since a server runs %s; upgrade to 1.%d first", has, has.Minor()+1)
		case m.Server && stays[m.ID] && has.LessThan(wanted):
			f.Add(path, text, "would put workers and add-ons ahead of the paused servers of %s, which run %s; unpause them, or put the version back", m.Pool, has)
		case wanted.Minor() > has.Minor()+kubeletSkew:
			f.Add(path, text, "is more than %d minor versions ahead of pool %s, which runs %s; let that pool roll first", kubeletSkew, m.Pool, has)
		}
	}
	slices.SortFunc(f, func(a, b Finding) int { return strings.Compare(a.Problem, b.Problem) })
	return slices.Compact(f)
}

func refusePools(seen rollout.Observation, plans ...rollout.PoolPlan) (f Findings) {
	for _, plan := range plans {
		path := "nodePools." + plan.Pool.Name
		if leaving := plan.Retire(); seen.NoAddons && len(leaving) > 0 {
			f.Add(path, nil, "cannot lose machines (%s) before the first `pulumi up` has installed the pod network; "+
				"finish that with the earlier settings, or destroy the stack", leaving[0].Reason)
		}
		for _, held := range plan.Held {
			if zone := held.Machine.Zone; zone != "" && len(plan.Pool.Zones) > 0 && !slices.Contains(plan.Pool.Zones, zone) {
				f.Add(path+".zones", nil, "lacks %s, where %s stays because the pool is paused; put the zone back, or unpause it", zone, held.Machine.Name)
			}
		}
	}
	return f
}

// expiring warns of certificates that `pulumi up` does not renew by itself.
func (c *ClusterComponent) expiring(seen rollout.Observation) (f Findings) {
	for _, m := range seen.Machines {
		if m.Member != nil && m.Member.Healthy && m.Member.Expires.Sub(seen.Time) < expiryNotice {
			f.Warn("nodePools."+m.Pool, nil, "the certificates of %s end on %s; change the pool's revision to replace it", m.Name, day(m.Member.Expires))
		}
	}
	if ends := c.identity.Secrets.CA.Expires(); ends.Sub(seen.Time) < 2*expiryNotice {
		f.Warn("name", nil, "the cluster's authorities end on %s, and cannot be renewed; move to a new stack before then", day(ends))
	}
	return f
}

func day(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }
