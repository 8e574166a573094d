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
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/components/internal/rollout"
)

const etcdPort = 2379

// report is what one healthy member says.
type report struct {
	list    *etcd.MemberListResponse
	leader  uint64
	expires time.Time
}

// Members asks every etcd pod. A member is healthy when it answers a read that needs quorum.
func (c *client) Members(ctx context.Context) ([]rollout.Member, error) {
	pods, err := c.etcdPods(ctx)
	if err != nil {
		return nil, err
	}
	reports, errs := make([]report, len(pods)), make([]error, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() { reports[i], errs[i] = c.ask(ctx, pod) })
	}
	asking.Wait()

	healthy := map[uint64]report{}
	var newest report
	for i, one := range reports {
		if errs[i] == nil {
			healthy[one.list.Header.MemberId], newest = one, one
		}
	}
	if len(healthy) == 0 {
		return nil, errors.Join(errs...)
	}
	members := make([]rollout.Member, len(newest.list.Members))
	for i, member := range newest.list.Members {
		address, err := url.Parse(member.PeerURLs[0])
		if err != nil {
			return nil, fmt.Errorf("etcd member %x: %w", member.ID, err)
		}
		own, answered := healthy[member.ID]
		members[i] = rollout.Member{
			ID: member.ID, Address: address.Hostname(), Learner: member.IsLearner, Healthy: answered, Leader: member.ID == newest.leader, Expires: own.expires,
		}
	}
	return members, nil
}

func (c *client) ask(ctx context.Context, pod corev1.Pod) (said report, err error) {
	err = c.withEtcd(ctx, pod, func(ctx context.Context, db *etcd.Client) (err error) {
		if said.list, err = db.MemberList(ctx); err != nil {
			return err
		}
		var server peer.Peer
		status, err := etcdserverpb.NewMaintenanceClient(db.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{}, grpc.Peer(&server))
		if secured, isTLS := server.AuthInfo.(credentials.TLSInfo); isTLS && err == nil {
			said.leader, said.expires = status.Leader, secured.State.PeerCertificates[0].NotAfter
		}
		return err
	})
	return said, err
}

// MoveLeader asks each pod, since only the leader takes the request.
func (c *client) MoveLeader(ctx context.Context, from uint64) error {
	members, err := c.Members(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(members, func(m rollout.Member) bool { return m.ID == from || !m.Healthy || m.Learner })
	if len(others) == 0 {
		return errors.New("no other member can lead")
	}
	// The newest is the last that a roll comes to.
	successor := slices.MaxFunc(others, func(a, b rollout.Member) int { return a.Expires.Compare(b.Expires) })
	return c.onAnyMember(ctx, func(ctx context.Context, db *etcd.Client) error {
		_, err := etcdserverpb.NewMaintenanceClient(db.ActiveConnection()).MoveLeader(ctx, &etcdserverpb.MoveLeaderRequest{TargetID: successor.ID})
		return err
	})
}

func (c *client) RemoveMember(ctx context.Context, id uint64) error {
	err := c.onAnyMember(ctx, func(ctx context.Context, db *etcd.Client) error {
		if _, err := db.MemberRemove(ctx, id); !errors.Is(err, rpctypes.ErrMemberNotFound) {
			return err
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("removing etcd member %x: %w", id, err)
	}
	return nil
}

// onAnyMember tries one after the other, until one succeeds.
func (c *client) onAnyMember(ctx context.Context, use func(context.Context, *etcd.Client) error) error {
	pods, err := c.etcdPods(ctx)
	for _, pod := range pods {
		failure := c.withEtcd(ctx, pod, use)
		if failure == nil {
			return nil
		}
		err = errors.Join(err, failure)
	}
	return err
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
	secured, err := c.etcdCredentials()
	if err != nil {
		return err
	}
	// Dialled here and not by gRPC, which would retry until the deadline and lose the cause.
	tunnel, err := c.dialPod(ctx, pod, etcdPort)
	if err != nil {
		return err
	}
	db, err := etcd.New(etcd.Config{
		Context: ctx, Endpoints: []string{fmt.Sprintf("https://127.0.0.1:%d", etcdPort)}, TLS: secured, Logger: zap.NewNop(),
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
