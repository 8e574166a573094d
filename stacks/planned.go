package stacks

import "strings"

// plannedKeys are part of the configuration, but not built yet, by the path of
// the map that holds them. They are refused as such, and not as misspellings.
var plannedKeys = map[string]string{
	"":                     "proxy trustedCas secrets",
	"dns":                  "waitForRecords waitTimeout",
	"openstack":            "applicationCredential",
	"kubernetes":           "apiServerArgs apiServerFiles controllerManagerArgs schedulerArgs kubeProxy",
	"registries":           "default configs",
	"registries.mirrors.*": "rewrite",
	"cni":                  "encapsulation bgp blockSize kubeProxyReplacement hubble values",
	"addons":               "autoscaler cloudController storage metricsServer ingress monitoring manifests charts nodeScripts",
	"addons.coreDns":       "version values",
	"addons.nodeLocalDns":  "version values",
	"nodes":                plannedPoolKeys,
	"nodePools.*":          plannedPoolKeys,
	"nodes.ntp":            "managed",
	"nodePools.*.ntp":      "managed",
}

const plannedPoolKeys = "min max sshUser sshPort env nodeName dataDir bgp raid iscsi packageMirror files " +
	"bootCommands runCommands daemons osUpdates"

func plannedIn(path string) []string {
	words := strings.Split(path, ".")
	if words[0] == "nodePools" && len(words) > 1 {
		words[1] = "*"
	} else if strings.HasPrefix(path, "registries.mirrors.") {
		words = []string{"registries.mirrors.*"}
	}
	return strings.Fields(plannedKeys[strings.Join(words, ".")])
}
