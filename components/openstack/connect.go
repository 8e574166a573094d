package openstack

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/utils"
	"github.com/gophercloud/utils/v2/terraform/auth"
	"github.com/gophercloud/utils/v2/terraform/mutexkv"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

const (
	requestTimeout = time.Minute
	// showsDownCells is the first microversion in which Nova admits that a list of servers is incomplete.
	showsDownCells = "2.69"
)

// setting is one of the provider's keys, with the variable that it defaults to if the SDK does not read that itself.
type setting struct {
	key, variable string
	field         *string
}

func settingsOf(c *auth.Config, insecure *string) []setting {
	return []setting{
		{"cloud", "OS_CLOUD", &c.Cloud}, {"authUrl", "OS_AUTH_URL", &c.IdentityEndpoint}, {"region", "OS_REGION_NAME", &c.Region},
		{"endpointType", "OS_ENDPOINT_TYPE", &c.EndpointType}, {"insecure", "OS_INSECURE", insecure},
		{"cacertFile", "OS_CACERT", &c.CACertFile}, {"cert", "OS_CERT", &c.ClientCertFile}, {"key", "OS_KEY", &c.ClientKeyFile},
		{"userName", "", &c.Username}, {"userId", "", &c.UserID}, {"password", "", &c.Password}, {"token", "", &c.Token},
		{"tenantName", "", &c.TenantName}, {"tenantId", "", &c.TenantID},
		{"userDomainName", "", &c.UserDomainName}, {"userDomainId", "", &c.UserDomainID},
		{"projectDomainName", "", &c.ProjectDomainName}, {"projectDomainId", "", &c.ProjectDomainID},
		{"domainName", "", &c.DomainName}, {"domainId", "", &c.DomainID}, {"defaultDomain", "OS_DEFAULT_DOMAIN", &c.DefaultDomain},
		{"applicationCredentialId", "", &c.ApplicationCredentialID}, {"applicationCredentialName", "", &c.ApplicationCredentialName},
		{"applicationCredentialSecret", "", &c.ApplicationCredentialSecret},
	}
}

// overrides are by the provider's keys.
func (a Args) overrides() map[string]string {
	return map[string]string{"authUrl": a.AuthURL, "region": a.Region, "cacertFile": a.CACert}
}

func configured(ctx *pulumi.Context, key string) string {
	value, _ := ctx.GetConfig("openstack:" + key)
	return value
}

type provider struct{ pulumi.ProviderResourceState }

// chooseProvider declares one only to pass on Args' overrides, which the default provider cannot be given.
func chooseProvider(ctx *pulumi.Context, args Args, cluster infra.Cluster) (pulumi.ProviderResource, error) {
	given := cluster.Parent.GetProvider("openstack:index:Any")
	if given != nil || args.AuthURL+args.Region+args.CACert == "" {
		return given, nil
	}
	settings := pulumi.Map{}
	for _, s := range settingsOf(new(auth.Config), nil) {
		if value := cmp.Or(args.overrides()[s.key], configured(ctx, s.key)); value != "" {
			settings[s.key] = pulumi.ToSecret(pulumi.String(value))
		}
	}
	var own provider
	return &own, ctx.RegisterResource("pulumi:providers:openstack", cluster.Component, settings, &own, pulumi.Parent(cluster.Parent), pulumi.Version(providerVersion))
}

// connect makes the live half, with the code that the provider itself signs in with.
// With another project's credentials, it would find no cluster and plan a new one.
func connect(ctx *pulumi.Context, args Args, cluster infra.Cluster, projectID string) (*machines, error) {
	const advice = "Slipway watches machines through the OpenStack SDK, which reads clouds.yaml, the OS_ variables " +
		"and the stack's openstack: keys, but not an explicit provider's settings"
	config := &auth.Config{AuthOpts: new(gophercloud.AuthOptions{Scope: new(gophercloud.AuthScope)}), MutexKV: mutexkv.NewMutexKV(), DelayedAuth: true}
	var insecure string
	for _, s := range settingsOf(config, &insecure) {
		*s.field = cmp.Or(args.overrides()[s.key], configured(ctx, s.key), os.Getenv(s.variable))
	}
	if skip, err := strconv.ParseBool(insecure); err == nil {
		config.Insecure = &skip
	}
	config.DefaultDomain, config.AllowReauth = cmp.Or(config.DefaultDomain, "default"), true
	if err := config.LoadAndValidate(ctx.Context()); err != nil {
		return nil, fmt.Errorf("%s: %w", advice, err)
	}
	config.OsClient.HTTPClient.Timeout = requestTimeout
	// A token that was given cannot be renewed.
	config.AuthOpts.AllowReauth = config.AuthOpts.TokenID == ""
	if err := config.Authenticate(ctx.Context()); err != nil {
		return nil, fmt.Errorf("%s: %w", advice, err)
	}
	if own := projectOf(config.OsClient); own != projectID {
		return nil, fmt.Errorf("the OpenStack provider uses project %s, and Slipway's own client %s; give both the same: %s", projectID, own, advice)
	}
	return newMachines(ctx, config, args, cluster)
}

func projectOf(client *gophercloud.ProviderClient) string {
	if token, isV3 := client.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
	}); isV3 {
		if project, _ := token.ExtractProject(); project != nil {
			return project.ID
		}
	}
	return "none"
}

func newMachines(ctx *pulumi.Context, config *auth.Config, args Args, cluster infra.Cluster) (m *machines, err error) {
	m = &machines{cluster: cluster, config: config}
	if m.nova, err = config.ComputeV2Client(ctx.Context(), ""); err != nil {
		return nil, fmt.Errorf("finding Nova: %w", err)
	}
	if newer, err := utils.RequireMicroversion(ctx.Context(), *m.nova, showsDownCells); err == nil {
		m.nova = &newer
	}
	if m.neutron, err = config.NetworkingV2Client(ctx.Context(), ""); err != nil {
		return nil, fmt.Errorf("finding Neutron: %w", err)
	}
	if !args.hasOctavia() {
		return m, nil
	}
	var f components.Findings
	if m.octavia, err = config.LoadBalancerV2Client(ctx.Context(), ""); err != nil {
		f.Add("openstack.loadBalancer", args.LoadBalancer, "could not be found in this cloud; if it has no Octavia, use none: %v", err)
	}
	return m, f.Err()
}
