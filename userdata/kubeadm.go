package userdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

const (
	patchFolder   = configFolder + "patches"
	pkiFolder     = configFolder + "pki/"
	discoveryFile = configFolder + "discovery.conf"
	// join.sh puts the machine's own address in its place.
	unknownAddress = "0.0.0.0"
)

const (
	// An API server that is told to stop first leaves its Service and serves on, and then ends its watches.
	shutdownDelay, watchGrace = 4 * time.Second, 2 * time.Second
	// APIShutdown is how long an API server then takes to part with its clients.
	APIShutdown = shutdownDelay + watchGrace + 2*time.Second
	// certificateLifetime is long, since each server has the CAs' keys anyway.
	certificateLifetime = 5 * 365 * 24 * time.Hour
	encryptionFile      = "encryption.yaml"
)

const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [%s, %s]}]
`

var joinStep = step{name: "join", description: "found or join the cluster", services: []string{"containerd.service"}}

const discoveryConfig = `apiVersion: v1
kind: Config
clusters: [{name: c, cluster: {server: %q, certificate-authority: %sca.crt}}]
users: [{name: u, user: {token: %q}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
current-context: c
`

func buildKubeadm(node Node, s *system) error {
	api := "https://" + node.Cluster.Endpoint
	s.addFile(pkiFolder+"ca.crt", modePublic, node.Cluster.CACertificate)
	s.addFile(discoveryFile, modeSecret, fmt.Sprintf(discoveryConfig, api, pkiFolder, node.Cluster.JoinToken))
	joinText, joinErr := yamlDocuments(joinConfig(node))
	s.addFile(configFolder+"kubeadm-join.yaml", modeSecret, joinText)

	join := joinStep
	join.environment = map[string]string{"API": api, "FOUND_UNTIL": "0"}
	var initErr error
	if server := node.Server; server != nil {
		addServerKeys(server, s)
		if !server.FoundUntil.IsZero() {
			var initText string
			initText, initErr = yamlDocuments(initConfig(node), clusterConfig(node), sharedKubeletConfiguration(node))
			s.addFile(configFolder+"kubeadm-init.yaml", modeSecret, initText)
			join.environment["FOUND_UNTIL"] = strconv.FormatInt(server.FoundUntil.Unix(), 10)
			initErr = errors.Join(initErr, addSnapshot(server.Snapshot, s))
		}
	}
	return errors.Join(joinErr, initErr, s.addStep(join))
}

func addServerKeys(server *Server, s *system) {
	s.addFile(pkiFolder+"ca.key", modeSecret, server.CAKey)
	s.addFile(pkiFolder+"front-proxy-ca.crt", modePublic, server.FrontProxyCA.Certificate)
	s.addFile(pkiFolder+"front-proxy-ca.key", modeSecret, server.FrontProxyCA.Key)
	s.addFile(pkiFolder+"etcd/ca.crt", modePublic, server.EtcdCA.Certificate)
	s.addFile(pkiFolder+"etcd/ca.key", modeSecret, server.EtcdCA.Key)
	s.addFile(pkiFolder+"sa.pub", modePublic, server.ServiceAccount.Certificate)
	s.addFile(pkiFolder+"sa.key", modeSecret, server.ServiceAccount.Key)
	if server.EncryptionKey != "" {
		// The first provider writes, and both read.
		writer, reader := "{identity: {}}", fmt.Sprintf("{secretbox: {keys: [{name: slipway, secret: %q}]}}", server.EncryptionKey)
		if server.EncryptsSecrets {
			writer, reader = reader, writer
		}
		s.addFile(pkiFolder+encryptionFile, modeSecret, fmt.Sprintf(encryptionConfig, writer, reader))
	}
}

func addSnapshot(snapshot *Snapshot, s *system) error {
	if snapshot == nil {
		return nil
	}
	s.addFile(configFolder+"restore.env", modeSecret, environmentFile(map[string]string{"URL": snapshot.URL, "CA": snapshot.CACertificate}))
	return s.addScript("restore")
}

func registration(node Node) nodeSettings {
	var settings nodeSettings
	settings.NodeRegistration.CRISocket = runtimeSocket
	settings.Patches.Directory = patchFolder
	if node.InContainer {
		// It reads the kernel's build configuration, which a container does not have.
		settings.NodeRegistration.IgnorePreflightErrors = []string{"SystemVerification"}
	}
	return settings
}

func joinConfig(node Node) joinConfiguration {
	config := joinConfiguration{typeMeta: typeMeta{kubeadmAPI, "JoinConfiguration"}, nodeSettings: registration(node)}
	config.Discovery.File.KubeConfigPath = discoveryFile
	if node.Server != nil {
		config.ControlPlane = &joinControlPlane{apiEndpoint{unknownAddress}}
	}
	return config
}

func initConfig(node Node) initConfiguration {
	config := initConfiguration{
		typeMeta: typeMeta{kubeadmAPI, "InitConfiguration"},
		// The token never expires: a machine may boot from this pool's userdata years later.
		BootstrapTokens:  []bootstrapToken{{Token: node.Cluster.JoinToken, TTL: "0s"}},
		LocalAPIEndpoint: apiEndpoint{unknownAddress},
		nodeSettings:     registration(node),
	}
	if node.Server.Snapshot != nil {
		config.NodeRegistration.IgnorePreflightErrors = append(config.NodeRegistration.IgnorePreflightErrors, "DirAvailable--var-lib-etcd")
	}
	return config
}

// ClusterConfiguration renders a server's part of kubeadm's configuration. It holds no secret. A joining
// server takes it from the cluster and not from its userdata, so it must be stored there first.
func ClusterConfiguration(server Node) (string, error) {
	if server.Server == nil {
		return "", errors.New("only a server has a cluster configuration")
	}
	return yamlDocuments(clusterConfig(server))
}

func arguments(byName map[string]string) (all []argument) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, argument{name, byName[name]})
	}
	return all
}

func clusterConfig(node Node) clusterConfiguration {
	config := clusterConfiguration{
		typeMeta:             typeMeta{kubeadmAPI, "ClusterConfiguration"},
		ClusterName:          node.Cluster.Name,
		KubernetesVersion:    "v" + node.Cluster.Version,
		ControlPlaneEndpoint: node.Cluster.Endpoint,
		EncryptionAlgorithm:  "ECDSA-P256",
		// Pulumi installs both, so that their changes show in preview.
		DNS:   bundledAddon{Disabled: true},
		Proxy: bundledAddon{Disabled: true},
	}
	config.Networking.PodSubnet = node.Cluster.PodCIDR.String()
	config.Networking.ServiceSubnet = node.Cluster.ServiceCIDR.String()
	config.Networking.DNSDomain = node.Cluster.Domain
	config.APIServer.CertSANs = node.Server.APINames
	apiArgs := map[string]string{"shutdown-delay-duration": shutdownDelay.String(), "shutdown-watch-termination-grace-period": watchGrace.String()}
	if node.Server.EncryptionKey != "" {
		apiArgs["encryption-provider-config"] = "/etc/kubernetes/pki/" + encryptionFile
	}
	config.APIServer.ExtraArgs, config.Etcd.Local.ExtraArgs = arguments(apiArgs), arguments(node.Server.EtcdArgs)
	config.Etcd.Local.DataDir, config.CertificateValidityPeriod = "/var/lib/etcd", certificateLifetime.String()
	return config
}
