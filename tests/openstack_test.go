//go:build clouds

package tests

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/zones"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/imagedata"
	glance "github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
)

const withOctavia = `config:
  slipway:name: lab
  slipway:cloud: openstack
  slipway:tags: {team: platform}
  slipway:kubernetes: {version: %s}
  slipway:openstack: {floatingSubnet: %s, caCert: %q}
  slipway:network: {cidr: 192.168.40.0/24, dnsServers: [192.168.40.1]}
  slipway:dns: {zone: %s.example.org.}
  slipway:firewall:
    apiFrom: [198.51.100.0/24, "::/0", 20.0.0.0/8]
    rules:
      games: {protocol: udp, ports: 1-65535, from: [203.0.113.0/24, "2001:db8::/32"], pools: [workers]}
      ping: {protocol: icmp, from: [cluster, "::/0"]}
  slipway:nodes: {os: debian-12, image: debian-12, machineType: general-2, zones: [nova], ntp: {servers: [192.168.40.1]}}
  slipway:nodePools:
    control: {roles: [controlplane, etcd], rootVolume: {size: 2, type: ssd}}
    workers: {count: 2, publicIp: true, keyPair: ops, securityGroups: [default]}
`

func TestOpenStackWithOctavia(t *testing.T) {
	p := newProject(t)
	must(keypairs.Create(t.Context(), p.nova, keypairs.CreateOpts{Name: "ops", PublicKey: sshKey[:80]}).Extract())(t)
	must(zones.Create(t.Context(), p.designate, zones.CreateOpts{Name: p.name + ".example.org.", Email: "ops@example.org"}).Extract())(t)
	// Neutron makes a project's default group when it is first asked for.
	must(groups.List(p.neutron, groups.ListOpts{}).AllPages(t.Context()))(t)
	high := must(subnets.ExtractSubnets(must(subnets.List(p.neutronAdmin, subnets.ListOpts{Name: "public-high"}).AllPages(t.Context()))(t)))(t)[0].ID
	before, file := p.inventory(t), fmt.Sprintf(withOctavia, kubernetesVersion(), high, p.authority, p.name)
	r := newReplica(t, "192.168.40.0/24", 1442, p.record)
	r.serveTime(t)

	s := p.newStack(t, r, "octavia", edited(t, file, fmt.Sprintf(", caCert: %q", p.authority), ""))
	wantAll(t, s.previewFails(t), "certificate signed by unknown authority")
	s.configure(t, edited(t, file, "general-2", "huge", "keyPair: ops", "keyPair: none"))
	wantAll(t, s.previewFails(t), `nodePools.control.machineType: "huge" could not be found`, `nodePools.workers.keyPair: "none" could not be found`)
	s.configure(t, file)
	must(s.Preview(t.Context()))(t)
	wantEqual(t, "what a preview leaves", p.inventory(t), before)
	s.up(t)

	all := must(p.servers(t.Context()))(t)
	t.Run("NodesAreReady", func(t *testing.T) {
		wantEqual(t, "the endpoint", s.output("apiEndpoint"), "https://api.lab."+p.name+".example.org:6443")
		nodes := s.wantReadyNodes(t, 3)
		for _, server := range all {
			wantEqual(t, "the provider id", nodes[server.Name].Spec.ProviderID, "openstack:///"+server.ID)
		}
		// It only asks: a local machine cannot set the clock.
		wantAll(t, r.machines(t)[0].shell(t, "chronyd -Q -t 30 -f /etc/chrony/chrony.conf 2>&1"), "System clock wrong by")
	})
	t.Run("OptionsReachTheAPI", func(t *testing.T) { testOpenStackOptions(t, p) })
	t.Run("NeitherARunNorReorderingChangesAnything", func(t *testing.T) {
		s.wantNoChanges(t)
		control := "    control: {roles: [controlplane, etcd], rootVolume: {size: 2, type: ssd}}\n"
		s.configure(t, edited(t, file, control, "", `198.51.100.0/24, "::/0"`, `"::/0", 198.51.100.0/24`, `cluster, "::/0"`, `"::/0", cluster`)+control)
		s.wantNoChanges(t)
	})
	t.Run("PodsNeedTheOverlaysRule", func(t *testing.T) {
		// Not between the workers, whose default group admits all of its members.
		r.wantOverlayNeedsItsRule(t, s, all[0].Name, all[2].Name, func() {
			for _, rule := range must(every(t.Context(), rules.List(p.neutron, rules.ListOpts{PortRangeMin: 8472}), rules.ExtractRules))(t) {
				check(t, rules.Delete(t.Context(), p.neutron, rule.ID).ExtractErr())
			}
		})
	})
	t.Run("ScalingIgnoresANewerImage", func(t *testing.T) {
		newer := must(glance.Create(t.Context(), p.glance, glance.CreateOpts{Name: "debian-12", DiskFormat: "raw", ContainerFormat: "bare"}).Extract())(t)
		check(t, imagedata.Upload(t.Context(), p.glance, newer.ID, bytes.NewReader(make([]byte, 1<<16))).ExtractErr())
		file = edited(t, file, "count: 2", "count: 3")
		wantOnly(t, s.upChanging(t, file), "create Port lab-workers-2-", "create Instance lab-workers-2-", "create FloatingIp lab-workers-2-")
		s.wantReadyNodes(t, 4)
		wantEqual(t, "the new machine's image", must(p.servers(t.Context()))(t)[3].Image["id"], all[1].Image["id"])
	})
	t.Run("MachinesThatTheStateLacksAreAdopted", func(t *testing.T) {
		s.forget(t, all[0].ID)
		s.forget(t, all[1].ID)
		s.up(t)
		wantEqual(t, "the number of machines", len(must(p.servers(t.Context()))(t)), 4)
		s.wantNoChanges(t)
	})
	t.Run("BothPoolsRollAndWorkersShrink", func(t *testing.T) {
		s.kubectl(t, "delete", "pods", "--all", "--grace-period=1")
		s.configure(t, edited(t, file, "count: 3", "count: 1", "slipway:nodes: {", "slipway:nodes: {revision: b, "))
		s.up(t)
		s.wantReadyNodes(t, 2)
		var now []string
		for _, server := range must(p.servers(t.Context()))(t) {
			now = append(now, server.ID)
		}
		wantAllReplaced(t, []string{all[0].ID, all[1].ID}, now)
		recorded := must(p.record(t.Context()))(t)
		wantEqual(t, "the numbers of members and of floating IPs", []int{len(recorded.balancers[0].members), len(recorded.floating)}, []int{1, 2})
		s.up(t, optup.ExpectNoChanges())
	})
	t.Run("NoSecretLeaks", func(t *testing.T) {
		s.wantNoSecrets(t, r.machines(t)[0], map[string]string{})
	})

	volume := p.actAsControllers(t)
	wantAll(t, s.slipway(t, 0, "destroy", "--yes"), "load balancer kube_service_lab-", "floating IP 203.", "port stray", "Kept:\n  volume "+volume)
	check(t, volumes.Delete(t.Context(), p.cinder, volume, nil).ExtractErr())
	p.wantInventory(t, before)
}

// wantInventory allows for Cinder and Designate, which finish deleting in their own time.
func (p *project) wantInventory(t *testing.T, want []string) {
	t.Helper()
	eventually(t, time.Minute, "the project to be as it was", func() error {
		if got := p.inventory(t); !slices.Equal(got, want) {
			return fmt.Errorf("it has %q, and had %q", got, want)
		}
		return nil
	})
}

func testOpenStackOptions(t *testing.T, p *project) {
	ctx, now := t.Context(), must(p.record(t.Context()))(t)
	var networks []string
	for _, subnet := range must(every(ctx, subnets.List(p.neutron, subnets.ListOpts{ProjectID: p.id}), subnets.ExtractSubnets))(t) {
		networks = append(networks, fmt.Sprint(subnet.CIDR, subnet.DNSNameservers, slices.Contains(subnet.Tags, "team=platform")))
	}
	wantEqual(t, "the subnets", slices.Sorted(slices.Values(networks)),
		[]string{"192.168.40.0/26[192.168.40.1] true", "192.168.40.128/25[192.168.40.1] true", "192.168.40.64/26[192.168.40.1] true"})

	var machines []string
	for _, server := range must(p.servers(ctx))(t) {
		names := []string{}
		for _, group := range server.SecurityGroups {
			names = append(names, strings.TrimRight(group["name"].(string)[:max(7, len(group["name"].(string))-9)], "-"))
		}
		machines = append(machines, fmt.Sprintln(server.KeyName, server.ConfigDrive, len(server.AttachedVolumes), server.Metadata["team"], slices.Sorted(slices.Values(names))))
	}
	worker := "ops true 0 platform [default lab-cluster lab-pool-workers]\n"
	wantEqual(t, "the machines", machines, []string{" true 1 platform [lab-cluster lab-pool-control lab-servers]\n", worker, worker})

	volume := must(every(ctx, volumes.List(p.cinder, nil), volumes.ExtractVolumes))(t)[0]
	group := must(every(ctx, servergroups.List(p.nova, nil), servergroups.ExtractServerGroups))(t)[0]
	wantEqual(t, "the root volume and the server group", []any{volume.Size, volume.VolumeType, *group.Policy, len(group.Members)}, []any{2, "ssd", "soft-anti-affinity", 1})

	wantEqual(t, "the number of floating IPs", len(now.floating), 3)
	for public := range now.floating {
		wantEqual(t, "a floating IP's subnet", netip.PrefixFrom(public, 25).Masked(), "203.0.113.128/25")
	}
	var sources []string
	for _, rule := range now.balancers[0].rules {
		sources = append(sources, rule.from.String())
	}
	wantEqual(t, "the listener's sources", sources, []string{"192.168.40.128/25", "192.168.40.64/26", "198.51.100.0/24", "20.0.0.0/8"})

	var ipv6 []string
	all := must(every(ctx, rules.List(p.neutron, rules.ListOpts{}), rules.ExtractRules))(t)
	for _, rule := range all {
		if rule.EtherType == "IPv6" && rule.RemoteIPPrefix != "" {
			ipv6 = append(ipv6, rule.Protocol+" "+rule.RemoteIPPrefix)
		}
	}
	wantEqual(t, "the IPv6 rules", slices.Sorted(slices.Values(ipv6)), []string{"ipv6-icmp ::/0", "udp 2001:db8::/32"})
	t.Logf("the project has %d of its 100 rules", len(all))
}

// serveTime answers NTP at the gateway's address.
func (r *replica) serveTime(t *testing.T) {
	socket := r.listenUDP(t, 123)
	go func() {
		for packet := make([]byte, 48); ; {
			_, client, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			const epochOffset = 2208988800
			now := time.Now()
			stamp := binary.BigEndian.AppendUint64(nil, uint64(now.Unix()+epochOffset)<<32|uint64(now.Nanosecond())<<32/1e9)
			// Version 4, a server of stratum 1; then the reference, origin, receive and transmit times.
			_, _ = socket.WriteTo(slices.Concat([]byte{0x24, 1, 6, 0xec}, make([]byte, 8), []byte("TEST"), stamp, packet[40:], stamp, stamp), client)
		}
	}()
}
