package xos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/document"
)

// code is XOS's backend_code.
type code int64

const (
	inProgress code = iota
	inSync
	failed
)

func codeOf(status map[string]any) code { return code(document.Field[int64](status, "backend_code")) }

// outcome is how a pass ended. As an error, it is one whose meaning is already known.
type outcome struct {
	code code
	text string
	// retry says that no watch will announce the cure.
	retry bool
	// applied says that the record's own object is in place, and only pods are awaited.
	applied bool
}

// provisioning is the outcome so far of a pass that has begun to write.
var provisioning = outcome{code: inProgress, text: "Provisioning in progress"}

func (o outcome) Error() string { return o.text }

func waiting(format string, args ...any) error {
	return outcome{code: inProgress, text: fmt.Sprintf(format, args...)}
}

func failure(format string, args ...any) error {
	return outcome{code: failed, text: fmt.Sprintf(format, args...)}
}

// outcomeOf tells what the API server refuses from what may pass by itself.
func outcomeOf(err error) outcome {
	var known outcome
	switch {
	case err == nil:
		return outcome{code: inSync, text: "OK"}
	case errors.As(err, &known):
		return known
	case isTerminating(err), strings.Contains(err.Error(), "error looking up service account"):
		// Forbidden, but only until a controller has caught up.
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return outcome{code: failed, text: err.Error(), retry: true}
	}
	return outcome{code: inProgress, text: err.Error(), retry: true}
}

func isTerminating(err error) bool { return apierrors.HasStatusCause(err, "NamespaceTerminating") }

// describe gives the status fields that say how a generation stands.
func (st *state) describe(generation int64, o outcome) map[string]any {
	if runes := []rune(o.text); len(runes) > 1024 {
		o.text = string(runes[:1021]) + "..."
	}
	condition := func(kind, status, reason string) any {
		since := time.Now().UTC().Format(time.RFC3339)
		for _, old := range document.Field[[]any](st.current(), "conditions") {
			if old, _ := old.(map[string]any); old["type"] == kind && old["status"] == status {
				since = document.Field[string](old, "lastTransitionTime")
			}
		}
		return map[string]any{
			"type": kind, "status": status, "reason": reason, "message": o.text,
			"observedGeneration": generation, "lastTransitionTime": since,
		}
	}
	var conditions []any
	switch o.code {
	case inSync:
		conditions = []any{condition("Ready", "True", "Synced")}
	case inProgress:
		conditions = []any{condition("Ready", "False", "Progressing")}
	case failed:
		conditions = []any{condition("Ready", "False", "Failed"), condition("Stalled", "True", "Failed")}
	}
	if o.applied {
		conditions = append(conditions, condition("Applied", "True", "AwaitingPods"))
	}
	return map[string]any{
		"backend_code": int64(o.code), "backend_status": o.text, "observedGeneration": generation, "conditions": conditions,
	}
}

// isApplied reports whether a status says that the record's own object is in place.
func isApplied(status map[string]any) bool {
	return codeOf(status) == inSync || slices.ContainsFunc(document.Field[[]any](status, "conditions"), func(listed any) bool {
		condition, _ := listed.(map[string]any)
		return condition["type"] == "Applied"
	})
}
