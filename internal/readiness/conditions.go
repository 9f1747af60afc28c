package readiness

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// conditionsOf returns the latest condition of each type.
func conditionsOf(status Fields) []Fields {
	all := status.List("conditions")
	byType := status.Map("conditions")
	for _, name := range slices.Sorted(maps.Keys(byType)) {
		if condition := maps.Clone(byType.Map(name)); condition != nil {
			condition["type"] = cmp.Or(condition.Text("type"), name)
			all = append(all, condition)
		}
	}
	// Some controllers append to the list as to a log.
	latest := map[string]int{}
	var kept []Fields
	for _, condition := range all {
		if at, seen := latest[condition.Text("type")]; !seen {
			latest[condition.Text("type")] = len(kept)
			kept = append(kept, condition)
		} else if condition.changed() >= kept[at].changed() {
			kept[at] = condition
		}
	}
	return kept
}

// changed returns a condition's time. Times in RFC 3339 sort as text.
func (f Fields) changed() string { return max(f.Text("lastTransitionTime"), f.Text("lastUpdateTime")) }

func (e *evidence) readConditions(o, status Fields) {
	for _, condition := range conditionsOf(status) {
		name := condition.Text("type")
		found, ok := readCondition(condition)
		switch {
		case condition.olderThan(o) && rankOf(name) != detail:
			e.firm = append(e.firm, is(Progressing, notObserved))
		case condition.olderThan(o) || !ok:
		case rankOf(name) != detail || toneOf(name) > good && found.State != Ready && !onlyOngoing(name):
			e.firm = append(e.firm, found)
			if rankOf(name) == summary && found.State == Ready {
				e.vouched, e.onlyReconciled = true, strings.HasPrefix(firstWord(condition.Text("reason")), "reconcil")
			}
		case found.State == Ready && namesEarlyStep(name):
		case toneOf(name) == neutral && found.State != Failed:
			e.guesses = append(e.guesses, found)
		default:
			e.hints = append(e.hints, found)
		}
	}
}

// readCondition works out a condition's polarity from its type, and reads it.
func readCondition(condition Fields) (Status, bool) {
	name, value := condition.Text("type"), condition.Text("status")
	if flag, ok := condition["status"].(bool); ok {
		value = map[bool]string{true: "True", false: "False"}[flag]
	}
	value = cmp.Or(value, "True")
	found := Status{Reason: join(": ", name+" is "+value, condition.explanation())}
	holds, denied := strings.EqualFold(value, "True"), strings.EqualFold(value, "False")
	polarity, why := toneOf(name), toneOf(condition.Text("reason"))
	if rankOf(name) != detail || polarity == neutral && namesAchievement(name) {
		polarity = good
	}
	switch {
	case !holds && !denied && !strings.EqualFold(value, "Unknown"):
		found.State = toneOf(value).state()
	case holds && polarity == busy && why == paused:
		found.State = Suspended
	case holds && polarity == busy && why == good && !slices.Contains([]string{"created", "updated", "running", "accepted"}, lastWord(condition.Text("reason"))):
		// As with a Deployment's Progressing, which stays True after the rollout.
		found.State = Ready
	case holds && polarity <= good && why == bad && rankOf(name) != summary:
		found.State = Failed
	case holds:
		found.State, found.Terminal = polarity.state(), name == "Stalled" || lastWord(name) == "terminal"
	case polarity > good && (why != bad || polarity == bad):
		return found, false
	case why == bad || condition.Text("severity") == "Error":
		found.State = Failed
	case polarity == neutral:
		return found, false
	case why == paused:
		found.State = Suspended
	default:
		found.State = Progressing
	}
	return found, found.State != Unknown
}
