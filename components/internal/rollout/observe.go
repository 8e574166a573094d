package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// observeTimeout is how long a founded cluster may take to answer.
const observeTimeout = 45 * time.Second

// Cluster is the live side of one cluster.
type Cluster struct {
	Machines Machines
	// Groups is needed for pools that are Grouped.
	Groups Groups
	// Interval is the time between looks, if a second is too short for the cloud's rate limits.
	Interval time.Duration
	// Unreachable says what to check when no connection to the API can be made.
	Unreachable string
	// Restore is a short digest of the snapshot that is asked for, if any.
	Restore string
	// Connect makes a client for the endpoint. It does not dial.
	Connect func(endpoint string) (API, error)
}

// Observation is a cluster at one moment.
type Observation struct {
	Time    time.Time
	Records map[string]string
	// Founded is true once the API has answered in this epoch, now or at any earlier time.
	Founded  bool
	Machines []Observed
	// OrphanNodes and DeadMembers belong to machines that are gone.
	OrphanNodes       []Node
	DeadMembers       []Member
	UnavailableAddons []string
	// NoAddons says that no Node can be Ready yet.
	NoAddons bool

	newRestore bool
}

// Observed is a machine with its Node and etcd member, where it has them.
type Observed struct {
	Machine
	Boot   Boot
	Node   *Node
	Member *Member
}

// Founder names the machine that founded the cluster, or was last given the right to.
func (o Observation) Founder() string { return o.Records[recordFounder] }

func (o Observation) serial(key string) int {
	// Observe has checked it. A missing record is zero.
	serial, _ := strconv.Atoi(o.Records[key])
	return serial
}

func (o Observation) machine(name string) (Observed, bool) {
	at := slices.IndexFunc(o.Machines, func(m Observed) bool { return m.Name == name })
	if at < 0 {
		return Observed{}, false
	}
	return o.Machines[at], true
}

func (m Observed) votes() bool        { return m.Member != nil && !m.Member.Learner }
func (m Observed) healthyVoter() bool { return m.votes() && m.Member.Healthy }
func (m Observed) ready() bool        { return m.Node != nil && m.Node.NotReady == "" }

func (m Observed) stage() Stage {
	if m.Node == nil {
		return ""
	}
	return m.Node.Stage
}

// Observe reads the cloud and, once it is founded, the cluster. It changes nothing.
func (c Cluster) Observe(ctx context.Context) (Observation, error) {
	records, err := c.Machines.Records(ctx)
	if err != nil {
		return Observation{}, fmt.Errorf("reading the cluster's records: %w", err)
	}
	if err := checkSerials(records); err != nil {
		return Observation{}, err
	}
	seen := Observation{Time: time.Now(), Records: records}
	if err := c.observeEpoch(ctx, &seen); err != nil {
		return seen, err
	}
	if !seen.Founded {
		return seen, c.observeMachines(ctx, &seen, nil, nil)
	}
	err = c.poll(ctx, time.Now().Add(observeTimeout), "the cluster's API, without which nothing can be planned safely",
		func(ctx context.Context) ([]string, error) { return pending(c.observeFounded(ctx, &seen)), nil })
	return seen, err
}

// Look is Observe for a diagnosis: it tries once, and returns what it could see beside the errors.
func (c Cluster) Look(ctx context.Context) (Observation, error) {
	seen := Observation{Time: time.Now()}
	unanswered := c.observeFounded(ctx, &seen)
	if unanswered == nil {
		return seen, nil
	}
	var nodes []Node
	if api, err := c.api(ctx); err == nil {
		nodes, _ = api.Nodes(ctx) // Its error is the one above.
	}
	return seen, errors.Join(unanswered, c.observeMachines(ctx, &seen, nodes, nil))
}

func (c Cluster) observeFounded(ctx context.Context, seen *Observation) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return fmt.Errorf("listing Nodes: %w", c.explained(err))
	}
	members, err := api.Members(ctx)
	if err != nil {
		return fmt.Errorf("listing etcd's members: %w", err)
	}
	seen.UnavailableAddons, err = api.UnavailableAddons(ctx)
	if seen.NoAddons = errors.Is(err, ErrNoAddons); err != nil && !seen.NoAddons {
		return fmt.Errorf("listing add-ons: %w", err)
	}
	return c.observeMachines(ctx, seen, nodes, members)
}

// observeMachines lists machines after Nodes and members, so that a new machine's are never taken for orphans.
func (c Cluster) observeMachines(ctx context.Context, seen *Observation, nodes []Node, members []Member) error {
	machines, err := c.Machines.List(ctx)
	if err != nil {
		return fmt.Errorf("listing machines: %w", err)
	}
	nodeOf, memberAt := map[string]*Node{}, map[string]*Member{}
	for i := range nodes {
		nodeOf[nodes[i].InstanceID] = &nodes[i]
	}
	for i := range members {
		memberAt[members[i].Address] = &members[i]
	}
	seen.Machines = nil
	for _, machine := range machines {
		observed := Observed{Machine: machine, Node: nodeOf[machine.ID], Member: memberAt[machine.Address]}
		delete(nodeOf, machine.ID)
		delete(memberAt, machine.Address)
		if !observed.ready() || machine.Server && !observed.Node.ServesAPI {
			console, err := c.Machines.Console(ctx, machine)
			if err != nil {
				return fmt.Errorf("reading the console of %s: %w", machine.Name, err)
			}
			observed.Boot = ReadBoot(console)
		}
		seen.Machines = append(seen.Machines, observed)
	}
	seen.OrphanNodes = slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.InstanceID == "" || nodeOf[n.InstanceID] == nil })
	seen.DeadMembers = slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Healthy || memberAt[m.Address] == nil })
	return nil
}

func (c Cluster) api(ctx context.Context) (API, error) {
	endpoint, err := c.Machines.Endpoint(ctx)
	if err != nil {
		return nil, fmt.Errorf("looking up the API's endpoint: %w", err)
	}
	return c.Connect(endpoint)
}

// explained adds advice to an error of the API's client that came with no answer at all.
func (c Cluster) explained(err error) error {
	if _, unanswered := errors.AsType[*url.Error](err); unanswered && c.Unreachable != "" {
		return fmt.Errorf("%w\n  %s", err, c.Unreachable)
	}
	return err
}

func checkSerials(records map[string]string) error {
	for key, value := range records {
		if _, err := strconv.Atoi(value); err != nil && isSerial(key) {
			return fmt.Errorf("the cluster's record %q holds %q, which is not a number", key, value)
		}
	}
	return nil
}
