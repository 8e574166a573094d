package mirror

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	specs "github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-iac/slipway/internal/releases"
)

// busyboxImage gives a cluster with no internet something to run.
const busyboxImage = "docker.io/library/busybox:latest"

// Sources are the folders that a mirror is filled from.
type Sources struct {
	// Version is that of the programs in Kubernetes.
	Version, Kubernetes string
	// Tools has etcd, etcdctl, etcdutl, coredns, flanneld and rclone.
	Tools string
	// MachineImage has rootfs/ and packages/.
	MachineImage string
}

func (s Sources) kube(program string) string { return filepath.Join(s.Kubernetes, program) }
func (s Sources) debian(name string) string  { return filepath.Join(s.MachineImage, "packages", name) }
func (s Sources) rootfs(name string) string  { return filepath.Join(s.MachineImage, "rootfs", name) }
func (s Sources) tree() *tree                { return newTree(s.rootfs("")) }

// Fill adds one version of Kubernetes to the mirror, with all that goes with it.
func (s Store) Fill(ctx context.Context, from Sources) error {
	if err := errors.Join(s.fillDownloads(from), s.fillImages(ctx, from)); err != nil {
		return err
	}
	return s.writeText("", "image", from.MachineImage)
}

func (s Store) fillDownloads(from Sources) error {
	containerd, plugins := from.tree(), from.tree()
	for _, program := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		containerd.file("bin/"+program, from.debian("usr/bin/"+program))
	}
	for _, plugin := range []string{"bridge", "host-local", "loopback", "portmap"} {
		plugins.file(plugin, from.debian("usr/lib/cni/"+plugin))
	}
	contents := map[string]func(io.Writer) error{
		releases.Containerd: gzipped(containerd.writeTar), releases.CNIPlugins: gzipped(plugins.writeTar),
		releases.Runc:    copyOf(from.debian("usr/sbin/runc")),
		releases.Kubeadm: copyOf(from.kube("kubeadm")), releases.Kubelet: copyOf(from.kube("kubelet")),
	}
	for name, artifact := range releases.Artifacts {
		location := func(url string) string {
			return releases.MirrorPath(releases.Expand(url, cmp.Or(Versions[name], from.Version), runtime.GOARCH))
		}
		file, err := s.write(contents[name], func(digest.Digest) string { return s.path("files", location(artifact.URL)) })
		if err != nil {
			return fmt.Errorf("mirroring %s: %w", name, err)
		}
		sum := fmt.Sprintf("%s  %s\n", file.Digest.Encoded(), path.Base(location(artifact.URL)))
		if err := s.writeText("files", location(artifact.ChecksumURL), sum); err != nil {
			return err
		}
	}
	return nil
}

// gzipped does not compress: the link is a memory copy, and every node would pay to unpack it.
func gzipped(content func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		packed, err := gzip.NewWriterLevel(w, gzip.NoCompression)
		if err != nil {
			return err
		}
		return errors.Join(content(packed), packed.Close())
	}
}

func (s Store) fillImages(ctx context.Context, from Sources) error {
	listed, err := exec.CommandContext(ctx, from.kube("kubeadm"), "config", "images", "list", "--kubernetes-version", from.Version).Output()
	if err != nil {
		return fmt.Errorf("asking kubeadm for its images: %w", err)
	}
	var errs []error
	add := func(reference string, files *tree, entrypoint ...string) {
		errs = append(errs, s.addImage(reference, files, oci.ImageConfig{Entrypoint: entrypoint}))
	}
	for _, reference := range strings.Fields(string(listed)) {
		switch name, _, _ := strings.Cut(path.Base(reference), ":"); name {
		case "pause":
			add(reference, from.tree().program("/bin/busybox", from.debian("bin/busybox")), "/bin/busybox", "sleep", "inf")
		case "etcd":
			files := from.tree()
			files.each("/usr/local/bin", filepath.Join(from.Tools, "etcd*"), files.program)
			add(reference, files)
		case "kube-proxy":
			add(reference, withIptables(from).program("/usr/local/bin/kube-proxy", from.kube(name)))
		case "coredns": // Slipway installs its own version.
		default:
			add(reference, from.tree().program("/usr/local/bin/"+name, from.kube(name)))
		}
	}
	add(releases.CoreDNSImage, from.tree().program("/coredns", filepath.Join(from.Tools, "coredns")), "/coredns")
	add(releases.FlannelImage, withIptables(from).program("/opt/bin/flanneld", filepath.Join(from.Tools, "flanneld")))
	return errors.Join(append(errs, s.addBusybox(ctx, from))...)
}

func withIptables(from Sources) *tree {
	files := from.tree().program("/usr/sbin/xtables-nft-multi", from.rootfs("usr/sbin/xtables-nft-multi"))
	for _, family := range []string{"iptables", "ip6tables"} {
		for _, suffix := range []string{"", "-save", "-restore"} {
			files.link("/usr/sbin/"+family+suffix, "xtables-nft-multi")
		}
	}
	folders, _ := filepath.Glob(from.rootfs("usr/lib/*-linux-gnu/xtables"))
	for _, folder := range folders {
		files.each(strings.TrimPrefix(folder, from.rootfs("")), folder+"/*.so", files.program)
	}
	return files.file("/etc/protocols", from.rootfs("etc/protocols"))
}

func (s Store) addBusybox(ctx context.Context, from Sources) error {
	// It runs under the image's loader, since the host's C library may be older.
	loaders, _ := filepath.Glob(from.rootfs("usr/lib/*-linux-gnu/ld-linux-*"))
	if len(loaders) == 0 {
		return errors.New("the machine image has no dynamic loader")
	}
	busybox := from.debian("bin/busybox")
	applets, err := exec.CommandContext(ctx, loaders[0], "--library-path", filepath.Dir(loaders[0]), busybox, "--list").Output()
	if err != nil {
		return fmt.Errorf("listing busybox's commands: %w", err)
	}
	files := from.tree()
	for _, applet := range strings.Fields(string(applets)) {
		if applet != "busybox" {
			files.link("/bin/"+applet, "busybox")
		}
	}
	shell := oci.ImageConfig{Cmd: []string{"sh"}}
	files.program("/bin/busybox", busybox).link("/tmp", "/dev/shm")
	return errors.Join(s.addImage(busyboxImage, files, shell), s.addImage(releases.ShellImage, files, shell),
		s.addImage(releases.RcloneImage, files.program("/usr/local/bin/rclone", filepath.Join(from.Tools, "rclone")), shell))
}

func (s Store) addImage(reference string, files *tree, config oci.ImageConfig) error {
	layer, err := s.addBlob(oci.MediaTypeImageLayer, files.writeTar)
	if err != nil {
		return fmt.Errorf("assembling %s: %w", reference, err)
	}
	config.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"}
	configBlob, err := s.addBlob(oci.MediaTypeImageConfig, asJSON(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: config,
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest}},
	}))
	if err != nil {
		return err
	}
	manifest, err := s.addBlob(oci.MediaTypeImageManifest, asJSON(oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: configBlob, Layers: []oci.Descriptor{layer},
	}))
	if err != nil {
		return err
	}
	return s.writeText("tags", reference, manifest.Digest.String())
}

func (s Store) addBlob(mediaType string, content func(io.Writer) error) (oci.Descriptor, error) {
	blob, err := s.write(content, func(sum digest.Digest) string { return s.path("blobs", sum.String()) })
	blob.MediaType = mediaType
	return blob, err
}

func asJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(value) }
}
