//go:build linux

package host

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/miekg/dns"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

// listenForDNS makes the zone's name server, on UDP and TCP.
func listenForDNS(ctx context.Context, address netip.Addr, zone localcloud.Zone) (serve func() error, err error) {
	var config net.ListenConfig
	at := netip.AddrPortFrom(address, 53).String()
	packets, udpErr := config.ListenPacket(ctx, "udp", at)
	streams, tcpErr := config.Listen(ctx, "tcp", at)
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(answer(zone, query)) // A client that has gone asks again.
	})
	return func() error {
		failed := make(chan error)
		go func() { failed <- dns.ActivateAndServe(nil, packets, handler) }()
		go func() { failed <- dns.ActivateAndServe(streams, nil, handler) }()
		return <-failed
	}, errors.Join(udpErr, tcpErr)
}

func answer(zone localcloud.Zone, query *dns.Msg) *dns.Msg {
	// The server has refused any query without exactly one question.
	question, apex := query.Question[0], dns.Fqdn(zone.Name)
	name := dns.CanonicalName(question.Name)
	if !dns.IsSubDomain(apex, name) {
		return new(dns.Msg).SetRcode(query, dns.RcodeRefused)
	}
	header := func(owner string, kind uint16) dns.RR_Header {
		return dns.RR_Header{Name: owner, Rrtype: kind, Class: dns.ClassINET, Ttl: zone.TTL}
	}
	authority := &dns.SOA{Hdr: header(apex, dns.TypeSOA), Ns: apex, Mbox: apex, Serial: 1, Minttl: zone.TTL}
	reply := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
	reply.Authoritative, reply.Ns = true, []dns.RR{authority}
	for record, address := range zone.Records {
		// A name exists if anything below it does.
		if dns.IsSubDomain(name, dns.Fqdn(record)) {
			reply.Rcode = dns.RcodeSuccess
		}
		if name == dns.Fqdn(record) && question.Qtype == dns.TypeA {
			reply.Answer, reply.Ns = []dns.RR{&dns.A{Hdr: header(question.Name, dns.TypeA), A: address.AsSlice()}}, nil
		}
	}
	if name == apex && question.Qtype == dns.TypeSOA {
		reply.Answer, reply.Ns = []dns.RR{authority}, nil
	}
	return reply
}
