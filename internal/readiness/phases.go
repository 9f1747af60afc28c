package readiness

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// readFields reads phases, states, flags and error texts.
func (e *evidence) readFields(status Fields, promise *Promise) {
	explanation := cmp.Or(status.explanation(), status.Text("description"))
	for _, name := range slices.Sorted(maps.Keys(status)) {
		whole := len(words(name)) == 1 || slices.Contains([]string{"current", "overall", "health"}, firstWord(name))
		// What is ready may be the version from before a change that failed.
		whole = whole || namesRollout(name) && toneOf(status.Text(name)) == bad
		e.readField(name, status[name], explanation, whole)
	}
	if promise != nil {
		for _, path := range promise.fields {
			e.readField("state", status.At(path...), explanation, true)
		}
	}
}

func (e *evidence) readField(name string, value any, explanation string, whole bool) {
	into := &e.hints
	if whole {
		into = &e.firm
	}
	add := func(state State, text string) {
		*into = append(*into, Status{State: state, Reason: join(": ", text, explanation)})
	}
	reportsErrors := toneOf(name) == bad && firstWord(name) != "last"
	switch value := value.(type) {
	case string:
		switch t := toneOf(value); {
		case value == "":
		case namesState(name) && e.finishes && strings.EqualFold(value, "running"):
			add(Progressing, name+" is "+value)
		case (namesState(name) || lastWord(name) == "replicas") && isFraction(value):
			if have, want, _ := strings.Cut(value, "/"); have != want {
				e.firm = append(e.firm, is(Progressing, "%s is %s", name, value))
			} else {
				e.firm = append(e.firm, is(Ready, "%s is %s", name, value))
			}
		case namesState(name) && t != neutral && !onlyOngoing(value):
			add(t.state(), name+" is "+value)
		case namesState(name) && (whole || t == busy):
			// An unfamiliar phase is more often a step on the way than the goal.
			e.hints = append(e.hints, Status{State: Progressing, Reason: join(": ", name+" is "+value, explanation)})
		case reportsErrors && slices.Contains([]string{"error", "message", "reason", "msg"}, lastWord(name)):
			e.firm = append(e.firm, is(Failed, "%s: %s", name, value))
		case (name == "message" || name == "reason") && t == bad:
			e.hints = append(e.hints, Status{State: Failed, Reason: explanation})
		}
	case bool:
		switch t := toneOf(name); {
		case t == good && value:
			add(Ready, name+" is true")
		case t == good && (whole || namesState(name) || firstWord(name) == "ready"):
			add(Progressing, name+" is false")
		case t > good && value:
			add(t.state(), name+" is true")
		}
	case []any:
		if len(value) > 0 && reportsErrors && strings.HasSuffix(name, "s") {
			text, _ := value[0].(string)
			first, _ := value[0].(map[string]any)
			add(Failed, join(": ", "it reports "+name, text, Fields(first).explanation()))
		}
	case map[string]any:
		if len(value) > 0 && name == "error" {
			add(Failed, join(": ", "it reports an error", Fields(value).explanation()))
		}
	}
}

func isFraction(text string) bool {
	return strings.Count(text, "/") == 1 && len(text) > 2 && strings.Trim(text, "0123456789") == "/"
}
