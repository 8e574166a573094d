package openstack

import (
	"context"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// Detach has nothing to do without Octavia: a server gives up the virtual address when it stops serving.
func (m *machines) Detach(ctx context.Context, machine rollout.Machine) error {
	if m.octavia == nil {
		return nil
	}
	return infra.Await(ctx, endTimeout, "Octavia to delete its members", func() (bool, error) {
		found, err := all(ctx, loadbalancers.List(m.octavia, loadbalancers.ListOpts{Name: m.cluster.NameOf(apiName, nameLimit)}), loadbalancers.ExtractLoadBalancers)
		if len(found) == 0 {
			return true, err
		}
		for _, pool := range found[0].Pools {
			members, err := all(ctx, pools.ListMembers(m.octavia, pool.ID, pools.ListMembersOpts{Name: machine.Name}), pools.ExtractMembers)
			if len(members) > 0 {
				err = unlessBusy(pools.DeleteMember(ctx, m.octavia, pool.ID, members[0].ID).ExtractErr())
			}
			if len(members) > 0 || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// unlessBusy passes over what Octavia says while it works on an earlier change, and over what is already gone.
func unlessBusy(err error) error {
	if isGone(err) || gophercloud.ResponseCodeIs(err, http.StatusConflict) {
		return nil
	}
	return err
}
