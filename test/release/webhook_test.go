package release_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/util/cert"
)

// TestMain lets a pod run this program as an admission webhook, since no image can be pulled.
func TestMain(m *testing.M) {
	pem := []byte(os.Getenv("WEBHOOK_PEM"))
	if len(pem) == 0 {
		os.Exit(m.Run())
	}
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		log.Fatal(err)
	}
	admit := func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Warnings: []string{"the webhook saw it"}}
			_ = json.NewEncoder(w).Encode(review)
		}
	}
	server := http.Server{Addr: ":8443", Handler: http.HandlerFunc(admit), TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	log.Fatal(server.ListenAndServeTLS("", ""))
}

func webhookIsWaitedFor(p place) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("gate.webhook.svc", nil, nil)
	if err != nil {
		p.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		p.Fatal(err)
	}
	container := fmt.Sprintf(`command: [chroot, /host, %q], env: [{name: WEBHOOK_PEM, value: %q}], volumeMounts: [{name: host, mountPath: /host, readOnly: true}], `+
		`readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}`, self, string(certificate)+string(key))
	bundle := p.file(workload("Deployment", "gate", "", container) + fmt.Sprintf(`      volumes: [{name: host, hostPath: {path: /}}]
---
{apiVersion: v1, kind: Service, metadata: {name: gate}, spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {guarded: "yes"}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 2
  objectSelector: {matchLabels: {guarded: "yes"}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  clientConfig: {service: {namespace: webhook, name: gate}, caBundle: %s}
`, base64.StdEncoding.EncodeToString(certificate)))
	p.davit(0, "apply", "--name", "gate", bundle)

	// The ConfigMap comes before the Deployment in order, but cannot be admitted without it.
	p.tool("kubectl", "delete", "deployment/gate", "configmap/guarded", "--cascade=foreground")
	p.expect(p.davit(0, "apply", "--name", "gate", bundle).Output(), "waiting for the webhook behind Service webhook/gate", "the webhook saw it")
}
