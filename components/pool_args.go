package components

import (
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// The roles of a pool's nodes.
const (
	RoleControlPlane = "controlplane"
	RoleEtcd         = "etcd"
	RoleWorker       = "worker"
)

// PoolArgs describes machines that are all alike.
type PoolArgs struct {
	Roles []string `yaml:"roles,omitempty"`
	Count *int     `yaml:"count,omitempty"`
	Arch  string   `yaml:"arch,omitempty"`
	OS    string   `yaml:"os,omitempty"`

	// MachineType is an instance type or a flavor. A spot pool may give several MachineTypes instead.
	MachineType  string   `yaml:"machineType,omitempty"`
	MachineTypes []string `yaml:"machineTypes,omitempty"`
	Spot         *bool    `yaml:"spot,omitempty"`
	// Image is an AMI's id, or a Glance image's name or id.
	Image pulumi.StringInput `yaml:"image,omitempty"`
	// RootVolume, on OpenStack, means booting from a volume.
	RootVolume *VolumeArgs `yaml:"rootVolume,omitempty"`

	Zones []string `yaml:"zones,omitempty"`
	// NetworkID and SubnetIDs replace those of ClusterArgs.Network.Existing.
	NetworkID pulumi.StringInput   `yaml:"networkId,omitempty"`
	SubnetIDs []pulumi.StringInput `yaml:"subnetIds,omitempty"`
	PublicIP  *bool                `yaml:"publicIp,omitempty"`
	// SecurityGroups come on top of Slipway's own.
	SecurityGroups []pulumi.StringInput `yaml:"securityGroups,omitempty"`
	// InstanceProfile is the name of one to use in place of Slipway's own.
	InstanceProfile pulumi.StringInput `yaml:"instanceProfile,omitempty"`
	KeyPair         pulumi.StringInput `yaml:"keyPair,omitempty"`

	// SSHKeys are lines of authorized_keys, for the image's default user.
	SSHKeys []string          `yaml:"sshKeys,omitempty"`
	Labels  map[string]string `yaml:"labels,omitempty"`
	Taints  []Taint           `yaml:"taints,omitempty"`
	// KubeletArgs maps flag names, without dashes, to values.
	KubeletArgs map[string]string `yaml:"kubeletArgs,omitempty"`
	Sysctls     map[string]string `yaml:"sysctls,omitempty"`
	NTP         NTPArgs           `yaml:"ntp,omitempty"`

	// BootTimeout is how long a new machine may take to become Ready.
	BootTimeout time.Duration `yaml:"bootTimeout,omitempty"`
	// Revision is any text. It is part of the pool's generation.
	Revision string `yaml:"revision,omitempty"`
}

func (p PoolArgs) isServer() bool { return slices.Contains(p.Roles, RoleControlPlane) }

// VolumeArgs describes a root volume.
type VolumeArgs struct {
	// Size is in GiB.
	Size int    `yaml:"size,omitempty"`
	Type string `yaml:"type,omitempty"`
	// Device is, on AWS, the root device's name. It defaults to the image's.
	Device string `yaml:"device,omitempty"`
}

// NTPArgs says where machines get the time.
type NTPArgs struct {
	// Servers replace the image's own.
	Servers []string `yaml:"servers,omitempty"`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

// UnmarshalText reads key=value:Effect or key:Effect. The parts are checked with the rest of the pool.
func (t *Taint) UnmarshalText(text []byte) error {
	pair, effect, _ := strings.Cut(string(text), ":")
	key, value, _ := strings.Cut(pair, "=")
	*t = Taint{Key: key, Value: value, Effect: effect}
	return nil
}
