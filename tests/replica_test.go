//go:build clouds

package tests

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

// recorded is what a cloud's API holds of a cluster, read with the cloud's own SDK.
type recorded struct {
	instances []instance
	balancers []balancer
	// floating maps public addresses to private ones.
	floating map[netip.Addr]netip.Addr
	names    map[string]netip.Addr
}

type instance struct {
	id, hostname, zone string
	address            netip.Addr
	// shared are the other addresses that its port may use.
	shared   []netip.Addr
	userdata []byte
	rules    []recordedRule
}

type recordedRule struct {
	from     netip.Prefix
	protocol string
	// first and last are zero for all ports.
	first, last int
}

func (r recordedRule) match() string {
	match := fmt.Sprintf("-s %s -p %s", r.from, r.protocol)
	if r.first > 0 {
		match += fmt.Sprintf(" --dport %d:%d", r.first, r.last)
	}
	return match
}

func (r recordedRule) admitsTCP(source netip.Addr, port int) bool {
	return r.from.Contains(source) && r.protocol == "tcp" && (r.first == 0 || r.first <= port && port <= r.last)
}

// replica boots what a cloud has recorded, on a bridge with no uplink, and keeps following the record.
type replica struct {
	cluster localcloud.Cluster
	gateway netip.Addr
	image   string
	read    func(context.Context) (recorded, error)
	outside

	// syncing guards the rest.
	syncing   sync.Mutex
	rules     map[string][]string
	listening map[netip.AddrPort]bool
}

func newReplica(t *testing.T, network string, mtu int, read func(context.Context) (recorded, error)) *replica {
	t.Helper()
	image, cidr := needTestBed(t, "slipway-local", "runc", "iptables", "nsenter"), netip.MustParsePrefix(network)
	r := &replica{
		cluster: localcloud.Cluster("replica-" + strings.ToLower(rand.Text()[:6])), gateway: localcloud.LayoutOf(cidr).Gateway, read: read,
		rules: map[string][]string{}, listening: map[netip.AddrPort]bool{},
	}
	r.image = replicaImage(t, image, r.newAuthority(t))
	t.Cleanup(func() { check(t, r.do(localcloud.Request{DeleteNetwork: true})) })
	check(t, r.do(localcloud.Request{PutNetwork: &localcloud.NetworkState{
		Network: localcloud.Network{Cluster: string(r.cluster), CIDR: cidr, MTU: mtu, Bare: true},
	}}))
	r.serveOutside(t)

	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	following.Go(func() {
		for last := ""; t.Context().Err() == nil; time.Sleep(3 * time.Second) {
			// The record is often half made or half deleted. A lasting fault shows as a cluster that is never Ready.
			if err := r.sync(t); err != nil && err.Error() != last && t.Context().Err() == nil {
				last = err.Error()
				t.Logf("following the cloud: %v", err)
			}
		}
	})
	return r
}

// asContainer relaxes what a real cloud's userdata takes for granted: a kernel and a disk of the machine's own.
var asContainer = map[string]string{
	"etc/systemd/system/containerd.service.d/replica.conf": "[Service]\nOOMScoreAdjust=0\n" +
		"ExecStartPre=sed -i '/^restrict_oom_score_adj/s/false/true/' /etc/containerd/config.toml\n",
	"etc/systemd/system/slipway-join.service.d/replica.conf": "[Service]\n" +
		"ExecStartPre=sh -c 'sed -i \"/criSocket:/a\\\\  ignorePreflightErrors: [SystemVerification]\" /etc/slipway/kubeadm-*.yaml'\n",
	"etc/slipway/patches/kubeletconfiguration1+merge.yaml": "{failSwapOn: false, failCgroupV1: false, imageGCHighThresholdPercent: 100, " +
		"evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}}\n",
}

// replicaImage returns an image that trusts only the given authority.
func replicaImage(t *testing.T, image string, authority []byte) string {
	folder := t.TempDir()
	upper, work, rootfs := filepath.Join(folder, "upper"), filepath.Join(folder, "work"), filepath.Join(folder, "rootfs")
	check(t, errors.Join(os.Mkdir(work, 0o755), os.Mkdir(rootfs, 0o755)))
	files := maps.Clone(asContainer)
	files["etc/ssl/certs/ca-certificates.crt"] = string(authority)
	for name, content := range files {
		path := filepath.Join(upper, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
	check(t, unix.Mount("overlay", rootfs, "overlay", 0, fmt.Sprintf("lowerdir=%s/rootfs,upperdir=%s,workdir=%s", image, upper, work)))
	t.Cleanup(func() { check(t, host.Unmount(rootfs)) })
	return folder
}

func (r *replica) do(request localcloud.Request) error {
	request.Cluster = r.cluster
	return localcloud.Do(context.Background(), request)
}

func (r *replica) namespace() string { return r.cluster.Path("netns") }

func (r *replica) sync(t *testing.T) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	now, err := r.read(t.Context())
	if err != nil {
		return err
	}
	r.current.Store(&now)
	for _, b := range now.balancers {
		if !r.listening[b.at] {
			if err := r.serveBalancer(t, b.at); err != nil {
				return err
			}
			r.listening[b.at] = true
		}
	}
	machines, err := r.cluster.Machines()
	for _, m := range machines {
		if !slices.ContainsFunc(now.instances, func(i instance) bool { return i.id == m.ID }) {
			err = errors.Join(err, r.do(localcloud.Request{DeleteMachine: m.Name}))
		}
	}
	for _, i := range now.instances {
		err = errors.Join(err, r.applyRules(i))
		if !slices.ContainsFunc(machines, func(m localcloud.MachineState) bool { return i.id == m.ID }) {
			err = errors.Join(err, r.do(localcloud.Request{PutMachine: &localcloud.MachineState{
				Machine: localcloud.Machine{Cluster: string(r.cluster), Name: i.hostname, Group: i.hostname, Userdata: i.userdata},
				ID:      i.id, Address: i.address, Zone: i.zone, SharedAddresses: i.shared, Image: r.image,
			}}))
		}
	}
	return err
}

func (r *replica) applyRules(i instance) error {
	var matches []string
	for _, rule := range i.rules {
		// The network has no IPv6.
		if rule.from.Addr().Is4() {
			matches = append(matches, rule.match())
		}
	}
	if slices.Sort(matches); slices.Equal(matches, r.rules[i.hostname]) {
		return nil
	}
	r.rules[i.hostname] = matches
	return r.do(localcloud.Request{PutGroup: &localcloud.SecurityGroup{Cluster: string(r.cluster), Name: i.hostname, Rules: matches}})
}

func (r *replica) machines(t *testing.T) (all []machine) {
	t.Helper()
	for _, state := range must(r.cluster.Machines())(t) {
		all = append(all, machine{state})
	}
	return all
}

// newStack returns one whose only way out, other than to loopback, is the replica's proxy.
func (r *replica) newStack(t *testing.T, name, file string, environment map[string]string) *stack {
	t.Helper()
	s := newStack(t, name, file)
	s.proxy = r.proxy
	check(t, s.Workspace().SetEnvVars(environment))
	check(t, s.Workspace().SetEnvVars(map[string]string{
		"HTTPS_PROXY": r.proxy, "HTTP_PROXY": r.proxy, "NO_PROXY": "", "no_proxy": "", "SSL_CERT_FILE": r.authorityFile, "CHECKPOINT_DISABLE": "1",
	}))
	t.Cleanup(func() {
		if t.Failed() {
			for _, m := range r.machines(t) {
				console, _ := os.ReadFile(r.cluster.MachinePath(m.Name, "console.log"))
				t.Logf("the console of %s ends:\n%s", m.Name, console[max(0, len(console)-1500):])
			}
		}
	})
	return s
}

// wantOverlayNeedsItsRule shows that the recorded rules are what lets pods talk. remove deletes the overlay's from the cloud.
func (r *replica) wantOverlayNeedsItsRule(t *testing.T, s *stack, webNode, clientNode string, remove func()) {
	t.Helper()
	s.deployWorkloads(t, webNode, clientNode)
	web := s.kubectl(t, "get", "pod", "web", "-o", "jsonpath={.status.podIP}") + ":8080"
	s.wantBlob(t, web)
	s.wantBlob(t, "web")

	remove()
	check(t, r.sync(t))
	if _, err := s.inPod("client", "timeout 8 wget -qO /blob http://"+web+"/blob"); err == nil {
		t.Fatal("pods still talk across nodes without the overlay's rule")
	}
	must(s.inPod("client", "true"))(t)

	must(s.Refresh(t.Context()))(t)
	s.up(t)
	s.wantBlob(t, web)
}
