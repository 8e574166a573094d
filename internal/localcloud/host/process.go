//go:build linux

package host

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

const (
	waitTimeout = 90 * time.Second
	// systemPath has the programs that only root's PATH would.
	systemPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

	// A daemon's descriptors, after the standard three.
	lockDescriptor, readyDescriptor, extraDescriptor = 3, 4, 5
)

// UseSystemPath makes this process find runc and iptables, whoever started it.
func UseSystemPath() error { return os.Setenv("PATH", strings.TrimPrefix(systemPath, "PATH=")) }

func waitFor(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func run(ctx context.Context, input io.Reader, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin = input
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(string(output)))
	}
	return nil
}

// daemon is this program again, in a session of its own, holding a lock for as long as it lives.
type daemon struct {
	args      []string
	lock, log string
	user      *syscall.Credential
	extra     []*os.File
}

// start returns once the daemon has called announce.
func (d daemon) start() error {
	lock, err := os.OpenFile(d.lock, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	log, err := os.OpenFile(d.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	ready, readyWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = ready.Close() }()

	// Not by its path, which the daemon's user may be unable to reach.
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{localcloud.Package}, d.args...), Dir: "/", Env: []string{systemPath},
		Stdout: log, Stderr: log, ExtraFiles: append([]*os.File{lock, readyWriter}, d.extra...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: d.user},
	}
	err = command.Start()
	_ = readyWriter.Close()
	if err != nil {
		return err
	}
	_ = ready.SetReadDeadline(time.Now().Add(waitTimeout))
	if _, err := bufio.NewReader(ready).ReadString('\n'); err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		text, _ := os.ReadFile(d.log)
		return fmt.Errorf("waiting for %s to start: %w: %s", d.args[0], err, text[max(0, len(text)-2000):])
	}
	return command.Process.Release()
}

// holdLock is a daemon's first act.
func holdLock() error {
	for _, descriptor := range []int{lockDescriptor, readyDescriptor} {
		unix.CloseOnExec(descriptor)
	}
	return unix.FcntlFlock(lockDescriptor, unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
}

// announce tells the daemon's parent that it is up.
func announce() error {
	_, err := unix.Write(readyDescriptor, []byte("\n"))
	return err
}

// killHolder ends the process that holds a lock. The kernel names it, so no other can be hit.
func killHolder(ctx context.Context, lock string) error {
	return waitFor(ctx, "the holder of "+lock+" to end", func() (bool, error) {
		pid, err := localcloud.Holder(lock)
		if pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL) // It may just have ended.
		}
		return pid == 0, err
	})
}
