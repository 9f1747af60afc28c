// Package release keeps what was applied under a name: its inventory, its
// history and its lock, all in Secrets of the release's namespace.
package release

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// formatVersion is the layout of a stored release. See docs/releases.md.
const formatVersion = 1

// HistoryLimit is how many revisions are kept, besides the last successful one.
const HistoryLimit = 10

// ID identifies a release.
type ID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (id ID) String() string { return id.Namespace + "/" + id.Name }

// ValidateName says why a release cannot have this name.
func ValidateName(name string) error {
	if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
		return fmt.Errorf("release name %q: %s", name, strings.Join(problems, "; "))
	}
	return nil
}

// Entry is one object that a release made or is about to make.
type Entry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// UID is empty between deciding to create the object and seeing it created.
	UID  types.UID `json:"uid,omitempty"`
	File string    `json:"file,omitempty"`
	Line int64     `json:"line,omitempty"`
	// Digest identifies what a Job or a hook was asked to do.
	Digest string `json:"digest,omitempty"`
	// Outcome is Succeeded or Failed once a Job or a hook is known to have ended.
	Outcome string `json:"outcome,omitempty"`
	// Hook marks a Helm hook, which need not exist.
	Hook bool `json:"hook,omitempty"`
	// Decrypted marks an object with values that came encrypted.
	Decrypted bool `json:"decrypted,omitempty"`
	// Dropped marks an object that has left the bundle but not the cluster.
	Dropped bool `json:"dropped,omitempty"`
}

// GVK is the entry's kind.
func (e Entry) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(e.APIVersion, e.Kind)
}

// Kinds returns the kind of each entry.
func Kinds(entries []Entry) []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(entries))
	for i, entry := range entries {
		kinds[i] = entry.GVK()
	}
	return kinds
}

// Status is how a revision, or a Job, ended.
type Status = string

// The statuses. Only Succeeded and Failed apply to Jobs.
const (
	// Pending is being applied, or its run was killed.
	Pending Status = "pending"
	// Applied was written whole, and not waited for.
	Applied   Status = "applied"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// Revision is one bundle that was applied.
type Revision struct {
	Number  int       `json:"revision"`
	Status  Status    `json:"status"`
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	Commit  string    `json:"commit,omitempty"`
	Objects int       `json:"objects"`
	// Versions are those that the bundle's provisioning deployments state, as "shop 1.2".
	Versions []string `json:"versions,omitempty"`
	// RollbackTo is the revision that this one restored.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Successful reports whether the revision's run ended well.
func (r Revision) Successful() bool { return r.Status == Succeeded || r.Status == Applied }

type storedRevision struct {
	Revision
	Digest string `json:"digest"`
	Bundle blob   `json:"bundle"`
}

// head is the one Secret of a release that changes. Everything large is in other Secrets.
type head struct {
	Format    int              `json:"format"`
	Revisions []storedRevision `json:"revisions"`
	Inventory blob             `json:"inventory"`
	// Installed outlives the history: some revision once succeeded.
	Installed bool    `json:"installed,omitempty"`
	Lock      *holder `json:"lock,omitempty"`
}

func (h *head) current() *storedRevision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return &h.Revisions[len(h.Revisions)-1]
}

// lastGood is the newest successful revision before the current one.
func (h *head) lastGood() *storedRevision {
	for i := len(h.Revisions) - 2; i >= 0; i-- {
		if h.Revisions[i].Successful() {
			return &h.Revisions[i]
		}
	}
	return nil
}

func (h *head) trim() {
	oldest, spared := h.current().Number-HistoryLimit+1, 0
	if good := h.lastGood(); good != nil {
		spared = good.Number
	}
	h.Revisions = slices.DeleteFunc(h.Revisions, func(r storedRevision) bool { return r.Number < oldest && r.Number != spared })
}
