// Package pki makes a cluster's keys, certificates and tokens. All keys are
// ECDSA P-256, which keeps userdata small.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	caLifetime = 10 * 365 * 24 * time.Hour
	// backdate allows for a machine whose clock is slow.
	backdate = time.Hour
)

// Pair is a certificate, or a public key, with its private key. Both are PEM.
type Pair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// Secrets is everything that a cluster is born with. Its JSON form is kept in users' state.
type Secrets struct {
	CA             Pair   `json:"ca"`
	FrontProxyCA   Pair   `json:"frontProxyCa"`
	EtcdCA         Pair   `json:"etcdCa"`
	ServiceAccount Pair   `json:"serviceAccount"`
	JoinToken      string `json:"joinToken"`
	// DigestKey keys the digests of settings, so that they reveal nothing of a secret one.
	DigestKey string `json:"digestKey"`
	// EncryptionKey is for Secrets in etcd. It is kept in a stash of its own.
	EncryptionKey string `json:"-"`
}

// NewSecrets generates a cluster's secrets.
func NewSecrets(now time.Time) (Secrets, error) {
	random := func(length int) string { return strings.ToLower(rand.Text()[:length]) }
	secrets := Secrets{JoinToken: random(6) + "." + random(16), DigestKey: rand.Text()}
	var errs [4]error
	secrets.CA, errs[0] = newCA("kubernetes", now)
	secrets.FrontProxyCA, errs[1] = newCA("front-proxy-ca", now)
	secrets.EtcdCA, errs[2] = newCA("etcd-ca", now)
	secrets.ServiceAccount, errs[3] = newPair("PUBLIC KEY", func(key *ecdsa.PrivateKey) ([]byte, error) {
		return x509.MarshalPKIXPublicKey(key.Public())
	})
	return secrets, errors.Join(errs[:]...)
}

// NewEncryptionKey returns 32 bytes in base64.
func NewEncryptionKey() string {
	var key [32]byte
	_, _ = rand.Read(key[:]) // It never fails.
	return base64.StdEncoding.EncodeToString(key[:])
}

func newCA(name string, now time.Time) (Pair, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(caLifetime),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:     true, BasicConstraintsValid: true,
	}
	return newPair("CERTIFICATE", func(key *ecdsa.PrivateKey) ([]byte, error) {
		return x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	})
}

// IssueClient signs a client certificate with this CA.
func (p Pair) IssueClient(subject pkix.Name, now time.Time, lifetime time.Duration) (Pair, error) {
	ca, err := p.TLS()
	if err != nil {
		return Pair{}, fmt.Errorf("reading the CA: %w", err)
	}
	template := &x509.Certificate{
		Subject:   subject,
		NotBefore: now.Add(-backdate), NotAfter: now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	return newPair("CERTIFICATE", func(key *ecdsa.PrivateKey) ([]byte, error) {
		return x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	})
}

// Expires is when the certificate ends. It is zero for a pair that cannot be read.
func (p Pair) Expires() time.Time {
	parsed, err := p.TLS()
	if err != nil {
		return time.Time{}
	}
	return parsed.Leaf.NotAfter
}

// TLS parses the pair.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key))
}

func newPair(publicType string, public func(*ecdsa.PrivateKey) ([]byte, error)) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	publicDER, publicErr := public(key)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	return Pair{encode(publicType, publicDER), encode(keyType, keyDER)}, errors.Join(publicErr, keyErr)
}

const keyType = "EC PRIVATE KEY"

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
