package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/topology"
)

const (
	maxLines = 40
	// lastChance is how long a failing child has after another became ready, which may be all that it lacked.
	lastChance = 15 * time.Second
)

// line is one child's state.
type line struct {
	reason, title, message string
}

// summary lists the children's states, the worst first. The plan is nil for a deployment that is being deleted.
func (f *family) summary(plan *topology.Plan) driver.Report {
	planned := map[api.Ref]bool{}
	var lines []line
	if plan != nil {
		for _, child := range plan.Children {
			planned[child.Ref] = true
			if f.members[child.Ref] == nil {
				lines = append(lines, line{driver.Waiting, titleOf(child.Kind, &child.Spec), "waiting"})
			}
		}
	}
	var lastChange time.Time
	for ref, m := range f.members {
		condition := m.status.condition()
		state := line{condition.Reason, titleOf(ref.Kind, &m.spec), condition.Message}
		switch current := !m.stale && m.status.ObservedGeneration == m.GetGeneration(); {
		case (!planned[ref] || deleting(m.object)) && (!current || state.reason == driver.Ready || state.reason == driver.Waiting):
			state.reason, state.message = driver.Starting, "being removed"
		case !current:
			state.reason, state.message = driver.Waiting, "waiting"
		case state.reason == driver.Ready:
			state.message = strings.TrimSuffix("ready, "+state.message, ", ")
		}
		lines = append(lines, state)
		if condition.LastTransitionTime.After(lastChange) {
			lastChange = condition.LastTransitionTime.Time
		}
	}
	worstFirst := []string{driver.Stalled, driver.Failing, driver.Unreachable, driver.Starting, driver.Waiting, driver.Ready}
	slices.SortFunc(lines, func(a, b line) int {
		return cmp.Or(slices.Index(worstFirst, a.reason)-slices.Index(worstFirst, b.reason), cmp.Compare(a.title, b.title))
	})

	report := driver.Report{Reason: driver.Ready}
	if len(lines) > 0 {
		report.Reason = lines[0].reason
	}
	underWay := slices.ContainsFunc(lines, func(l line) bool { return l.reason == driver.Starting })
	if report.Reason == driver.Failing && !underWay && time.Since(lastChange) > lastChance {
		report.Reason = driver.Stalled
	}
	var text []string
	for _, l := range lines[:min(len(lines), maxLines)] {
		text = append(text, l.title+": "+strings.ReplaceAll(l.message, "\n", "\n  "))
	}
	if len(lines) > maxLines {
		text = append(text, fmt.Sprintf("and %d more", len(lines)-maxLines))
	}
	if plan != nil {
		text = append(text, plan.Pending[:min(len(plan.Pending), maxLines)]...)
	}
	if report.Reason == driver.Ready && (plan == nil || len(plan.Pending) > 0) {
		report.Reason = driver.Starting
	}
	if report.Reason != driver.Ready {
		report.Again = time.Second // a canary's trial and a last chance end without any event
	}
	report.Message = strings.Join(text, "\n")
	return report
}

// title is a child as the deployment's author knows it.
func title(child *object) string {
	spec, _ := specOf[api.Child](child)
	return titleOf(child.GetKind(), &spec)
}

func titleOf(kind string, spec *api.Child) string {
	name := strings.ToLower(kind) + " " + spec.Name
	switch {
	case kind == api.KindFirewall:
		name = "firewall"
	case kind == api.KindVM:
		name = "vm " + spec.Name
	case spec.Container != nil:
		name += fmt.Sprintf(" (%s/%d)", spec.Container.Revision, spec.Container.Replica)
	}
	return name + " on " + spec.Parent.Machine()
}
