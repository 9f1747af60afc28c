package readiness

import (
	"slices"
	"strings"
	"unicode"
)

// tone is what a state's name, a condition's type or a reason says in English.
// They are in order of precedence within one phrase.
type tone int

const (
	neutral tone = iota
	good
	busy
	paused
	bad
)

func wordTone(word string) tone {
	switch word {
	case "warning", "string", "thing", "nothing", "existing", "routing", "networking", "monitoring", "logging", "binding", "mapping", "setting",
		"tracing", "alerting", "autoscaling", "ping", "ring", "peering", "billing", "signing", "streaming", "using", "during", "failover", "failback":
		return neutral // nouns, whatever they look like
	}
	if known := knownTone(word); known != neutral || !strings.HasSuffix(word, "ing") {
		return known
	}
	return busy
}

func knownTone(word string) tone {
	switch word {
	case "ready", "available", "healthy", "succeeded", "succeed", "success", "successful", "successfully", "complete", "completed",
		"finished", "done", "running", "active", "bound", "established", "synced", "synchronized", "reconciled", "provisioned",
		"accepted", "programmed", "admitted", "valid", "validated", "deployed", "applied", "installed", "created", "updated", "ok", "up",
		"online", "green", "resolved", "initialized", "approved", "issued", "connected", "stable", "present", "pass", "passed",
		"serving", "listening", "operational", "configured", "registered", "attached", "compliant", "live", "normal", "verified",
		"launched", "discovered", "discoverable", "delivered", "distributed", "published", "reachable", "enforced", "true":
		return good
	case "degraded", "invalid", "unhealthy", "stalled", "stuck", "rejected", "denied", "refused", "aborted", "abort", "terminal", "timeout", "timed",
		"exceeded", "broken", "lost", "red", "unable", "cannot", "could", "forbidden", "unauthorized", "unsupported", "missing",
		"unreachable", "orphaned", "expired", "cancelled", "canceled", "fatal", "unrecoverable", "irrecoverable", "misconfigured", "misconfiguration", "mismatch",
		"backoff", "bad", "err", "exception", "unsuccessful", "critical", "incompatible", "insufficient", "offline", "down", "disconnected",
		"faulted", "illegal", "malformed", "revoked", "unresolved", "problem", "problems", "killed", "blocked":
		return bad
	case "paused", "suspended", "hibernated", "stopped", "halted":
		return paused
	case "progress", "wait", "waits", "queued", "unknown", "init", "initial", "unavailable", "unready", "unschedulable", "incomplete", "inactive",
		"pending", "progressing", "reconciling", "creating", "updating", "upgrading", "deleting", "terminating", "provisioning", "deploying",
		"installing", "initializing", "starting", "restarting", "waiting", "scaling", "issuing", "syncing", "rolling", "migrating",
		"yellow", "partial", "partially", "requested", "submitted", "outdated", "stale", "false", "inprogress", "unbound", "unsynced":
		return busy
	}
	for _, stem := range []string{"fail", "error", "crash", "conflict", "corrupt"} {
		if strings.HasPrefix(word, stem) {
			return bad
		}
	}
	return neutral
}

// onlyOngoing reports whether a phrase counts as busy just for an unfamiliar
// word in -ing, which may as well be a lasting activity, such as Replicating.
func onlyOngoing(phrase string) bool {
	all := words(phrase)
	return toneOf(phrase) == busy && !slices.Contains(all, "not") && !slices.ContainsFunc(all, func(word string) bool { return knownTone(word) == busy }) &&
		slices.ContainsFunc(all, func(word string) bool { return wordTone(word) == busy })
}

// toneOf reads a phrase in any casing, such as "NotReady" or "CREATE_FAILED".
func toneOf(phrase string) tone {
	result, negated := neutral, false
	all := words(phrase)
	// Not so "WaitingForReady".
	endsWell := len(all) > 0 && wordTone(all[len(all)-1]) == good && !slices.Contains(all, "for") && !slices.Contains(all, "to")
	for i, word := range all {
		this := wordTone(word)
		switch {
		case word == "exists" && len(all) == 1:
			this = good
		case word == "new" && len(all) == 1:
			this = busy
		case this == busy && strings.HasSuffix(word, "ing") && i < len(all)-1 && endsWell:
			this = neutral // the subject, as in "ProvisioningSucceeded"
		case word == "not" || word == "no" || word == "non" || word == "without" || word == "out" && i+1 < len(all) && all[i+1] == "of":
			negated = true
			continue
		case negated && (this == bad || this == paused):
			this, negated = good, false
		case negated && word == "found":
			this, negated = bad, false
		case negated && this == good:
			this, negated = busy, false
		}
		result = max(result, this)
	}
	if negated && all[0] != "no" {
		return max(result, busy)
	}
	return result
}

func words(phrase string) (all []string) {
	letters, start := []rune(phrase), 0
	for i := 0; i <= len(letters); i++ {
		gap := i == len(letters) || !unicode.IsLetter(letters[i])
		hump := !gap && i > start && unicode.IsUpper(letters[i]) &&
			(unicode.IsLower(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1]))
		if (gap || hump) && i > start {
			all = append(all, strings.ToLower(string(letters[start:i])))
		}
		if gap {
			start = i + 1
		} else if hump {
			start = i
		}
	}
	return all
}

func firstWord(phrase string) string {
	if all := words(phrase); len(all) > 0 {
		return all[0]
	}
	return ""
}

func lastWord(phrase string) string {
	if all := words(phrase); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// namesAchievement reports whether a phrase ends in a step reached, such as Adopted, and not in one undone.
func namesAchievement(phrase string) bool {
	last := lastWord(phrase)
	return (strings.HasSuffix(last, "ed") || strings.HasSuffix(last, "able")) && !strings.HasPrefix(last, "dis") && !strings.HasPrefix(last, "de")
}

// namesEarlyStep reports whether a phrase ends in a step that comes before anything works, such as Scheduled.
func namesEarlyStep(phrase string) bool {
	return slices.Contains([]string{"initialized", "scheduled", "launched", "registered", "started", "validated"}, lastWord(phrase))
}

// namesRollout reports whether a field tells how the latest change went, as updateStatus and provisioningState do.
func namesRollout(name string) bool {
	return namesState(name) && slices.Contains([]string{
		"update", "upgrade", "rollout", "transition", "deployment", "provisioning", "sync", "reconcile", "reconciliation",
	}, firstWord(name))
}

// namesState reports whether a field or column of this name holds a state.
func namesState(name string) bool {
	return slices.Contains([]string{"phase", "state", "status", "health", "stage", "result", "ready", "healthy", "available"}, lastWord(name))
}

// runsToEnd reports whether a kind's name suggests work that finishes, so that running is not the goal.
func runsToEnd(kind string) bool {
	return slices.Contains([]string{"job", "run", "workflow", "backup", "restore", "build", "migration", "experiment"}, lastWord(kind))
}

// rank is how much of an object a condition speaks for.
type rank int

const (
	detail rank = iota
	// major conditions each have to hold, but one alone may not be the whole story.
	major
	// summary conditions speak for the whole object.
	summary
)

func rankOf(conditionType string) rank {
	// Some projects qualify their types, as in "example.com/Ready".
	name := conditionType[strings.LastIndexAny(conditionType, "./")+1:]
	switch strings.ToLower(name) {
	case "ready":
		return summary
	case "available", "healthy", "succeeded", "successful", "synced", "resourcesynced", "reconciled", "accepted", "programmed", "resolvedrefs",
		"admitted", "established", "valid", "installed", "deployed", "applied", "uptodate":
		return major
	}
	return detail
}
