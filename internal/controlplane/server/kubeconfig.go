package server

import (
	"bytes"
	"net"
	"net/url"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/controlplane"
)

const (
	sandboxContext = "davit-sandbox"
	durableContext = "davit"
)

// listen takes the port of an earlier run if it is free, so that copies of that
// run's kubeconfig stay valid.
func listen() (net.Listener, error) {
	if old, err := clientcmd.LoadFromFile(controlplane.KubeconfigFile); err == nil && old.Clusters[durableContext] != nil {
		if server, err := url.Parse(old.Clusters[durableContext].Server); err == nil {
			if listener, err := net.Listen("tcp4", "127.0.0.1:"+server.Port()); err == nil {
				return listener, nil
			}
		}
	}
	return net.Listen("tcp4", "127.0.0.1:0")
}

// writeKubeconfig writes a file that holds all a client needs, so it can be copied.
func writeKubeconfig(address string, durable bool) error {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return err
	}
	admin, err := os.ReadFile(adminFile)
	if err != nil {
		return err
	}
	const endOfCertificate = "-----END CERTIFICATE-----\n"
	certificate, key, _ := bytes.Cut(admin, []byte(endOfCertificate))
	name := sandboxContext
	if durable {
		name = durableContext
	}
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: admin[:len(certificate)+len(endOfCertificate)], ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return controlplane.WriteFile(controlplane.KubeconfigFile, data)
}
