package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

// firstInNamespaces gives the first object to be created in each namespace that the bundle does not define.
func (p *Plan) firstInNamespaces() map[string]*item {
	first := map[string]*item{}
	for _, it := range slices.Backward(p.items) {
		if it.action == Create && it.Namespace != "" && p.namespace(it) == nil {
			first[it.Namespace] = it
		}
	}
	if p.options.Absent != nil {
		delete(first, p.options.Namespace)
	}
	return first
}

// askAhead saves a round trip for a release's new bundle, which is all but sure to need these answers.
func (p *Plan) askAhead(ctx context.Context) error {
	if p.options.Owner == "" || p.options.SameBundle || p.options.Absent != nil {
		return nil
	}
	names := sets.New[string]()
	for _, it := range p.items {
		if len(p.options.Previous) == 0 && it.Namespace != "" && p.namespace(it) == nil {
			names.Insert(it.Namespace)
		}
	}
	return together(p.askRights, func(ctx context.Context) error { return p.readNamespaces(ctx, names.UnsortedList()) })(ctx)
}

// readNamespaces adds to p.namespaces those that may be read.
func (p *Plan) readNamespaces(ctx context.Context, names []string) error {
	unread := sets.New(names...).Difference(sets.KeySet(p.namespaces))
	return each(ctx, unread.UnsortedList(), func(name string) error {
		namespace, err := p.client.Get(ctx, cluster.Address{Resource: cluster.Namespaces, Name: name})
		if apierrors.IsForbidden(err) || len(content.IsPathSegmentName(name)) > 0 { // the check refuses such a name
			return nil
		} else if err != nil {
			return fmt.Errorf("read Namespace %s: %w", name, err)
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.namespaces[name] = namespace
		return nil
	})
}

// checkNamespaces refuses objects that would have nowhere to go. It must follow the choice of hooks, since one that is not due goes nowhere.
func (p *Plan) checkNamespaces() {
	for name, it := range p.firstInNamespaces() {
		switch namespace, known := p.namespaces[name]; {
		case !known:
		case namespace == nil:
			finding := it.source.Finding(diag.Error, "metadata.namespace", "no-namespace", fmt.Sprintf("the namespace %q does not exist", name))
			finding.Fix = "create it, or add it to the bundle"
			p.report(finding)
		case namespace.GetDeletionTimestamp() != nil:
			p.report(it.source.Finding(diag.Error, "metadata.namespace", "no-namespace", fmt.Sprintf("the namespace %q is being deleted", name)))
		}
	}
}

type access = authorizationv1.ResourceAttributes

func (p *Plan) askRights(ctx context.Context) error {
	if !p.rightsAsked && !p.options.Preview && !p.options.SkipAccessCheck {
		p.rightsAsked, p.mayDoAll = true, p.allowed(ctx, access{Verb: "*", Group: "*", Resource: "*"})
	}
	return nil
}

// checkAccess finds a missing permission before the first write, rather than halfway.
func (p *Plan) checkAccess(ctx context.Context) error {
	if !p.Writes() || p.options.Preview || p.options.SkipAccessCheck || p.mayDoAll {
		return nil
	}
	needs := map[access][]*item{}
	for _, it := range slices.Concat(p.items, p.dropped) {
		verbs := map[Action][]string{Create: {"patch", "create"}, Change: {"patch"}, Replace: {"patch", "create", "delete"}, Prune: {"delete"}}[it.action]
		if p.namespaceArrives(it) { // rights often come with a new namespace
			continue
		}
		for _, verb := range verbs {
			need := access{Verb: verb, Group: it.Group, Resource: it.Resource.Resource, Namespace: it.Namespace}
			needs[need] = append(needs[need], it)
		}
	}
	var missing []string
	err := each(ctx, slices.Collect(maps.Keys(needs)), func(need access) error {
		if p.allowed(ctx, need) {
			return nil
		}
		for _, it := range needs[need] { // a role may name single objects
			if need.Name = it.Name; !p.allowed(ctx, need) {
				p.mutex.Lock()
				defer p.mutex.Unlock()
				missing = append(missing, need.Verb+" "+it.String())
				break
			}
		}
		return nil
	})
	if err == nil && missing != nil {
		slices.Sort(missing)
		return fmt.Errorf("permission denied, so nothing was changed: you may not %s", Abridge(missing))
	}
	return err
}

// allowed gives the benefit of the doubt, since the write itself has the last word.
func (p *Plan) allowed(ctx context.Context, need access) bool {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}
	review, err := p.client.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err != nil || review.Status.Allowed
}
