package openstack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

// Sweep goes by the names and marks that upstream's cloud controller and Cinder driver give what they make.
func (m *machines) Sweep(ctx context.Context) (swept infra.Swept, err error) {
	for _, sweep := range []func(context.Context, *infra.Swept) error{m.sweepBalancers, m.sweepFloatingIPs, m.sweepPorts, m.listVolumes} {
		if err := sweep(ctx, &swept); err != nil {
			return swept, err
		}
	}
	return swept, nil
}

func isAbsentService(err error) bool {
	_, absent := errors.AsType[*gophercloud.ErrEndpointNotFound](err)
	return absent
}

func (m *machines) sweepBalancers(ctx context.Context, swept *infra.Swept) error {
	// Services can have load balancers even where the API has none.
	octavia, err := m.config.LoadBalancerV2Client(ctx, "")
	if isAbsentService(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("finding Octavia: %w", err)
	}
	found, err := all(ctx, loadbalancers.List(octavia, nil), loadbalancers.ExtractLoadBalancers)
	if err != nil {
		return fmt.Errorf("listing load balancers: %w", err)
	}
	for _, one := range found {
		if !strings.HasPrefix(one.Name, "kube_service_"+m.cluster.KubernetesName()+"_") {
			continue
		}
		err := infra.Await(ctx, endTimeout, "Octavia to delete it", func() (bool, error) {
			if left, err := loadbalancers.Get(ctx, octavia, one.ID).Extract(); err != nil || left.ProvisioningStatus == "DELETED" {
				return true, unlessBusy(err)
			}
			return false, unlessBusy(loadbalancers.Delete(ctx, octavia, one.ID, loadbalancers.DeleteOpts{Cascade: true}).ExtractErr())
		})
		if err != nil {
			return fmt.Errorf("deleting load balancer %s: %w", one.Name, err)
		}
		swept.Deleted = append(swept.Deleted, "load balancer "+one.Name)
	}
	return nil
}

// sweepFloatingIPs leaves one that a user gave to a Service, since that has its own description.
func (m *machines) sweepFloatingIPs(ctx context.Context, swept *infra.Swept) error {
	found, err := all(ctx, floatingips.List(m.neutron, nil), floatingips.ExtractFloatingIPs)
	if err != nil {
		return fmt.Errorf("listing floating IPs: %w", err)
	}
	for _, one := range found {
		if !strings.HasSuffix(one.Description, " from cluster "+m.cluster.KubernetesName()) {
			continue
		}
		if err := floatingips.Delete(ctx, m.neutron, one.ID).ExtractErr(); err != nil && !isGone(err) {
			return fmt.Errorf("deleting floating IP %s: %w", one.FloatingIP, err)
		}
		swept.Deleted = append(swept.Deleted, "floating IP "+one.FloatingIP)
	}
	return nil
}

// sweepPorts takes those of the ended machines. One that Pulumi does not know of would hold up its subnet.
func (m *machines) sweepPorts(ctx context.Context, swept *infra.Swept) error {
	found, err := all(ctx, ports.List(m.neutron, ports.ListOpts{Tags: infra.TagCluster + "=" + m.cluster.ID}), ports.ExtractPorts)
	if err != nil {
		return fmt.Errorf("listing ports: %w", err)
	}
	for _, one := range found {
		if one.DeviceID != "" || one.Name == m.cluster.NameOf(apiName, nameLimit) || one.Name == m.cluster.NameOf(recordsPort, nameLimit) {
			continue
		}
		if err := ports.Delete(ctx, m.neutron, one.ID).ExtractErr(); err != nil && !isGone(err) {
			return fmt.Errorf("deleting port %s: %w", one.Name, err)
		}
		swept.Deleted = append(swept.Deleted, "port "+one.Name)
	}
	return nil
}

func (m *machines) listVolumes(ctx context.Context, swept *infra.Swept) error {
	cinder, err := m.config.BlockStorageV3Client(ctx, "")
	if isAbsentService(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("finding Cinder: %w", err)
	}
	found, err := all(ctx, volumes.List(cinder, nil), volumes.ExtractVolumes)
	if err != nil {
		return fmt.Errorf("listing volumes: %w", err)
	}
	for _, one := range found {
		if one.Metadata["cinder.csi.openstack.org/cluster"] == m.cluster.KubernetesName() {
			swept.Kept = append(swept.Kept, fmt.Sprintf("volume %s (%s), of %d GiB", one.ID, one.Name, one.Size))
		}
	}
	return nil
}
