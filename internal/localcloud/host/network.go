//go:build linux

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

const (
	bridgeName  = "bridge"
	machineLink = "eth0"
)

func (c cluster) putNetwork(ctx context.Context, network localcloud.NetworkState) error {
	previous, err := c.Network()
	if err != nil {
		return err
	}
	if previous != nil {
		network.BoundPort = previous.BoundPort
	}
	port := cmp.Or(network.APIPort, network.BoundPort)
	if port != network.BoundPort {
		// A port that is taken must not cost the load balancer that runs.
		probe, err := listenForAPI(ctx, port)
		if err != nil {
			return err
		}
		_ = probe.Close()
	}
	if err := killHolder(ctx, c.Path("gateway.lock")); err != nil {
		return err
	}
	listener, err := listenForAPI(ctx, port)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	network.BoundPort = listener.Addr().(*net.TCPAddr).Port
	if err := writeJSON(c.Path("network.json"), network); err != nil {
		return err
	}

	if !isNamespace(c.Path("netns")) {
		if err := NewNamespace(c.Path("netns")); err != nil {
			return err
		}
	}
	if err := InNamespace(c.Path("netns"), func() error { return setUpBridge(network.Network) }); err != nil {
		return fmt.Errorf("setting up the bridge: %w", err)
	}
	if err := c.applyGroups(ctx); err != nil {
		return err
	}
	if network.Bare {
		return nil
	}
	return c.startGateway(network.Owner, listener)
}

func listenForAPI(ctx context.Context, port int) (*net.TCPListener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fmt.Errorf("the API's port is not free; set local.apiPort to another: %w", err)
	}
	return listener.(*net.TCPListener), nil
}

// startGateway hands it the one socket that is on the host's side. It runs inside, and not as root.
func (c cluster) startGateway(owner localcloud.Owner, listener *net.TCPListener) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	return InNamespace(c.Path("netns"), daemon{
		args: []string{"gateway", string(c.Cluster)}, lock: c.Path("gateway.lock"), log: c.Path("gateway.log"),
		user: &syscall.Credential{Uid: owner.UID, Gid: owner.GID}, extra: []*os.File{socket},
	}.start)
}

// setUpBridge runs inside the cluster's namespace, whose own sysctls these are.
func setUpBridge(network localcloud.Network) error {
	for _, sysctl := range []string{"bridge/bridge-nf-call-iptables", "bridge/bridge-nf-call-ip6tables", "ipv4/ip_forward"} {
		if err := os.WriteFile("/proc/sys/net/"+sysctl, []byte("1"), 0); err != nil {
			return fmt.Errorf("is the br_netfilter module loaded? %w", err)
		}
	}
	// The gateway does not run as root, and serves DNS.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
		return err
	}
	layout := localcloud.LayoutOf(network.CIDR)
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	bridge.Name, bridge.HardwareAddr = bridgeName, hardwareAddress(layout.Gateway)
	if err := netlink.LinkAdd(bridge); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if network.Bare {
		return setUpLink(bridgeName, network, layout.Gateway)
	}
	return setUpLink(bridgeName, network, layout.Gateway, layout.LoadBalancer)
}

// setUpLink brings up the link and loopback, and leaves the link with just these addresses.
func setUpLink(name string, network localcloud.Network, addresses ...netip.Addr) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	old, err := netlink.AddrList(link, netlink.FAMILY_V4)
	for _, address := range slices.Backward(old) {
		err = errors.Join(err, netlink.AddrDel(link, &address))
	}
	for _, address := range addresses {
		err = errors.Join(err, netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(network.CIDR.Bits(), 32)}}))
	}
	return errors.Join(err, netlink.LinkSetMTU(link, network.MTU), netlink.LinkSetUp(loopback), netlink.LinkSetUp(link))
}

// hardwareAddress follows from the address, so that neighbours' caches survive a machine's replacement.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x53}, address.AsSlice()...)
}

func bridgePort(machine localcloud.MachineState) string {
	return fmt.Sprintf("m%x", machine.Address.AsSlice())
}

// plugIn gives the machine a new namespace, as empty as a kernel that has just booted, and a link to the bridge.
func (c cluster) plugIn(machine localcloud.MachineState, network localcloud.Network) error {
	path := c.MachinePath(machine.Name, "netns")
	if err := NewNamespace(path); err != nil {
		return err
	}
	inside, err := netns.GetFromPath(path)
	if err != nil {
		return err
	}
	defer func() { _ = inside.Close() }()

	err = InNamespace(c.Path("netns"), func() error {
		bridge, err := netlink.LinkByName(bridgeName)
		if err != nil {
			return err
		}
		pair := netlink.NewVeth(netlink.NewLinkAttrs())
		pair.Name, pair.MTU, pair.MasterIndex = bridgePort(machine), network.MTU, bridge.Attrs().Index
		pair.PeerName, pair.PeerHardwareAddr, pair.PeerNamespace = machineLink, hardwareAddress(machine.Address), netlink.NsFd(inside)
		if err := netlink.LinkAdd(pair); err != nil {
			return err
		}
		return netlink.LinkSetUp(pair)
	})
	if err != nil {
		return err
	}
	return InNamespace(path, func() error {
		if err := setUpLink(machineLink, network, machine.Address); err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{Gw: localcloud.LayoutOf(network.CIDR).Gateway.AsSlice()})
	})
}

// unplug deletes the link itself: the kernel clears a namespace away only some time after it is unmounted.
func (c cluster) unplug(machine localcloud.MachineState) error {
	if !isNamespace(c.Path("netns")) {
		return nil
	}
	return InNamespace(c.Path("netns"), func() error {
		link, err := netlink.LinkByName(bridgePort(machine))
		if errors.As(err, &netlink.LinkNotFoundError{}) {
			return nil
		} else if err != nil {
			return err
		}
		return netlink.LinkDel(link)
	})
}

// deleteNetwork also takes the machines that Pulumi does not know of, so that nothing is left.
func (c cluster) deleteNetwork(ctx context.Context) error {
	machines, err := c.MachineFolders()
	for _, name := range machines {
		err = errors.Join(err, c.deleteMachine(ctx, name))
	}
	if err := errors.Join(err, killHolder(ctx, c.Path("gateway.lock"))); err != nil {
		return err
	}
	if err := Unmount(c.Path("netns")); err != nil {
		return err
	}
	return removeFolder(c.Path())
}
