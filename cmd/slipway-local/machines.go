//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

func list(out io.Writer) error {
	clusters, err := localcloud.Clusters()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cluster localcloud.Cluster, name, address string, running bool, rowErr error) {
		state := map[bool]string{true: "running", false: "stopped"}[running]
		_, writeErr := fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cluster, name, address, state)
		err = errors.Join(err, rowErr, writeErr)
	}
	_, _ = fmt.Fprintln(table, "CLUSTER\tMACHINE\tADDRESS\tSTATE")
	for _, cluster := range clusters {
		network, networkErr := cluster.Network()
		machines, machinesErr := cluster.Machines()
		err = errors.Join(err, networkErr, machinesErr)
		if network != nil {
			running, err := cluster.GatewayRunning()
			row(cluster, "(gateway)", network.Endpoint(), running, err)
		}
		for _, machine := range machines {
			running, err := cluster.Running(machine.Name)
			row(cluster, machine.Name, machine.Address.String(), running, err)
		}
	}
	return errors.Join(err, table.Flush())
}

// clusterOf can go by name alone, because a machine's generation is keyed by its cluster.
func clusterOf(name string) (localcloud.Cluster, error) {
	clusters, err := localcloud.Clusters()
	for _, cluster := range clusters {
		if names, _ := cluster.MachineFolders(); slices.Contains(names, name) {
			return cluster, nil
		}
	}
	return "", errors.Join(fmt.Errorf("there is no machine %q; see `slipway-local list`", name), err)
}

func console(out io.Writer, name string) error {
	cluster, err := clusterOf(name)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(cluster.MachinePath(name, "console.log"))
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func stop(ctx context.Context, name string) error {
	cluster, err := clusterOf(name)
	if err != nil {
		return err
	}
	return localcloud.Do(ctx, localcloud.Request{Cluster: cluster, StopMachine: name})
}

func execIn(name string, command []string) error {
	cluster, err := clusterOf(name)
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		sudo, err := exec.LookPath("sudo")
		if err != nil {
			return fmt.Errorf("entering a machine takes root: %w", err)
		}
		const prompt = "--prompt=Entering a machine takes root. Password for %p: "
		return syscall.Exec(sudo, slices.Concat([]string{"sudo", prompt, localcloud.Helper, "exec", name}, command), os.Environ())
	}
	if err := host.UseSystemPath(); err != nil {
		return err
	}
	return host.Exec(cluster, name, term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout), command)
}
