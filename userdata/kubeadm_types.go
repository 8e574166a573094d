package userdata

// The parts of kubeadm's v1beta4 API that are set here. Upstream's types live
// in k8s.io/kubernetes, which cannot be imported.

const kubeadmAPI = "kubeadm.k8s.io/v1beta4"

type initConfiguration struct {
	typeMeta         `yaml:",inline"`
	BootstrapTokens  []bootstrapToken `yaml:"bootstrapTokens"`
	LocalAPIEndpoint apiEndpoint      `yaml:"localAPIEndpoint"`
	nodeSettings     `yaml:",inline"`
}

type joinConfiguration struct {
	typeMeta  `yaml:",inline"`
	Discovery struct {
		File struct {
			KubeConfigPath string `yaml:"kubeConfigPath"`
		} `yaml:"file"`
	} `yaml:"discovery"`
	ControlPlane *joinControlPlane `yaml:"controlPlane,omitempty"`
	nodeSettings `yaml:",inline"`
}

type joinControlPlane struct {
	LocalAPIEndpoint apiEndpoint `yaml:"localAPIEndpoint"`
}

type apiEndpoint struct {
	AdvertiseAddress string `yaml:"advertiseAddress"`
}

type bootstrapToken struct {
	Token string `yaml:"token"`
	TTL   string `yaml:"ttl"`
}

type nodeSettings struct {
	NodeRegistration struct {
		CRISocket string `yaml:"criSocket"`
		// Taints is always an empty list: left out, it would taint every server. The kubelet registers them.
		Taints                []Taint  `yaml:"taints"`
		IgnorePreflightErrors []string `yaml:"ignorePreflightErrors,omitempty"`
	} `yaml:"nodeRegistration"`
	Patches struct {
		Directory string `yaml:"directory"`
	} `yaml:"patches"`
}

type clusterConfiguration struct {
	typeMeta             `yaml:",inline"`
	ClusterName          string `yaml:"clusterName"`
	KubernetesVersion    string `yaml:"kubernetesVersion"`
	ControlPlaneEndpoint string `yaml:"controlPlaneEndpoint"`
	EncryptionAlgorithm  string `yaml:"encryptionAlgorithm"`
	Networking           struct {
		PodSubnet     string `yaml:"podSubnet"`
		ServiceSubnet string `yaml:"serviceSubnet"`
		DNSDomain     string `yaml:"dnsDomain"`
	} `yaml:"networking"`
	APIServer struct {
		CertSANs  []string   `yaml:"certSANs,omitempty"`
		ExtraArgs []argument `yaml:"extraArgs"`
	} `yaml:"apiServer"`
	Etcd struct {
		Local struct {
			DataDir   string     `yaml:"dataDir"`
			ExtraArgs []argument `yaml:"extraArgs,omitempty"`
		} `yaml:"local"`
	} `yaml:"etcd"`
	CertificateValidityPeriod string       `yaml:"certificateValidityPeriod"`
	DNS                       bundledAddon `yaml:"dns"`
	Proxy                     bundledAddon `yaml:"proxy"`
}

type bundledAddon struct {
	Disabled bool `yaml:"disabled"`
}

type argument struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}
