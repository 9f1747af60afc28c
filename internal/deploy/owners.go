package deploy

import (
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

const (
	helmReleaseAnnotation   = "meta.helm.sh/release-name"
	helmNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// marker is a label or annotation by which another tool tracks an object.
type marker struct{ section, key, tool string }

var markers = []marker{
	{"annotations", "argocd.argoproj.io/tracking-id", "Argo CD"},
	{"labels", "argocd.argoproj.io/instance", "Argo CD"},
	{"labels", "kustomize.toolkit.fluxcd.io/name", "Flux"},
	{"labels", "helm.toolkit.fluxcd.io/name", "Flux"},
}

// gitOpsManagers are the field managers of those tools.
var gitOpsManagers = map[string]bool{"argocd-controller": true, "argocd-application-controller": true, "kustomize-controller": true, "helm-controller": true}

func (m marker) in(content map[string]any) string {
	return textAt(content, "metadata", m.section, m.key)
}

// trackedBy names the GitOps tool that tracks the live object, if any. A marker
// on an object of ours that we wrote ourselves is just part of the manifest.
func trackedBy(it *item) string {
	owned := ownedFields(it.live.Object)
	for _, m := range markers {
		if name := m.in(it.live.Object); name != "" && document.Field[any](owned, "f:metadata", "f:"+m.section, "f:"+m.key) == nil {
			return fmt.Sprintf("%s (%s)", m.tool, name)
		}
	}
	// Argo CD's older tracking label is a common one, so it counts only if Argo CD wrote it.
	const instance = "app.kubernetes.io/instance"
	for _, entry := range mapsAt(it.live.Object, "metadata", "managedFields") {
		if strings.HasPrefix(textAt(entry, "manager"), "argocd-") && document.Field[any](entry, "fieldsV1", "f:metadata", "f:labels", "f:"+instance) != nil {
			return fmt.Sprintf("Argo CD (%s)", it.live.GetLabels()[instance])
		}
	}
	return ""
}

// otherOwner refuses an object that is someone else's.
func (p *Plan) otherOwner(it *item) *diag.Finding {
	if p.options.Force {
		return nil
	}
	var message string
	fix := "--force takes it over"
	owner, helm := annotation(it.live.Object, OwnerAnnotation), annotation(it.live.Object, helmReleaseAnnotation)
	if tool := trackedBy(it); tool != "" {
		message = fmt.Sprintf("%s is tracked by %s", it, tool)
	} else if owner != "" && owner != p.options.Owner {
		message, fix = fmt.Sprintf("%s belongs to the release %s", it, owner), "apply it as that release, with --name and -n, or take it over with --force"
	} else if helm != "" && !p.options.Adopt && helm != annotation(it.desired, helmReleaseAnnotation) {
		message, fix = fmt.Sprintf("%s belongs to the Helm release %s", it, helm), "--adopt takes it over without restarting anything"
	} else {
		return nil
	}
	finding := it.source.Finding(diag.Error, "metadata.name", "other-owner", message)
	finding.Fix = fix
	return &finding
}

type conflict struct{ manager, field string }

func conflictsIn(err error) []conflict {
	if !apierrors.IsConflict(err) {
		return nil
	}
	var conflicts []conflict
	quoted := regexp.MustCompile(`"([^"]*)"`)
	for _, cause := range causesIn(err) {
		if name := quoted.FindStringSubmatch(cause.Message); cause.Type == metav1.CauseTypeFieldManagerConflict && name != nil {
			conflicts = append(conflicts, conflict{name[1], strings.TrimPrefix(cause.Field, ".")})
		}
	}
	return conflicts
}

// byHand reports whether a field manager is a person's kubectl.
func byHand(manager string) bool {
	// The server invents the second for fields that were written before it kept track.
	return strings.HasPrefix(manager, "kubectl") || manager == "before-first-apply"
}

// settleConflicts wins the fields that are ours to win, and refuses the others.
func (p *Plan) settleConflicts(it *item, conflicts []conflict) []diag.Finding {
	var refusals []diag.Finding
	for _, c := range conflicts {
		switch {
		case byHand(c.manager):
			if ownedFields(it.live.Object) != nil {
				it.remarks = append(it.remarks, fmt.Sprintf("reverts a hand edit of %s (%s)", c.field, c.manager))
			}
		case c.field == "spec.replicas" && p.unscaled[it.identity()]:
			it.remarks = append(it.remarks, "takes spec.replicas back from the autoscaler that has left the bundle")
		case c.manager == "helm" && p.options.Adopt:
		case p.options.Force:
			it.remarks = append(it.remarks, fmt.Sprintf("takes %s from %s", c.field, c.manager))
		default:
			finding := it.source.Finding(diag.Error, c.field, "conflict", fmt.Sprintf("%q has set this field of %s to another value", c.manager, it))
			finding.Fix = "leave the field out of the manifest, or take it over with --force"
			refusals = append(refusals, finding)
		}
	}
	it.force = refusals == nil
	return refusals
}

// nameRestored names the fields that were removed by hand, which leaves no manager to conflict with.
func nameRestored(it *item, result *unstructured.Unstructured) {
	for _, entry := range result.GetManagedFields() {
		if !isOurs(entry) || ownedFields(it.live.Object) == nil {
			continue
		}
		missing := fieldsOf(entry).Leaves()
		for _, before := range it.live.GetManagedFields() {
			missing = missing.Difference(fieldsOf(before))
		}
		var names []string
		for path := range missing.All() {
			names = append(names, strings.TrimPrefix(path.String(), "."))
		}
		if names != nil {
			it.remarks = append(it.remarks, "puts back what was removed: "+Abridge(names))
		}
	}
}
