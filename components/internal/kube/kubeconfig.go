package kube

import (
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig is the administrator's, for the endpoint.
func (a Access) Kubeconfig(endpoint string) (string, error) {
	user := a.Cluster + "-admin"
	text, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{a.Cluster: {Server: endpoint, CertificateAuthorityData: []byte(a.CACertificate)}},
		AuthInfos:      map[string]*api.AuthInfo{user: {ClientCertificateData: []byte(a.Admin.Certificate), ClientKeyData: []byte(a.Admin.Key)}},
		Contexts:       map[string]*api.Context{a.Cluster: {Cluster: a.Cluster, AuthInfo: user}},
		CurrentContext: a.Cluster,
	})
	return string(text), err
}
