// Package snapshots is the operator's view of where etcd's snapshots are stored. Servers write them.
package snapshots

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	requestTimeout = time.Minute
	// A bbolt file has this number after its first page's header.
	boltMagic, boltMagicAt = 0xED0CDAED, 16
)

// Store is a folder in an S3-compatible bucket. The zero one can only Probe.
type Store struct {
	Endpoint, Region, Bucket, Folder string
	CACert                           string
	AccessKey, SecretKey             string
}

func (s Store) transport() *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if s.CACert != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(s.CACert))
	}
	return transport
}

func (s Store) client() (*minio.Client, error) {
	endpoint, err := url.Parse(s.Endpoint)
	if err != nil {
		return nil, err
	}
	return minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Secure: endpoint.Scheme == "https", Region: s.Region,
		Transport: s.transport(), BucketLookup: minio.BucketLookupPath, MaxRetries: 3,
	})
}

// Place is the store in words.
func (s Store) Place() string { return s.Endpoint + "/" + path.Join(s.Bucket, s.Folder) }

// List returns the names that start with the prefix, the newest last.
func (s Store) List(ctx context.Context, prefix string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := s.client()
	if err != nil {
		return nil, err
	}
	var names []string
	for object := range client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: path.Join(s.Folder, prefix)}) {
		if object.Err != nil {
			return nil, fmt.Errorf("listing %s: %w", s.Place(), object.Err)
		}
		names = append(names, path.Base(object.Key))
	}
	slices.Sort(names)
	return names, ctx.Err()
}

// Link returns a URL that gives one snapshot, for a while, to whoever has it.
func (s Store) Link(ctx context.Context, name string, lifetime time.Duration) (string, error) {
	client, err := s.client()
	if err != nil {
		return "", err
	}
	link, err := client.PresignedGetObject(ctx, s.Bucket, path.Join(s.Folder, name), lifetime, nil)
	if err != nil {
		return "", err
	}
	return link.String(), nil
}

// Probe checks that a URL gives an etcd database. Its errors never hold the URL, which may be signed.
func (s Store) Probe(ctx context.Context, link string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return errors.New("it is not a URL")
	}
	response, err := (&http.Client{Transport: s.transport(), Timeout: requestTimeout}).Do(request)
	if failure, isURL := errors.AsType[*url.Error](err); isURL {
		return failure.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("its server answered %s", response.Status)
	}
	var start [boltMagicAt + 4]byte
	if _, err := io.ReadFull(response.Body, start[:]); err != nil || binary.LittleEndian.Uint32(start[boltMagicAt:]) != boltMagic {
		return errors.New("it is not an etcd snapshot")
	}
	return nil
}
