package kafka

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"hash"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"davit.dev/davit/internal/testkit"
)

const password = "pass word"

// selfSigned serves as the authority, the broker and the client.
func selfSigned(t *testing.T) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "davit"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

// securedSettings add a listener for each kind of login. Only the first listener's anonymous user, and davit, have rights.
const securedSettings = `
listeners={plain},CERT://{cert},SASLTLS://{sasltls},SASL://{sasl}
advertised.listeners=PLAINTEXT://{admin},CERT://{cert},SASLTLS://{sasltls},SASL://{sasl}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,CERT:SSL,SASLTLS:SASL_SSL,SASL:SASL_PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location={keys}
ssl.truststore.type=PEM
ssl.truststore.location={authority}
listener.name.cert.ssl.client.auth=required
listener.name.sasltls.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasltls.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  user_davit="{password}" user_guest="{password}";
listener.name.sasltls.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasltls.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:davit;User:CN=davit
auto.create.topics.enable=false
`

func (t trial) addScramUser(mechanism int8, newHash func() hash.Hash) {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(newHash, password, salt, iterations, newHash().Size())
	must(t.T, err)
	request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
	request.Upsertions = []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: "davit", Mechanism: mechanism, Iterations: iterations, Salt: salt, SaltedPassword: salted},
	}
	response, err := request.RequestWith(t.ctx, t.admin)
	must(t.T, err)
	must(t.T, kerr.ErrorForCode(response.Results[0].ErrorCode))
}

func (t trial) allowWriting(user, topic string) {
	request := kmsg.NewPtrCreateACLsRequest()
	request.Creations = []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: kmsg.ACLOperationWrite, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}
	response, err := request.RequestWith(t.ctx, t.admin)
	must(t.T, err)
	must(t.T, kerr.ErrorForCode(response.Results[0].ErrorCode))
}

// startSecured returns the addresses of a broker's listeners.
func startSecured(t *testing.T, certificate, key string) map[string][]string {
	broker := testkit.StartKafka(t)
	addresses := map[string][]string{"admin": {broker.Address}}
	blanks := []string{
		"{plain}", regexp.MustCompile(`(?m)^listeners=(.*)`).FindStringSubmatch(broker.Settings(t))[1], "{admin}", broker.Address,
		"{keys}", writeFile(t, key+certificate), "{authority}", writeFile(t, certificate), "{password}", password,
	}
	for _, name := range []string{"cert", "sasltls", "sasl"} {
		addresses[name] = []string{fmt.Sprint("127.0.0.1:", testkit.FreePort(t))}
		blanks = append(blanks, "{"+name+"}", addresses[name][0])
	}
	broker.Reconfigure(t, strings.NewReplacer(blanks...).Replace(securedSettings))
	return addresses
}

// The default suite meets Apache Kafka in test/xos, without TLS or SASL.
func TestEveryLoginWithApacheKafka(t *testing.T) {
	if !testkit.Full() {
		return
	}
	certificate, key := selfSigned(t)
	at := startSecured(t, certificate, key)
	admin := kgo.SeedBrokers(at["admin"]...)
	setUp := newTrial(t, Options{Brokers: at["admin"]}, admin)
	setUp.addScramUser(1, sha256.New)
	setUp.addScramUser(2, sha512.New)
	topicTroubles(setUp)

	authority, passwordFile := writeFile(t, certificate), writeFile(t, "\ufeff"+password+"\r\n")
	overTLS := func(mechanism, user, passwordFile string) Options {
		return Options{Brokers: at["sasltls"], CAFile: authority, Mechanism: mechanism, User: user, PasswordFile: passwordFile}
	}
	run := func(name string, options Options, test func(t trial, topic string)) {
		t.Run(name, func(t *testing.T) {
			trial := newTrial(t, options, admin)
			trial.createTopic(name)
			if test(trial, name); strings.Contains(trial.logged(), password) {
				t.Errorf("the password is in the log: %s", trial.logged())
			}
		})
	}
	for name, options := range map[string]Options{
		"certificate":       {Brokers: at["cert"], CAFile: authority, CertFile: authority, KeyFile: writeFile(t, key)},
		"plain":             overTLS("plain", "davit", passwordFile),
		"scram-sha-256":     overTLS("scram-sha-256", "davit", passwordFile),
		"scram-sha-512":     overTLS("scram-sha-512", "davit", passwordFile),
		"scram-without-tls": {Brokers: at["sasl"], User: "davit", PasswordFile: passwordFile},
	} {
		run(name, options, func(t trial, topic string) {
			must(t.T, t.Send(t.ctx, []Message{{Topic: topic, Value: []byte(name)}}))
			t.expect(topic, name)
		})
	}
	stale := writeFile(t, "old "+password)
	run("renewed-password", overTLS("", "davit", stale), func(t trial, topic string) {
		t.sendAfter(topic, "SASL_AUTHENTICATION_FAILED", func() { must(t.T, os.WriteFile(stale, []byte(password), 0o600)) })
	})
	run("late-rights", overTLS("plain", "guest", passwordFile), func(t trial, topic string) {
		t.sendAfter(topic, "AUTHORIZATION_FAILED", func() { t.allowWriting("guest", topic) })
	})
	run("unknown-authority", Options{Brokers: at["cert"], TLS: true}, func(t trial, _ string) {
		if t.Check(t.ctx); !strings.Contains(t.logged(), "certificate") {
			t.Errorf("the log has %q", t.logged())
		}
	})
}
