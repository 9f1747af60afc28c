package kafka

import (
	"context"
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

	"davit.dev/davit/internal/document"
)

// Options say how to reach the brokers. The zero value means that there are none. The
// client certificate and the password are read for each connection, so that they can be renewed.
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
	if err != nil || settings == nil {
		return err
	}
	return kgo.ValidateOpts(settings...)
}

// settings are nil where there is no broker.
func (o Options) settings() ([]kgo.Opt, error) {
	useTLS, useSASL := o.TLS || o.CAFile+o.CertFile+o.KeyFile != "", o.Mechanism+o.User+o.PasswordFile != ""
	if len(o.Brokers) == 0 && (useTLS || useSASL) {
		return nil, errors.New("TLS or SASL is set, but no broker")
	} else if len(o.Brokers) == 0 {
		return nil, nil
	}
	for _, broker := range o.Brokers {
		if broker == "" || strings.ContainsAny(broker, "/ ") {
			return nil, fmt.Errorf("a broker is HOST:PORT, not %q", broker)
		}
	}
	settings := []kgo.Opt{
		kgo.SeedBrokers(o.Brokers...), kgo.ClientID("davit"), kgo.AllowAutoTopicCreation(),
		kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
		// Some consumers read the default, snappy, only with an optional library.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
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
		mechanism, err := o.mechanism(useTLS)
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
	if o.CertFile+o.KeyFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return o.certificate() }
	_, err := o.certificate()
	return config, err
}

func (o Options) certificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("the client certificate %q and its key %q: %w", o.CertFile, o.KeyFile, err)
	}
	return &pair, nil
}

func (o Options) password() (string, error) {
	text, err := os.ReadFile(o.PasswordFile)
	if err != nil {
		return "", err
	}
	password := strings.TrimRight(document.Text(text), "\r\n")
	if password == "" {
		return "", fmt.Errorf("%s holds no password", o.PasswordFile)
	}
	return password, nil
}

func (o Options) mechanism(useTLS bool) (sasl.Mechanism, error) {
	if o.User == "" || o.PasswordFile == "" {
		return nil, errors.New("SASL needs a user and a password file")
	}
	if _, err := o.password(); err != nil {
		return nil, err
	}
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := o.password()
		return scram.Auth{User: o.User, Pass: password}, err
	}
	switch strings.ToLower(o.Mechanism) {
	case "scram-sha-512", "":
		return scram.Sha512(scramAuth), nil
	case "scram-sha-256":
		return scram.Sha256(scramAuth), nil
	case "plain":
		if !useTLS {
			return nil, errors.New("the SASL mechanism plain sends the password as it is, so it needs TLS")
		}
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := o.password()
			return plain.Auth{User: o.User, Pass: password}, err
		}), nil
	}
	return nil, fmt.Errorf("the SASL mechanism is plain, scram-sha-256 or scram-sha-512, not %q", o.Mechanism)
}
