//go:build day2

package tests

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/slipway-iac/slipway/internal/localcloud"
	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

const (
	secretValue = "only-in-a-secret"
	// s3Host is where nodes and the operator are told that the store is.
	s3Host, s3Key = "10.0.0.1:9000", "key/of+the-store"
)

func (l *life) wantSecret(t *testing.T) {
	t.Helper()
	wantEqual(t, "the Secret", l.kubectl(t, "get", "secret", "precious", "-o", "jsonpath={.data.value}"), base64.StdEncoding.EncodeToString([]byte(secretValue)))
}

// serveS3 runs SeaweedFS on the loopback of a namespace of its own, and leads nodes and the operator there.
func (l *life) serveS3(t *testing.T) *minio.Client {
	needTestBed(t, "weed")
	namespace, folder := newNamespace(t), t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "ops", "credentials": [{"accessKey": "ops", "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, s3Key)
	check(t, os.WriteFile(filepath.Join(folder, "s3.json"), []byte(identities), 0o600))
	weed := exec.CommandContext(t.Context(), "nsenter", "--net="+namespace, "weed", "server", "-ip=127.0.0.1", "-dir=.", "-master.volumeSizeLimitMB=256", "-s3", "-s3.config=s3.json")
	weed.Dir = folder
	check(t, weed.Start())
	t.Cleanup(func() { _ = weed.Wait() })

	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dialIn(ctx, namespace, net.Dialer{}, "127.0.0.1:8333")
	}}
	forward := &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s3Host }}
	forOperator, forNodes := httptest.NewServer(forward), httptest.NewUnstartedServer(forward)
	check(t, forNodes.Listener.Close())
	check(t, host.InNamespace(l.cluster().Path("netns"), func() (err error) {
		forNodes.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", s3Host)
		return err
	}))
	forNodes.Start()
	t.Cleanup(forOperator.Close)
	t.Cleanup(forNodes.Close)
	l.Workspace().SetEnvVar("HTTP_PROXY", forOperator.URL)
	check(t, l.Workspace().SetEnvVars(map[string]string{"NO_PROXY": "", "no_proxy": ""}))

	client := must(minio.New(s3Host, &minio.Options{Creds: credentials.NewStaticV4("ops", s3Key, ""), Transport: transport, Region: "us-east-1", MaxRetries: 1}))(t)
	eventually(t, 2*time.Minute, "SeaweedFS", func() error { return client.MakeBucket(t.Context(), "backups", minio.MakeBucketOptions{}) })
	return client
}

func storedIn(t *testing.T, store *minio.Client) (names []string) {
	for object := range store.ListObjectsIter(t.Context(), "backups", minio.ListObjectsOptions{Recursive: true}) {
		check(t, object.Err)
		names = append(names, object.Key)
	}
	return names
}

// takeSnapshots returns the newest one's name. The first comes by the schedule, and the rest on request.
func (l *life) takeSnapshots(t *testing.T, store *minio.Client) string {
	const others = "etcd/other-cluster-20200101T000000Z.db"
	must(store.PutObject(t.Context(), "backups", others, strings.NewReader("a stranger's"), 12, minio.PutObjectOptions{}))(t)
	l.edit(t, "snapshots: {enabled: true", fmt.Sprintf(
		"snapshots: {schedule: '* * * * *', retention: 2, s3: {endpoint: 'http://%s', bucket: backups, folder: etcd/, accessKey: ops, secretKey: %s}", s3Host, s3Key))
	l.up(t)
	eventually(t, 4*time.Minute, "a snapshot by the schedule", func() error {
		if len(storedIn(t, store)) < 2 {
			logs, _ := try("", l.kubectlWords("-n", "kube-system", "logs", "-l", "k8s-app=etcd-snapshot", "--all-containers", "--ignore-errors")...)
			return fmt.Errorf("its pods say:\n%s", logs)
		}
		return nil
	})
	first := storedIn(t, store)[0]
	l.edit(t, "* * * * *", "@yearly")
	l.up(t)
	for _, job := range []string{"second", "third"} {
		l.kubectl(t, "-n", "kube-system", "create", "job", job, "--from=cronjob/etcd-snapshot")
		l.kubectl(t, "-n", "kube-system", "wait", "--for=condition=Complete", "--timeout=3m", "job/"+job)
	}
	stored := storedIn(t, store)
	if len(stored) != 3 || stored[0] <= first || stored[2] != others {
		t.Fatalf("want the two newest after %s, and the stranger's; got %v", first, stored)
	}
	content := must(io.ReadAll(must(store.GetObject(t.Context(), "backups", stored[1], minio.GetObjectOptions{}))(t)))(t)
	if !bytes.Contains(content, []byte("/registry/secrets/default/precious")) || bytes.Contains(content, []byte(secretValue)) {
		t.Error("the snapshot lacks the Secret, or has it in the clear")
	}
	return path.Base(stored[1])
}

func testRestore(t *testing.T, l *life) {
	store := l.serveS3(t)
	snapshot, workers := l.takeSnapshots(t, store), l.ids(t, "workers")
	wantAll(t, l.slipway(t, 0, "diagnose"), snapshot+" in http://"+s3Host+"/backups/etcd", snapshot+" on day2-control-", " leader ", " healthy ")
	l.kubectl(t, "create", "configmap", "too-late")
	pods := l.kubectl(t, "get", "pods", "-l", "app=shop", "--field-selector=status.phase=Running", "-o", "name")

	revert := l.try(t, "slipway:etcd: {", "slipway:etcd: {restoreFrom: "+strings.Replace(snapshot, "-20", "-19", 1)+", ")
	wantAll(t, l.upFails(t), "cannot be restored, and nothing was changed", "404")
	revert()
	for _, server := range l.machines(t, "control") {
		check(t, localcloud.Do(t.Context(), localcloud.Request{Cluster: l.cluster(), DeleteMachine: server.Name}))
	}
	wantAll(t, l.slipway(t, 1, "diagnose"), "listing Nodes", snapshot+" in ")

	l.edit(t, "slipway:etcd: {", "slipway:etcd: {restoreFrom: "+snapshot+", ")
	wantAll(t, must(l.Preview(t.Context()))(t).StdOut, "every server will be ended")
	l.up(t)
	l.kubectl(t, "create", "configmap", "since")
	l.wantSound(t)
	l.wantSecret(t)
	wantEqual(t, "the workers", l.ids(t, "workers"), workers)
	wantEqual(t, "the shop's pods", l.kubectl(t, "get", "pods", "-l", "app=shop", "--field-selector=status.phase=Running", "-o", "name"), pods)
	wantEqual(t, "what was written after the snapshot", l.kubectl(t, "get", "configmap", "too-late", "since", "--ignore-not-found", "-o", "name"), "configmap/since\n")
	// Only workers that follow the restored API can start new pods and route to them.
	l.kubectl(t, "rollout", "restart", "deployment/shop")
	l.kubectl(t, "rollout", "status", "deployment/shop", "--timeout=4m")
	l.underLoad(t, func() { time.Sleep(15 * time.Second) })

	l.wantNoSecrets(t, l.machines(t, "control")[0], map[string]string{})
	exposed := l.printed.String() + string(must(os.ReadFile(l.path("state", ".pulumi", "stacks", "slipway", "day2.json")))(t))
	for _, secret := range []string{s3Key, base64.StdEncoding.EncodeToString([]byte(s3Key)), "X-Amz-Signature"} {
		if strings.Contains(exposed, secret) {
			t.Errorf("%s was printed, or is in the plain state", secret)
		}
	}
	for _, server := range l.machines(t, "control") {
		run(t, "slipway-local", "stop", server.Name)
	}
	wantAll(t, l.slipway(t, 1, "destroy"), "nothing was deleted")
	wantAll(t, l.slipway(t, 0, "destroy", "--yes"), "Swept:\n  machine day2-control-", "Kept:\n  snapshot day2-", snapshot)
	wantEqual(t, "what is left", []any{must(l.cluster().Network())(t), len(storedIn(t, store))}, []any{nil, 3})
}
