package userdata

import (
	"bytes"
	"compress/gzip"
	"errors"
)

// builders run in boot order: each step starts when the one added before it has succeeded.
var builders = []func(Node, *system) error{
	buildStepRunner,
	buildFirewall,
	buildHost,
	buildTime,
	buildVirtualAddress,
	buildDownloads,
	buildRuntime,
	buildKubelet,
	buildKubeadm,
}

// CloudConfig renders the node for cloud-init on Debian and Ubuntu. The result holds secrets.
func CloudConfig(node Node) ([]byte, error) {
	described, err := describe(node)
	if err != nil {
		return nil, err
	}
	return encodeCloudConfig(described)
}

// Compress packs a cloud-config in the way that cloud-init unpacks.
func Compress(cloudConfig []byte) ([]byte, error) {
	var packed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(cloudConfig)
	err = errors.Join(err, writer.Close())
	return packed.Bytes(), err
}

func describe(node Node) (*system, error) {
	described := &system{}
	var errs []error
	for _, build := range builders {
		errs = append(errs, build(node, described))
	}
	return described, errors.Join(append(errs, described.checkPaths())...)
}
