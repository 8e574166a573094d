package infra

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/slipway-iac/slipway/userdata/firewall"
)

// EndpointAt is the API's URL at a name or an IPv4 address.
func EndpointAt(host string) string { return fmt.Sprintf("https://%s:%d", host, firewall.APIPort) }

// Await asks a cloud every two seconds until something is done.
func Await(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) error {
	deadline := time.After(limit)
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-deadline:
			return fmt.Errorf("gave up after %s waiting for %s", limit, what)
		case <-time.After(2 * time.Second):
		}
	}
}

// consoleAge is how long a console is remembered. Every gate wants that of every machine that still boots.
const consoleAge = 15 * time.Second

// Consoles spares a cloud's rate limits.
type Consoles struct{ byID sync.Map }

type console struct {
	text string
	read time.Time
}

// Get calls read unless it has done so lately.
func (c *Consoles) Get(id string, read func() (string, error)) (string, error) {
	if kept, ok := c.byID.Load(id); ok && time.Since(kept.(console).read) < consoleAge {
		return kept.(console).text, nil
	}
	text, err := read()
	if err == nil {
		c.byID.Store(id, console{text, time.Now()})
	}
	return text, err
}
