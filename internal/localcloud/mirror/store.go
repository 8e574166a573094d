// Package mirror is the local cloud's copy of what nodes download and pull. It
// serves them as an air-gapped site's mirror would.
package mirror

import (
	_ "crypto/sha256" // go-digest uses it without importing it.
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-iac/slipway/internal/releases"
)

// Versions are those of Debian 12's builds, which the mirror serves in place of the publishers'.
var Versions = map[string]string{releases.Containerd: "1.6.20", releases.Runc: "1.1.5", releases.CNIPlugins: "1.1.1"}

// Registries are those that the mirror stands in for.
var Registries = []string{"registry.k8s.io", "ghcr.io", "docker.io"}

// Store is a mirror's folder:
//
//	files/HOST/PATH      downloads and their checksum files
//	blobs/sha256:HEX     layers, configurations and manifests
//	tags/HOST/NAME:TAG   a manifest's digest
//	image                the path of the machine image
type Store string

func (s Store) path(folder, name string) string {
	return filepath.Join(string(s), folder, path.Clean("/"+name))
}

// File reads the mirror's copy of a published URL.
func (s Store) File(url string) ([]byte, error) {
	return os.ReadFile(s.path("files", releases.MirrorPath(url)))
}

// MachineImage returns the folder of the image that new machines boot.
func (s Store) MachineImage() (string, error) {
	image, err := os.ReadFile(s.path("", "image"))
	return string(image), err
}

// pull matches the two requests of the OCI distribution API that a pull needs.
var pull = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)

// Handler serves files by their path, and images below /v2/.
func (s Store) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServer(http.Dir(s.path("files", ""))))
	routes.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /v2/", func(w http.ResponseWriter, r *http.Request) {
		parts := pull.FindStringSubmatch(r.URL.Path)
		if parts == nil {
			http.NotFound(w, r)
			return
		}
		name, isManifest, reference := parts[1], parts[2] == "manifests", parts[3]
		if isManifest && !strings.Contains(reference, ":") {
			// containerd tells a mirror, in ns, which registry it was asked for.
			tagged, err := os.ReadFile(s.path("tags", r.URL.Query().Get("ns")+"/"+name+":"+reference))
			if err != nil {
				http.NotFound(w, r)
				return
			}
			reference = string(tagged)
		}
		w.Header().Set("Docker-Content-Digest", reference)
		if isManifest {
			w.Header().Set("Content-Type", oci.MediaTypeImageManifest)
		}
		http.ServeFile(w, r, s.path("blobs", reference))
	})
	return routes
}

// write stores content under a name that may depend on its digest. A reader never sees half of it.
func (s Store) write(content func(io.Writer) error, target func(digest.Digest) string) (oci.Descriptor, error) {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return oci.Descriptor{}, err
	}
	file, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return oci.Descriptor{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	hash := digest.SHA256.Digester()
	err = content(io.MultiWriter(file, hash.Hash()))
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, seekErr, file.Chmod(0o644), file.Close()); err != nil {
		return oci.Descriptor{}, err
	}
	name := target(hash.Digest())
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return oci.Descriptor{}, err
	}
	return oci.Descriptor{Digest: hash.Digest(), Size: size}, os.Rename(file.Name(), name)
}

func (s Store) writeText(folder, name, text string) error {
	_, err := s.write(literal([]byte(text)), func(digest.Digest) string { return s.path(folder, name) })
	return err
}

func literal(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}
