//go:build clouds

package tests

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/mtu"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

const withoutOctavia = `config:
  slipway:name: edge
  slipway:cloud: openstack
  slipway:kubernetes: {version: %s}
  slipway:openstack: {floatingNetwork: public, apiFloatingIp: %s, loadBalancer: none, antiAffinity: hard, volumeZone: nova}
  slipway:network: {existing: {networkId: %s}}
  slipway:firewall: {apiFrom: [198.51.100.0/24]}
  slipway:nodes: {os: debian-12, image: debian-12, machineType: general-2}
  slipway:nodePools:
    control: {roles: [controlplane, etcd, worker], count: 3}
    far: {networkId: %s, rootVolume: {size: 1}}
`

// cloudsYAML takes a project's name and the path of its CA.
const cloudsYAML = `clouds:
  bed:
    cacert: %[2]s
    auth: {auth_url: "https://openstack.test:5000/v3", username: %[1]s, password: %[1]s, project_name: %[1]s, domain_id: default}
`

func TestOpenStackWithoutOctaviaOnExistingNetworks(t *testing.T) {
	p, ctx := newProject(t), t.Context()
	public := must(every(ctx, networks.List(p.neutron, networks.ListOpts{Name: "public"}), networks.ExtractNetworks))(t)[0].ID
	router := must(routers.Create(ctx, p.neutron, routers.CreateOpts{GatewayInfo: &routers.GatewayInfo{NetworkID: public}}).Extract())(t)
	network := func(cidr string) string {
		id := must(networks.Create(ctx, p.neutron, mtu.CreateOptsExt{CreateOptsBuilder: networks.CreateOpts{Name: cidr}, MTU: 1400}).Extract())(t).ID
		subnet := must(subnets.Create(ctx, p.neutron, subnets.CreateOpts{NetworkID: id, CIDR: cidr, IPVersion: 4}).Extract())(t)
		must(routers.AddInterface(ctx, p.neutron, router.ID, routers.AddInterfaceOpts{SubnetID: subnet.ID}).Extract())(t)
		return id
	}
	near, far := network("172.20.0.0/24"), network("172.20.1.0/24")
	address := must(floatingips.Create(ctx, p.neutron, floatingips.CreateOpts{FloatingNetworkID: public}).Extract())(t).FloatingIP
	before := p.inventory(t)

	r := newReplica(t, "172.20.0.0/23", 1400, p.record)
	s := p.newStack(t, r, "plain", fmt.Sprintf(withoutOctavia, kubernetesVersion(), address, near, far))
	check(t, os.WriteFile(s.path("ca.pem"), p.authority, 0o600))
	check(t, os.WriteFile(s.path("clouds.yaml"), fmt.Appendf(nil, cloudsYAML, p.name, s.path("ca.pem")), 0o600))
	check(t, s.Workspace().SetEnvVars(map[string]string{
		"OS_CLOUD": "bed", "OS_CLIENT_CONFIG_FILE": s.path("clouds.yaml"), "OS_AUTH_URL": "", "OS_USERNAME": "", "OS_PASSWORD": "", "OS_PROJECT_NAME": "",
	}))
	s.up(t)
	wantEqual(t, "the endpoint", s.output("apiEndpoint"), "https://"+address+":6443")
	s.wantReadyNodes(t, 4)
	s.wantNoChanges(t)

	all, booted := must(p.servers(ctx))(t), r.machines(t)
	hosts := []string{all[0].Host, all[1].Host, all[2].Host}
	wantEqual(t, "the servers' hosts", slices.Sorted(slices.Values(hosts)), []string{"compute1", "compute2", "compute3"})
	wantEqual(t, "the other pool's network and volumes", []any{netip.PrefixFrom(booted[3].Address, 24).Masked(), len(all[3].AttachedVolumes)}, []any{"172.20.1.0/24", 1})
	s.deployWorkloads(t, all[0].Name, all[3].Name)
	s.wantBlob(t, "web")
	wantAll(t, must(s.inPod("client", "cat /sys/class/net/eth0/mtu"))(t), "1350")

	virtual := r.current.Load().floating[netip.MustParseAddr(address)]
	holders := func(among []machine) []machine {
		return slices.DeleteFunc(slices.Clone(among), func(m machine) bool { return !strings.Contains(m.shell(t, "ip -o address"), " "+virtual.String()+"/") })
	}
	wantEqual(t, "the number of holders", len(holders(booted)), 1)
	holder := holders(booted)[0]
	check(t, r.do(localcloud.Request{StopMachine: holder.Name}))
	killed := time.Now()
	eventually(t, time.Minute, "the API to take a write", func() error {
		_, err := try("", s.kubectlWords("--request-timeout=3s", "label", "--overwrite", "namespace", "default", "after=failover")...)
		return err
	})
	t.Logf("the API took a write %s after its address's holder was killed", time.Since(killed).Round(time.Second))
	wantEqual(t, "the number of holders", len(holders(slices.DeleteFunc(booted, func(m machine) bool { return m.ID == holder.ID }))), 1)

	// Once Nova has lost it too, it is built again.
	check(t, servers.Delete(ctx, p.nova, holder.ID).ExtractErr())
	eventually(t, time.Minute, "Nova to delete it", func() error {
		if left := len(r.machines(t)); left != 3 {
			return fmt.Errorf("%d machines are left", left)
		}
		return nil
	})
	s.up(t)
	s.wantReadyNodes(t, 4)

	must(s.Destroy(ctx))(t)
	p.wantInventory(t, before)
}
