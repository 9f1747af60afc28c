package lint

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

type namespace struct {
	name    string
	enforce api.LevelVersion
	// injects says that a mesh adds containers to its pods.
	injects bool
}

func (f *facts) addNamespace(o *manifest.Object) {
	labels := map[string]string{}
	for _, l := range labelsOf(mapAt(o.Content, "metadata", "labels")) {
		labels[l.key] = l.value
	}
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	wanted, faults := api.PolicyToEvaluate(labels, api.Policy{Enforce: open, Audit: open, Warn: open})
	if len(faults) > 0 {
		// The server refuses such a Namespace.
		wanted.Enforce = open
	}
	f.namespaces = append(f.namespaces, namespace{o.Name(), wanted.Enforce, hasKeyWith(o.Content, "inject", "istio.io/rev")})
}

var evaluator = sync.OnceValue(func() policy.Evaluator {
	// Kubernetes' own set of checks is valid.
	evaluator, _ := policy.NewEvaluator(policy.DefaultChecks(), nil)
	return evaluator
})

func (f *facts) podSecurity() (findings []diag.Finding) {
	// Of two definitions of a Namespace, only what the more lenient refuses is certain.
	levels := map[string]api.LevelVersion{}
	for _, n := range f.namespaces {
		other, repeated := levels[n.name]
		if order := api.CompareLevels(n.enforce.Level, other.Level); !repeated || order < 0 || order == 0 && n.enforce.Older(other.Version) {
			levels[n.name] = n.enforce
		}
	}
	for _, p := range f.pods {
		level, known := levels[p.namespace]
		if !known || level.Level == api.LevelPrivileged {
			continue
		}
		o := p.Object()
		template, prefix := podTemplate(groupKind{groupOf(o.APIVersion()), p.kind}, o.Content)
		var pod corev1.PodTemplateSpec
		if o.Encrypted || runtime.DefaultUnstructuredConverter.FromUnstructured(template, &pod) != nil {
			continue
		}
		for i, volume := range pod.Spec.Volumes {
			if volume.VolumeSource == (corev1.VolumeSource{}) {
				// The server's default, which comes before admission.
				pod.Spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
			}
		}
		if result := policy.AggregateCheckResults(evaluator().EvaluatePod(level, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
			message := fmt.Sprintf("Namespace %s enforces Pod Security %q, which will refuse these pods: %s",
				p.namespace, level.String(), result.ForbiddenDetail())
			findings = warn(findings, o, prefix+"spec", "pod-security", message, "")
		}
	}
	return findings
}
