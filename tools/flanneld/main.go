// Command flanneld stands in for upstream's daemon in the local mirror. It runs
// flannel's own VXLAN backend, subnet manager and iptables rules, and takes the
// flags that Slipway's DaemonSet passes to upstream's image.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/flannel-io/flannel/pkg/backend"
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/ipmatch"
	"github.com/flannel-io/flannel/pkg/subnet"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	"github.com/flannel-io/flannel/pkg/trafficmngr/iptables"
)

const resyncSeconds = 5

var (
	masquerade = flag.Bool("ip-masq", false, "masquerade traffic that leaves the pod network")
	useAPI     = flag.Bool("kube-subnet-mgr", false, "take the pod range from the Node (required)")
	kubeconfig = flag.String("kubeconfig-file", "", "kubeconfig; default: the pod's service account")
	underlay   = flag.String("iface", "", "name or address of the link that carries the overlay")
	healthIP   = flag.String("healthz-ip", "0.0.0.0", "address of /healthz and /readyz")
	healthPort = flag.Int("healthz-port", 0, "their port; 0 turns them off")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if !*useAPI {
		return errors.New("this build needs --kube-subnet-mgr")
	}
	subnets, err := kube.NewSubnetManager(ctx, "", *kubeconfig, "flannel.alpha.coreos.com", "/etc/kube-flannel/net-conf.json", true)
	if err != nil {
		return fmt.Errorf("watching nodes: %w", err)
	}
	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return fmt.Errorf("reading net-conf.json: %w", err)
	}
	var running sync.WaitGroup
	overlay, err := joinOverlay(ctx, &running, subnets, config)
	if err != nil {
		return fmt.Errorf("joining the overlay: %w", err)
	}
	if err := keepRules(ctx, config, overlay); err != nil {
		return fmt.Errorf("writing iptables rules: %w", err)
	}
	running.Go(func() { overlay.Run(ctx) })
	if err := subnets.CompleteLease(ctx, overlay.Lease(), &running); err != nil {
		return fmt.Errorf("marking the node's network available: %w", err)
	}
	if *healthPort != 0 {
		go serveHealth()
	}
	running.Wait()
	return nil
}

func joinOverlay(ctx context.Context, running *sync.WaitGroup, subnets subnet.Manager, config *subnet.Config) (backend.Network, error) {
	family, err := ipmatch.GetIPFamily(config.EnableIPv4, config.EnableIPv6)
	if err != nil {
		return nil, err
	}
	link, err := ipmatch.LookupExtIface(*underlay, "", "", family, ipmatch.PublicIPOpts{})
	if err != nil {
		return nil, err
	}
	transport, err := backend.NewManager(ctx, subnets, link).GetBackend(config.BackendType)
	if err != nil {
		return nil, err
	}
	return transport.RegisterNetwork(ctx, running, config)
}

func keepRules(ctx context.Context, config *subnet.Config, overlay backend.Network) error {
	rules := &iptables.IPTablesManager{}
	if err := rules.Init(ctx); err != nil {
		return err
	}
	rules.SetupAndEnsureForwardRules(ctx, config.Network, config.IPv6Network, resyncSeconds)
	if !*masquerade {
		return nil
	}
	// The ranges are fixed for a node's life, so the previous ones are the current ones.
	return rules.SetupAndEnsureMasqRules(ctx, config.Network, overlay.Lease().Subnet, config.Network,
		config.IPv6Network, ip.IP6Net{}, ip.IP6Net{}, overlay.Lease(), resyncSeconds, false)
}

func serveHealth() {
	routes := http.NewServeMux()
	// It listens only once the overlay is up, so it is both alive and ready.
	for _, path := range []string{"/healthz", "/readyz"} {
		routes.HandleFunc(path, func(http.ResponseWriter, *http.Request) {})
	}
	server := http.Server{
		Addr:              net.JoinHostPort(*healthIP, strconv.Itoa(*healthPort)),
		Handler:           routes,
		ReadHeaderTimeout: 5 * time.Second,
	}
	log.Fatal(server.ListenAndServe())
}
