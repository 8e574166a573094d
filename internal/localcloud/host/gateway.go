//go:build linux

package host

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// RunGateway is the daemon that serves a cluster's mirror and zone, and balances its API.
func RunGateway(ctx context.Context, id localcloud.Cluster) error {
	if err := holdLock(); err != nil {
		return err
	}
	network, err := cluster{id}.network()
	if err != nil {
		return err
	}
	layout := localcloud.LayoutOf(network.CIDR)
	var config net.ListenConfig
	fromHost, hostErr := net.FileListener(os.NewFile(extraDescriptor, "api"))
	fromNodes, nodesErr := config.Listen(ctx, "tcp", netip.AddrPortFrom(layout.LoadBalancer, firewall.APIPort).String())
	forMirror, mirrorErr := config.Listen(ctx, "tcp", netip.AddrPortFrom(layout.Gateway, localcloud.MirrorPort).String())
	if err := errors.Join(hostErr, nodesErr, mirrorErr); err != nil {
		return err
	}

	api := newBalancer(layout.LoadBalancer, func() ([]string, error) {
		machines, err := id.Machines()
		var servers []string
		for _, machine := range machines {
			if machine.Server && !machine.Detached {
				servers = append(servers, netip.AddrPortFrom(machine.Address, firewall.APIPort).String())
			}
		}
		return servers, err
	})
	files := &http.Server{Handler: mirror.Store(network.Mirror).Handler(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error)
	if network.Zone != nil {
		serve, err := listenForDNS(ctx, layout.Gateway, *network.Zone)
		if err != nil {
			return err
		}
		go func() { failed <- serve() }()
	}
	go api.checkHealth(ctx)
	go func() { failed <- api.serve(ctx, fromHost) }()
	go func() { failed <- api.serve(ctx, fromNodes) }()
	go func() { failed <- files.Serve(forMirror) }()
	if err := announce(); err != nil {
		return err
	}
	return <-failed
}
