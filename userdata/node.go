// Package userdata turns the description of a Kubernetes node into the
// cloud-config that boots it. It is pure: no Pulumi, no I/O, and the same bytes
// for the same description.
package userdata

import (
	"net/netip"
	"time"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

// Node describes one machine, or every machine of a pool: it holds neither a
// name nor an address, which a machine learns as it boots.
type Node struct {
	Cluster Cluster
	// Server is nil for a worker.
	Server *Server

	// Arch is amd64 or arm64.
	Arch      string
	Downloads Downloads
	// RegistryMirrors maps a registry's host to endpoints that are tried before it.
	RegistryMirrors map[string][]string

	// ProviderID is the Node's spec.providerID up to the instance id, which the machine appends.
	// The machine puts its availability zone in the place of {zone}.
	ProviderID string
	// NamedByInstanceID gives the Node its instance id as a name, and not its host name.
	NamedByInstanceID bool
	// Labels must be ones that a kubelet may set on itself.
	Labels      map[string]string
	Taints      []Taint
	KubeletArgs map[string]string

	SSHKeys []string
	Sysctls map[string]string
	// NTPServers, when set, replace the image's own sources of time.
	NTPServers []string
	// Firewall holds this machine's rules, and Ranges the addresses of their sources.
	Firewall firewall.Policy
	Ranges   firewall.Ranges

	// BootTimeout bounds each boot step.
	BootTimeout time.Duration
	// InContainer relaxes the checks and limits that assume a kernel and a disk of the machine's own.
	InContainer bool
}

// Cluster is what all nodes of a cluster know, workers included.
type Cluster struct {
	Name string
	// Version is Kubernetes's, such as 1.34.3.
	Version string
	// Endpoint is the host and port at which nodes reach the API.
	Endpoint      string
	CACertificate string
	// JoinToken is a kubeadm bootstrap token.
	JoinToken string

	Domain               string
	PodCIDR, ServiceCIDR netip.Prefix
	PodMTU               int
	// ServiceDNS is the cluster DNS Service's address.
	ServiceDNS netip.Addr
	// NodeLocalDNS, when set, is the cache's address. Pods then use it instead of ServiceDNS.
	NodeLocalDNS netip.Addr
}

// Server is what only control-plane nodes know.
type Server struct {
	// CAKey belongs to Cluster.CACertificate.
	CAKey                string
	FrontProxyCA, EtcdCA KeyPair
	// ServiceAccount has a public key in place of a certificate.
	ServiceAccount KeyPair
	// APINames are the names and addresses in the API's certificate, besides the endpoint's.
	APINames []string
	// VirtualAddress, when set, is held by one server at a time, in place of a load balancer.
	VirtualAddress netip.Addr
	// EncryptionKey is 32 bytes in base64. Every server can read with it, so that EncryptsSecrets can change in a roll.
	EncryptionKey   string
	EncryptsSecrets bool
	// EtcdArgs maps flag names, without dashes, to values.
	EtcdArgs map[string]string
	// FoundUntil is set on one machine only. Until then it may found the cluster; later it can only join.
	FoundUntil time.Time
	// Snapshot, when set beside FoundUntil, is what the cluster is founded from.
	Snapshot *Snapshot
}

// Snapshot is one of etcd. CACertificate, when set, is the only one that its URL is trusted by.
type Snapshot struct{ URL, CACertificate string }

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct{ Certificate, Key string }

// Downloads are the programs that a node installs.
type Downloads struct {
	Containerd, Runc, CNIPlugins, Kubeadm, Kubelet Download
}

// Download is a file, pinned by its checksum in hex.
type Download struct{ URL, SHA256 string }

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}
