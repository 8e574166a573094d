//go:build linux

package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/creack/pty"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// runc returns the arguments for one of runc's commands, on state that is the machine's own.
func (c cluster) runc(name string, args ...string) []string {
	return append([]string{"--root", c.private(name, "runc")}, args...)
}

// containerID also names the machine's cgroups, so it is unique on the host.
func (c cluster) containerID(name string) string { return "slipway-" + string(c.Cluster) + "-" + name }

// RunMachine is the daemon that lives as long as a machine does. It copies the
// serial console to its own output, which is the console log.
func RunMachine(ctx context.Context, id localcloud.Cluster, name string) error {
	if err := holdLock(); err != nil {
		return err
	}
	c := cluster{id}
	// The terminal stays open here, because systemd opens and closes the console for every line.
	console, terminal, err := pty.Open()
	if err != nil {
		return err
	}
	defer func() { _ = terminal.Close() }()
	go func() { _, _ = io.Copy(os.Stdout, console) }()

	spec, err := c.containerSpec(name, terminal.Name())
	if err != nil {
		return err
	}
	if err := writeJSON(c.private(name, "config.json"), spec); err != nil {
		return err
	}
	// A pid file from an earlier boot would announce this one too soon.
	pidFile := c.private(name, "init.pid")
	_ = os.Remove(pidFile)
	container := exec.CommandContext(ctx, "runc", c.runc(name, "run", "--bundle", c.private(name), "--pid-file", pidFile, c.containerID(name))...)
	container.Stdout, container.Stderr = os.Stdout, os.Stderr
	if err := container.Start(); err != nil {
		return err
	}
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	go func() {
		started := waitFor(ctx, "the container to start", func() (bool, error) {
			_, err := os.Stat(pidFile)
			return err == nil, nil
		})
		if started == nil {
			_ = announce() // The parent reports it if this is never heard.
		}
	}()
	return container.Wait()
}

func (c cluster) endContainer(ctx context.Context, name string) error {
	id := c.containerID(name)
	exists := func() bool {
		_, err := os.Stat(c.private(name, "runc", id))
		return err == nil
	}
	// With its first process, the kernel ends all others of the pid namespace. Then `runc run` cleans up.
	err := waitFor(ctx, name+" to stop", func() (bool, error) {
		running, err := c.Running(name)
		if running && exists() {
			_ = run(ctx, nil, "runc", c.runc(name, "kill", id, "KILL")...) // It fails once the process is gone.
		}
		return !running, err
	})
	if err == nil && exists() {
		err = run(ctx, nil, "runc", c.runc(name, "delete", "--force", id)...)
	}
	return err
}

// Exec replaces this process with a command inside a machine.
func Exec(id localcloud.Cluster, name string, terminal bool, command []string) error {
	c := cluster{id}
	if running, err := c.Running(name); !running {
		return errors.Join(fmt.Errorf("%s is not running", name), err)
	}
	runc, err := exec.LookPath("runc")
	if err != nil {
		return err
	}
	args := c.runc(name, "exec", fmt.Sprintf("--tty=%t", terminal), "--env", "TERM="+os.Getenv("TERM"), c.containerID(name))
	return syscall.Exec(runc, slices.Concat([]string{"runc"}, args, command), os.Environ())
}
