//go:build linux

package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// private is a path in the part of a machine's folder that only root can read.
func (c cluster) private(name string, parts ...string) string {
	return c.MachinePath(name, append([]string{"private"}, parts...)...)
}

// putMachine adopts a machine of the same name.
func (c cluster) putMachine(ctx context.Context, machine localcloud.MachineState) error {
	existing, err := c.Machine(machine.Name)
	if err != nil {
		return err
	}
	if existing != nil {
		return c.startMachine(ctx, *existing)
	}
	if err := c.createMachine(ctx, machine); err != nil {
		// Pulumi will not know of a machine whose creation failed.
		return errors.Join(err, c.deleteMachine(ctx, machine.Name))
	}
	return nil
}

func (c cluster) createMachine(ctx context.Context, machine localcloud.MachineState) error {
	network, err := c.network()
	if err != nil {
		return err
	}
	layout := localcloud.LayoutOf(network.CIDR)
	if !machine.Address.IsValid() {
		if machine.Address, err = c.freeAddress(layout, machine.Server); err != nil {
			return err
		}
	}
	machine.ID, machine.Created = cmp.Or(machine.ID, "i-"+strings.ToLower(rand.Text()[:12])), time.Now()
	if err := c.writeDisk(machine, layout.Gateway); err != nil {
		return err
	}
	machine.Userdata = nil
	if err := writeJSON(c.MachinePath(machine.Name, "machine.json"), machine); err != nil {
		return err
	}
	return c.startMachine(ctx, machine)
}

func (c cluster) freeAddress(layout localcloud.Layout, server bool) (netip.Addr, error) {
	pool := layout.Workers
	if server {
		pool = layout.Servers
	}
	machines, err := c.Machines()
	if err != nil {
		return netip.Addr{}, err
	}
	for address := pool.Addr().Next(); pool.Contains(address.Next()); address = address.Next() {
		if !slices.ContainsFunc(machines, func(m localcloud.MachineState) bool { return m.Address == address }) {
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("%s has no free address", pool)
}

// writeDisk makes the machine's folders, and seeds cloud-init where its NoCloud source looks.
func (c cluster) writeDisk(machine localcloud.MachineState, gateway netip.Addr) error {
	if err := os.MkdirAll(c.MachinePath(machine.Name), 0o755); err != nil {
		return err
	}
	err := os.MkdirAll(c.private(machine.Name), 0o700)
	const seed = "upper/var/lib/cloud/seed/nocloud"
	for _, folder := range append([]string{seed, "upper/etc", "work", "rootfs"}, volumes...) {
		err = errors.Join(err, os.MkdirAll(c.private(machine.Name, folder), 0o755))
	}
	metadata := fmt.Sprintf("instance-id: %s\nlocal-hostname: %s\nlocal_ipv4: %s\n", machine.ID, machine.Name, machine.Address)
	if machine.Zone != "" {
		metadata += fmt.Sprintf("availability-zone: %q\n", machine.Zone)
	}
	return errors.Join(err,
		os.WriteFile(c.private(machine.Name, seed, "user-data"), machine.Userdata, 0o600),
		os.WriteFile(c.private(machine.Name, seed, "meta-data"), []byte(metadata), 0o600),
		os.WriteFile(c.private(machine.Name, "upper/etc/resolv.conf"), fmt.Appendf(nil, "nameserver %s\n", gateway), 0o644),
		os.WriteFile(c.private(machine.Name, "upper/etc/hosts"), []byte("127.0.0.1 localhost\n::1 localhost\n"), 0o644))
}

func (c cluster) startMachine(ctx context.Context, machine localcloud.MachineState) error {
	if running, err := c.Running(machine.Name); running || err != nil {
		return err
	}
	network, err := c.network()
	if err != nil {
		return err
	}
	// Clear away what an unclean stop has left.
	if err := c.stopMachine(ctx, machine.Name); err != nil {
		return err
	}
	if err := c.applyGroups(ctx); err != nil {
		return err
	}
	if err := c.plugIn(machine, network.Network); err != nil {
		return fmt.Errorf("connecting %s: %w", machine.Name, err)
	}
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s",
		filepath.Join(machine.Image, "rootfs"), c.private(machine.Name, "upper"), c.private(machine.Name, "work"))
	if err := unix.Mount("overlay", c.private(machine.Name, "rootfs"), "overlay", 0, layers); err != nil {
		return fmt.Errorf("mounting the disk of %s over %s: %w", machine.Name, machine.Image, err)
	}
	return daemon{
		args: []string{"machine", string(c.Cluster), machine.Name},
		lock: c.MachinePath(machine.Name, "running.lock"), log: c.MachinePath(machine.Name, "console.log"),
	}.start()
}

func (c cluster) detachMachine(name string) error {
	machine, err := c.Machine(name)
	if machine == nil {
		return err
	}
	machine.Detached = true
	return writeJSON(c.MachinePath(name, "machine.json"), machine)
}

// stopMachine kills rather than halts: a halt waits for every pod.
func (c cluster) stopMachine(ctx context.Context, name string) error {
	if err := c.endContainer(ctx, name); err != nil {
		return err
	}
	machine, err := c.Machine(name)
	if machine != nil {
		err = c.unplug(*machine)
	}
	return errors.Join(err, Unmount(c.private(name, "rootfs")), Unmount(c.MachinePath(name, "netns")))
}

func (c cluster) deleteMachine(ctx context.Context, name string) error {
	if err := c.stopMachine(ctx, name); err != nil {
		return err
	}
	if err := removeFolder(c.MachinePath(name)); err != nil {
		return err
	}
	return c.applyGroups(ctx)
}
