package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const etcdPort = 2379

// Members asks every etcd pod. A member is healthy when it answers a read that needs quorum.
func (c *client) Members(ctx context.Context) ([]rollout.Member, error) {
	pods, err := c.etcdPods(ctx)
	if err != nil {
		return nil, err
	}
	lists, errs := make([]*etcd.MemberListResponse, len(pods)), make([]error, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() {
			errs[i] = c.withEtcd(ctx, pod, func(ctx context.Context, db *etcd.Client) (err error) {
				lists[i], err = db.MemberList(ctx)
				return err
			})
		})
	}
	asking.Wait()

	healthy := map[uint64]bool{}
	var newest *etcd.MemberListResponse
	for _, list := range lists {
		if list != nil {
			healthy[list.Header.MemberId], newest = true, list
		}
	}
	if newest == nil {
		return nil, errors.Join(errs...)
	}
	members := make([]rollout.Member, len(newest.Members))
	for i, member := range newest.Members {
		peer, err := url.Parse(member.PeerURLs[0])
		if err != nil {
			return nil, fmt.Errorf("etcd member %x: %w", member.ID, err)
		}
		members[i] = rollout.Member{ID: member.ID, Address: peer.Hostname(), Learner: member.IsLearner, Healthy: healthy[member.ID]}
	}
	return members, nil
}

func (c *client) RemoveMember(ctx context.Context, id uint64) error {
	pods, err := c.etcdPods(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, pod := range pods {
		err := c.withEtcd(ctx, pod, func(ctx context.Context, db *etcd.Client) error {
			_, err := db.MemberRemove(ctx, id)
			return err
		})
		if err == nil || errors.Is(err, rpctypes.ErrMemberNotFound) {
			return nil
		}
		errs = append(errs, err)
	}
	return fmt.Errorf("removing etcd member %x: %w", id, errors.Join(errs...))
}

func (c *client) etcdPods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := c.staticPods(ctx, "etcd")
	if err == nil && len(pods) == 0 {
		err = errors.New("no kubelet has reported an etcd pod yet")
	}
	return pods, err
}

func (c *client) withEtcd(ctx context.Context, pod corev1.Pod, use func(context.Context, *etcd.Client) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", pod.Name, err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	credentials, err := c.etcdCredentials()
	if err != nil {
		return err
	}
	// Dialled here and not by gRPC, which would retry until the deadline and lose the cause.
	tunnel, err := c.dialPod(ctx, pod, etcdPort)
	if err != nil {
		return err
	}
	db, err := etcd.New(etcd.Config{
		Context: ctx, Endpoints: []string{fmt.Sprintf("https://127.0.0.1:%d", etcdPort)}, TLS: credentials, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return tunnel, nil })},
	})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return use(ctx, db)
}

// etcdCredentials are made for one use, and stored nowhere.
func (c *client) etcdCredentials() (*tls.Config, error) {
	pair, err := c.EtcdCA.IssueClient(pkix.Name{CommonName: "slipway"}, time.Now(), time.Hour)
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.EtcdCA.Certificate))
	return &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: roots, MinVersion: tls.VersionTLS12}, err
}
