//go:build clouds

package tests

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/projects"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/roles"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/users"
)

// project is a new one, with default quotas, in the OpenStack of tests/openstack.
type project struct {
	name, id  string
	transport *http.Transport
	// authority signs the public endpoints, and nothing trusts it by itself.
	certificate tls.Certificate
	authority   []byte

	nova, neutron, octavia, designate, cinder, glance *gophercloud.ServiceClient
	// An administrator can read userdata, and sees hosts and external subnets.
	novaAdmin, neutronAdmin *gophercloud.ServiceClient
}

var internal = gophercloud.EndpointOpts{Availability: gophercloud.AvailabilityInternal}

func newProject(t *testing.T) *project {
	t.Helper()
	bed := os.Getenv("SLIPWAY_OPENSTACK")
	if bed == "" {
		missingTestBed(t, "no OpenStack runs, as it does under `make test-clouds`")
	}
	p := &project{name: "p" + strings.ToLower(rand.Text()[:8]), transport: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return dialIn(ctx, bed, net.Dialer{}, "127.0.0.1:"+port)
		},
	}}
	p.certificate, p.authority = selfSigned(t, "openstack.test")

	admin := p.signIn(t, "service")
	keystone := must(openstack.NewIdentityV3(admin, internal))(t)
	p.id = must(projects.Create(t.Context(), keystone, projects.CreateOpts{Name: p.name, DomainID: "default"}).Extract())(t).ID
	user := must(users.Create(t.Context(), keystone, users.CreateOpts{Name: p.name, Password: p.name, DomainID: "default"}).Extract())(t)
	for _, role := range must(roles.ExtractRoles(must(roles.List(keystone, nil).AllPages(t.Context()))(t)))(t) {
		if strings.HasSuffix(role.Name, "member") {
			check(t, roles.Assign(t.Context(), keystone, role.ID, roles.AssignOpts{UserID: user.ID, ProjectID: p.id}).ExtractErr())
		}
	}

	member := p.signIn(t, p.name)
	p.nova, p.novaAdmin = must(openstack.NewComputeV2(member, internal))(t), must(openstack.NewComputeV2(admin, internal))(t)
	p.nova.Microversion, p.novaAdmin.Microversion = "2.64", "2.64"
	p.neutron, p.octavia = must(openstack.NewNetworkV2(member, internal))(t), must(openstack.NewLoadBalancerV2(member, internal))(t)
	p.designate, p.cinder = must(openstack.NewDNSV2(member, internal))(t), must(openstack.NewBlockStorageV3(member, internal))(t)
	p.glance, p.neutronAdmin = must(openstack.NewImageV2(member, internal))(t), must(openstack.NewNetworkV2(admin, internal))(t)
	return p
}

// signIn takes a name that is a user's, its password and its project's.
func (p *project) signIn(t *testing.T, name string) *gophercloud.ProviderClient {
	client := must(openstack.NewClient("http://127.0.0.1:5000/v3"))(t)
	client.HTTPClient.Transport = p.transport
	check(t, openstack.Authenticate(t.Context(), client, gophercloud.AuthOptions{Username: name, Password: name, TenantName: name, DomainID: "default"}))
	return client
}

// newStack puts the public endpoints, with TLS, behind the replica's proxy.
func (p *project) newStack(t *testing.T, r *replica, name, file string) *stack {
	t.Helper()
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{Transport: p.transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(request *httputil.ProxyRequest) {
		request.Out.URL.Scheme, request.Out.URL.Host = "http", request.In.Host
		request.SetXForwarded()
	}})
	front.TLS, front.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{p.certificate}}, log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	for _, port := range []int{5000, 8774, 8776, 9001, 9292, 9696, 9876} {
		r.services.Store(fmt.Sprint("openstack.test:", port), front.Listener.Addr().String())
	}
	return r.newStack(t, name, file, map[string]string{
		"OS_CLOUD": "", "OS_AUTH_URL": "https://openstack.test:5000/v3", "OS_USERNAME": p.name, "OS_PASSWORD": p.name, "OS_PROJECT_NAME": p.name,
	})
}

// inventory lists everything of the project's, of each kind that Slipway creates.
func (p *project) inventory(t *testing.T) (all []string) {
	t.Helper()
	own := "?project_id=" + p.id
	for client, paths := range map[*gophercloud.ServiceClient][]string{
		p.nova: {"servers", "os-server-groups"}, p.cinder: {"volumes"}, p.octavia: {"lbaas/loadbalancers"}, p.designate: {"recordsets"},
		p.neutron: {"networks" + own, "subnets" + own, "routers", "ports", "floatingips", "security-groups", "security-group-rules"},
	} {
		for _, path := range paths {
			var answer map[string]any
			_, err := client.Get(t.Context(), client.ServiceURL(path), &answer, nil) //nolint:bodyclose // gophercloud closes a body that it decodes.
			check(t, err)
			for kind, value := range answer {
				items, _ := value.([]any)
				for _, item := range items {
					all = append(all, fmt.Sprint(kind, " ", item.(map[string]any)["id"]))
				}
			}
		}
	}
	return slices.Sorted(slices.Values(all))
}
