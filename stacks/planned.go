package stacks

import "strings"

var plannedClouds = []string{"aws", "openstack"}

// plannedKeys are part of the configuration, but not built yet, by the path of
// the map that holds them. They are refused as such, and not as misspellings.
var plannedKeys = map[string]string{
	"":                     "tags etcd dns proxy trustedCas secrets aws openstack",
	"kubernetes":           "secretsEncryption apiServerArgs apiServerFiles controllerManagerArgs schedulerArgs kubeProxy",
	"network":              "dnsServers existing privateApi",
	"registries":           "default configs",
	"registries.mirrors.*": "rewrite",
	"cni":                  "encapsulation bgp blockSize kubeProxyReplacement hubble values",
	"addons":               "autoscaler cloudController storage metricsServer ingress monitoring manifests charts nodeScripts",
	"addons.coreDns":       "version values",
	"addons.nodeLocalDns":  "version values",
	"nodes":                plannedPoolKeys,
	"nodePools.*":          plannedPoolKeys,
}

const plannedPoolKeys = "min max machineType machineTypes image zones networkId subnetIds rootVolume publicIp spot " +
	"securityGroups instanceProfile keyPair sshUser sshPort env nodeName dataDir bgp ntp raid iscsi packageMirror files " +
	"bootCommands runCommands daemons osUpdates maxSurge maxUnavailable paused drain unhealthyTimeout"

func plannedIn(path string) []string {
	for pattern, keys := range plannedKeys {
		if parent, isMap := strings.CutSuffix(pattern, "*"); pattern == path || isMap && strings.HasPrefix(path, parent) {
			return strings.Fields(keys)
		}
	}
	return nil
}
