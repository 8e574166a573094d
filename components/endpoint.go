package components

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata/firewall"
)

// apiHosts are the cloud's own names or addresses for the API, inside the network and for the operator.
type apiHosts struct{ private, operator string }

func (c *ClusterComponent) apiHosts() pulumi.Output {
	return pulumi.All(c.network.PrivateHost, c.network.Endpoint).ApplyT(func(known []any) (apiHosts, error) {
		endpoint, err := url.Parse(known[1].(string))
		if err != nil {
			return apiHosts{}, err
		}
		return apiHosts{known[0].(string), endpoint.Hostname()}, nil
	})
}

func withAPIPort(host string) string { return net.JoinHostPort(host, strconv.Itoa(firewall.APIPort)) }

// nodeEndpoint is where nodes reach the API. They do not wait for records that the user has yet to make.
func (b *Blueprint) nodeEndpoint(privateHost string) string {
	if isTrue(b.Args.DNS.Managed) {
		return withAPIPort(b.Args.DNS.PrivateAPIName)
	}
	return withAPIPort(privateHost)
}

// kubeconfigEndpoint is the API's name, where there is one that the operator can resolve.
func (b *Blueprint) kubeconfigEndpoint(direct string) string {
	if b.Args.DNS.APIName == "" || b.site.InContainer {
		return direct
	}
	return infra.EndpointAt(b.Args.DNS.APIName)
}

// apiNames go into the API's certificate.
func (b *Blueprint) apiNames(hosts apiHosts) []string {
	names := []string{hosts.private, hosts.operator, cmp.Or(b.Args.DNS.APIName, hosts.operator), cmp.Or(b.Args.DNS.PrivateAPIName, hosts.private)}
	return asSet(append(names, b.Args.Kubernetes.TLSSANs...))
}

// tellRecords names the records that the user is to make.
func (c *ClusterComponent) tellRecords(ctx *pulumi.Context) {
	if dns := c.blueprint.Args.DNS; dns.Zone != "" && !isTrue(dns.Managed) {
		c.apiHosts().ApplyT(func(known any) any {
			hosts := known.(apiHosts)
			c.log(ctx, c, fmt.Sprintf("dns.managed is false: point %s at %s, and %s at %s", dns.APIName, hosts.operator, dns.PrivateAPIName, hosts.private))
			return nil
		})
	}
}

// unreachable is the advice for an API that gives no answer at all.
func (b *Blueprint) unreachable() string {
	const admit = "; after changing that, run `pulumi up --skip-preview`"
	switch {
	case b.site.InContainer:
		return ""
	case b.Args.Network.PrivateAPI:
		return "the API is private (network.privateApi), and this machine may have no way to it: " +
			"run Pulumi inside the network, or over a VPN or HTTPS_PROXY, from an address in firewall.apiFrom" + admit
	default:
		return "check that this machine's public address is in firewall.apiFrom" + admit
	}
}
