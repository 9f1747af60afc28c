package check

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubernetes/pkg/apis/certificates"
	"k8s.io/kubernetes/pkg/apis/core"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	podsecurity "k8s.io/pod-security-admission/api"
)

// admissionFor returns those parts of the default admission plugins whose
// answer is the same whatever the cluster holds.
func admissionFor(kind schema.GroupKind) func(ctx context.Context, object, old runtime.Object) []fault {
	switch kind {
	case core.Kind("Pod"):
		return admitPod
	case core.Kind("Namespace"):
		return admitNamespace
	case certificates.Kind("CertificateSigningRequest"):
		return admitSigningRequest
	case core.Kind("Service"):
		return allocateService
	}
	return admitAll
}

func admitAll(context.Context, runtime.Object, runtime.Object) []fault { return nil }

func attributes(object runtime.Object, resource schema.GroupResource) admission.Attributes {
	return admission.NewAttributesRecord(object, nil, schema.GroupVersionKind{}, "", accessor(object).GetName(),
		resource.WithVersion("v1"), "", admission.Create, nil, true, nil)
}

func admitPod(ctx context.Context, object, old runtime.Object) (faults []fault) {
	pod := object.(*core.Pod)
	if old != nil {
		// An apply replaces the whole list, and the server then adds its own again.
		return errorFaults(defaulttolerationseconds.NewDefaultTolerationSeconds().Admit(ctx, attributes(pod, core.Resource("pods")), nil))
	}
	if _, mirror := pod.Annotations[core.MirrorPodAnnotationKey]; !mirror && pod.Spec.ServiceAccountName == "" {
		pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "default", "default"
	}
	if priority := pod.Spec.Priority; priority != nil {
		computed, known := int32(0), pod.Spec.PriorityClassName == ""
		for _, class := range schedulingv1.SystemPriorityClasses() {
			if class.Name == pod.Spec.PriorityClassName {
				computed, known = class.Value, true
			}
		}
		if known && *priority != computed {
			faults = append(faults, fault{field: "spec.priority", rule: "forbidden", fix: "set `priorityClassName` instead",
				message: fmt.Sprintf("Forbidden: the server computes the priority (%d) from the PriorityClass", computed)})
		}
	}
	if pod.Spec.Overhead != nil && pod.Spec.RuntimeClassName == nil {
		faults = append(faults, fault{field: "spec.overhead", rule: "forbidden", message: "Forbidden: overhead comes from a RuntimeClass, and the pod names none"})
	}
	return faults
}

func admitNamespace(_ context.Context, object, old runtime.Object) []fault {
	defaults := podsecurity.Policy{}
	_, errs := podsecurity.PolicyToEvaluate(accessor(object).GetLabels(), defaults)
	if old != nil {
		if _, before := podsecurity.PolicyToEvaluate(accessor(old).GetLabels(), defaults); fmt.Sprint(before) == fmt.Sprint(errs) {
			return nil
		}
	}
	return fieldFaults(errs)
}

func admitSigningRequest(ctx context.Context, object, old runtime.Object) []fault {
	if old != nil {
		return nil
	}
	err := subjectrestriction.NewPlugin().Validate(ctx, attributes(object, certificates.Resource("certificatesigningrequests")), nil)
	if err != nil {
		return []fault{{field: "spec.request", rule: "forbidden", message: err.Error()}}
	}
	return nil
}

// adminNamespaces lets claims ask for admin access, which a Namespace's label decides.
type adminNamespaces struct{ typedcorev1.NamespaceInterface }

func (adminNamespaces) Get(context.Context, string, metav1.GetOptions) (*corev1.Namespace, error) {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{resourcev1.DRAAdminNamespaceLabelKey: "true"}}}, nil
}

// noResources is asked only to authorize a policy's parameters, which an administrator skips.
var noResources resolver.ResourceResolverFunc = func(schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	return schema.GroupVersionResource{}, errors.New("there is no cluster to ask")
}
