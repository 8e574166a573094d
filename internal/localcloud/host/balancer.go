//go:build linux

package host

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	healthInterval = time.Second
	healthTimeout  = 5 * time.Second
)

// health ranks backends. As with a cloud's balancer, unhealthy ones serve when there is no other.
type health int

const (
	ready health = iota
	listening
	down
)

// balancer passes TCP connections to the healthiest API servers.
type balancer struct {
	dialer   net.Dialer
	backends func() ([]string, error)

	mutex  sync.Mutex
	health map[string]health
}

func newBalancer(source netip.Addr, backends func() ([]string, error)) *balancer {
	return &balancer{
		// Keep-alives end the connections to a machine that has lost its power.
		dialer: net.Dialer{
			LocalAddr: &net.TCPAddr{IP: source.AsSlice()}, Timeout: 2 * time.Second,
			KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3},
		},
		backends: backends,
	}
}

func (b *balancer) checkHealth(ctx context.Context) {
	client := &http.Client{Timeout: healthTimeout, Transport: &http.Transport{
		DialContext: b.dialer.DialContext,
		// A health check sends nothing secret, and clients verify the server themselves.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	for ; ctx.Err() == nil; time.Sleep(healthInterval) {
		backends, err := b.backends()
		if err != nil {
			log.Print(err)
			continue
		}
		results := make([]health, len(backends))
		var checks sync.WaitGroup
		for i, backend := range backends {
			checks.Go(func() { results[i] = probe(ctx, client, backend) })
		}
		checks.Wait()
		current := map[string]health{}
		for i, backend := range backends {
			current[backend] = results[i]
		}
		b.mutex.Lock()
		b.health = current
		b.mutex.Unlock()
	}
}

func probe(ctx context.Context, client *http.Client, backend string) health {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+backend+"/readyz", nil)
	if err != nil {
		return down
	}
	response, err := client.Do(request)
	if err != nil {
		return down
	}
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return listening
	}
	return ready
}

func (b *balancer) candidates() []string {
	// Read anew, so that a server that was detached a moment ago gets no connection.
	backends, _ := b.backends()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	backends = slices.DeleteFunc(backends, func(backend string) bool {
		_, checked := b.health[backend]
		return !checked
	})
	rand.Shuffle(len(backends), func(i, j int) { backends[i], backends[j] = backends[j], backends[i] })
	slices.SortStableFunc(backends, func(x, y string) int { return int(b.health[x] - b.health[y]) })
	return backends
}

func (b *balancer) serve(ctx context.Context, listener net.Listener) error {
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go b.pass(ctx, client)
	}
}

func (b *balancer) pass(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	for _, backend := range b.candidates() {
		server, err := b.dialer.DialContext(ctx, "tcp", backend)
		if err != nil {
			continue
		}
		// TLS has its own end-of-data, so either side's end is the end of both.
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
		return
	}
}
