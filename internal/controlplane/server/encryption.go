package server

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"

	"davit.dev/davit/internal/controlplane"
)

const (
	encryptionFile = keysDir + "/encryption.yaml"
	// fingerprintFile stays with the data, and says which key encrypted it.
	fingerprintFile = etcdDir + "/key-fingerprint"
)

// Everything is encrypted, since Secrets are not the only kind to hold secrets.
// Unlike AES-GCM, secretbox has no limit on the writes that one key may make.
const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: ["*.*"]
  providers:
  - secretbox:
      keys:
      - name: first
        secret: %s
`

// ensureEncryptionKey makes a key for a new store, and refuses an old store any
// key but its own: the server would write with one that cannot read the rest.
func ensureEncryptionKey() error {
	if missing(encryptionFile) {
		if !missing(etcdDir) {
			return fmt.Errorf("the state directory has lost %s, without which its data cannot be read: restore that file", encryptionFile)
		}
		key := make([]byte, 32)
		_, _ = rand.Read(key) // never fails
		if err := controlplane.WriteFile(encryptionFile, fmt.Appendf(nil, encryptionConfig, base64.StdEncoding.EncodeToString(key))); err != nil {
			return err
		}
	}
	config, err := os.ReadFile(encryptionFile)
	if err != nil {
		return err
	}
	key := regexp.MustCompile(`[A-Za-z0-9+/]{43}=`).Find(config)
	fingerprint := fmt.Appendf(nil, "%x\n", sha256.Sum256(key))
	if missing(fingerprintFile) {
		if err := os.MkdirAll(etcdDir, 0o700); err != nil {
			return err
		}
		return controlplane.WriteFile(fingerprintFile, fingerprint)
	}
	recorded, err := os.ReadFile(fingerprintFile)
	if err == nil && string(recorded) != string(fingerprint) {
		err = fmt.Errorf("%s is not the key that the state directory's data was encrypted with: restore that file", encryptionFile)
	}
	return err
}
