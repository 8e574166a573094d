package localcloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Root holds every local cluster and the machine images. Only root can write there.
const Root = "/var/lib/slipway"

// Cluster is a local cluster's id. Its methods read the cluster's folder:
//
//	network.json, records.json, groups/NAME.json
//	netns, gateway.lock, gateway.log
//	machines/NAME/{machine.json, console.log, netns, running.lock, private/}
type Cluster string

// Clusters lists all local clusters on this host.
func Clusters() ([]Cluster, error) {
	names, err := list(Cluster("").Path())
	clusters := make([]Cluster, len(names))
	for i, name := range names {
		clusters[i] = Cluster(name)
	}
	return clusters, err
}

// Path is a path in the cluster's folder.
func (c Cluster) Path(parts ...string) string {
	return filepath.Join(append([]string{Root, "clusters", string(c)}, parts...)...)
}

// MachinePath is a path in a machine's folder.
func (c Cluster) MachinePath(name string, parts ...string) string {
	return c.Path(append([]string{"machines", name}, parts...)...)
}

// Network returns nil if there is none.
func (c Cluster) Network() (*NetworkState, error) { return read[NetworkState](c.Path("network.json")) }

// Group returns nil if there is none.
func (c Cluster) Group(name string) (*SecurityGroup, error) {
	return read[SecurityGroup](c.Path("groups", name+".json"))
}

// Rules returns each group's, with those of its parts.
func (c Cluster) Rules() (map[string][]string, error) {
	files, err := filepath.Glob(c.Path("groups", "*.json"))
	rules := map[string][]string{}
	for _, file := range files {
		group, readErr := read[SecurityGroup](file)
		if err = errors.Join(err, readErr); group != nil {
			owner := cmp.Or(group.PartOf, group.Name)
			rules[owner] = append(rules[owner], group.Rules...)
		}
	}
	return rules, err
}

// Machine returns nil if there is none.
func (c Cluster) Machine(name string) (*MachineState, error) {
	return read[MachineState](c.MachinePath(name, "machine.json"))
}

// MachineFolders also lists those of machines that were only half made or half removed.
func (c Cluster) MachineFolders() ([]string, error) { return list(c.Path("machines")) }

// Machines lists the machines, running or not.
func (c Cluster) Machines() ([]MachineState, error) {
	names, err := c.MachineFolders()
	if err != nil {
		return nil, err
	}
	var machines []MachineState
	for _, name := range names {
		machine, err := c.Machine(name)
		if err != nil {
			return nil, err
		}
		if machine != nil {
			machines = append(machines, *machine)
		}
	}
	return machines, nil
}

// Records returns the cluster's records.
func (c Cluster) Records() (map[string]string, error) {
	records, err := read[map[string]string](c.Path("records.json"))
	if records == nil {
		return map[string]string{}, err
	}
	return *records, nil
}

// Running says whether the machine runs.
func (c Cluster) Running(name string) (bool, error) {
	pid, err := Holder(c.MachinePath(name, "running.lock"))
	return pid != 0, err
}

// GatewayRunning says whether the load balancer and the mirror run.
func (c Cluster) GatewayRunning() (bool, error) {
	pid, err := Holder(c.Path("gateway.lock"))
	return pid != 0, err
}

// Holder returns the process that holds a lock file: 0 for none, -1 for one in
// another pid namespace. Unlike a stored process id, a lock cannot outlive its holder.
func Holder(path string) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	query := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &query); err != nil || query.Type == unix.F_UNLCK {
		return 0, err
	}
	return int(cmp.Or(query.Pid, -1)), nil
}

// MirrorFolder is where this user's mirror is kept.
func MirrorFolder() (string, error) {
	if cache := os.Getenv("SLIPWAY_CACHE"); cache != "" {
		return filepath.Abs(filepath.Join(cache, "mirror"))
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "slipway", "mirror"), err
}

func read[T any](path string) (*T, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return &value, nil
}

func list(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
