//go:build day2

package tests

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

const shop = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 7
      containers:
        - name: web
          image: busybox
          command: [sh, -c, 'mkdir /www; echo open >/www/index.html; exec httpd -f -p 8080 -h /www']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {type: NodePort, selector: {app: shop}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}
`

// getIn makes one request from inside a network namespace, on a connection of its own.
func getIn(ctx context.Context, namespace, url string) error {
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, to string) (net.Conn, error) {
			return dialIn(ctx, namespace, net.Dialer{}, to)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// tally is what came of doing one thing over and over.
type tally struct {
	tries    int
	failures []error
	slowest  time.Duration
}

func (l *tally) String() string {
	return fmt.Sprintf("%d of %d failed, and the slowest took %s %v", len(l.failures), l.tries, l.slowest.Round(time.Millisecond), l.failures[:min(3, len(l.failures))])
}

// repeat goes on until the function that it returns is called. No try is repeated or cut short.
func repeat(pause time.Duration, try func() error) (stop func() *tally) {
	var counted tally
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for {
			started := time.Now()
			if err := try(); err != nil {
				counted.failures = append(counted.failures, fmt.Errorf("at %s: %w", started.Format(time.TimeOnly), err))
			}
			counted.tries, counted.slowest = counted.tries+1, max(counted.slowest, time.Since(started))
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
		}
	})
	return sync.OnceValue(func() *tally {
		close(stopped)
		running.Wait()
		return &counted
	})
}

// load writes to the API, calls the shop, and watches etcd's quorum and the number of machines.
type load struct {
	*stack
	ctx context.Context
	api corev1client.CoreV1Interface

	written []string
	// target is the node that the shop is called through.
	target string
	most   map[string]int
}

// underLoad returns the most machines that each pool has had at once.
func (s *stack) underLoad(t *testing.T, change func()) map[string]int {
	t.Helper()
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(s.output("kubeconfig"))))(t)
	config.Timeout, config.QPS = 30*time.Second, -1
	l := &load{stack: s, ctx: t.Context(), api: must(corev1client.NewForConfig(config))(t), most: map[string]int{}}
	eventually(t, time.Minute, "the shop to answer before anything changes", l.call)
	writes, calls, quorum := repeat(250*time.Millisecond, l.write), repeat(250*time.Millisecond, l.call), repeat(500*time.Millisecond, l.watch)
	defer func() { t.Logf("writes: %s\ncalls: %s\nlooks for a quorum: %s", writes(), calls(), quorum()) }()
	change()

	if lost := quorum().failures; len(lost) > 0 {
		t.Errorf("etcd had no quorum %v", lost)
	}
	// The aim is none. On a host this busy, a few may time out whatever Slipway does.
	for what, counted := range map[string]*tally{"writes": writes(), "calls": calls()} {
		if len(counted.failures)*50 > counted.tries {
			t.Errorf("more than one in fifty %s failed", what)
		}
	}
	stored := must(l.api.ConfigMaps("load").List(l.ctx, metav1.ListOptions{}))(t).Items
	for _, name := range l.written {
		if !slices.ContainsFunc(stored, func(c corev1.ConfigMap) bool { return c.Name == name }) {
			t.Errorf("the acknowledged write %s is lost", name)
		}
	}
	return l.most
}

func (l *load) write() error {
	name := fmt.Sprint("write-", time.Now().UnixNano())
	_, err := l.api.ConfigMaps("load").Create(l.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err == nil {
		l.written = append(l.written, name)
	}
	return err
}

// call keeps to one node until that is cordoned, and then takes the oldest that is not, as a Service's load balancer might.
func (l *load) call() error {
	if nodes, err := l.api.Nodes().List(l.ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.unschedulable=false"}); err == nil {
		usable := slices.DeleteFunc(nodes.Items, func(n corev1.Node) bool { return len(n.Status.Addresses) == 0 })
		if !slices.ContainsFunc(usable, func(n corev1.Node) bool { return n.Status.Addresses[0].Address == l.target }) {
			l.target = slices.MinFunc(usable, func(a, b corev1.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).Status.Addresses[0].Address
		}
	}
	return getIn(l.ctx, l.cluster().Path("netns"), "http://"+l.target+":30080/")
}

// watch asks etcd itself for a read that needs quorum.
func (l *load) watch() error {
	machines, err := l.cluster().Machines()
	counts := map[string]int{}
	for _, m := range machines {
		counts[m.Group]++
		l.most[m.Group] = max(l.most[m.Group], counts[m.Group])
	}
	for _, m := range machines {
		if m.Server {
			failure := getIn(l.ctx, machine{m}.namespace(), "http://127.0.0.1:2381/health")
			if failure == nil {
				return nil
			}
			err = errors.Join(err, failure)
		}
	}
	return err
}
