package components

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-iac/slipway/components/internal/infra"
	"github.com/slipway-iac/slipway/userdata"
)

const (
	// maxTags leaves room for Slipway's own within the 50 that AWS and Neutron allow.
	maxTags = 25
	maxTTL  = 86400
	// keySpread allows for real keys and certificates that compress worse than their stand-ins.
	keySpread = 100
)

// tagPattern is what every service of both clouds takes.
var tagPattern = regexp.MustCompile(`^[A-Za-z0-9 _.:/=+@-]*$`)

// cloudKeys says which of the cluster's keys that only some clouds take are set.
func cloudKeys(a ClusterArgs) map[string]bool {
	keys := map[string]bool{
		"tags": len(a.Tags) > 0, "firewall.apiFrom": len(a.Firewall.APIFrom) > 0, "dns.zoneId": a.DNS.ZoneID != nil,
		"network.existing": a.Network.Existing != nil, "network.privateApi": a.Network.PrivateAPI, "network.dnsServers": len(a.Network.DNSServers) > 0,
	}
	if e := a.Network.Existing; e != nil {
		keys["network.existing.nodeSubnetIds"] = len(e.NodeSubnetIDs) > 0
		keys["network.existing.publicSubnetIds"] = len(e.PublicSubnetIDs) > 0
	}
	return keys
}

// poolCloudKeys is cloudKeys for a pool.
func poolCloudKeys(p PoolArgs) map[string]bool {
	return map[string]bool{
		"machineType": p.MachineType != "", "machineTypes": len(p.MachineTypes) > 0, "image": p.Image != nil, "zones": len(p.Zones) > 0,
		"networkId": p.NetworkID != nil, "subnetIds": len(p.SubnetIDs) > 0, "publicIp": isTrue(p.PublicIP), "spot": isTrue(p.Spot),
		"rootVolume": p.RootVolume != nil, "rootVolume.device": p.RootVolume != nil && p.RootVolume.Device != "",
		"securityGroups": len(p.SecurityGroups) > 0, "instanceProfile": p.InstanceProfile != nil, "keyPair": p.KeyPair != nil,
	}
}

func (f *Findings) checkCloudKeys(site infra.Site, given, args ClusterArgs) {
	refuse := func(prefix string, keys map[string]bool) {
		for _, key := range site.Refuses {
			if keys[key] {
				f.Add(prefix+key, nil, "does not apply to cloud %s; remove it", site.Name)
			}
		}
	}
	require := func(prefix string, keys map[string]bool) {
		for _, key := range site.Requires {
			if isSet, applies := keys[key]; applies && !isSet && !keys[key+"s"] {
				f.Add(prefix+key, nil, "is required on cloud %s; %s", site.Name, examples[key])
			}
		}
	}
	refuse("", cloudKeys(given))
	refuse("nodes.", poolCloudKeys(given.Nodes))
	require("", cloudKeys(args))
	for name, pool := range args.NodePools {
		refuse("nodePools."+name+".", poolCloudKeys(given.NodePools[name]))
		require("nodePools."+name+".", poolCloudKeys(pool))
	}
}

// examples say what to give for a required key.
var examples = map[string]string{
	"firewall.apiFrom":               "list who may reach the API, this machine included, as in [198.51.100.0/24]",
	"machineType":                    "give an instance type or a flavor",
	"image":                          "give an image's name or id",
	"network.existing.nodeSubnetIds": "list a subnet for each zone that machines may use",
}

func (f *Findings) checkTags(tags map[string]string) {
	if len(tags) > maxTags {
		f.Add("tags", nil, "has %d entries; use at most %d", len(tags), maxTags)
	}
	for key, value := range tags {
		switch path, lower := "tags."+key, strings.ToLower(key); {
		case key == "" || len(key) > 100 || strings.ContainsAny(key, "=") || !tagPattern.MatchString(key):
			f.Add(path, key, "is not a valid key; use at most 100 letters, digits, spaces and _ . : / + @ -")
		case lower == "name" || slices.ContainsFunc([]string{infra.TagPrefix, "aws:", "kubernetes.io/"}, func(own string) bool { return strings.HasPrefix(lower, own) }):
			f.Add(path, nil, "is set by Slipway or by the cloud; use another key")
		case len(value) > 150 || !tagPattern.MatchString(value):
			f.Add(path, value, "is not a valid value; use at most 150 letters, digits, spaces and _ . : / = + @ -")
		}
	}
}

func (f *Findings) checkDNS(given, dns DNSArgs) {
	if dns.Zone == "" {
		if given.ZoneID != nil || given.APIName != "" || given.PrivateAPIName != "" || given.TTL != 0 || given.Managed != nil {
			f.Add("dns.zone", nil, "is required with the other dns keys; give the zone that the API's names go in")
		}
		return
	}
	if !isDomain(dns.Zone) {
		f.Add("dns.zone", given.Zone, "is not a domain; give one such as example.org")
		return
	}
	for path, name := range map[string]string{"dns.apiName": dns.APIName, "dns.privateApiName": dns.PrivateAPIName} {
		if !isDomain(name) || !strings.HasSuffix(name, "."+dns.Zone) {
			f.Add(path, name, "is not a name below %s; give one such as api, or api.%s", dns.Zone, dns.Zone)
		}
	}
	if dns.APIName == dns.PrivateAPIName {
		f.Add("dns.privateApiName", dns.PrivateAPIName, "is also dns.apiName; give it a name of its own")
	}
	if dns.TTL < 1 || dns.TTL > maxTTL {
		f.Add("dns.ttl", dns.TTL, "is out of range; use 1 to %d seconds", maxTTL)
	}
}

func isDomain(name string) bool {
	_, isAddress := parseAddress(name)
	return !isAddress && len(validation.IsDNS1123Subdomain(name)) == 0 &&
		!slices.ContainsFunc(strings.Split(name, "."), func(label string) bool { return len(label) > validation.DNS1123LabelMaxLength })
}

func (b *Blueprint) checkUserdataSizes() (f Findings, _ error) {
	for _, pool := range sortedKeys(b.Args.NodePools) {
		err := b.checkRendering(pool, b.standIns(pool))
		if tooLarge, isFinding := errors.AsType[Findings](err); isFinding {
			f = append(f, tooLarge...)
		} else if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// checkRendering takes stand-ins, and makes them no smaller than what `pulumi up` will learn.
func (b *Blueprint) checkRendering(pool string, values bootValues) error {
	if b.site.UserdataLimit == 0 {
		return nil
	}
	if !b.site.VirtualAddress {
		values.hosts = apiHosts{longHost("private"), longHost("operator")}
	}
	packed, err := b.packedUserdata(pool, values)
	if err != nil {
		return err
	}
	return b.checkUserdataSize(pool, len(packed)+keySpread).Err()
}

func (b *Blueprint) checkUserdataSize(pool string, size int) (f Findings) {
	if limit := b.site.UserdataLimit; limit > 0 && size > limit {
		f.Add("nodePools."+pool, nil, "has %d bytes of userdata, compressed, and the limit on cloud %s is %d; "+
			"give it fewer or shorter SSH keys, firewall rules, labels or arguments", size, b.site.Name, limit)
	}
	return f
}

func (b *Blueprint) packedUserdata(pool string, values bootValues) ([]byte, error) {
	text, err := userdata.CloudConfig(b.node(pool, values))
	if err != nil {
		return nil, err
	}
	return userdata.Compress(text)
}

// longHost is as long as a load balancer's name, and compresses no better.
func longHost(seed string) string {
	return fmt.Sprintf("%.25x.elb.region-name-1.example.org", sha256.Sum256([]byte(seed)))
}
