package components

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/addons"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
	"github.com/slipway-iac/slipway/components/internal/snapshots"
	"github.com/slipway-iac/slipway/userdata"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

const (
	restorePath = "etcd.restoreFrom"
	// maxLinkLifetime is S3's.
	maxLinkLifetime = 7 * 24 * time.Hour
)

func etcdDefaults(etcd EtcdArgs) EtcdArgs {
	s := &etcd.Snapshots
	s.Enabled, s.Schedule, s.Retention = cmp.Or(s.Enabled, new(true)), cmp.Or(s.Schedule, "0 */12 * * *"), cmp.Or(s.Retention, new(5))
	if s.S3 != nil {
		s.S3 = new(*s.S3)
		s.S3.Region, s.S3.Folder = cmp.Or(s.S3.Region, "us-east-1"), strings.Trim(s.S3.Folder, "/")
		s.S3.Endpoint = strings.TrimRight(cmp.Or(s.S3.Endpoint, "https://s3."+s.S3.Region+".amazonaws.com"), "/")
	}
	return etcd
}

func (e EtcdArgs) flags() map[string]string {
	if !e.ExposeMetrics {
		return e.Args
	}
	return merged(e.Args, map[string]string{"listen-metrics-urls": fmt.Sprint("http://0.0.0.0:", firewall.EtcdMetricsPort)})
}

// source is RestoreFrom without what only tells one restore of it from another.
func (e EtcdArgs) source() (source string, isURL bool) {
	source, _, _ = strings.Cut(e.RestoreFrom, "#")
	return source, strings.Contains(source, "://")
}

// restoreDigest is in the cloud's records, so its form may never change. A URL that is signed anew is no new restore.
func (e EtcdArgs) restoreDigest() string {
	if e.RestoreFrom == "" {
		return ""
	}
	source, again, _ := strings.Cut(e.RestoreFrom, "#")
	source, _, _ = strings.Cut(source, "?")
	return fmt.Sprintf("%.3x", sha256.Sum256([]byte(source+"#"+again)))
}

// store is nil when there is none.
func (e EtcdArgs) store() *snapshots.Store {
	s3 := e.Snapshots.S3
	if s3 == nil {
		return nil
	}
	return &snapshots.Store{
		Endpoint: s3.Endpoint, Region: s3.Region, Bucket: textOf(s3.Bucket), Folder: s3.Folder, CACert: s3.CACert,
		AccessKey: textOf(s3.AccessKey), SecretKey: textOf(s3.SecretKey),
	}
}

// snapshotPrefix keeps clusters apart that share a name and a bucket.
func (c *ClusterComponent) snapshotPrefix() string {
	return c.blueprint.Args.Name + "-" + c.identity.ID + "-"
}

func (c *ClusterComponent) declareSnapshots(ctx *pulumi.Context, deployer *addons.Deployer, after []pulumi.Resource) ([]pulumi.Resource, error) {
	args := c.blueprint.Args
	if !*args.Etcd.Snapshots.Enabled {
		return nil, nil
	}
	var taints []string
	for _, pool := range args.NodePools {
		for _, taint := range nodeTaints(pool) {
			if pool.isServer() {
				taints = append(taints, taint.Key)
			}
		}
	}
	return deployer.Snapshots(ctx, addons.Snapshots{
		Schedule: args.Etcd.Snapshots.Schedule, Retention: *args.Etcd.Snapshots.Retention,
		Prefix: c.snapshotPrefix(), Taints: asSet(taints), Store: args.Etcd.store(),
	}, after)
}

// snapshotToRestore returns a link that lasts for as long as a founder has its right.
func (c *ClusterComponent) snapshotToRestore(ctx context.Context, lifetime time.Duration) (snapshot *userdata.Snapshot, err error) {
	etcd := c.blueprint.Args.Etcd
	source, isURL := etcd.source()
	if isURL {
		return &userdata.Snapshot{URL: source}, nil
	}
	link, err := etcd.store().Link(ctx, source, min(lifetime, maxLinkLifetime))
	return &userdata.Snapshot{URL: link, CACertificate: etcd.store().CACert}, err
}

// checkSnapshot comes before any server is ended for it.
func (c *ClusterComponent) checkSnapshot(ctx *pulumi.Context) error {
	var f Findings
	etcd, shown := c.blueprint.Args.Etcd, any(nil)
	if source, isURL := etcd.source(); !isURL {
		if store := etcd.store(); strings.Contains(store.Bucket+store.AccessKey+store.SecretKey, infra.Unknown) {
			return nil
		}
		if shown = source; !strings.HasPrefix(source, c.snapshotPrefix()) {
			f.Add(restorePath, source, "is another cluster's, whose keys this stack lacks; give one that starts with %s", c.snapshotPrefix())
			return f
		}
	}
	snapshot, err := c.snapshotToRestore(ctx.Context(), time.Hour)
	if err == nil {
		err = snapshots.Store{CACert: snapshot.CACertificate}.Probe(ctx.Context(), snapshot.URL)
	}
	if err == nil {
		err = c.checkFounderSize(snapshot)
	}
	if err != nil {
		f.Add(restorePath, shown, "cannot be restored, and nothing was changed: %v", err)
	}
	return f.Err()
}

func (c *ClusterComponent) checkFounderSize(snapshot *userdata.Snapshot) error {
	pool := c.plan.Pools[0].Pool.Name
	values := c.blueprint.standIns(pool)
	values.snapshot = snapshot
	return c.blueprint.checkRendering(pool, values)
}

// explainRestore turns the planner's refusals into findings.
func explainRestore(err error) error {
	var f Findings
	switch {
	case errors.Is(err, rollout.ErrNothingToRestore):
		f.Add(restorePath, nil, "is set for a cluster that has never run, and a snapshot needs the keys of the one that made it; remove it")
	case errors.Is(err, rollout.ErrRestoreBegun):
		f.Add(restorePath, nil, "no longer names the snapshot that the servers were ended for; put it back, or name a new one")
	default:
		return err
	}
	return f
}
