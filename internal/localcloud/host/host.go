//go:build linux

// Package host is the part of the local cloud that runs as root. Everything
// that it makes is inside a cluster's folder, namespaces and cgroups: it never
// touches the host's own links, firewall, sysctls or clock.
package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// safeName keeps every name that becomes part of a path inside its folder.
var safeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

type cluster struct{ localcloud.Cluster }

// Handle carries out one request. Every one can be repeated, also after it was interrupted.
func Handle(ctx context.Context, request localcloud.Request) error {
	if err := checkNames(request); err != nil {
		return err
	}
	// What anyone may read must be readable, whatever sudo's mask is.
	unix.Umask(0o022)
	c := cluster{request.Cluster}
	if request.PutNetwork != nil {
		if err := os.MkdirAll(c.Path("groups"), 0o755); err != nil {
			return err
		}
	}
	unlock, err := c.lock(ctx)
	if errors.Is(err, fs.ErrNotExist) && (request.DeleteNetwork || request.DeleteGroup != "" || request.DeleteMachine != "") {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()

	switch {
	case request.PutNetwork != nil:
		return c.putNetwork(ctx, *request.PutNetwork)
	case request.DeleteNetwork:
		return c.deleteNetwork(ctx)
	case request.PutGroup != nil:
		return c.putGroup(ctx, *request.PutGroup)
	case request.DeleteGroup != "":
		return c.deleteGroup(ctx, request.DeleteGroup)
	case request.PutMachine != nil:
		return c.putMachine(ctx, *request.PutMachine)
	case request.DeleteMachine != "":
		return c.deleteMachine(ctx, request.DeleteMachine)
	case request.StopMachine != "":
		return c.stopMachine(ctx, request.StopMachine)
	case request.DetachMachine != "":
		return c.detachMachine(request.DetachMachine)
	case request.SetRecord != nil:
		return c.setRecord(request.SetRecord[0], request.SetRecord[1])
	case request.Start:
		return c.start(ctx)
	}
	return errors.New("the request asks for nothing")
}

func checkNames(request localcloud.Request) error {
	names := []string{string(request.Cluster)}
	if request.PutGroup != nil {
		names = append(names, request.PutGroup.Name)
	}
	if request.PutMachine != nil {
		names = append(names, request.PutMachine.Name, request.PutMachine.Group)
	}
	for _, optional := range []string{request.DeleteGroup, request.DeleteMachine, request.StopMachine, request.DetachMachine} {
		if optional != "" {
			names = append(names, optional)
		}
	}
	for _, name := range names {
		if !safeName.MatchString(name) {
			return fmt.Errorf("%q is not a valid name", name)
		}
	}
	return nil
}

// lock makes the requests for one cluster take turns.
func (c cluster) lock(ctx context.Context) (unlock func(), err error) {
	folder, err := os.Open(c.Path())
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = folder.Close() }
	err = waitFor(ctx, "another change to this local cluster to finish", func() (bool, error) {
		err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		unlock()
	}
	return unlock, err
}

func (c cluster) start(ctx context.Context) error {
	network, err := c.network()
	if err != nil {
		return err
	}
	if running, err := c.GatewayRunning(); err != nil {
		return err
	} else if !running {
		if err := c.putNetwork(ctx, network); err != nil {
			return err
		}
	}
	machines, err := c.Machines()
	for _, machine := range machines {
		err = errors.Join(err, c.startMachine(ctx, machine))
	}
	return err
}

func (c cluster) network() (localcloud.NetworkState, error) {
	network, err := c.Network()
	if network == nil {
		return localcloud.NetworkState{}, errors.Join(fmt.Errorf("local cluster %s has no network", c.Cluster), err)
	}
	return *network, nil
}

func (c cluster) setRecord(key, value string) error {
	records, err := c.Records()
	if err != nil {
		return err
	}
	records[key] = value
	return writeJSON(c.Path("records.json"), records)
}

// writeJSON replaces the file durably and at once, so that readers need no lock.
func writeJSON(path string, value any) error {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".partial"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(value), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
