package components

// ClusterArgs describes a cluster. Its fields are the stack configuration's
// keys, and docs/configuration.md gives each one's default.
type ClusterArgs struct {
	// Name is the cluster's. It defaults to the component's.
	Name       string         `yaml:"name,omitempty"`
	Cloud      Cloud          `yaml:"-"`
	Kubernetes KubernetesArgs `yaml:"kubernetes"`
	Downloads  DownloadsArgs  `yaml:"downloads,omitempty"`
	Network    NetworkArgs    `yaml:"network"`
	Firewall   FirewallArgs   `yaml:"firewall,omitempty"`
	Registries RegistriesArgs `yaml:"registries,omitempty"`
	CNI        CNIArgs        `yaml:"cni"`
	Addons     AddonsArgs     `yaml:"addons"`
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
	CIDR        string `yaml:"cidr"`
	PodCIDR     string `yaml:"podCidr"`
	ServiceCIDR string `yaml:"serviceCidr"`
	// MTU is that of the machines' network.
	MTU int `yaml:"mtu"`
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
