package xos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
	"davit.dev/davit/internal/wait"
	"davit.dev/davit/internal/xos/podevents"
)

// shortestLife keeps a pod that fails at once from being replaced in a tight loop.
const shortestLife = 30 * time.Second

func syncInstance(p *pass) error {
	p.fields["id"] = podevents.ID(p.key().String())
	t, err := p.templateOf(p.record)
	if err != nil {
		return err
	}
	if old := p.state.current()["pod_template_hash"]; old != t.hash {
		// The last outcome was of another pod, and must not be taken for this one's.
		if p.fields["pod_template_hash"] = t.hash; old != nil {
			p.state.running().stop()
			p.fields["replacing"] = true
			if err := p.report(provisioning); err != nil {
				return err
			}
		}
	}
	if err := p.awaitApplied(t.needs...); err != nil {
		return err
	}
	if err := p.learnSecrets(t); err != nil {
		return err
	}
	// Mounts mostly arrive with their instance. Letting them in spares a pod.
	if early := time.Until(p.state.since.Add(settling)); early > 0 && !p.hasFinalizer() {
		p.again = early
		return errHandedOver
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(t.pod)
	if err != nil {
		return err
	}
	p.fields["pod_ip"] = nil
	pod, err := p.obtain(&object{Object: content})
	if err != nil {
		return err
	} else if !p.made(pod) {
		return p.notOurs(pod)
	}
	if pod, err = p.mendPod(pod, t); err != nil {
		return err
	}
	p.notePodIP(pod)
	if err := p.state.write(p.ctx, p.fields); err != nil {
		return err
	}
	clear(p.fields)
	return p.handOver(func(p *pass, progress *progress) error { return p.awaitPod(pod, progress) })
}

// learnSecrets keeps what the pod mounts out of the log lines that its status may quote.
// It reads the Secrets themselves, since one that was only found holds more than its record.
func (p *pass) learnSecrets(t *template) error {
	var values []string
	for _, r := range t.needs {
		if r.GetKind() != kindSecret {
			continue
		}
		mounted, err := p.look(newObject("Secret", t.pod.Namespace, r.name()))
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		} else if mounted != nil {
			values = append(values, secret.Values(mounted.Object)...)
		}
		values = append(values, secret.Values(r.Object)...)
	}
	p.state.learnSecrets(values)
	return nil
}

func (p *pass) notePodIP(pod *object) {
	if address := document.Field[string](pod.Object, "status", "podIP"); address != "" {
		p.fields["pod_ip"] = address
	}
}

// mendPod changes what a pod allows, and else deletes it for the next pass to make again.
func (p *pass) mendPod(pod *object, t *template) (*object, error) {
	phase := document.Field[string](pod.Object, "status", "phase")
	outdated, ended := pod.GetAnnotations()[templateAnnotation] != t.hash, phase == "Failed" || phase == "Succeeded"
	if early := time.Until(pod.GetCreationTimestamp().Add(shortestLife)); ended && !outdated && early > 0 {
		p.again = early
		reason, message := document.Field[string](pod.Object, "status", "reason"), document.Field[string](pod.Object, "status", "message")
		return nil, failure("%s has ended and will be replaced: %s %s", describe(pod), reason, message)
	}
	if outdated || ended {
		if err := p.delete(pod); err != nil {
			return nil, err
		}
		return nil, waiting("replacing %s", describe(pod))
	}
	labels := maps.Clone(t.pod.Labels)
	for name, value := range pod.GetLabels() {
		if _, wanted := labels[name]; !wanted && name != serviceLabel && name != upstreamServiceLabel {
			labels[name] = value
		}
	}
	drifted := !maps.Equal(labels, pod.GetLabels()) || p.makerOf(pod) != p.key().String()
	want := t.pod.Spec.Containers[0]
	for _, container := range document.Field[[]any](pod.Object, "spec", "containers") {
		// An image that admission rewrote is no drift. Only a later edit has another manager.
		container := container.(map[string]any)
		if container["name"] == want.Name && container["image"] != want.Image && imageEdited(pod, want.Name) {
			container["image"], drifted = want.Image, true
		}
	}
	if !drifted {
		return pod, nil
	}
	pod.SetLabels(labels)
	p.sign(pod)
	return p.update(pod)
}

func imageEdited(pod *object, container string) bool {
	managers := managersOf(pod, "f:spec", "f:containers", fmt.Sprintf(`k:{"name":%q}`, container), "f:image")
	return slices.ContainsFunc(managers, func(manager string) bool { return manager != fieldManager })
}

func (p *pass) awaitPod(pod *object, progress *progress) error {
	target := wait.Target{
		Resource:  cluster.Resource{GroupVersionResource: addressOf(pod).resource, Kind: "Pod", Namespaced: true, HasStatus: true},
		Namespace: pod.GetNamespace(), Name: pod.GetName(), Applied: pod.Object, Changed: p.wrote,
	}
	options := wait.Options{Sandbox: p.s.Sandbox, Redact: p.redact}
	last, err := p.actor.tracker.Wait(p.ctx, []wait.Target{target}, options, func(update wait.Update) {
		progress.say(describe(pod) + ": " + withDetails(update.Reason, update.Details))
	})
	if errors.Is(err, wait.ErrFailed) {
		return failure("%s: %s", describe(pod), withDetails(last[0].Reason, last[0].Details))
	} else if err != nil {
		return err
	}
	// Ready must not come before the address.
	if p.state.current()["pod_ip"] == nil {
		if pod, err = p.api(pod).Get(p.ctx, pod.GetName(), metav1.GetOptions{}); err != nil {
			return err
		}
		p.notePodIP(pod)
	}
	p.fields["has_run"], p.fields["replacing"] = true, nil
	return nil
}
