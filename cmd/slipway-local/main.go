//go:build linux

// Command slipway-local is the local cloud: its Pulumi provider, the helper
// that runs as root, and a few commands for looking into machines.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
	"github.com/slipway-iac/slipway/internal/localcloud/provider"
)

const usage = `usage:
  slipway-local list                     the local clusters and their machines
  slipway-local console MACHINE          a machine's serial console
  slipway-local exec MACHINE COMMAND...  run a command in a machine, as root
  slipway-local stop MACHINE             cut a machine's power
  slipway-local start CLUSTER            start what is stopped, as after a reboot
  slipway-local remove CLUSTER           delete a cluster whose Pulumi state is lost
  slipway-local version`

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	if localcloud.Helper, err = os.Executable(); err != nil {
		return err
	}
	is := func(command string, arguments int) bool { return len(args) == arguments+1 && args[0] == command }
	switch {
	case is("version", 0):
		fmt.Println(localcloud.Version)
		return nil
	case is("list", 0):
		return list(os.Stdout)
	case is("console", 1):
		return console(os.Stdout, args[1])
	case len(args) > 2 && args[0] == "exec":
		return execIn(args[1], args[2:])
	case is("stop", 1):
		return stop(ctx, args[1])
	case is("start", 1):
		return localcloud.Do(ctx, localcloud.Request{Cluster: localcloud.Cluster(args[1]), Start: true})
	case is("remove", 1):
		return localcloud.Do(ctx, localcloud.Request{Cluster: localcloud.Cluster(args[1]), DeleteNetwork: true})

	// The rest is called by Slipway itself.
	case is("fill-mirror", 4):
		return fillMirror(ctx, mirror.Sources{Version: args[1], Kubernetes: args[2], Tools: args[3], MachineImage: args[4]})
	case is("privileged", 0):
		return privileged(ctx)
	case is("gateway", 1):
		return host.RunGateway(ctx, localcloud.Cluster(args[1]))
	case is("machine", 2):
		return host.RunMachine(ctx, localcloud.Cluster(args[1]), args[2])
	case strings.HasPrefix(filepath.Base(os.Args[0]), "pulumi-resource-") && len(args) > 0:
		// Last, because the plugin calls itself as the helper, under this same name.
		return provider.Serve(ctx, args[len(args)-1])
	}
	return errors.New(usage)
}

func fillMirror(ctx context.Context, from mirror.Sources) error {
	folder, err := localcloud.MirrorFolder()
	if err != nil {
		return err
	}
	return mirror.Store(folder).Fill(ctx, from)
}

func privileged(ctx context.Context) error {
	var request localcloud.Request
	if err := errors.Join(json.NewDecoder(os.Stdin).Decode(&request), host.UseSystemPath()); err != nil {
		return err
	}
	return host.Handle(ctx, request)
}
