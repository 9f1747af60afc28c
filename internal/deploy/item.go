package deploy

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// Action is what a plan does to an object.
type Action string

// The actions.
const (
	Create    Action = "create"
	Change    Action = "change"
	Replace   Action = "replace"
	Unchanged Action = "unchanged"
	// Skip leaves alone a Job that has had its run, or a hook that is not due.
	Skip  Action = "skip"
	Prune Action = "prune"
	Keep  Action = "keep"
)

// item is one object of the bundle, or one that has left it.
type item struct {
	cluster.Address
	source  *manifest.Object // nil for an object that has left the bundle
	desired map[string]any
	hook    *hook
	entry   release.Entry
	// namesakes are all the items of this name, if there are several.
	namesakes []*item

	served bool // the cluster knows the kind, at this version, before the run
	unread bool // Options.Absent said that there is no live object
	live   *unstructured.Unstructured

	action    Action
	remarks   []string  // why, or what else happens
	claim     bool      // only the ownership of fields changes
	sameSpec  bool      // the dry run showed that spec stays as it is
	untried   bool      // the dry run has to wait for something else in the bundle
	stale     bool      // the live object may have changed since the action was chosen
	force     bool      // the conflicts were looked at, and are ours to win
	takeover  *takeover // fields to move to us first
	predicted map[string]any

	progress progress
	failure  *Failure
}

type progress int

const (
	notSent progress = iota
	sent
	committed
	settled // ready, or gone
)

type identity struct {
	schema.GroupKind
	namespace, name string
}

func (it *item) groupKind() schema.GroupKind { return schema.GroupKind{Group: it.Group, Kind: it.Kind} }
func (it *item) identity() identity          { return identity{it.groupKind(), it.Namespace, it.Name} }

func (it *item) String() string { return diag.ObjectName(it.Kind, it.Namespace, it.Name) }

func (it *item) writes() bool {
	return it.claim || it.action == Create || it.action == Change || it.action == Replace
}

func where(items []*item, keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !keep(it) })
}
