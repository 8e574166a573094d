package tests

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-iac/slipway/internal/localcloud"
)

var (
	privateKey    = regexp.MustCompile(`-----BEGIN EC PRIVATE KEY-----\s+(\S{64})`)
	joinToken     = regexp.MustCompile(`token: "[a-z0-9]{6}\.([a-z0-9]{16})"`)
	encryptionKey = regexp.MustCompile(`secret: "(\S{44})"`)
	adminKey      = regexp.MustCompile(`client-key-data: (\S+)`)
)

// seed returns the userdata that the machine was given, packed and unpacked.
func (m machine) seed(t *testing.T) (packed, text string) {
	t.Helper()
	packed = m.shell(t, "cat /var/lib/cloud/seed/nocloud/user-data")
	return packed, string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(packed)))(t)))(t))
}

// wantNoSecrets looks for a server's secrets in the state, in all that Pulumi has printed, and in some more places.
func (s *stack) wantNoSecrets(t *testing.T, server machine, places map[string]string) {
	t.Helper()
	packed, text := server.seed(t)
	secrets := map[string]string{
		"the join token":          joinToken.FindStringSubmatch(text)[1],
		"the administrator's key": adminKey.FindStringSubmatch(s.output("kubeconfig"))[1],
		"userdata":                base64.StdEncoding.EncodeToString([]byte(packed))[:200],
		"the key of Secrets":      encryptionKey.FindStringSubmatch(text)[1],
		"some userdata":           `"H4sIAAAAAAAC`,
		"some private key":        "PRIVATE KEY-----",
	}
	keys := privateKey.FindAllStringSubmatch(text, -1)
	if len(keys) != 4 {
		t.Fatalf("a server's userdata has %d private keys, want those of three CAs and of service accounts", len(keys))
	}
	for _, key := range keys {
		secrets["the key that ends in "+key[1][60:]] = key[1]
	}

	places["Pulumi's output"] = s.printed.String()
	for _, folder := range []string{s.path("state"), s.path("home")} {
		check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				places[path] = string(must(os.ReadFile(path))(t))
			}
			return err
		}))
	}
	wantAll(t, places[s.path("state", ".pulumi", "stacks", "slipway", s.Name()+".json")], server.ID, `"ciphertext"`)
	for place, text := range places {
		for name, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", place, name)
			}
		}
	}
}

func testSecrets(t *testing.T, s *stack) {
	servers, workers := s.machines(t, "control"), s.machines(t, "workers")
	packed, founder := servers[0].seed(t)
	t.Logf("the founder's userdata is %d bytes compressed", len(packed))
	if len(packed) > 12000 {
		t.Error("that is more than 12,000")
	}

	places := map[string]string{}
	for _, m := range slices.Concat(servers, workers) {
		logs := m.shell(t, "journalctl --no-pager --all; find /var/log -type f ! -name '*.journal' -exec cat {} +")
		wantAll(t, logs, "[kubelet-start]", "Cloud-init v.")
		places["the logs of "+m.Name] = logs
		for _, file := range []string{"console.log", "machine.json"} {
			places[file+" of "+m.Name] = string(must(os.ReadFile(localcloud.Cluster(m.Cluster).MachinePath(m.Name, file)))(t))
		}
	}
	s.wantNoSecrets(t, servers[0], places)

	_, worker := workers[0].seed(t)
	wantAll(t, worker, "BEGIN CERTIFICATE", joinToken.FindStringSubmatch(founder)[1])
	if strings.Contains(worker, "PRIVATE KEY") || encryptionKey.MatchString(worker) {
		t.Error("a worker's userdata holds a private key")
	}
	if _, joiner := servers[1].seed(t); strings.Contains(joiner, "InitConfiguration") || !strings.Contains(founder, "InitConfiguration") {
		t.Error("the right to found is not the founder's alone")
	}
}
