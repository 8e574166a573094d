package components

import (
	"crypto/rand"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/pki"
)

const (
	adminLifetime = 365 * 24 * time.Hour
	// adminPeriod is how often `pulumi up` issues a new certificate, long before the last one ends.
	adminPeriod = 120 * 24 * time.Hour
	// kubeadm binds this group to cluster-admin. Unlike system:masters, it can be unbound.
	adminGroup = "kubeadm:cluster-admins"
)

// identity is made once, before any machine. Its JSON form is in users' state.
type identity struct {
	ID      string      `json:"id"`
	Born    time.Time   `json:"born"`
	Secrets pki.Secrets `json:"secrets"`
}

func (c *ClusterComponent) keepIdentity(ctx *pulumi.Context, now time.Time) (identity, error) {
	secrets, err := pki.NewSecrets(now)
	if err != nil {
		return identity{}, err
	}
	var id [6]byte
	_, _ = rand.Read(id[:]) // It never fails.
	kept, err := keep(ctx, c.name+"-identity", identity{ID: fmt.Sprintf("%x", id), Born: now, Secrets: secrets}, pulumi.Parent(c))
	if err == nil {
		kept.Secrets.EncryptionKey, err = keep(ctx, c.name+"-encryption-key", pki.NewEncryptionKey(), pulumi.Parent(c))
	}
	return kept, err
}

func (c *ClusterComponent) keepAdmin(ctx *pulumi.Context, now time.Time) (pki.Pair, error) {
	admin, err := c.identity.Secrets.CA.IssueClient(pkix.Name{CommonName: "slipway-admin", Organization: []string{adminGroup}}, now, adminLifetime)
	if err != nil {
		return admin, err
	}
	return keep(ctx, fmt.Sprintf("%s-admin-%d", c.name, now.Sub(c.identity.Born)/adminPeriod), admin, pulumi.Parent(c))
}
