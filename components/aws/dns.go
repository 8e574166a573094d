package aws

import (
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/route53"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components"
	"github.com/slipway-iac/slipway/components/internal/infra"
)

// findZone returns the id of the zone in which nodes will look the API up.
func (a *account) findZone(ctx *pulumi.Context, spec infra.NetworkSpec) (string, error) {
	switch {
	case spec.DNS == nil:
		return "", nil
	case spec.DNS.ZoneID == infra.Unknown:
		return infra.Unknown, nil
	}
	queries := []route53.LookupZoneArgs{{Name: &spec.DNS.Zone}}
	if spec.DNS.ZoneID != "" {
		queries = []route53.LookupZoneArgs{{ZoneId: &spec.DNS.ZoneID}}
	} else if spec.Existing != nil && spec.Existing.NetworkID != infra.Unknown {
		queries = append(queries, route53.LookupZoneArgs{Name: &spec.DNS.Zone, PrivateZone: new(true), VpcId: &spec.Existing.NetworkID})
	}
	var found *route53.LookupZoneResult
	var err error
	for _, query := range queries {
		if found, err = route53.LookupZone(ctx, &query, a.provider); err == nil {
			break
		}
	}
	var f components.Findings
	switch {
	case err != nil:
		f.Add("dns.zone", spec.DNS.Zone, "could not be found in Route 53; create it, give dns.zoneId, or set dns.managed to false: %v", err)
	case strings.TrimSuffix(found.Name, ".") != spec.DNS.Zone:
		f.Add("dns.zoneId", spec.DNS.ZoneID, "is the zone %s; give the id of %s", found.Name, spec.DNS.Zone)
	case found.PrivateZone != nil && *found.PrivateZone && spec.Existing == nil:
		f.Add("dns.zoneId", spec.DNS.ZoneID, "is a private zone, which a new VPC cannot see; use a public one, or network.existing")
	default:
		return found.ZoneId, nil
	}
	return "", f
}

func (a *account) declareNames(dns infra.DNS, zoneID string, operatorHost, privateHost pulumi.StringOutput) ([]pulumi.Resource, error) {
	var records []pulumi.Resource
	for name, host := range map[string]pulumi.StringOutput{dns.APIName: operatorHost, dns.PrivateAPIName: privateHost} {
		record, err := route53.NewRecord(a.shared.Ctx, a.shared.Name(name), &route53.RecordArgs{
			ZoneId: pulumi.String(zoneID), Name: pulumi.String(name), Type: pulumi.String("CNAME"), Ttl: pulumi.Int(dns.TTL), Records: pulumi.StringArray{host},
		}, a.shared.Common)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
