package hosts

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"

	"golang.org/x/crypto/ssh"

	"davit.dev/davit/internal/topology"
)

// Keys derives all of a deployment's SSH keys from one secret seed.
type Keys []byte

// KeysSecret names the Secret whose key "seed" holds a deployment's Keys.
func KeysSecret(deployment string) string {
	return "davit-keys-" + topology.Owner("", deployment)
}

// Login is the key with which davit enters the deployment's VMs.
func (k Keys) Login() ed25519.PrivateKey { return k.derive("login") }

// HostKey is the key by which a VM is known.
func (k Keys) HostKey(vm string) ed25519.PrivateKey { return k.derive("host " + vm) }

func (k Keys) derive(purpose string) ed25519.PrivateKey {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

// Signer cannot fail for a key of this type.
func Signer(key ed25519.PrivateKey) ssh.Signer {
	signer, _ := ssh.NewSignerFromKey(key)
	return signer
}

// Keys reads a deployment's keys.
func (p *Pool) Keys(ctx context.Context, namespace, deployment string) (Keys, error) {
	return p.Secret(ctx, namespace, KeysSecret(deployment), "seed")
}
