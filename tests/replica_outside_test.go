//go:build clouds

package tests

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
	"github.com/slipway-iac/slipway/internal/localcloud/mirror"
	"github.com/slipway-iac/slipway/internal/releases"
)

var (
	// publishers are impersonated inside the replica's namespace, so that a stack file needs no mirror.
	publishers       = []string{"dl.k8s.io", "github.com", "registry.k8s.io", "ghcr.io", "registry-1.docker.io"}
	publisherAddress = netip.MustParseAddr("198.18.0.1")
	operatorAddress  = netip.MustParseAddr("198.51.100.7")
)

// outside is what surrounds a replica's machines: DNS, the publishers, and the operator.
type outside struct {
	current       atomic.Pointer[recorded]
	certificate   tls.Certificate
	authorityFile string
	// proxy, on loopback, connects from the operator's address. It reaches private addresses only with vpn set.
	proxy string
	vpn   atomic.Bool
	// services maps more hosts and ports to listeners on loopback.
	services sync.Map
}

func selfSigned(t *testing.T, names ...string) (tls.Certificate, []byte) {
	chain, key, err := cert.GenerateSelfSignedCertKey(names[0], nil, names)
	check(t, err)
	return must(tls.X509KeyPair(chain, key))(t), chain
}

func (o *outside) newAuthority(t *testing.T) (authority []byte) {
	o.certificate, authority = selfSigned(t, publishers...)
	o.authorityFile = filepath.Join(t.TempDir(), "authority.pem")
	check(t, os.WriteFile(o.authorityFile, authority, 0o600))
	return authority
}

func (o *outside) resolve(name string) netip.Addr {
	if address, err := netip.ParseAddr(name); err == nil {
		return address
	}
	if name = strings.ToLower(strings.TrimSuffix(name, ".")); slices.Contains(publishers, name) {
		return publisherAddress
	}
	return o.current.Load().names[name]
}

func (r *replica) serveOutside(t *testing.T) {
	r.current.Store(&recorded{})
	check(t, r.addAddress(operatorAddress))
	files := &http.Server{
		Handler: publish(mirror.Store(must(localcloud.MirrorFolder())(t))), ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{r.certificate}}, ErrorLog: log.New(io.Discard, "", 0),
	}
	listener := must(r.listen(t, netip.AddrPortFrom(publisherAddress, 443)))(t)
	go func() { _ = files.ServeTLS(listener, "", "") }()

	queries := r.listenUDP(t, 53)
	go func() { _ = dns.ActivateAndServe(nil, queries, dns.HandlerFunc(r.answer)) }()

	proxy := httptest.NewServer(http.HandlerFunc(r.connect))
	t.Cleanup(proxy.Close)
	r.proxy = proxy.URL
}

func (r *replica) listenUDP(t *testing.T, port uint16) (socket net.PacketConn) {
	check(t, host.InNamespace(r.namespace(), func() (err error) {
		socket, err = new(net.ListenConfig).ListenPacket(t.Context(), "udp", netip.AddrPortFrom(r.gateway, port).String())
		return err
	}))
	context.AfterFunc(t.Context(), func() { _ = socket.Close() })
	return socket
}

func (o *outside) answer(w dns.ResponseWriter, query *dns.Msg) {
	question, reply := query.Question[0], new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	if address := o.resolve(question.Name); !address.IsValid() {
		reply.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: address.AsSlice()}}
	}
	_ = w.WriteMsg(reply)
}

// publish serves the local mirror at the publishers' own URLs, with its builds under the default versions' names.
func publish(store mirror.Store) http.HandlerFunc {
	mirrored := store.Handler()
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v2/") {
			r.URL.RawQuery = "ns=" + strings.TrimPrefix(r.Host, "registry-1.")
			mirrored.ServeHTTP(w, r)
			return
		}
		url, wanted, has := "https://"+r.Host+r.URL.Path, "", ""
		for name, version := range mirror.Versions {
			if artifact := releases.Artifacts[name]; strings.HasPrefix(url, strings.Split(artifact.URL, "{")[0]) {
				wanted, has = artifact.DefaultVersion, version
			}
		}
		file, err := store.File(strings.ReplaceAll(url, wanted, has))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if strings.Contains(url, ".sha256") {
			file = bytes.ReplaceAll(file, []byte(has), []byte(wanted))
		}
		_, _ = w.Write(file)
	}
}

func (r *replica) connect(w http.ResponseWriter, request *http.Request) {
	server, err := r.dialAsOperator(request)
	if server == nil {
		http.Error(w, cmp.Or(err, net.ErrClosed).Error(), http.StatusBadGateway)
		return
	}
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(client, server)
}

func (r *replica) dialAsOperator(request *http.Request) (net.Conn, error) {
	if service, isService := r.services.Load(request.Host); isService {
		return new(net.Dialer).DialContext(request.Context(), "tcp", service.(string))
	}
	address := r.resolve(request.URL.Hostname())
	port, err := strconv.ParseUint(request.URL.Port(), 10, 16)
	if request.Method != http.MethodConnect || err != nil || !address.IsValid() || address.IsPrivate() && !r.vpn.Load() {
		return nil, err
	}
	return r.dial(request.Context(), operatorAddress, netip.AddrPortFrom(cmp.Or(r.current.Load().floating[address], address), uint16(port)))
}
