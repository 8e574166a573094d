package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"regexp"
	"testing"
	"time"
)

func TestClientCertificatesVerifyAgainstTheirOwnCAOnly(t *testing.T) {
	now := time.Now()
	secrets, err := NewSecrets(now)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := secrets.CA.IssueClient(pkix.Name{CommonName: "admin"}, now, 24*time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	client, err := pair.TLS()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		ca    Pair
		at    time.Duration
		valid bool
	}{
		"now": {secrets.CA, 0, true}, "on a slow clock": {secrets.CA, -30 * time.Minute, true},
		"after its end": {secrets.CA, 25 * time.Hour, false}, "at etcd": {secrets.EtcdCA, 0, false},
	} {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(c.ca.Certificate))
		_, err := client.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now.Add(c.at), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		if (err == nil) != c.valid {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStandInsAreNoSmallerThanRealSecrets(t *testing.T) {
	generated, err := NewSecrets(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	size := func(s Secrets) (total int) {
		if !regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(s.JoinToken) {
			t.Error("a token is not in kubeadm's form")
		}
		for _, pair := range []Pair{s.CA, s.FrontProxyCA, s.EtcdCA, s.ServiceAccount} {
			total += len(pair.Certificate) + len(pair.Key)
		}
		return total
	}
	if size(StandIns()) < size(generated) {
		t.Errorf("stand-ins take %d bytes, and real secrets %d", size(StandIns()), size(generated))
	}
}
