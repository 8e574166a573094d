package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
)

// dialPod connects to a pod's port through the API, until the context ends.
// client-go's own forwarder would open a port on this machine, and log each close as an error.
func (c *client) dialPod(ctx context.Context, pod corev1.Pod, port int) (net.Conn, error) {
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	target := c.core.RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return nil, err
	}
	type opened struct {
		stream httpstream.Stream
		err    error
	}
	// The upgrade does not heed the context while the API waits for a dead kubelet.
	result := make(chan opened, 1)
	go func() {
		tunnel, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
		if err != nil {
			result <- opened{err: err}
			return
		}
		context.AfterFunc(ctx, func() { _ = tunnel.Close() })
		stream, err := openStream(tunnel, port)
		result <- opened{stream, err}
	}()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for a port-forward: %w", ctx.Err())
	case o := <-result:
		if o.err != nil {
			return nil, o.err
		}
		return asConn(o.stream), nil
	}
}

// openStream returns the data stream. The protocol demands an error stream before it.
func openStream(tunnel httpstream.Connection, port int) (stream httpstream.Stream, err error) {
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		if stream, err = tunnel.CreateStream(headers); err != nil {
			return nil, err
		}
	}
	return stream, nil
}

// asConn gives a stream the deadlines that TLS and gRPC need.
func asConn(stream io.ReadWriteCloser) net.Conn {
	near, far := net.Pipe()
	pass := func(to io.WriteCloser, from io.Reader) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pass(stream, far)
	go pass(far, stream)
	return near
}
