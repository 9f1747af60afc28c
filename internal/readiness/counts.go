package readiness

import (
	"maps"
	"slices"
	"strings"
)

// readCounts compares how many of something are ready with how many are wanted,
// as in readyReplicas and spec.replicas, or availableNodes and desiredNodes.
func (e *evidence) readCounts(o, status Fields) {
	for _, name := range slices.Sorted(maps.Keys(status)) {
		count, isCount := status.Int(name)
		if !isCount {
			continue
		}
		switch wanted, known := wantedCount(o, status, name); {
		case count > 0 && countsUnready(name):
			e.firm = append(e.firm, is(Progressing, "%s is %d", name, count))
		case known && count < wanted:
			e.firm = append(e.firm, is(Progressing, "%s is %d of %d", name, count, wanted))
		case known:
			e.hints = append(e.hints, is(Ready, "%s is %d of %d", name, count, wanted))
		}
	}
}

// countsUnready knows names such as unavailableReplicas, which tell what a ready count hides by being left out at zero.
func countsUnready(name string) bool {
	return slices.ContainsFunc([]string{"unavailable", "unready", "notReady"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		name == "numberUnavailable"
}

// wantedCount finds what a count in a status should reach, if its name says that it should reach anything.
func wantedCount(o, status Fields, name string) (int64, bool) {
	if slices.Contains([]string{"numberReady", "numberAvailable", "updatedNumberScheduled"}, name) {
		return status.Int("desiredNumberScheduled")
	}
	all := words(name)
	if len(all) < 2 || slices.ContainsFunc(all[:len(all)-1], func(word string) bool {
		return !slices.Contains([]string{"ready", "available", "updated", "healthy"}, word)
	}) {
		return 0, false
	}
	noun := all[len(all)-1]
	desired := "desired" + strings.ToUpper(noun[:1]) + noun[1:]
	for _, path := range [][]string{{"status", desired}, {"spec", noun}, {"status", noun}} {
		if wanted, known := o.Int(path...); known {
			return wanted, true
		}
	}
	return 0, false
}

// readGoals compares pairs such as desiredVersion and currentVersion.
func (e *evidence) readGoals(status Fields) {
	for _, name := range slices.Sorted(maps.Keys(status)) {
		subject, isGoal := strings.CutPrefix(name, "desired")
		goal, current := status.Text(name), status.Text("current"+subject)
		if isGoal && goal != "" && current != "" && !strings.EqualFold(goal, current) {
			e.hints = append(e.hints, is(Progressing, "current%s is %s, not %s", subject, current, goal))
		}
	}
}
