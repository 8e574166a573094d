package tests

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

// A packet that should pass gets time for a busy machine. One that should not gets enough to have passed many times.
const allowedWait, deniedWait = 20 * time.Second, 2 * time.Second

// endpoint is an address in a network namespace that a test has made. Nothing here dials from the host's own.
type endpoint struct {
	name, namespace string
	address         netip.Addr
}

type port struct {
	protocol string
	number   uint16
}

func (p port) String() string { return fmt.Sprintf("%d/%s", p.number, p.protocol) }

func newNamespace(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "netns")
	check(t, host.NewNamespace(path))
	t.Cleanup(func() { check(t, host.Unmount(path)) })
	runIn(t, path, "ip", "link", "set", "lo", "up")
	return path
}

func runIn(t *testing.T, namespace string, words ...string) {
	t.Helper()
	run(t, append([]string{"nsenter", "--net=" + namespace}, words...)...)
}

// listen makes sure that something listens on the port, so that silence can only mean a firewall.
func (e endpoint) listen(t *testing.T, p port) {
	t.Helper()
	var config net.ListenConfig
	address := netip.AddrPortFrom(e.address, p.number).String()
	err := host.InNamespace(e.namespace, func() error {
		switch p.protocol {
		case "tcp":
			// The kernel completes the handshake.
			listener, err := config.Listen(t.Context(), "tcp", address)
			if err == nil {
				t.Cleanup(func() { _ = listener.Close() })
			}
			return err
		case "udp":
			socket, err := config.ListenPacket(t.Context(), "udp", address)
			if err == nil {
				t.Cleanup(func() { _ = socket.Close() })
				go echo(socket)
			}
			return err
		}
		return nil
	})
	if !errors.Is(err, syscall.EADDRINUSE) {
		check(t, err)
	}
}

func echo(socket net.PacketConn) {
	buffer := make([]byte, 2048)
	for {
		n, sender, err := socket.ReadFrom(buffer)
		if err != nil {
			return
		}
		_, _ = socket.WriteTo(buffer[:n], sender)
	}
}

// probe is one packet, and the verdict that it should get.
type probe struct {
	from, to endpoint
	port     port
	allowed  bool
}

func sendAll(t *testing.T, probes []probe) {
	t.Helper()
	var sending sync.WaitGroup
	allowed := 0
	for _, p := range probes {
		wait := deniedWait
		if p.allowed {
			wait, allowed = allowedWait, allowed+1
		}
		sending.Go(func() {
			err := p.send(t.Context(), wait)
			var netErr net.Error
			// A rule of the sender's own namespace, as the load balancer has, refuses the write.
			dropped := errors.As(err, &netErr) && netErr.Timeout() || errors.Is(err, syscall.EPERM)
			if p.allowed && err != nil || !p.allowed && !dropped {
				t.Errorf("%s to %s %s: allowed is %t, and the result was: %v", p.from.name, p.to.name, p.port, p.allowed, err)
			}
		})
	}
	sending.Wait()
	t.Logf("sent %d probes that should pass, and %d that should not", allowed, len(probes)-allowed)
}

func (p probe) send(ctx context.Context, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	source, target := p.from.address.AsSlice(), netip.AddrPortFrom(p.to.address, p.port.number).String()
	nonce := []byte(rand.Text())
	network, payload, dialer := p.port.protocol, nonce, net.Dialer{}
	switch network {
	case "tcp":
		dialer.LocalAddr = &net.TCPAddr{IP: source}
	case "udp":
		dialer.LocalAddr = &net.UDPAddr{IP: source}
	default:
		dialer.LocalAddr, target = &net.IPAddr{IP: source}, p.to.address.String()
		network, payload = ping(p.to.address, nonce)
	}
	var conn net.Conn
	if err := host.InNamespace(p.from.namespace, func() (err error) {
		conn, err = dialer.DialContext(ctx, network, target)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if network == "tcp" {
		return nil
	}

	answers := conn
	if p.port == vxlan {
		// VXLAN answers nothing. A raw socket sees what has passed the firewall.
		if err := host.InNamespace(p.to.namespace, func() (err error) {
			answers, err = net.ListenIP("ip4:udp", nil)
			return err
		}); err != nil {
			return err
		}
		defer func() { _ = answers.Close() }()
	}
	return exchange(ctx, conn, answers, payload, nonce)
}

var vxlan = port{"udp", 8472}

func ping(to netip.Addr, nonce []byte) (network string, packet []byte) {
	message := icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{ID: int(nonce[0])<<8 | int(nonce[1]), Data: nonce}}
	network = "ip4:1"
	if to.Is6() {
		message.Type, network = ipv6.ICMPTypeEchoRequest, "ip6:58"
	}
	packet, _ = message.Marshal(nil) // An echo always encodes.
	return network, packet
}

// exchange sends the payload again and again, until the nonce is seen or time is up.
func exchange(ctx context.Context, conn, answers net.Conn, payload, nonce []byte) error {
	buffer := make([]byte, 2048)
	for ctx.Err() == nil {
		if _, err := conn.Write(payload); err != nil {
			return err
		}
		_ = answers.SetReadDeadline(time.Now().Add(500 * time.Millisecond))
		for {
			n, err := answers.Read(buffer)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			}
			if err != nil || bytes.Contains(buffer[:n], nonce) {
				return err
			}
		}
	}
	return ctx.Err()
}
