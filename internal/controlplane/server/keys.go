package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io/fs"
	"net"
	"os"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"davit.dev/davit/internal/controlplane"
)

const (
	keysDir            = "keys"
	caFile             = keysDir + "/ca.pem"
	servingFile        = keysDir + "/server.pem" // with its key
	adminFile          = keysDir + "/admin.pem"  // with its key
	serviceAccountFile = keysDir + "/service-accounts.pem"
)

// ensureKeys makes the credentials that are not there yet.
func ensureKeys(durable bool) error {
	if err := os.MkdirAll(keysDir, 0o700); err != nil {
		return err
	}
	write := func(path string, data []byte) error { return os.WriteFile(path, data, 0o600) }
	if durable {
		write = controlplane.WriteFile
		if err := ensureEncryptionKey(); err != nil {
			return err
		}
	}
	if missing(serviceAccountFile) {
		key, err := keyutil.MakeEllipticPrivateKeyPEM()
		if err != nil {
			return err
		}
		if err := write(serviceAccountFile, key); err != nil {
			return err
		}
	}
	if missing(caFile) || missing(servingFile) || missing(adminFile) {
		return issueCertificates(write)
	}
	return nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// issueCertificates keeps no key for the authority, so nothing else can be issued.
func issueCertificates(write func(string, []byte) error) error {
	// The authority goes first and returns last, so a half-written set is made again.
	if err := os.RemoveAll(caFile); err != nil {
		return err
	}
	ca, err := newCertificate(&x509.Certificate{
		Subject: pkix.Name{CommonName: "davit"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	for path, template := range map[string]*x509.Certificate{
		servingFile: {
			Subject:  pkix.Name{CommonName: "kube-apiserver"},
			DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		},
		adminFile: {
			Subject:  pkix.Name{CommonName: "admin", Organization: []string{user.SystemPrivilegedGroup}},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		},
	} {
		leaf, err := newCertificate(template, ca)
		if err != nil {
			return err
		}
		key, err := keyutil.MarshalPrivateKeyToPEM(leaf.key)
		if err != nil {
			return err
		}
		if err := write(path, append(leaf.pem, key...)); err != nil {
			return err
		}
	}
	return write(caFile, ca.pem)
}

type certificate struct {
	parsed *x509.Certificate
	pem    []byte
	key    *ecdsa.PrivateKey
}

// newCertificate signs a template with issuer, or with its own new key if that is nil.
func newCertificate(template *x509.Certificate, issuer *certificate) (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &certificate{parsed: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(100, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	pem, err := certutil.EncodeCertificates(parsed)
	return &certificate{parsed, pem, key}, err
}
