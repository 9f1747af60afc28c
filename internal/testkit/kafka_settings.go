package testkit

import (
	"os"
	"testing"
)

// Reconfigure restarts the broker with more lines of server.properties, which override earlier ones.
func (k *Kafka) Reconfigure(t testing.TB, properties string) {
	t.Helper()
	k.Stop()
	config, err := os.ReadFile(k.config)
	if err == nil {
		err = os.WriteFile(k.config, append(config, properties...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	k.Start(t)
}

// Settings returns the broker's server.properties.
func (k *Kafka) Settings(t testing.TB) string {
	t.Helper()
	config, err := os.ReadFile(k.config)
	if err != nil {
		t.Fatal(err)
	}
	return string(config)
}
