package readiness

import (
	"cmp"
	"strings"

	"davit.dev/davit/internal/rules"
)

// Ref names an object that another's readiness depends on.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// Finder returns a related object, or nil if it is not known.
type Finder func(Ref) Fields

// Knowledge is what is known beyond the object itself. Any part may be missing.
type Knowledge struct {
	Rules *rules.Set
	// Promise comes from the CRD of the object's kind.
	Promise *Promise
	Find    Finder
	// Redact hides secrets in the text that a Reason quotes from the object.
	Redact func(string) string
}

// Judge judges an object by itself, with the shipped rules.
func Judge(object map[string]any) Status { return Knowledge{}.Judge(object) }

// Judge judges an object.
func (k Knowledge) Judge(object map[string]any) Status {
	o := Fields(object)
	if k.Find == nil {
		k.Find = func(Ref) Fields { return nil }
	}
	kind := o.GVK()
	rule := k.Rules.Readiness(kind)
	var status Status
	switch {
	case rule != nil:
		status = k.byRule(o, rule)
	case Builtin(kind.Group):
		status = builtin(o, kind.GroupKind(), k.Find)
	case Own(kind.Group):
		status = own(o)
	default:
		status = custom(o, k.Promise)
	}
	if k.Redact != nil && status.Reason != "" {
		if rule == nil && Builtin(kind.Group) {
			status.Reason = RedactQuote(status.Reason, k.Redact)
		} else {
			status.Reason = k.Redact(status.Reason)
		}
	}
	// A finished Job keeps its result while it is cleared away.
	hasRun := kind.GroupKind().String() == "Job.batch" || kind.Group == "" && o.Text("status", "phase") == "Succeeded"
	finished := status.Terminal || status.State == Ready && hasRun
	if o.Text("metadata", "deletionTimestamp") != "" && !finished {
		return is(Progressing, "being deleted")
	}
	return status
}

// RedactQuote redacts what follows the first colon. Reasons and causes for
// built-in kinds have only our own words and counts before it, which a short
// secret such as "1" would otherwise blot out.
func RedactQuote(text string, redact func(string) string) string {
	if own, quoted, found := strings.Cut(text, ": "); found {
		return own + ": " + redact(quoted)
	}
	return text
}

// Own reports whether an API group is one of davit's.
func Own(group string) bool { return strings.HasSuffix(group, ".davit.dev") }

// own trusts the conditions of davit's controllers, and guesses nothing from their words.
func own(o Fields) Status {
	ready, stalled := o.Condition("Ready"), o.Condition("Stalled")
	switch {
	case stalled.holds() && !stalled.olderThan(o):
		return terminal(cmp.Or(stalled.Text("message"), stalled.Text("reason")))
	case ready == nil:
		return noStatus()
	case ready.olderThan(o):
		return is(Progressing, notObserved)
	case ready.holds():
		return Status{State: Ready, Reason: ready.Text("message")}
	}
	return Status{State: Progressing, Reason: cmp.Or(ready.Text("message"), ready.Text("reason"))}
}

// Followed returns the object whose state an object of this kind takes, if a rule names one.
func (k Knowledge) Followed(o Fields) (Ref, bool) {
	rule := k.Rules.Readiness(o.GVK())
	if rule == nil || rule.Follows == nil {
		return Ref{}, false
	}
	self := rules.Variables{"self": map[string]any(o)}
	name, nameErr := rule.Follows.Name.Text(self)
	namespace, namespaceErr := rule.Follows.Namespace.Text(self)
	return Ref{
		rule.Follows.APIVersion, rule.Follows.Kind,
		cmp.Or(namespace, o.Text("metadata", "namespace")), cmp.Or(name, o.Text("metadata", "name")),
	}, nameErr == nil && namespaceErr == nil
}

func (k Knowledge) byRule(o Fields, rule *rules.Readiness) Status {
	silent := len(o.Map("status")) == 0
	switch {
	case silent && rule.StatusOptional:
		return assumed("accepted; this kind need not report a status")
	case o.Map("status").olderThan(o):
		return is(Progressing, notObserved)
	}
	conditions := map[string]any{}
	for _, condition := range o.List("status", "conditions") {
		if !condition.olderThan(o) {
			conditions[condition.Text("type")] = map[string]any(condition)
		}
	}
	variables := rules.Variables{"self": map[string]any(o), "conditions": conditions, "followed": nil}
	var followed Fields
	ref, follows := k.Followed(o)
	if follows {
		if followed = k.Find(ref); followed != nil {
			variables["followed"] = map[string]any(followed)
		}
	}

	message, _ := rule.Message.Text(variables)
	var unanswered error
	for _, test := range []struct {
		*rules.Expression
		Status
	}{
		{rule.Failed, terminal("failed")},
		{rule.Degraded, is(Failed, "degraded")},
		{rule.Suspended, is(Suspended, "suspended")},
		{rule.Progressing, is(Progressing, "not ready")},
		{rule.Ready, is(Ready, "ready")},
	} {
		// An error mostly means a field that the controller has yet to write.
		holds, err := test.Holds(variables)
		if holds {
			test.Reason = cmp.Or(message, test.Reason+" by its rule")
			return test.Status
		}
		if err != nil && (test.State == Progressing || test.State == Ready && rule.Follows == nil) {
			unanswered = err
			break
		}
	}

	switch {
	case unanswered != nil && silent:
		return noStatus()
	case unanswered != nil:
		return is(Progressing, "its rule has no answer yet: %v", unanswered)
	case followed != nil:
		status := Knowledge{Find: k.Find}.judgeFollowed(followed)
		status.Reason = ref.Kind + " " + ref.Name + ": " + status.Reason
		return status
	case rule.Follows != nil && !rule.Follows.Optional:
		return is(Unknown, "its %s was not found", join(" ", rule.Follows.Kind, ref.Name))
	case rule.Ready == nil:
		return custom(o, k.Promise)
	case silent:
		return noStatus()
	}
	return Status{State: Progressing, Reason: cmp.Or(message, "not ready by its rule")}
}

// judgeFollowed applies no rule, so that rules cannot follow each other in a circle.
func (k Knowledge) judgeFollowed(o Fields) Status {
	if kind := o.GVK().GroupKind(); Builtin(kind.Group) {
		return builtin(o, kind, k.Find)
	}
	return custom(o, nil)
}
