// Package rollout is the one mechanism by which machines change: observe what
// exists, plan in a pure function, prepare, and gate. It knows neither Pulumi
// nor any cloud.
package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// Machines is a cloud's live half, for one cluster. Every call bounds its own time. A look-up
// that fails must return an error, never an empty answer. A cluster that does not exist
// yet has no machines, no records and no endpoint.
type Machines interface {
	List(ctx context.Context) ([]Machine, error)
	// End returns once the machine is gone. One that is already gone is no error.
	End(ctx context.Context, machine Machine) error
	// Detach returns once the API's load balancer gives a server no new connections. One that it does not use is no error.
	Detach(ctx context.Context, machine Machine) error
	// Console returns the end of the machine's serial console.
	Console(ctx context.Context, machine Machine) (string, error)
	// Endpoint is the URL at which the operator reaches the API.
	Endpoint(ctx context.Context) (string, error)
	// Records and SetRecord keep a few short values for as long as the cluster's network exists.
	Records(ctx context.Context) (map[string]string, error)
	SetRecord(ctx context.Context, key, value string) error
}

// Groups is the live half of a cloud whose worker pools are groups, which start and name their own machines.
// Ending one of those lowers its group's size.
type Groups interface {
	Resize(ctx context.Context, pool string, size int) error
	// Trouble says why the group's last attempt to start a machine failed, if it did.
	Trouble(ctx context.Context, pool string) (string, error)
}

// API is a running cluster. Deleting what is already gone is no error.
type API interface {
	// Answers returns nil once the API and its etcd serve, and nodes can join.
	Answers(ctx context.Context) error
	Nodes(ctx context.Context) ([]Node, error)
	Members(ctx context.Context) ([]Member, error)
	// UnavailableAddons says, for each add-on that is not fully rolled out, why. With none at all, it returns ErrNoAddons.
	UnavailableAddons(ctx context.Context) ([]string, error)
	// Settle gives a Node its settings, removes those of the previous ones that are gone, and undoes StageDraining.
	Settle(ctx context.Context, node string, previous, wanted NodeSettings) error
	// SetStage also cordons the Node.
	SetStage(ctx context.Context, node string, stage Stage) error
	Drain(ctx context.Context, node Node, options Drain) error
	DeleteNode(ctx context.Context, name string) error
	RemoveMember(ctx context.Context, id uint64) error
	// MoveLeader has another healthy member lead in place of this one.
	MoveLeader(ctx context.Context, from uint64) error
	// StopServing has a server close its clients' connections in good order, and serve the API no more.
	StopServing(ctx context.Context, node Node, address string) error
	// Configure stores what a joining server takes its version and arguments from.
	Configure(ctx context.Context, configuration string) error
}

// ErrNoAddons means that the first run ended before it installed the pod network.
var ErrNoAddons = errors.New("no add-on is installed")

// Stage is how far a Node's retirement has come. It is kept on the Node, for the run after one that is killed.
type Stage string

// A Node that is only draining can be taken back.
const (
	StageDraining Stage = "draining"
	StageLeaving  Stage = "leaving"
)

// NodeSettings reach a running Node through the API. Their JSON form is on users' Nodes.
type NodeSettings struct {
	Labels map[string]string `json:"labels,omitempty"`
	Taints []Taint           `json:"taints,omitempty"`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// Equal takes none and empty for the same.
func (s NodeSettings) Equal(other NodeSettings) bool {
	return maps.Equal(s.Labels, other.Labels) && slices.Equal(s.Taints, other.Taints)
}

// Tags is what Slipway writes on a machine when it creates it.
type Tags struct {
	Pool string `json:"pool"`
	// Standalone marks a pool that was declared apart from its cluster.
	Standalone bool   `json:"standalone,omitempty"`
	Server     bool   `json:"server,omitempty"`
	Slot       int    `json:"slot"`
	Generation string `json:"generation"`
	// Settings has a digest for each setting that the machine booted with, so that a change can be named.
	Settings map[string]string `json:"settings"`
}

// Machine is an instance, as its cloud sees it.
type Machine struct {
	Tags
	Name, ID, Address, Zone string
	Created                 time.Time
	Stopped                 bool
}

// Node is a Kubernetes Node.
type Node struct {
	Name string
	// InstanceID is empty for a Node that is not on this cloud.
	InstanceID string
	Version    string
	Labels     map[string]string
	// NotReady is empty when the Node is Ready, and otherwise says why not.
	NotReady      string
	NotReadySince time.Time
	ServesAPI     bool
	Stage         Stage
	// Applied is nil until the Node has been settled.
	Applied *NodeSettings
}

// Member is a member of etcd.
type Member struct {
	ID      uint64
	Address string
	Learner bool
	Healthy bool
	Leader  bool
	// Expires is when its certificate ends, and with it all that kubeadm issued on that server. It is zero unless Healthy.
	Expires time.Time
}

// Role is the member's in one word.
func (m Member) Role() string {
	switch {
	case m.Learner:
		return "learner"
	case !m.Healthy:
		return "unhealthy"
	case m.Leader:
		return "leader"
	}
	return "healthy"
}

// Keys of Machines.Records.
const (
	recordFounder      = "founder"
	recordFounded      = "founded"
	recordSerial       = "serial"
	recordFirstFounder = "first-founder"
	recordRestores     = "restores"
)

func recordPoolSerial(pool string) string { return recordSerial + "." + pool }

func isSerial(key string) bool { return strings.HasPrefix(key, recordSerial) }
