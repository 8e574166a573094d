package tests

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

const webNodePort = 30080

const workloads = `
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  nodeName: %s
  containers:
    - name: web
      image: busybox
      command: [sh, -c, 'mkdir /www; head -c 1048576 /dev/urandom >/www/blob; echo serving the blob; exec httpd -f -p 8080 -h /www']
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080, nodePort: %d}]}
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeName: %s
  containers: [{name: client, image: busybox, command: [sleep, inf]}]
`

func (s *stack) deployWorkloads(t *testing.T, webNode, clientNode string) {
	t.Helper()
	must(try(fmt.Sprintf(workloads, webNode, webNodePort, clientNode), s.kubectlWords("apply", "-f", "-")...))(t)
	s.kubectl(t, "wait", "--for=condition=Ready", "--timeout=4m", "pod/web", "pod/client")
}

func (s *stack) inPod(pod, script string) (string, error) {
	return try("", s.kubectlWords("exec", pod, "--", "sh", "-c", script)...)
}

// wantBlob has the client fetch the web pod's megabyte from the host, and compares checksums.
func (s *stack) wantBlob(t *testing.T, host string) {
	t.Helper()
	// A new Service reaches each node's rules a moment after its pod is Ready.
	eventually(t, 2*time.Minute, "1 MB from "+host, func() error {
		want, err := s.inPod("web", "wc -c </www/blob; sha256sum </www/blob")
		if err != nil {
			return err
		}
		got, err := s.inPod("client", "timeout 20 wget -qO /blob http://"+host+"/blob && wc -c </blob && sha256sum </blob")
		if err == nil && (got != want || !strings.HasPrefix(got, "1048576\n")) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func testWorkloads(t *testing.T, s *stack) {
	workers := s.machines(t, "workers")
	s.deployWorkloads(t, workers[0].Name, workers[1].Name)
	wantAll(t, s.kubectl(t, "logs", "web"), "serving the blob")
	wantAll(t, must(s.inPod("client", "cat /sys/class/net/eth0/mtu"))(t), "1350")

	serviceIP := s.kubectl(t, "get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	s.wantBlob(t, s.kubectl(t, "get", "pod", "web", "-o", "jsonpath={.status.podIP}")+":8080")
	s.wantBlob(t, serviceIP)
	s.wantBlob(t, "web")

	for range 2 {
		wantAll(t, must(s.inPod("client", "nslookup -type=a web.default.svc.cluster.local"))(t), "Server:\t\t169.254.20.10", "Address: "+serviceIP)
	}
	metrics := workers[1].shell(t, "curl -fsS http://169.254.20.10:9253/metrics")
	if !regexp.MustCompile(`(?m)^coredns_cache_hits_total\{.*type="success".*\} [1-9]`).MatchString(metrics) {
		t.Errorf("the cache on the client's node has had no hit:\n%s", metrics)
	}
	wantAll(t, workers[1].shell(t, "ip -o address show dev nodelocaldns"), "169.254.20.10/32")
	if tracked := workers[1].shell(t, "grep -c 'dst=169.254.20.10 sport=[0-9]* dport=53 ' /proc/net/nf_conntrack || true"); tracked != "0\n" {
		t.Errorf("conntrack has %q entries for the cache", tracked)
	}
}
