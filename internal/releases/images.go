package releases

// The add-ons' images.
const (
	CoreDNSImage = "registry.k8s.io/coredns/coredns:v1.13.1"
	FlannelImage = "ghcr.io/flannel-io/flannel:v0.28.11"
	// ShellImage is BusyBox, from a registry with no limit on pulls.
	ShellImage  = "registry.k8s.io/e2e-test-images/busybox:1.36.1-1"
	RcloneImage = "docker.io/rclone/rclone:1.73.3"
)

// KubeProxyImage follows Kubernetes's version.
func KubeProxyImage(version string) string { return "registry.k8s.io/kube-proxy:v" + version }
