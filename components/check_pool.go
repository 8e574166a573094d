package components

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxPoolSize   = 5000
	maxVolumeSize = 16384
)

var (
	taintEffects  = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	flagPattern   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	sysctlPattern = regexp.MustCompile(`^[a-z][a-z0-9_]*(\.[A-Za-z0-9_/-]+)+$`)
)

// reservedKubeletFlags maps the flags that Slipway sets to what the user can do instead.
var reservedKubeletFlags = map[string]string{
	"node-labels": "use labels", "register-with-taints": "use taints",
	"cluster-dns": "use addons.nodeLocalDns", "cluster-domain": "use kubernetes.clusterDomain",
	"config": "remove it", "kubeconfig": "remove it", "bootstrap-kubeconfig": "remove it",
	"hostname-override": "remove it", "node-ip": "remove it", "address": "remove it", "port": "remove it",
	"provider-id": "remove it", "cgroup-driver": "remove it", "container-runtime-endpoint": "remove it",
	"anonymous-auth": "remove it", "authentication-token-webhook": "remove it", "authorization-mode": "remove it",
	"read-only-port": "remove it", "register-node": "remove it",
}

// checkPoolValues checks what one pool, or nodes, sets itself.
func (f *Findings) checkPoolValues(path string, pool PoolArgs) {
	f.checkRoles(path+".roles", pool.Roles)
	if pool.Count != nil && (*pool.Count < 0 || *pool.Count > maxPoolSize) {
		f.Add(path+".count", *pool.Count, "is out of range; use 0 to %d", maxPoolSize)
	}
	if pool.Arch != "" {
		f.oneOf(path+".arch", canonicalArch(pool.Arch), architectures)
	}
	if pool.OS != "" {
		f.oneOf(path+".os", strings.ToLower(pool.OS),
			[]string{"ubuntu-24.04", "ubuntu-22.04", "ubuntu-20.04", "debian-12", "debian-13"}, "rocky-9", "flatcar")
	}
	f.checkChangeValues(path, pool)
	if pool.MachineType != "" && len(pool.MachineTypes) > 0 {
		f.Add(path+".machineTypes", nil, "is given beside machineType; keep one")
	}
	if pool.RootVolume != nil && (pool.RootVolume.Size < 0 || pool.RootVolume.Size > maxVolumeSize) {
		f.Add(path+".rootVolume.size", pool.RootVolume.Size, "is out of range; use 1 to %d GiB", maxVolumeSize)
	}
	if slices.Contains(pool.Zones, "") {
		f.Add(path+".zones", "", "is not a zone; remove it")
	}
	for _, server := range pool.NTP.Servers {
		if _, isAddress := parseAddress(server); !isAddress && !isDomain(strings.ToLower(server)) {
			f.Add(path+".ntp.servers", server, "is neither an address nor a DNS name")
		}
	}
	f.checkSSHKeys(path+".sshKeys", pool.SSHKeys)
	f.checkLabels(path+".labels", pool.Labels)
	f.checkTaints(path+".taints", pool.Taints)
	for name, value := range pool.KubeletArgs {
		if instead, isReserved := reservedKubeletFlags[name]; isReserved {
			f.Add(path+".kubeletArgs."+name, nil, "is set by Slipway; %s", instead)
		} else if !flagPattern.MatchString(name) {
			f.Add(path+".kubeletArgs."+name, name, "is not a flag's name; write it without dashes in front, as in max-pods")
		}
		f.checkOneLine(path+".kubeletArgs."+name, value)
	}
	for key, value := range pool.Sysctls {
		if !sysctlPattern.MatchString(key) {
			f.Add(path+".sysctls."+key, key, "is not a sysctl's name; give one such as net.core.somaxconn")
		} else if value == "" {
			f.Add(path+".sysctls."+key, nil, "has no value; give one")
		}
		f.checkOneLine(path+".sysctls."+key, value)
	}
}

// checkMachines checks how a pool's keys go together, once it has those of nodes too.
func (f *Findings) checkMachines(path string, pool PoolArgs, network NetworkArgs) {
	if isTrue(pool.Spot) && pool.isServer() {
		f.Add(path+".spot", true, "would let the cloud take etcd's quorum away; set it to false for servers")
	}
	if len(pool.MachineTypes) > 0 && !isTrue(pool.Spot) {
		f.Add(path+".machineTypes", nil, "is for spot pools; use machineType, or set spot")
	}
	for key, isSet := range map[string]bool{"networkId": pool.NetworkID != nil, "subnetIds": len(pool.SubnetIDs) > 0} {
		if isSet && network.Existing == nil {
			f.Add(path+"."+key, nil, "needs network.existing, since a new network has no route to it; set that too, or remove it")
		}
	}
}

func (f *Findings) checkOneLine(path, value string) {
	if strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		f.Add(path, value, "holds a line break or a control character; put it on one line")
	}
}

func (f *Findings) checkRoles(path string, given []string) {
	roles := lowered(given)
	for _, role := range roles {
		f.oneOf(path, role, []string{RoleControlPlane, RoleEtcd, RoleWorker})
	}
	switch {
	case given != nil && len(given) == 0:
		f.Add(path, nil, "is empty; list a role, or remove the key to get workers")
	case slices.Contains(roles, RoleControlPlane) != slices.Contains(roles, RoleEtcd):
		f.Add(path, given, "separates etcd from the control plane, which kubeadm does not; list both controlplane and etcd")
	}
}

func (f *Findings) checkSSHKeys(path string, values []string) {
	for _, value := range values {
		if strings.Contains(value, "PRIVATE KEY") || strings.Contains(value, "PuTTY-User-Key") {
			f.Add(path, nil, "holds a private key; give the public one, from the .pub file")
			continue
		}
		for _, line := range keyLines(value) {
			if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil {
				f.Add(path, line, "is not an SSH public key; give a line of a .pub file")
			}
			f.checkOneLine(path, line)
		}
	}
}

func (f *Findings) checkLabels(path string, labels map[string]string) {
	for key, value := range labels {
		if key == poolLabel || key == nodeLabel || key == controlPlaneRole {
			f.Add(path+"."+key, nil, "is set by Slipway; remove it")
		}
		f.checkLabel(path+"."+key, key, value)
	}
}

func (f *Findings) checkLabel(path, key, value string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		f.Add(path, key, "is not a valid key; use an optional DNS name and a slash, then at most 63 letters, digits and inner - _ .")
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		f.Add(path, value, "is not a valid value; use at most 63 letters, digits and inner - _ .")
	}
}

func (f *Findings) checkTaints(path string, taints []Taint) {
	seen := map[Taint]bool{}
	for _, taint := range canonicalTaints(taints) {
		f.checkLabel(path, taint.Key, taint.Value)
		if !slices.Contains(taintEffects, taint.Effect) {
			f.Add(path, taint.Effect, "is not an effect; write key=value:Effect, with %s", strings.Join(taintEffects, " or "))
		}
		identity := Taint{Key: taint.Key, Effect: taint.Effect}
		if seen[identity] {
			f.Add(path, taint.Key, "has the effect %s twice; remove one", taint.Effect)
		}
		seen[identity] = true
	}
}
