// Package openstack runs a cluster on Nova and Neutron. docs/openstack.md says what it needs and what it creates.
package openstack

import (
	"cmp"
	"crypto/x509"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// The values of Args.LoadBalancer and Args.AntiAffinity.
const (
	LoadBalancerOctavia = "octavia"
	LoadBalancerNone    = "none"

	AntiAffinitySoft = "soft"
	AntiAffinityHard = "hard"
	AntiAffinityNone = "none"
)

const (
	// userdataLimit is 65,535 bytes of base64.
	userdataLimit = 49149
	// tenantMTU fits Geneve and VXLAN over a link of 1500.
	tenantMTU = 1442
)

// Args configures OpenStack. Credentials come from clouds.yaml, the OS_ variables or the provider's own keys.
type Args struct {
	// AuthURL, Region and CACert, in PEM, override those that come with the credentials.
	AuthURL string `yaml:"authUrl,omitempty"`
	Region  string `yaml:"region,omitempty"`
	CACert  string `yaml:"caCert,omitempty"`

	// FloatingNetwork is a name or an id. It defaults to the cloud's one external network.
	FloatingNetwork string `yaml:"floatingNetwork,omitempty"`
	FloatingSubnet  string `yaml:"floatingSubnet,omitempty"`
	// APIFloatingIP is an address that the project already has. It outlives the cluster.
	APIFloatingIP string `yaml:"apiFloatingIp,omitempty"`

	// LoadBalancer defaults to LoadBalancerOctavia. With none, the servers take turns to hold the API's address.
	LoadBalancer string `yaml:"loadBalancer,omitempty"`
	// LoadBalancerSubnet is the id of an existing subnet for Octavia's address.
	LoadBalancerSubnet string `yaml:"loadBalancerSubnet,omitempty"`
	// LoadBalancerMonitors defaults to true.
	LoadBalancerMonitors *bool `yaml:"loadBalancerMonitors,omitempty"`

	// AntiAffinity keeps servers on different hosts. It defaults to AntiAffinitySoft.
	AntiAffinity string `yaml:"antiAffinity,omitempty"`
	// VolumeZone is Cinder's zone for root volumes, where it is not named as Nova's.
	VolumeZone string `yaml:"volumeZone,omitempty"`
	// ConfigDrive defaults to true, so that booting needs no metadata service.
	ConfigDrive *bool `yaml:"configDrive,omitempty"`
}

func (a Args) hasOctavia() bool { return a.LoadBalancer != LoadBalancerNone }

func isOff(flag *bool) bool { return flag != nil && !*flag }

type cloud struct{ args Args }

// New returns OpenStack, for ClusterArgs.Cloud.
func New(args Args) components.Cloud {
	args.LoadBalancer = strings.ToLower(cmp.Or(args.LoadBalancer, LoadBalancerOctavia))
	args.AntiAffinity = strings.ToLower(cmp.Or(args.AntiAffinity, AntiAffinitySoft))
	return cloud{args}
}

// The subnets of a new network. Servers and the load balancer have their own, because host rules can name them only by range.
const balancerSubnet, serversSubnet, workersSubnet = "load-balancer", "servers", "workers"

func layoutOf(network netip.Prefix) map[string]netip.Prefix {
	return map[string]netip.Prefix{
		balancerSubnet: infra.Part(network, 2, 0), serversSubnet: infra.Part(network, 2, 1), workersSubnet: infra.Part(network, 1, 1),
	}
}

func (c cloud) Site(network netip.Prefix, existing bool) infra.Site {
	site := infra.Site{
		Name: "openstack", Requires: []string{"firewall.apiFrom", "machineType", "image"},
		Refuses:       []string{"spot", "machineTypes", "instanceProfile", "rootVolume.device", "network.existing.publicSubnetIds"},
		UserdataLimit: userdataLimit, Ranges: infra.SharedRanges(network), VirtualAddress: !c.args.hasOctavia(), PollInterval: 3 * time.Second,
		ProviderID: "openstack:///", MTU: tenantMTU,
		Fixed: map[string]string{
			"openstack.loadBalancer": c.args.LoadBalancer, "openstack.loadBalancerSubnet": c.args.LoadBalancerSubnet,
			"openstack.floatingSubnet": c.args.FloatingSubnet, "openstack.apiFloatingIp": c.args.APIFloatingIP,
		},
		Boot:       map[string]string{"openstack.volumeZone": c.args.VolumeZone},
		ServerBoot: map[string]string{"openstack.antiAffinity": c.args.AntiAffinity},
	}
	if isOff(c.args.ConfigDrive) {
		site.Boot["openstack.configDrive"] = "false"
	}
	if !existing {
		layout := layoutOf(network)
		site.Ranges = firewall.Ranges{
			firewall.Cluster: {layout[serversSubnet], layout[workersSubnet]}, firewall.Servers: {layout[serversSubnet]},
			firewall.LoadBalancer: {layout[balancerSubnet]},
		}
	}
	return site
}

func (c cloud) Check(args components.ClusterArgs) components.Findings {
	var f components.Findings
	if address, err := url.Parse(c.args.AuthURL); c.args.AuthURL != "" && (err != nil || address.Host == "" || address.User != nil || !strings.HasPrefix(address.Scheme, "http")) {
		f.Add("openstack.authUrl", nil, "is not a plain URL; give one such as https://keystone.example.org:5000/v3")
	}
	if ca := c.args.CACert; ca != "" && (strings.Contains(ca, "PRIVATE KEY") || !x509.NewCertPool().AppendCertsFromPEM([]byte(ca))) {
		f.Add("openstack.caCert", nil, "is not a certificate; give its PEM text, and no key")
	}
	if !slices.Contains([]string{AntiAffinitySoft, AntiAffinityHard, AntiAffinityNone}, c.args.AntiAffinity) {
		f.Add("openstack.antiAffinity", c.args.AntiAffinity, "is not known; use soft, hard or none")
	}
	for key := range args.Tags {
		if strings.ContainsAny(key, "/+@") {
			f.Add("tags."+key, key, "is not a key that Nova takes; leave out / + and @")
		}
	}
	c.checkAPI(&f, args.Network)
	c.checkPools(&f, args)
	return f
}

func (c cloud) checkAPI(f *components.Findings, network components.NetworkArgs) {
	if address, err := netip.ParseAddr(c.args.APIFloatingIP); c.args.APIFloatingIP != "" && (err != nil || !address.Is4()) {
		f.Add("openstack.apiFloatingIp", c.args.APIFloatingIP, "is not an IPv4 address; give one of the project's floating IPs")
	} else if err == nil && network.PrivateAPI {
		f.Add("openstack.apiFloatingIp", c.args.APIFloatingIP, "would make the API public; remove it, or network.privateApi")
	}
	if c.args.LoadBalancer != LoadBalancerOctavia && c.args.hasOctavia() {
		f.Add("openstack.loadBalancer", c.args.LoadBalancer, "is not known; use octavia or none")
	}
	if !c.args.hasOctavia() && c.args.LoadBalancerMonitors != nil {
		f.Add("openstack.loadBalancerMonitors", nil, "does not apply to loadBalancer none; remove it")
	}
	var apiSubnets int
	if network.Existing != nil {
		apiSubnets = len(network.Existing.APISubnetIDs)
	}
	if c.args.LoadBalancerSubnet != "" && (network.Existing == nil || !c.args.hasOctavia() || apiSubnets > 0) {
		f.Add("openstack.loadBalancerSubnet", c.args.LoadBalancerSubnet, "is for Octavia on an existing network, in place of network.existing.apiSubnetIds; remove it")
	}
	if apiSubnets > 1 {
		f.Add("network.existing.apiSubnetIds", nil, "has %d subnets, and the API has one address; keep one", apiSubnets)
	}
}

func (c cloud) checkPools(f *components.Findings, args components.ClusterArgs) {
	hasVolumes := false
	for name, pool := range args.NodePools {
		if hasVolumes = hasVolumes || pool.RootVolume != nil; pool.RootVolume != nil && pool.RootVolume.Size == 0 {
			f.Add("nodePools."+name+".rootVolume.size", nil, "is required on cloud openstack; give it in GiB")
		}
	}
	if c.args.VolumeZone != "" && !hasVolumes {
		f.Warn("openstack.volumeZone", c.args.VolumeZone, "has no effect until a pool has a rootVolume")
	}
}

// Neutron's default quotas for a project, less what its default group takes.
const rulesPerProject, groupsPerProject = 100 - 4, 10 - 1

func (cloud) Review(blueprint *components.Blueprint) components.Findings {
	var f components.Findings
	policy, ranges := blueprint.Firewall()
	groups := sharedGroups(policy)
	for pool := range blueprint.Args.NodePools {
		groups[firewall.Source("pool "+pool)] = blueprint.PoolFirewall(pool).OnSomePools()
	}
	rules := len(egressRules)
	for _, group := range groups {
		// Every source has been checked.
		ingress, _ := ingressRules(group, ranges)
		rules += len(ingress)
	}
	if rules > rulesPerProject {
		f.Warn("firewall", nil, "needs %d security group rules, and a new project has room for %d; merge sources, or have the quota raised", rules, rulesPerProject)
	}
	if len(groups) > groupsPerProject {
		f.Warn("nodePools", nil, "needs %d security groups, and a new project has room for %d; have the quota raised", len(groups), groupsPerProject)
	}
	return f
}
