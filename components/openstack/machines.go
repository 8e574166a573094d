package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"
	"github.com/gophercloud/utils/v2/terraform/auth"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const (
	endTimeout   = 10 * time.Minute
	consoleLines = 500
)

var stoppedStates = []string{"ERROR", "SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "RESCUE"}

// machines is the live half.
type machines struct {
	cluster       infra.Cluster
	config        *auth.Config
	nova, neutron *gophercloud.ServiceClient
	// octavia is nil without a load balancer.
	octavia  *gophercloud.ServiceClient
	consoles infra.Consoles
	// recording makes writers take turns: all records are written at once.
	recording sync.Mutex
}

func all[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	pages, err := pager.AllPages(ctx)
	if err != nil {
		return nil, err
	}
	return extract(pages)
}

type address struct {
	Address string `json:"addr"`
	Version int    `json:"version"`
	Kind    string `json:"OS-EXT-IPS:type"`
}

// server is what Slipway reads of one. gophercloud leaves its addresses untyped.
type server struct {
	ID, Status string
	Created    time.Time
	Metadata   map[string]string
	Addresses  map[string][]address
	Zone       string `json:"OS-EXT-AZ:availability_zone"`
}

func (m *machines) List(ctx context.Context) ([]rollout.Machine, error) {
	// Nova cannot filter by metadata, and a name can be changed.
	found, err := all(ctx, servers.List(m.nova, nil), func(page pagination.Page) (list []server, err error) {
		return list, servers.ExtractServersInto(page, &list)
	})
	if err != nil {
		return nil, err
	}
	var list []rollout.Machine
	for _, one := range found {
		if one.Status == "UNKNOWN" && one.Metadata == nil {
			return nil, fmt.Errorf("server %s is in a cell that Nova cannot reach, and may be the cluster's", one.ID)
		}
		if one.Metadata[infra.TagCluster] != m.cluster.ID {
			continue
		}
		tags, err := infra.DecodeTags(one.Metadata)
		if err != nil {
			return nil, fmt.Errorf("server %s: %w", one.ID, err)
		}
		list = append(list, rollout.Machine{
			Tags: tags, Name: cmp.Or(one.Metadata[infra.TagName], one.ID), ID: one.ID, Address: one.fixedAddress(), Zone: one.Zone,
			Created: one.Created, Stopped: slices.Contains(stoppedStates, one.Status),
		})
	}
	slices.SortFunc(list, func(a, b rollout.Machine) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

func (s server) fixedAddress() string {
	for _, network := range slices.Sorted(maps.Keys(s.Addresses)) {
		for _, one := range s.Addresses[network] {
			if one.Version == 4 && one.Kind != "floating" {
				return one.Address
			}
		}
	}
	return ""
}

func isGone(err error) bool { return gophercloud.ResponseCodeIs(err, http.StatusNotFound) }

func (m *machines) End(ctx context.Context, machine rollout.Machine) error {
	if err := servers.Delete(ctx, m.nova, machine.ID).ExtractErr(); err != nil && !isGone(err) {
		return err
	}
	return infra.Await(ctx, endTimeout, "Nova to delete server "+machine.ID, func() (bool, error) {
		left, err := servers.Get(ctx, m.nova, machine.ID).Extract()
		if isGone(err) {
			return true, nil
		}
		return err == nil && left.Status == "SOFT_DELETED", err
	})
}

func (m *machines) Console(ctx context.Context, machine rollout.Machine) (string, error) {
	return m.consoles.Get(machine.ID, func() (string, error) {
		text, err := servers.ShowConsoleOutput(ctx, m.nova, machine.ID, servers.ShowConsoleOutputOpts{Length: consoleLines}).Extract()
		// There is none while a server is built, when its host is down, and on some hypervisors. That shows no failure.
		if _, refused := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); refused {
			return "", nil
		}
		return text, err
	})
}

// apiPort is the port that has the API's private address.
type apiPort struct{ id, address string }

// apiPort returns the zero one if there is none yet.
func (m *machines) apiPort(ctx context.Context) (apiPort, error) {
	name := m.cluster.NameOf(apiName, nameLimit)
	if m.octavia != nil {
		found, err := all(ctx, loadbalancers.List(m.octavia, loadbalancers.ListOpts{Name: name}), loadbalancers.ExtractLoadBalancers)
		if len(found) == 0 {
			return apiPort{}, err
		}
		return apiPort{found[0].VipPortID, found[0].VipAddress}, onlyOne("load balancer", name, len(found))
	}
	found, err := m.port(ctx, name)
	if found == nil || len(found.FixedIPs) == 0 {
		return apiPort{}, err
	}
	return apiPort{found.ID, found.FixedIPs[0].IPAddress}, err
}

// port returns nil if there is none.
func (m *machines) port(ctx context.Context, name string) (*ports.Port, error) {
	found, err := all(ctx, ports.List(m.neutron, ports.ListOpts{Name: name}), ports.ExtractPorts)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], onlyOne("port", name, len(found))
}

func onlyOne(kind, name string, count int) error {
	if count > 1 {
		return fmt.Errorf("there is more than one %s called %s, as a killed run can leave; delete the one that `pulumi stack --show-ids` does not list", kind, name)
	}
	return nil
}

func (m *machines) Endpoint(ctx context.Context) (string, error) {
	private, err := m.apiPort(ctx)
	if err != nil || private.id == "" {
		return "", cmp.Or(err, errors.New("the API has no address"))
	}
	if m.cluster.PrivateAPI {
		return infra.EndpointAt(private.address), nil
	}
	public, err := all(ctx, floatingips.List(m.neutron, floatingips.ListOpts{PortID: private.id}), floatingips.ExtractFloatingIPs)
	if len(public) == 0 {
		return "", cmp.Or(err, errors.New("the API's port has no floating IP"))
	}
	return infra.EndpointAt(public[0].FloatingIP), nil
}
