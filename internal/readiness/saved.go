package readiness

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// JudgeAll judges saved objects, each with the help of the others: CRDs,
// storage classes, and the objects that rules follow.
func (k Knowledge) JudgeAll(objects []map[string]any) []Status {
	named, crds := map[Ref]Fields{}, map[schema.GroupKind]Fields{}
	for _, object := range objects {
		o := Fields(object)
		named[Ref{o.Text("apiVersion"), o.Text("kind"), o.Text("metadata", "namespace"), o.Text("metadata", "name")}] = o
		if o.GVK().GroupKind().String() == "CustomResourceDefinition.apiextensions.k8s.io" {
			crds[schema.GroupKind{Group: o.Text("spec", "group"), Kind: o.Text("spec", "names", "kind")}] = o
		}
	}
	k.Find = func(ref Ref) Fields { return named[ref] }
	promises := map[schema.GroupVersionKind]*Promise{}
	statuses := make([]Status, len(objects))
	for i, object := range objects {
		kind := Fields(object).GVK()
		if _, read := promises[kind]; !read {
			promises[kind] = PromiseOf(crds[kind.GroupKind()], kind.Version)
		}
		k.Promise = promises[kind]
		statuses[i] = k.Judge(object)
		// A wait finds this on the current ReplicaSet, and gives it time to heal.
		if refusal := Fields(object).Condition("ReplicaFailure"); refusal.holds() && statuses[i].State == Progressing && Fields(object).Observed() {
			statuses[i] = is(Failed, "pods refused: %s", refusal.Text("message"))
			if k.Redact != nil {
				statuses[i].Reason = RedactQuote(statuses[i].Reason, k.Redact)
			}
		}
	}
	return statuses
}
