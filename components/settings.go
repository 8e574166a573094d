package components

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

// What follows decides whether users' machines are replaced. A new key must be
// absent while it is unset, and no existing key's text may change.

// fixedSettings cannot change once the cluster is founded.
func (b *Blueprint) fixedSettings() map[string]string {
	a := b.Args
	return withoutUnset(map[string]string{
		"name":                     a.Name,
		"kubernetes.distribution":  a.Kubernetes.Distribution,
		"kubernetes.clusterDomain": a.Kubernetes.ClusterDomain,
		"network.cidr":             a.Network.CIDR,
		"network.podCidr":          a.Network.PodCIDR,
		"network.serviceCidr":      a.Network.ServiceCIDR,
		"cni.name":                 a.CNI.Name,
		"dns.apiName":              a.DNS.APIName,
		"dns.privateApiName":       a.DNS.PrivateAPIName,
		"dns.managed":              flagText(isTrue(a.DNS.Managed)),
	})
}

// homeSettings name or replace a real cloud's network and load balancer. They cannot change from the first `pulumi up` on.
func (b *Blueprint) homeSettings() map[string]string {
	if b.site.InContainer {
		return nil
	}
	settings := merged(b.site.Fixed, map[string]string{"name": b.Args.Name, "network.privateApi": flagText(b.Args.Network.PrivateAPI)})
	if existing := b.existing(); existing != nil {
		settings["network.existing.networkId"] = existing.NetworkID
	} else {
		settings["network.cidr"] = b.Args.Network.CIDR
	}
	return withoutUnset(settings)
}

// hardwareSettings leave out zones: a new one replaces nothing.
func (b *Blueprint) hardwareSettings(poolName string) map[string]string {
	h := b.hardware(poolName)
	settings := merged(b.site.Boot, map[string]string{
		"machineType": listText(h.Types), "spot": flagText(h.Spot), "image": h.Image, "publicIp": flagText(h.PublicIP),
		"networkId": h.NetworkID, "subnetIds": listText(h.SubnetIDs), "securityGroups": listText(h.SecurityGroups),
		"instanceProfile": h.InstanceProfile, "keyPair": h.KeyPair,
	})
	if volume := h.RootVolume; volume != nil {
		settings["rootVolume"] = listText([]string{strconv.Itoa(volume.Size), volume.Type, volume.Device})
	}
	if h.Server {
		maps.Copy(settings, b.site.ServerBoot)
	}
	return settings
}

// bootSettings take a new machine to change.
func (b *Blueprint) bootSettings(poolName string) map[string]string {
	a, pool := b.Args, b.Args.NodePools[poolName]
	settings := merged(b.fixedSettings(), map[string]string{
		"kubernetes.version": a.Kubernetes.Version,
		"network.mtu":        strconv.Itoa(a.Network.MTU),
		"cni.mtu":            strconv.Itoa(a.CNI.MTU),
		"downloads.baseUrl":  a.Downloads.BaseURL,
		"downloads.artifacts": mapText(withoutUnset(mapValues(a.Downloads.Artifacts, func(artifact ArtifactArgs) string {
			return mapText(withoutUnset(map[string]string{"version": artifact.Version, "url": artifact.URL, "sha256": artifact.SHA256[pool.Arch]}))
		}))),
		"registries.mirrors": mapText(mapValues(a.Registries.Mirrors, func(mirror MirrorArgs) string { return listText(mirror.Endpoints) })),
		"roles":              listText(pool.Roles),
		"arch":               pool.Arch,
		"os":                 pool.OS,
		"kubeletArgs":        mapText(pool.KubeletArgs),
		"sysctls":            mapText(pool.Sysctls),
		"revision":           pool.Revision,
		"ntp.servers":        listText(pool.NTP.Servers),
	})
	maps.Copy(settings, b.hardwareSettings(poolName))
	if address := b.nodeLocalDNS(); address.IsValid() {
		settings["addons.nodeLocalDns"] = address.String()
	}
	if pool.isServer() {
		settings["kubernetes.tlsSans"] = listText(a.Kubernetes.TLSSANs)
		settings["kubernetes.secretsEncryption"] = flagText(isTrue(a.Kubernetes.SecretsEncryption))
		settings["etcd.args"], settings["etcd.exposeMetrics"] = mapText(a.Etcd.Args), flagText(a.Etcd.ExposeMetrics)
	}
	return withoutUnset(settings)
}

// wanted describes a pool to the planner. The key keeps secret settings out of the digests.
func (b *Blueprint) wanted(poolName, key string) rollout.Pool {
	digest := func(text string) string {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(text))
		return fmt.Sprintf("%x", mac.Sum(nil)[:4])
	}
	pool, boot := b.Args.NodePools[poolName], b.bootSettings(poolName)
	node := rollout.NodeSettings{Labels: pool.Labels}
	for _, taint := range nodeTaints(pool) {
		node.Taints = append(node.Taints, rollout.Taint(taint))
	}
	return rollout.Pool{
		Cluster: b.Args.Name, Name: poolName, Server: pool.isServer(), Count: *pool.Count, Grouped: b.site.GroupsWorkers && !pool.isServer(),
		Generation: digest(mapText(boot))[:6], Settings: mapValues(boot, digest),
		Version: "v" + b.Args.Kubernetes.Version, Node: node, Change: pool.change(),
	}
}

func withoutUnset(settings map[string]string) map[string]string {
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

func flagText(flag bool) string {
	if flag {
		return "true"
	}
	return ""
}

// listText is unambiguous, and empty for an empty list.
func listText(items []string) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintf(&text, "%d:%s", len(item), item)
	}
	return text.String()
}

func mapText(entries map[string]string) string {
	var items []string
	for _, key := range sortedKeys(entries) {
		items = append(items, key, entries[key])
	}
	return listText(items)
}
