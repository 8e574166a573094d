package pki

import (
	"crypto/sha3"
	"encoding/base64"
)

// StandIns returns fixed, unusable secrets. They do not compress, and are no
// smaller than real ones, so that userdata can be measured before it has any.
func StandIns() Secrets {
	block := func(kind, name string, size int) string {
		return encode(kind, sha3.SumSHAKE128([]byte(kind+name), size))
	}
	ca := func(name string) Pair { return Pair{block("CERTIFICATE", name, 400), block(keyType, name, 121)} }
	return Secrets{
		CA: ca("ca"), FrontProxyCA: ca("front-proxy"), EtcdCA: ca("etcd"),
		ServiceAccount: Pair{block("PUBLIC KEY", "sa", 91), block(keyType, "sa", 121)},
		JoinToken:      "stand0.in0123456789abcd",
		EncryptionKey:  base64.StdEncoding.EncodeToString(sha3.SumSHAKE128([]byte("encryption"), 32)),
	}
}
