package components

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/components/internal/pki"
	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// Mocks call no hooks, so these tests see only what is declared. tests/ runs the gates on the real engine.

// emptyCloud has nothing in it yet.
type emptyCloud struct{ plainCloud }

type emptyAccount struct{ infra.Account }

func (emptyCloud) Open(*pulumi.Context, infra.Cluster) (infra.Account, error) {
	return emptyAccount{}, nil
}

func (emptyAccount) Home() string                                       { return "plain" }
func (emptyAccount) Records(context.Context) (map[string]string, error) { return nil, nil }
func (emptyAccount) List(context.Context) ([]rollout.Machine, error)    { return nil, nil }

func (emptyAccount) Survey(*pulumi.Context, *infra.Existing, []infra.Hardware) (infra.Survey, error) {
	return infra.Survey{}, nil
}

func (emptyAccount) Place(*pulumi.Context, netip.Prefix, infra.Hardware) ([]string, error) {
	return nil, nil
}

func (emptyAccount) FindImage(*pulumi.Context, infra.Hardware) (infra.Image, error) {
	return infra.Image{ID: "image"}, nil
}

func (emptyAccount) DeclareNetwork(ctx *pulumi.Context, _ infra.NetworkSpec, opts ...pulumi.ResourceOption) (*infra.Network, error) {
	var network struct{ pulumi.CustomResourceState }
	err := ctx.RegisterResource("plain:index:Network", "network", nil, &network, opts...)
	return &infra.Network{
		Resource: &network, ID: network.ID().ToStringOutput(), SubnetIDs: pulumi.StringArray{}.ToStringArrayOutput(),
		PrivateHost: pulumi.String("inside").ToStringOutput(), Endpoint: pulumi.String("https://outside:6443").ToStringOutput(),
	}, err
}

func (emptyAccount) DeclarePool(ctx *pulumi.Context, _ string, _ infra.PoolSpec, opts ...pulumi.ResourceOption) (*infra.Pool, error) {
	return &infra.Pool{SecurityGroupID: pulumi.String("group").ToStringOutput(), DeclareMachine: func(wanted infra.MachineSpec) (infra.Machine, error) {
		var machine struct{ pulumi.CustomResourceState }
		err := ctx.RegisterResource("plain:index:Machine", wanted.Name, pulumi.Map{"userdata": wanted.Userdata}, &machine, opts...)
		return infra.Machine{Resources: []pulumi.Resource{&machine}, Address: machine.ID().ToStringOutput()}, err
	}}, nil
}

type recorder struct {
	mutex     sync.Mutex
	resources []pulumi.MockResourceArgs
	// stashed is what earlier runs have left in state.
	stashed map[string]string
}

func (r *recorder) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.resources = append(r.resources, args)
	if value, exists := r.stashed[args.Name]; exists {
		return args.Name, resource.PropertyMap{"output": resource.NewProperty(value)}, nil
	}
	return args.Name, args.Inputs, nil
}

func (*recorder) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

// mirrorOf serves the same answer for every checksum file, on loopback.
func mirrorOf(t *testing.T, status int, answer string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(path.Ext(r.URL.Path), "sha256") {
			t.Errorf("%s is not a checksum file", r.URL)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var publishedSum = strings.Repeat("ab", 32)

func declare(mirror string, then func(*pulumi.Context, *ClusterComponent) error) ([]pulumi.MockResourceArgs, error) {
	return new(recorder).declare(mirror, then)
}

func (r *recorder) declare(mirror string, then func(*pulumi.Context, *ClusterComponent) error) ([]pulumi.MockResourceArgs, error) {
	err := pulumi.RunErr(func(ctx *pulumi.Context) error {
		args := plainArgs(func(a *ClusterArgs) {
			a.Cloud, a.Downloads.BaseURL = emptyCloud{}, mirror
			a.Nodes = PoolArgs{Count: new(3), Labels: map[string]string{"team": "shop"}}
		})
		cluster, err := NewClusterComponent(ctx, "shop", &args)
		if err != nil {
			return err
		}
		return then(ctx, cluster)
	}, pulumi.WithMocks("project", "stack", r))
	return r.resources, err
}

func addPool(name string, args PoolArgs) func(*pulumi.Context, *ClusterComponent) error {
	return func(ctx *pulumi.Context, cluster *ClusterComponent) error {
		_, err := NewNodePoolComponent(ctx, name, &NodePoolArgs{Cluster: cluster, PoolArgs: args})
		return err
	}
}

func unpacked(t *testing.T, userdata resource.PropertyValue) string {
	t.Helper()
	if !userdata.IsSecret() {
		t.Fatal("userdata is not a secret")
	}
	packed, _ := base64.StdEncoding.DecodeString(userdata.SecretValue().Element.StringValue())
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(reader)
	return string(text)
}

func TestEachMachineGetsOnlyWhatItNeeds(t *testing.T) {
	resources, err := declare(mirrorOf(t, http.StatusOK, publishedSum), addPool("extra", PoolArgs{Count: new(1), Arch: "arm64"}))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range resources {
		if r.TypeToken != "plain:index:Machine" {
			continue
		}
		text := unpacked(t, r.Inputs["userdata"])
		summary := strings.Join(strings.Split(r.Name, "-")[1:3], "-")
		for _, mark := range []string{"InitConfiguration", "PRIVATE KEY", "secretbox", "linux/arm64", "team=shop", publishedSum} {
			if strings.Contains(text, mark) {
				summary += " " + mark[:4]
			}
		}
		got = append(got, summary)
	}
	want := []string{
		"control-0 Init PRIV secr team abab", "control-1 PRIV secr team abab", "control-2 PRIV secr team abab", "extra-0 linu team abab",
		"workers-0 team abab", "workers-1 team abab", "workers-2 team abab",
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAddedPoolsAreChecked(t *testing.T) {
	for want, add := range map[string]func(*pulumi.Context, *ClusterComponent) error{
		"nodePools.workers: is already a pool":     addPool("workers", PoolArgs{}),
		"nodePools.more.roles: makes servers":      addPool("more", PoolArgs{Roles: []string{RoleControlPlane, RoleEtcd}}),
		"nodePools.more.count: -1 is out of range": addPool("more", PoolArgs{Count: new(-1)}),
		"and the pools have 306":                   addPool("more", PoolArgs{Count: new(300)}),
	} {
		if _, err := declare(mirrorOf(t, http.StatusOK, publishedSum), add); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestNoChecksumIsInvented(t *testing.T) {
	for mirror, want := range map[string]string{
		mirrorOf(t, http.StatusNotFound, publishedSum):    "/github.com/containernetworking/plugins/releases/download/",
		mirrorOf(t, http.StatusOK, "<html>Log in</html>"): "it holds no sha256 for cni-plugins-linux-amd64",
	} {
		resources, err := declare(mirror, nil)
		if err == nil || !strings.Contains(err.Error(), "downloads.artifacts.cniPlugins.sha256.amd64: is not given") || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		if slices.ContainsFunc(resources, func(r pulumi.MockResourceArgs) bool { return strings.HasPrefix(r.TypeToken, "plain:") }) {
			t.Error("something was declared in the cloud")
		}
	}
}

func TestAnOldClusterKeepsItsSecretsAndGetsANewKubeconfig(t *testing.T) {
	born := time.Now().Add(-400 * 24 * time.Hour)
	secrets, err := pki.NewSecrets(born)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := json.Marshal(identity{ID: "old", Born: born, Secrets: secrets})
	mocks := &recorder{stashed: map[string]string{"shop-identity": string(stored), "shop-admin-0": "expired", "shop-admin-2": "nearly"}}
	_, err = mocks.declare(mirrorOf(t, http.StatusOK, publishedSum), func(_ *pulumi.Context, c *ClusterComponent) error {
		admin, err := c.access.Admin.TLS()
		if err != nil || c.access.CACertificate != secrets.CA.Certificate || time.Until(admin.Leaf.NotAfter) < 360*24*time.Hour {
			t.Errorf("want the old CA and a new certificate (%v)", err)
		}
		leaked := c.redacted(errors.New("kubeadm join --token " + secrets.JoinToken))
		if want := "kubeadm join --token " + secrets.JoinToken[:7] + "[secret]"; leaked.Error() != want {
			t.Errorf("got %v", leaked)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
