package components

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Deployed is a cluster that an earlier `pulumi up` has made. It needs no SSH.
type Deployed struct{ cluster *ClusterComponent }

// OpenDeployed takes the place of NewClusterComponent, with the same arguments, in a preview of the cluster's
// stack. That is how it gets the cluster's secrets and the providers' settings, and changes no state.
func OpenDeployed(ctx *pulumi.Context, name string, args *ClusterArgs, opts ...pulumi.ResourceOption) (*Deployed, error) {
	if !ctx.DryRun() {
		return nil, errors.New("OpenDeployed must run in a preview: an update would delete all that it does not declare")
	}
	c, err := openCluster(ctx, name, args, opts)
	return &Deployed{c}, err
}

// Diagnosis is a cluster at one moment.
type Diagnosis struct {
	Machines []MachineDiagnosis
	// When the certificates end. Each server has its own date too.
	KubeconfigExpires, AuthoritiesExpire time.Time
	// Snapshots says which is the newest, for each place where there is one.
	Snapshots []string
	// Problems are those of no one machine, and what could not be asked.
	Problems []string
}

// MachineDiagnosis is one machine's part of it.
type MachineDiagnosis struct {
	Name, Pool, Address, Version string
	// Problem is empty for a machine that is in service. Log is then empty too, and otherwise ends its newest boot step.
	Problem string
	Log     []string
	// Etcd is leader, healthy, unhealthy or learner. It is empty, and Expires zero, where etcd did not say.
	Etcd    string
	Expires time.Time
}

// Diagnose says as much as it can. With a dead API, that is what the cloud and the consoles show.
func (d *Deployed) Diagnose(ctx context.Context) Diagnosis {
	c := d.cluster
	found := Diagnosis{KubeconfigExpires: c.access.Admin.Expires(), AuthoritiesExpire: c.identity.Secrets.CA.Expires()}
	seen, unseen := c.live.Look(ctx)
	for _, m := range seen.Machines {
		one := MachineDiagnosis{Name: m.Name, Pool: m.Pool, Address: m.Address, Problem: m.State()}
		if m.Node != nil {
			one.Version = m.Node.Version
		}
		if m.Boot.Failed {
			one.Problem = m.Boot.String()
		}
		if one.Problem != "" && !m.Boot.Done {
			one.Log = m.Boot.Log
		}
		if m.Member != nil {
			one.Etcd, one.Expires = m.Member.Role(), m.Member.Expires
		}
		found.Machines = append(found.Machines, one)
	}
	for _, member := range seen.DeadMembers {
		found.Problems = append(found.Problems, fmt.Sprintf("etcd's member at %s has no machine", member.Address))
	}
	for _, node := range seen.OrphanNodes {
		found.Problems = append(found.Problems, fmt.Sprintf("Node %s has no machine", node.Name))
	}
	for _, warning := range c.expiring(seen) {
		found.Problems = append(found.Problems, warning.Problem)
	}
	found.Problems = append(found.Problems, seen.UnavailableAddons...)
	if err := errors.Join(unseen, d.findSnapshots(ctx, &found, unseen == nil)); err != nil {
		found.Problems = append(found.Problems, c.redacted(err).Error())
	}
	return found
}

func (d *Deployed) findSnapshots(ctx context.Context, found *Diagnosis, apiAnswers bool) error {
	c := d.cluster
	stored, place, err := d.storedSnapshots(ctx)
	if len(stored) > 0 {
		found.Snapshots = append(found.Snapshots, stored[len(stored)-1]+" in "+place)
	}
	if !apiAnswers {
		return err
	}
	endpoint, endpointErr := c.account.Endpoint(ctx)
	name, node, askErr := c.access.NewestSnapshot(ctx, endpoint)
	if name != "" {
		found.Snapshots = append(found.Snapshots, name+" on "+node)
	}
	return errors.Join(err, endpointErr, askErr)
}

func (d *Deployed) storedSnapshots(ctx context.Context) (names []string, place string, err error) {
	store := d.cluster.blueprint.Args.Etcd.store()
	if store == nil {
		return nil, "", nil
	}
	names, err = store.List(ctx, d.cluster.snapshotPrefix())
	return names, store.Place(), err
}
