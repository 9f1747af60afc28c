package wait_test

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/testkit"
)

const (
	example   = "example.com/v1"
	flux      = "flux-framework.org/v1alpha2"
	restate   = "restate.dev/v1"
	isReady   = `{"conditions": [{"type": "Ready", "status": "True", "reason": "Reconciled"}]}`
	gadgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
`
)

func gadget(size int) string {
	return fmt.Sprintf("{apiVersion: %s, kind: Gadget, metadata: {name: app}, spec: {size: %d}}", example, size)
}

func ownedBy(owner *unstructured.Unstructured, document string) string {
	reference := fmt.Sprintf("{name: app, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]}", owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
	return strings.Replace(document, "{name: app}", reference, 1)
}

// operators are scenarios in which the test plays the operator.
func operators() scenarios {
	miniCluster := func(s space, grace, fields, script string) *run {
		r := s.apply(grace, "{apiVersion: "+flux+", kind: MiniCluster, metadata: {name: app}, spec: {containers: [{image: x}], "+fields+"}}").says("Job app was not found")
		s.put(ownedBy(s.await(flux, "MiniCluster", "app"), job(script, "completionMode: Indexed", "completions: 1")))
		return r
	}
	cleanUp := func(s space, script string) *run {
		r := miniCluster(s, endless, "cleanup: true", script)
		testkit.Eventually(s.T, "the leading pod to end", func() bool {
			pods, err := s.client.Typed.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{})
			return err == nil && len(pods.Items) > 0 && (pods.Items[0].Status.Phase == "Succeeded" || pods.Items[0].Status.Phase == "Failed")
		})
		s.must(s.resource(flux, "MiniCluster").Delete(s.Context(), "app", metav1.DeleteOptions{}))
		return r
	}
	return scenarios{
		"no-operator": func(s space) {
			s.apply(brief, gadget(1)).exits(1).says("no controller has written a status after 2s")
		},
		"operator-starts-late": func(s space) {
			r := s.apply(brief, gadget(1), workload("Deployment", pod(tooBig))).says("Insufficient cpu").goesOn()
			s.setStatus(example, "Gadget", "app", isReady)
			r.says("ready Gadget").stop()
		},
		"status-says-nothing": func(s space) {
			s.put(gadget(1))
			s.setStatus(example, "Gadget", "app", `{"address": "10.0.0.1"}`)
			s.apply(brief, gadget(1)).exits(0).says("assumed.*says nothing of readiness")
		},
		"stale-generation": func(s space) {
			r := s.apply(endless, gadget(1))
			s.setStatus(example, "Gadget", "app", `{"observedGeneration": 1, "phase": "Running"}`)
			r.exits(0)
			r = s.apply(brief, gadget(2)).says("has not seen this version").goesOn()
			s.setStatus(example, "Gadget", "app", `{"observedGeneration": 2, "phase": "Failed", "message": "size 2 is unlucky"}`)
			r.exits(1).says("size 2 is unlucky; no better after 2s")
		},
		"no-generation": func(s space) {
			r := s.apply(endless, gadget(1))
			s.setStatus(example, "Gadget", "app", isReady)
			r.exits(0)
			s.apply(endless, gadget(2)).exits(0).says("unchanged since the update")
		},
		"stalled": func(s space) {
			r := s.apply(endless, gadget(1))
			s.setStatus(example, "Gadget", "app", `{"conditions": [{"type": "Stalled", "status": "True", "message": "out of cogs"}]}`)
			r.exits(1).says("out of cogs")
			// It was stalled before this run, which may have mended the cause.
			s.apply(endless, gadget(1)).exits(1).says("waiting for Gadget.*out of cogs")
		},
		"operators-pods-crash": func(s space) {
			s.put(gadget(1))
			s.setStatus(example, "Gadget", "app", `{"phase": "Creating"}`)
			s.put(ownedBy(s.get(example, "Gadget", "app"), workload("Deployment", pod(crashing("echo cog $((4*4)) is loose; exit 1")))))
			s.apply(brief, gadget(1)).exits(1).says("cog 16 is loose")
		},
		"users-rule": func(s space) {
			rules := s.file("{version: 1, rules: [{group: example.com, kinds: [Gadget], readiness: {ready: self.status.cogs >= self.spec.size}}]}")
			r := s.davit("apply", "--rules", rules, s.file(gadget(3)))
			s.setStatus(example, "Gadget", "app", `{"cogs": 2, "phase": "Running"}`)
			r.says("not ready by its rule")
			s.setStatus(example, "Gadget", "app", `{"cogs": 3}`)
			r.exits(0)
		},
		"minicluster-completes": func(s space) { miniCluster(s, endless, "", "true").exits(0).says("Job app: completed") },
		"minicluster-fails": func(s space) {
			miniCluster(s, endless, "", "echo rank $((0+0)) died; exit 1").exits(1).says("rank 0 died")
		},
		"minicluster-interactive": func(s space) { miniCluster(s, endless, "interactive: true", "sleep inf").exits(0) },
		"minicluster-cleans-up":   func(s space) { cleanUp(s, "true").exits(0) },
		"minicluster-fails-clean": func(s space) { cleanUp(s, "exit 1").exits(1).says("failed") },
		"restate": func(s space) {
			cluster := func(image string, bytes int) string {
				return fmt.Sprintf("{apiVersion: %s, kind: RestateCluster, metadata: {name: restate}, spec: {compute: {image: '%s'}, storage: {storageRequestBytes: %d}}}", restate, image, bytes)
			}
			operate := func(image string) {
				s.put(strings.NewReplacer("{name: app}", "{name: restate}", "name: main", "name: restate").Replace(workload("StatefulSet", pod("image: '"+image+"'"))))
			}
			r := s.apply(endless, cluster("localhost/busybox:1", 100))
			operate("localhost/busybox:1")
			s.setStatus(restate, "RestateCluster", "restate", isReady)
			r.exits(0)

			s.apply(endless, cluster("localhost/busybox:1", 99)).exits(1).says("can grow but not shrink")
			// Ready stays True throughout, as it does upstream.
			r = s.apply(brief, cluster("127.0.0.1:1/absent:1", 100)).says("has not updated its StatefulSet").goesOn()
			operate("127.0.0.1:1/absent:1")
			r.exits(1).says("connection refused")
		},
	}
}
