//go:build linux

package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that ends with it, so that no other code inherits its namespace.
func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and its namespace is the one that the process shows.
			defer runtime.UnlockOSThread()
			done <- onOwnThread(work)
			return
		}
		done <- work()
	}()
	return <-done
}

// InNamespace runs work, and whatever it starts, in the network namespace at path.
func InNamespace(path string, work func() error) error {
	return onOwnThread(func() error {
		namespace, err := netns.GetFromPath(path)
		if err != nil {
			return fmt.Errorf("opening the network namespace %s: %w", path, err)
		}
		if err := errors.Join(netns.Set(namespace), namespace.Close()); err != nil {
			return fmt.Errorf("entering the network namespace %s: %w", path, err)
		}
		return work()
	})
}

// NewNamespace makes a network namespace that lasts until path is unmounted.
func NewNamespace(path string) error {
	if err := os.WriteFile(path, nil, 0o444); err != nil {
		return err
	}
	return onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("making a network namespace: %w", err)
		}
		return unix.Mount("/proc/thread-self/ns/net", path, "", unix.MS_BIND, "")
	})
}

func isNamespace(path string) bool {
	var filesystem unix.Statfs_t
	return unix.Statfs(path, &filesystem) == nil && filesystem.Type == unix.NSFS_MAGIC
}

// Unmount does nothing where nothing is mounted.
func Unmount(path string) error {
	if err := unix.Unmount(path, unix.MNT_DETACH); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("unmounting %s: %w", path, err)
	}
	return nil
}

// removeFolder refuses while anything is mounted below, since it would then delete what is not its own.
func removeFolder(folder string) error {
	resolved, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(mounts)) {
		if point := strings.Fields(line)[4]; strings.HasPrefix(point+"/", resolved+"/") {
			return fmt.Errorf("not removing %s, because %s is still mounted", folder, point)
		}
	}
	return os.RemoveAll(folder)
}
