package sandbox_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/testkit"
)

func TestSandbox(t *testing.T) {
	t.Parallel()
	a := connect(t, testkit.StartSandbox(t))
	for name, test := range map[string]func(*testing.T, api, string){
		"rollout": rollsOutMoreThanOneNodeCouldHold, "unschedulable": leavesPendingWhatNoNodeCouldRun,
		"daemons": runsDaemonSets, "jobs": finishesJobs, "claims": bindsAndReleasesClaims, "balancers": provisionsLoadBalancers,
		"staged": keepsAStatusWrittenByHand, "extensions": survivesExtensionsThatNeverRun, "webhook": callsAWebhookOnLoopback,
		"access": admitsOnlyItsOwnUsers, "kinds": servesDavitsKinds,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a.apply(t, "/api/v1/namespaces/"+name, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name))
			a.await(t, "/api/v1/namespaces/"+name+"/serviceaccounts/default", `"uid"`)
			test(t, a, "/namespaces/"+name)
		})
	}
}

func workload(kind, spec, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: x}, spec: {%s selector: {matchLabels: {app: x}},
  template: {metadata: {labels: {app: x}}, spec: {%s}}}}`, kind, spec, podSpec)
}

func rollsOutMoreThanOneNodeCouldHold(t *testing.T, a api, ns string) {
	replicas := 20
	if testkit.Full() {
		replicas = 2000
	}
	for generation, image := range []string{"one", "two"} {
		a.apply(t, "/apis/apps/v1"+ns+"/deployments/x", workload("Deployment", fmt.Sprintf("replicas: %d,", replicas), `
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}}]}},
  readinessGates: [{conditionType: example.com/registered}],
  initContainers: [{name: first, image: x}, {name: sidecar, image: x, restartPolicy: Always}],
  containers: [{name: x, image: `+image+`, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 64}}}]`))
		a.await(t, "/apis/apps/v1"+ns+"/deployments/x",
			fmt.Sprintf(`"observedGeneration":%d,"readyReplicas":%d,"replicas":%[2]d,"terminatingReplicas":0,"updatedReplicas":%[2]d`, generation+1, replicas))
	}
	var pods struct {
		Items []struct{ Status struct{ Phase, PodIP string } }
	}
	must(t, json.Unmarshal([]byte(a.get(t, "/api/v1"+ns+"/pods")), &pods))
	addresses := map[string]bool{}
	for _, pod := range pods.Items {
		// A Deployment stops counting an old pod once it has ended, before it is gone.
		if pod.Status.Phase == "Running" {
			addresses[pod.Status.PodIP] = true
		}
	}
	if len(addresses) != replicas {
		t.Errorf("%d addresses for %d pods", len(addresses), replicas)
	}
	a.delete(t, "/apis/apps/v1"+ns+"/deployments/x")
	a.await(t, "/api/v1"+ns+"/pods", `"items":\[\]`)
}

func leavesPendingWhatNoNodeCouldRun(t *testing.T, a api, ns string) {
	a.apply(t, "/api/v1"+ns+"/pods/big", `{apiVersion: v1, kind: Pod, metadata: {name: big}, spec: {containers: [{name: x, image: x, resources: {requests: {cpu: 5000}}}]}}`)
	a.apply(t, "/api/v1"+ns+"/pods/picky", `{apiVersion: v1, kind: Pod, metadata: {name: picky}, spec: {nodeSelector: {pool: rare}, containers: [{name: x, image: x}]}}`)
	a.await(t, "/api/v1"+ns+"/pods/big", "Insufficient cpu")
	a.await(t, "/api/v1"+ns+"/pods/picky", "didn't match Pod's node affinity/selector")
	a.apply(t, "/api/v1/nodes/simulated", `{apiVersion: v1, kind: Node, metadata: {name: simulated, labels: {pool: rare}}}`)
	a.await(t, "/api/v1"+ns+"/pods/picky", `"phase":"Running"`)

	a.apply(t, "/api/v1"+ns+"/pods/lost", `{apiVersion: v1, kind: Pod, metadata: {name: lost}, spec: {nodeName: absent, containers: [{name: x, image: x}]}}`)
	a.delete(t, "/api/v1"+ns+"/pods/lost")
	a.await(t, "/api/v1"+ns+"/pods/lost", "^gone$")
}

func runsDaemonSets(t *testing.T, a api, ns string) {
	a.apply(t, "/apis/apps/v1"+ns+"/daemonsets/x", workload("DaemonSet", "", `hostNetwork: true, nodeSelector: {kubernetes.io/os: linux},
  containers: [{name: x, image: x, securityContext: {privileged: true}}]`))
	a.await(t, "/apis/apps/v1"+ns+"/daemonsets/x", `"numberReady":1`)
}

func finishesJobs(t *testing.T, a api, ns string) {
	a.apply(t, "/apis/batch/v1"+ns+"/jobs/x", `{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {completions: 3, completionMode: Indexed,
  template: {spec: {restartPolicy: OnFailure, containers: [{name: x, image: x}]}}}}`)
	a.await(t, "/apis/batch/v1"+ns+"/jobs/x", `"type":"Complete".*"succeeded":3`)
}

func bindsAndReleasesClaims(t *testing.T, a api, ns string) {
	a.apply(t, "/apis/storage.k8s.io/v1/storageclasses/late", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late},
  provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer, allowVolumeExpansion: true}`)
	claim := func(name, class, size string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
  spec: {%s accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, name, class, size)
	}
	claims := "/api/v1" + ns + "/persistentvolumeclaims/"
	for name, class := range map[string]string{"none": "", "absent": "storageClassName: absent,", "late": "storageClassName: late,"} {
		a.apply(t, claims+name, claim(name, class, "1Gi"))
		a.await(t, claims+name, `"phase":"Bound"`)
	}
	a.apply(t, claims+"late", claim("late", "storageClassName: late,", "2Gi"))
	a.await(t, claims+"late", `"capacity":{"storage":"2Gi"}`)

	a.apply(t, "/apis/apps/v1"+ns+"/statefulsets/x", workload("StatefulSet", "replicas: 3, volumeClaimTemplates: ["+claim("data", "", "1Gi")+"],",
		"containers: [{name: x, image: x, volumeMounts: [{name: data, mountPath: /data}]}]"))
	a.await(t, "/apis/apps/v1"+ns+"/statefulsets/x", `"readyReplicas":3`)
	a.delete(t, "/api/v1"+ns)
	a.await(t, "/api/v1"+ns, "^gone$")
	a.await(t, "/api/v1/persistentvolumes", `"items":\[\]`)
}

func provisionsLoadBalancers(t *testing.T, a api, ns string) {
	a.apply(t, "/api/v1"+ns+"/pods/x", `{apiVersion: v1, kind: Pod, metadata: {name: x, labels: {app: x}}, spec: {containers: [{name: x, image: x}]}}`)
	a.apply(t, "/api/v1"+ns+"/services/x", `{apiVersion: v1, kind: Service, metadata: {name: x}, spec: {type: LoadBalancer, selector: {app: x}, ports: [{port: 80}]}}`)
	a.apply(t, "/apis/networking.k8s.io/v1"+ns+"/ingresses/x", `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x},
  spec: {defaultBackend: {service: {name: x, port: {number: 80}}}}}`)
	a.await(t, "/api/v1"+ns+"/services/x", `"ingress":\[{"ip":"198\.18\.`)
	a.await(t, "/apis/networking.k8s.io/v1"+ns+"/ingresses/x", `"ingress":\[{"ip":"198\.18\.`)
	a.await(t, "/apis/discovery.k8s.io/v1"+ns+"/endpointslices", `"ready":true`)
}

func keepsAStatusWrittenByHand(t *testing.T, a api, ns string) {
	start := func(name string) {
		a.apply(t, "/api/v1"+ns+"/pods/"+name, `{apiVersion: v1, kind: Pod, metadata: {name: `+name+`}, spec: {containers: [{name: x, image: x}]}}`)
		a.await(t, "/api/v1"+ns+"/pods/"+name, `"phase":"Running"`)
	}
	start("x")
	a.apply(t, "/api/v1"+ns+"/pods/x/status", `{apiVersion: v1, kind: Pod, metadata: {name: x}, status: {conditions: [{type: Ready, status: "False", reason: Staged}]}}`)
	start("later") // by now the node has seen the change
	contains(t, a.get(t, "/api/v1"+ns+"/pods/x"), `"reason":"Staged","status":"False"`)
}

func survivesExtensionsThatNeverRun(t *testing.T, a api, ns string) {
	const service = "service: {namespace: extensions, name: absent}"
	for _, kind := range []string{"Validating", "Mutating"} {
		path := "/apis/admissionregistration.k8s.io/v1/" + strings.ToLower(kind) + "webhookconfigurations/absent"
		a.apply(t, path, `{apiVersion: admissionregistration.k8s.io/v1, kind: `+kind+`WebhookConfiguration, metadata: {name: absent}, webhooks: [{
  name: absent.example.com, clientConfig: {`+service+`}, failurePolicy: Fail, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]}]}]}`)
		contains(t, a.get(t, path), "absent.example.com")
	}
	const metrics = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"
	a.apply(t, metrics, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
  spec: {`+service+`, group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true}}`)
	a.await(t, metrics, `"namespace":"extensions".*"status":"True","type":"Available"`)

	const schema = "served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	a.apply(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/knots.example.com", `{apiVersion: apiextensions.k8s.io/v1,
  kind: CustomResourceDefinition, metadata: {name: knots.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Knot, plural: knots},
  versions: [{name: v1, storage: false, `+schema+`}, {name: v2, storage: true, `+schema+`}],
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {`+service+`}}}}}`)
	eventually(t, func() error {
		return a.try(t, "/apis/example.com/v1"+ns+"/knots/x", `{apiVersion: example.com/v1, kind: Knot, metadata: {name: x}, turns: 3}`)
	})
	a.await(t, "/apis/example.com/v2"+ns+"/knots/x", `^{"apiVersion":"example.com/v2".*"turns":3`)

	_, _, err := a.ServerGroupsAndResources()
	must(t, err)
	a.delete(t, "/api/v1"+ns)
	a.await(t, "/api/v1"+ns, "^gone$")
}

func callsAWebhookOnLoopback(t *testing.T, a api, ns string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not today"}}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	defer server.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	a.apply(t, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/local", `{apiVersion: admissionregistration.k8s.io/v1,
  kind: ValidatingWebhookConfiguration, metadata: {name: local}, webhooks: [{name: local.example.com, sideEffects: None, admissionReviewVersions: [v1],
  clientConfig: {url: "`+server.URL+`", caBundle: `+ca+`}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: webhook}},
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]}]}`)
	eventually(t, func() error {
		if err := a.try(t, "/api/v1"+ns+"/secrets/x", `{apiVersion: v1, kind: Secret, metadata: {name: x}}`); !strings.Contains(fmt.Sprint(err), "not today") {
			return fmt.Errorf("the webhook did not refuse: %v", err)
		}
		return nil
	})
}

func admitsOnlyItsOwnUsers(t *testing.T, a api, ns string) {
	const marker = "/api/v1/namespaces/kube-public/configmaps/davit-sandbox"
	as := func(config *rest.Config) api { return api{config, discovery.NewDiscoveryClientForConfigOrDie(config)} }
	contains(t, as(rest.AnonymousClientConfig(a.config)).get(t, marker), "Unauthorized")

	config := rest.CopyConfig(a.config)
	config.Impersonate.UserName = "visitor"
	visitor := as(config)
	visitor.await(t, marker, "no container runs")
	contains(t, visitor.get(t, "/api/v1"+ns+"/secrets"), "forbidden")
	a.apply(t, "/apis/rbac.authorization.k8s.io/v1"+ns+"/rolebindings/x", `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: User, name: visitor}]}`)
	visitor.await(t, "/api/v1"+ns+"/secrets", "SecretList")
}

func servesDavitsKinds(t *testing.T, a api, _ string) {
	contains(t, a.get(t, "/apis"), `"xos.davit.dev/v1"`, `"provision.davit.dev/v1"`)
}
