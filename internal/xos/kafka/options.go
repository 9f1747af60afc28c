package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Options say how to reach the brokers. The zero value means that there are none.
type Options struct {
	Brokers []string
	// TLS is implied by any of the three PEM files.
	TLS                       bool
	CAFile, CertFile, KeyFile string
	// Mechanism is plain, scram-sha-256 or scram-sha-512 (the default), and needs a User.
	Mechanism, User, PasswordFile string
}

// Validate reports options that contradict each other, and files that cannot be used.
func (o Options) Validate() error {
	settings, err := o.settings()
	if err != nil || len(o.Brokers) == 0 {
		return err
	}
	return kgo.ValidateOpts(settings...)
}

func (o Options) settings() ([]kgo.Opt, error) {
	useTLS, useSASL := o.TLS || o.CAFile+o.CertFile+o.KeyFile != "", o.Mechanism+o.User+o.PasswordFile != ""
	if len(o.Brokers) == 0 && (useTLS || useSASL) {
		return nil, errors.New("TLS or SASL is set, but no broker")
	}
	for _, broker := range o.Brokers {
		if broker == "" || strings.ContainsAny(broker, "/ ") {
			return nil, fmt.Errorf("a broker is HOST:PORT, not %q", broker)
		}
	}
	settings := []kgo.Opt{
		kgo.SeedBrokers(o.Brokers...), kgo.ClientID("davit"), kgo.AllowAutoTopicCreation(),
		kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
		// The defaults would add seconds to the first event and to the end of each outage.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*100*time.Millisecond, time.Second) }),
	}
	if useTLS {
		config, err := o.tlsConfig()
		if err != nil {
			return nil, err
		}
		settings = append(settings, kgo.DialTLSConfig(config))
	}
	if useSASL {
		mechanism, err := o.mechanism()
		if err != nil {
			return nil, err
		}
		settings = append(settings, kgo.SASL(mechanism))
	}
	return settings, nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		authorities, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.CAFile)
		}
	}
	if o.CertFile+o.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the client certificate %q and its key %q: %w", o.CertFile, o.KeyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (o Options) mechanism() (sasl.Mechanism, error) {
	if o.User == "" || o.PasswordFile == "" {
		return nil, errors.New("SASL needs a user and a password file")
	}
	text, err := os.ReadFile(o.PasswordFile)
	if err != nil {
		return nil, err
	}
	password := strings.TrimRight(string(text), "\r\n")
	switch strings.ToLower(o.Mechanism) {
	case "plain":
		return plain.Auth{User: o.User, Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: o.User, Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512", "":
		return scram.Auth{User: o.User, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("the SASL mechanism is plain, scram-sha-256 or scram-sha-512, not %q", o.Mechanism)
}
