package components

import (
	"slices"
	"strings"
	"time"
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

	// SSHKeys are lines of authorized_keys, for the image's default user.
	SSHKeys []string          `yaml:"sshKeys,omitempty"`
	Labels  map[string]string `yaml:"labels,omitempty"`
	Taints  []Taint           `yaml:"taints,omitempty"`
	// KubeletArgs maps flag names, without dashes, to values.
	KubeletArgs map[string]string `yaml:"kubeletArgs,omitempty"`
	Sysctls     map[string]string `yaml:"sysctls,omitempty"`

	// BootTimeout is how long a new machine may take to become Ready.
	BootTimeout time.Duration `yaml:"bootTimeout,omitempty"`
	// Revision is any text. It is part of the pool's generation.
	Revision string `yaml:"revision,omitempty"`
}

func (p PoolArgs) isServer() bool { return slices.Contains(p.Roles, RoleControlPlane) }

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
