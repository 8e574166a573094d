package tests

import (
	"context"
	"io"
	"net"

	"github.com/slipway-iac/slipway/internal/localcloud/host"
)

func dialIn(ctx context.Context, namespace string, dialer net.Dialer, address string) (connection net.Conn, err error) {
	err = host.InNamespace(namespace, func() error {
		connection, err = dialer.DialContext(ctx, "tcp4", address)
		return err
	})
	return connection, err
}

func splice(a, b net.Conn) {
	go func() {
		_, _ = io.Copy(b, a)
		_ = b.Close()
	}()
	_, _ = io.Copy(a, b)
	_ = a.Close()
}
