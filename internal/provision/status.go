package provision

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

// How long until the next look.
const (
	soon             = 200 * time.Millisecond
	retryInterval    = 2 * time.Second
	driftInterval    = 15 * time.Second
	maxDriftInterval = 5 * time.Minute
)

const maxMessageBytes = 16 << 10

// status serves every kind.
type status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	Facts              map[string]string  `json:"facts,omitempty"`

	// Touched says that work on the parent has begun.
	Touched bool `json:"touched,omitempty"`
	// HostGeneration is that of the Host that a child last tried.
	HostGeneration int64 `json:"host_generation,omitempty"`
	// Applied is the last generation of a child that was carried out.
	Applied int64 `json:"applied,omitempty"`
	// WorkingSince is kept while the parent is out of reach, since that says nothing of the child.
	WorkingSince *metav1.Time `json:"working_since,omitempty"`
	Proven       bool         `json:"proven,omitempty"`

	// Version is the last one that was wholly ready.
	Version    string                `json:"version,omitempty"`
	Unenforced []string              `json:"unenforced,omitempty"`
	Moved      map[string]netip.Addr `json:"moved,omitempty"`
	// Policies holds the generation of each NetworkPolicy that every firewall has.
	Policies map[string]int64 `json:"policies,omitempty"`

	CreatedAt string  `json:"created_at,omitempty"`
	SizeGB    float64 `json:"size_gb,omitempty"`
	Checksum  string  `json:"checksum,omitempty"`
	Expired   bool    `json:"expired,omitempty"`
}

func statusOf(o *object) status {
	found, _ := api.Decode[status](o.Object["status"]) // what cannot be read is written anew
	return found
}

// condition is the Ready condition, of whatever generation.
func (s status) condition() metav1.Condition {
	if found := meta.FindStatusCondition(s.Conditions, driver.Ready); found != nil {
		return *found
	}
	return metav1.Condition{Reason: driver.Waiting, Message: "waiting"}
}

func (s status) readyAt(generation int64) bool {
	return s.ObservedGeneration == generation && s.condition().Reason == driver.Ready
}

// with returns the status with the conditions of a report.
func (s status) with(generation int64, report driver.Report) status {
	s.ObservedGeneration, s.Conditions = generation, slices.Clone(s.Conditions)
	message := strings.ToValidUTF8(report.Message[:min(len(report.Message), maxMessageBytes)], "?")
	condition := metav1.Condition{
		Type: driver.Ready, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: report.Reason, Message: message,
	}
	if report.Reason == driver.Ready {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&s.Conditions, condition)
	if report.Reason == driver.Stalled {
		condition.Type, condition.Status = driver.Stalled, metav1.ConditionTrue
		meta.SetStatusCondition(&s.Conditions, condition)
	} else {
		meta.RemoveStatusCondition(&s.Conditions, driver.Stalled)
	}
	return s
}

// explain turns an error into a report.
func explain(err error) driver.Report {
	report := driver.Report{Reason: driver.Failing, Message: err.Error(), Again: retryInterval}
	switch {
	case errors.As(err, new(*shell.RefusedError)):
		report.Reason, report.Again = driver.Stalled, driftInterval
	case errors.As(err, new(*shell.UnreachableError)):
		report.Reason = driver.Unreachable
	case errors.As(err, new(*shell.PendingError)):
		report.Reason = driver.Starting
	case apierrors.IsNotFound(err):
		report.Reason, report.Again = driver.Waiting, time.Second
	}
	return report
}

func stalled(lines ...string) driver.Report {
	return driver.Report{Reason: driver.Stalled, Message: strings.Join(lines, "\n")}
}

func waiting(message string) driver.Report {
	return driver.Report{Reason: driver.Waiting, Message: message, Again: time.Second}
}
