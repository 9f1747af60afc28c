package check

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubernetes/pkg/apis/certificates"
	"k8s.io/kubernetes/pkg/apis/core"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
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

func attributes(object, old runtime.Object, resource schema.GroupResource) admission.Attributes {
	operation := admission.Update
	if old == nil {
		operation = admission.Create
	}
	return admission.NewAttributesRecord(object, old, schema.GroupVersionKind{}, "", accessor(object).GetName(),
		resource.WithVersion("v1"), "", operation, nil, true, nil)
}

// forbidden converts a plugin's refusal, which names no field.
func forbidden(field string, err error) []fault {
	if err == nil {
		return nil
	}
	return []fault{{field: field, rule: "forbidden", message: err.Error()}}
}

// priorities is the Priority plugin in a cluster that has only the system's classes.
var priorities = sync.OnceValue(func() *priority.Plugin {
	cluster, plugin := informers.NewSharedInformerFactory(nil, 0), priority.NewPlugin()
	plugin.SetExternalKubeInformerFactory(cluster)
	for _, class := range schedulingv1.SystemPriorityClasses() {
		class = class.DeepCopy()
		schedulingv1.SetObjectDefaults_PriorityClass(class)
		utilruntime.Must(cluster.Scheduling().V1().PriorityClasses().Informer().GetStore().Add(class))
	}
	return plugin
})

func admitPod(ctx context.Context, object, old runtime.Object) (faults []fault) {
	pod := object.(*core.Pod)
	spec, request := &pod.Spec, func() admission.Attributes { return attributes(pod, old, core.Resource("pods")) }
	if old != nil {
		// An apply replaces the whole list, and the server then adds its own again.
		tolerations := defaulttolerationseconds.NewDefaultTolerationSeconds()
		tolerations.InspectFeatureGates(feature.DefaultFeatureGate)
		return errorFaults(errors.Join(tolerations.Admit(ctx, request(), nil), priorities().Admit(ctx, request(), nil)))
	}
	if _, mirror := pod.Annotations[core.MirrorPodAnnotationKey]; mirror {
		faults = forbidden("metadata.annotations["+core.MirrorPodAnnotationKey+"]", serviceaccount.NewServiceAccount().Validate(ctx, request(), nil))
	} else if spec.ServiceAccountName == "" {
		spec.ServiceAccountName = serviceaccount.DefaultServiceAccountName
		spec.DeprecatedServiceAccount = spec.ServiceAccountName //nolint:staticcheck // the server fills in both
	}
	classIsKnown := spec.PriorityClassName == "" || strings.HasPrefix(spec.PriorityClassName, "system-")
	if classIsKnown && (spec.Priority != nil || spec.PreemptionPolicy != nil) {
		field := "spec.priority"
		if spec.Priority == nil {
			field = "spec.preemptionPolicy"
		}
		faults = append(faults, forbidden(field, priorities().Admit(ctx, request(), nil))...)
	}
	if spec.Overhead != nil && spec.RuntimeClassName == nil {
		faults = append(faults, forbidden("spec.overhead", runtimeclass.NewRuntimeClass().Validate(ctx, request(), nil))...)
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
	request := attributes(object, nil, certificates.Resource("certificatesigningrequests"))
	return forbidden("spec.request", subjectrestriction.NewPlugin().Validate(ctx, request, nil))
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
