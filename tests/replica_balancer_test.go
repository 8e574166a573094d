//go:build clouds

package tests

import (
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

// balancer is one listener of a recorded load balancer. It connects to its members from its own address.
type balancer struct {
	at         netip.AddrPort
	members    []netip.AddrPort
	rules      []recordedRule
	healthPath string
}

func (r *replica) addAddress(address netip.Addr) error {
	_, err := try("", "nsenter", "--net="+r.namespace(), "ip", "address", "replace", address.String()+"/32", "dev", "lo")
	return err
}

func (r *replica) dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	dialer := net.Dialer{
		LocalAddr: &net.TCPAddr{IP: from.AsSlice()}, Timeout: 3 * time.Second,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3},
	}
	return dialIn(ctx, r.namespace(), dialer, to.String())
}

func (r *replica) listen(t *testing.T, at netip.AddrPort) (listener net.Listener, err error) {
	if err := r.addAddress(at.Addr()); err != nil {
		return nil, err
	}
	err = host.InNamespace(r.namespace(), func() error {
		listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", at.String())
		return err
	})
	if err == nil {
		context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	}
	return listener, err
}

func (r *replica) serveBalancer(t *testing.T, at netip.AddrPort) error {
	listener, err := r.listen(t, at)
	if err != nil {
		return err
	}
	current := func() balancer {
		for _, b := range r.current.Load().balancers {
			if b.at == at {
				return b
			}
		}
		return balancer{}
	}
	var healthy sync.Map
	go r.checkHealth(t.Context(), current, &healthy)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(t.Context(), client, current(), &healthy)
		}
	}()
	return nil
}

func (r *replica) checkHealth(ctx context.Context, current func() balancer, healthy *sync.Map) {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, to string) (net.Conn, error) {
			return r.dial(ctx, current().at.Addr(), netip.MustParseAddrPort(to))
		},
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
		b := current()
		for _, member := range b.members {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+member.String()+b.healthPath, nil)
			response, err := client.Do(request)
			if err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
			healthy.Store(member, err == nil && response.StatusCode == http.StatusOK)
		}
	}
}

// pass gives a client that the rules admit to a member that the recorded health check passes.
func (r *replica) pass(ctx context.Context, client net.Conn, b balancer, healthy *sync.Map) {
	defer func() { _ = client.Close() }()
	source := netip.MustParseAddrPort(client.RemoteAddr().String()).Addr()
	if !slices.ContainsFunc(b.rules, func(rule recordedRule) bool { return rule.admitsTCP(source, int(b.at.Port())) }) {
		return
	}
	for _, i := range rand.Perm(len(b.members)) {
		if passed, _ := healthy.Load(b.members[i]); passed != true {
			continue
		}
		if server, err := r.dial(ctx, b.at.Addr(), b.members[i]); err == nil {
			splice(client, server)
			return
		}
	}
}
