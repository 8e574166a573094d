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

	// MaxSurge is how many extra machines a roll may hold, and MaxUnavailable how many it may lack. Servers go one at a time.
	MaxSurge       *int `yaml:"maxSurge,omitempty"`
	MaxUnavailable *int `yaml:"maxUnavailable,omitempty"`
	// Paused keeps machines that would be replaced. The pool still grows and shrinks.
	Paused *bool     `yaml:"paused,omitempty"`
	Drain  DrainArgs `yaml:"drain,omitempty"`
	// UnhealthyTimeout is how long a node may be NotReady before `pulumi up` replaces it.
	UnhealthyTimeout time.Duration `yaml:"unhealthyTimeout,omitempty"`
	// BootTimeout is how long a new machine may take to become Ready.
	BootTimeout time.Duration `yaml:"bootTimeout,omitempty"`
	// Revision is any text. It is part of the pool's generation.
	Revision string `yaml:"revision,omitempty"`
}

func (p PoolArgs) isServer() bool { return slices.Contains(p.Roles, RoleControlPlane) }

// DrainArgs says how pods leave a machine before it is ended. Most are options of `kubectl drain`.
type DrainArgs struct {
	// Enabled is for machines that are replaced. BeforeDelete is for those that a smaller pool has no use for, and defaults to Enabled.
	Enabled      *bool `yaml:"enabled,omitempty"`
	BeforeDelete *bool `yaml:"beforeDelete,omitempty"`
	// Timeout is for each node. GracePeriod defaults to each pod's own.
	Timeout            time.Duration `yaml:"timeout,omitempty"`
	GracePeriod        time.Duration `yaml:"gracePeriod,omitempty"`
	DeleteEmptyDirData *bool         `yaml:"deleteEmptyDirData,omitempty"`
	// DisableEviction deletes pods, whatever their budgets say. IgnoreErrors ends a machine whose drain has failed.
	DisableEviction *bool `yaml:"disableEviction,omitempty"`
	IgnoreErrors    *bool `yaml:"ignoreErrors,omitempty"`
	// SkipWaitForDeleteTimeout is how long past its end a pod is waited for.
	SkipWaitForDeleteTimeout time.Duration `yaml:"skipWaitForDeleteTimeout,omitempty"`
}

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
