package components

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// ClusterArgs describes a cluster. Its fields are the stack configuration's
// keys, and docs/configuration.md gives each one's default.
type ClusterArgs struct {
	// Name is the cluster's. It defaults to the component's.
	Name  string `yaml:"name,omitempty"`
	Cloud Cloud  `yaml:"-"`
	// Tags go on every cloud resource that takes them.
	Tags       map[string]string `yaml:"tags,omitempty"`
	Kubernetes KubernetesArgs    `yaml:"kubernetes"`
	Etcd       EtcdArgs          `yaml:"etcd"`
	Downloads  DownloadsArgs     `yaml:"downloads,omitempty"`
	Network    NetworkArgs       `yaml:"network"`
	DNS        DNSArgs           `yaml:"dns,omitempty"`
	Firewall   FirewallArgs      `yaml:"firewall,omitempty"`
	Registries RegistriesArgs    `yaml:"registries,omitempty"`
	CNI        CNIArgs           `yaml:"cni"`
	Addons     AddonsArgs        `yaml:"addons"`
	// Nodes holds defaults for every pool. A pool's maps merge over them; its other values replace them.
	Nodes     PoolArgs            `yaml:"nodes,omitempty"`
	NodePools map[string]PoolArgs `yaml:"nodePools"`
}

// KubernetesArgs chooses the Kubernetes that runs.
type KubernetesArgs struct {
	Distribution string `yaml:"distribution"`
	// Version is a full one, such as 1.34.3.
	Version       string `yaml:"version"`
	ClusterDomain string `yaml:"clusterDomain"`
	// TLSSANs are more names and addresses for the API's certificate.
	TLSSANs []string `yaml:"tlsSans,omitempty"`
	// SecretsEncryption encrypts Secrets in etcd, and so in its snapshots. It defaults to true.
	SecretsEncryption *bool `yaml:"secretsEncryption"`
}

// DownloadsArgs says where nodes get their programs.
type DownloadsArgs struct {
	// BaseURL is a mirror that serves https://HOST/PATH as BaseURL/HOST/PATH.
	BaseURL string `yaml:"baseUrl,omitempty"`
	// Artifacts is keyed by containerd, runc, cniPlugins, kubeadm or kubelet.
	Artifacts map[string]ArtifactArgs `yaml:"artifacts,omitempty"`
}

// ArtifactArgs overrides one download.
type ArtifactArgs struct {
	Version string `yaml:"version,omitempty"`
	// URL may hold {version} and {arch}. It needs SHA256.
	URL string `yaml:"url,omitempty"`
	// SHA256 is by architecture. One that is not given is read from the publisher once, and kept in state.
	SHA256 map[string]string `yaml:"sha256,omitempty"`
}

// NetworkArgs gives the cluster's address ranges, which cannot change later.
type NetworkArgs struct {
	// CIDR holds every machine. That of an existing network is looked up.
	CIDR        string `yaml:"cidr,omitempty"`
	PodCIDR     string `yaml:"podCidr"`
	ServiceCIDR string `yaml:"serviceCidr"`
	// MTU is that of the machines' network.
	MTU int `yaml:"mtu"`
	// DNSServers are the addresses of the machines' resolvers, in a network that Slipway makes.
	DNSServers []string             `yaml:"dnsServers,omitempty"`
	Existing   *ExistingNetworkArgs `yaml:"existing,omitempty"`
	// PrivateAPI gives the API no public address.
	PrivateAPI bool `yaml:"privateApi,omitempty"`
}

// ExistingNetworkArgs names a VPC or a Neutron network to use in place of a new one.
type ExistingNetworkArgs struct {
	NetworkID pulumi.StringInput `yaml:"networkId"`
	// NodeSubnetIDs are for machines, APISubnetIDs for the API's private address, and
	// PublicSubnetIDs, on AWS, for its public one and for pools with PublicIP.
	NodeSubnetIDs   []pulumi.StringInput `yaml:"nodeSubnetIds,omitempty"`
	APISubnetIDs    []pulumi.StringInput `yaml:"apiSubnetIds,omitempty"`
	PublicSubnetIDs []pulumi.StringInput `yaml:"publicSubnetIds,omitempty"`
}

// DNSArgs gives the API names in a zone that exists.
type DNSArgs struct {
	Zone string `yaml:"zone,omitempty"`
	// ZoneID is needed only if the zone's name is not enough to find it.
	ZoneID pulumi.StringInput `yaml:"zoneId,omitempty"`
	// APIName is the operator's, and PrivateAPIName the nodes'. Both may leave out the zone.
	APIName        string `yaml:"apiName,omitempty"`
	PrivateAPIName string `yaml:"privateApiName,omitempty"`
	// TTL is in seconds.
	TTL int `yaml:"ttl,omitempty"`
	// Managed is false when the user makes the records.
	Managed *bool `yaml:"managed,omitempty"`
}

// FirewallArgs says who may come in. A source is a CIDR, an address, "cluster" or "servers".
type FirewallArgs struct {
	APIFrom       []string            `yaml:"apiFrom,omitempty"`
	SSHFrom       []string            `yaml:"sshFrom,omitempty"`
	NodePortsFrom []string            `yaml:"nodePortsFrom,omitempty"`
	Rules         map[string]RuleArgs `yaml:"rules,omitempty"`
}

// RuleArgs opens ports on nodes.
type RuleArgs struct {
	// Protocol is tcp, udp or icmp.
	Protocol string `yaml:"protocol"`
	// Ports is one port or a range, such as 7000-7010.
	Ports string   `yaml:"ports,omitempty"`
	From  []string `yaml:"from"`
	// Pools defaults to all of them.
	Pools []string `yaml:"pools,omitempty"`
}

// RegistriesArgs says where nodes pull images.
type RegistriesArgs struct {
	// Mirrors is keyed by a registry's host, such as docker.io.
	Mirrors map[string]MirrorArgs `yaml:"mirrors,omitempty"`
}

// MirrorArgs lists URLs that are tried, in order, before the registry itself.
type MirrorArgs struct {
	Endpoints []string `yaml:"endpoints"`
}

// CNIArgs chooses the pod network.
type CNIArgs struct {
	Name string `yaml:"name"`
	// MTU is that of a pod's interface.
	MTU int `yaml:"mtu"`
}

// AddonsArgs configures what goes into the cluster.
type AddonsArgs struct {
	CoreDNS      AddonArgs        `yaml:"coreDns"`
	NodeLocalDNS NodeLocalDNSArgs `yaml:"nodeLocalDns"`
}

// AddonArgs is what every add-on takes.
type AddonArgs struct {
	Enabled *bool  `yaml:"enabled"`
	Image   string `yaml:"image,omitempty"`
}

// NodeLocalDNSArgs configures the DNS cache on each node.
type NodeLocalDNSArgs struct {
	AddonArgs `yaml:",inline"`
	// Address is link-local, and the same on every node.
	Address string `yaml:"address"`
}
