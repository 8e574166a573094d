package releases

// The add-ons' images.
const (
	CoreDNSImage = "registry.k8s.io/coredns/coredns:v1.13.1"
	FlannelImage = "ghcr.io/flannel-io/flannel:v0.28.11"
)

// KubeProxyImage follows Kubernetes's version.
func KubeProxyImage(version string) string { return "registry.k8s.io/kube-proxy:v" + version }
