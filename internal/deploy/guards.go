package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/diag"
)

// keepMarks are the annotations by which people ask that an object be kept.
var keepMarks = [][2]string{
	{"davit.dev/keep", "true"},
	{"helm.sh/resource-policy", "keep"},
	{"kustomize.toolkit.fluxcd.io/prune", "disabled"},
	{"argocd.argoproj.io/sync-options", "prune=false"},
	{"argocd.argoproj.io/sync-options", "delete=false"},
}

func holdsData(kind schema.GroupKind) bool {
	return kind == namespaceKind || kind == crdKind || kind == claimKind || kind == volumeKind ||
		kind.Group == "snapshot.storage.k8s.io" && strings.HasPrefix(kind.Kind, "VolumeSnapshot") && kind.Kind != "VolumeSnapshotClass" ||
		kind == schema.GroupKind{Group: provisionGroup, Kind: "VolumeSnapshot"}
}

func keepMark(content map[string]any) string {
	for _, mark := range keepMarks {
		if strings.Contains(strings.ToLower(annotation(content, mark[0])), mark[1]) {
			return fmt.Sprintf("it is marked %s: %s", mark[0], mark[1])
		}
	}
	return ""
}

// protection says why the live object, taken alone, may not be deleted.
func (p *Plan) protection(it *item) string {
	switch {
	case p.options.DeleteKept:
		return ""
	case holdsData(it.groupKind()):
		return "deleting a " + it.Kind + " can lose data"
	}
	return keepMark(it.live.Object)
}

func (p *Plan) holdsRecord(it *item) bool {
	return it.groupKind() == namespaceKind && strings.HasPrefix(p.options.Owner, it.Name+"/")
}

// stillNeeded says what in the bundle would go with a Namespace or a CRD. No flag overrides it.
func (p *Plan) stillNeeded(it *item) string {
	if it.stage() != definitions {
		return ""
	}
	if p.holdsRecord(it) && len(p.items) > 0 {
		return "it holds the release's record"
	}
	for _, other := range p.items {
		if it.source != nil && other.live == nil { // it will be created in the replacement
			continue
		}
		if it.groupKind() == namespaceKind && other.Namespace == it.Name || it.groupKind() == crdKind && other.GroupResource().String() == it.Name {
			return "it holds " + other.String()
		}
	}
	return ""
}

// guardRemoval decides on a dropped object taken alone. An empty action forgets it.
func (p *Plan) guardRemoval(it *item) {
	it.action, it.remarks, it.progress = "", nil, notSent
	if it.live == nil {
		return
	}
	owner := annotation(it.live.Object, OwnerAnnotation)
	switch {
	case it.entry.UID != "" && it.entry.UID != it.live.GetUID():
		p.note(fmt.Sprintf("%s is left alone: someone else has created it anew", it))
	case owner == "" && it.entry.UID == "": // a killed run never got as far as adopting it
	case owner != p.options.Owner:
		p.note(fmt.Sprintf("%s is left alone: it is no longer this release's", it))
	case trackedBy(it) != "":
		p.note(fmt.Sprintf("%s is left alone: it is now tracked by %s", it, trackedBy(it)))
	default:
		it.action, it.entry.UID = Prune, it.live.GetUID()
		if reason := p.stillNeeded(it); reason != "" {
			it.action, it.remarks = Keep, []string{reason}
		} else if reason := p.protection(it); reason != "" {
			it.keep(reason)
		}
	}
}

func (it *item) keep(reason string) {
	it.action, it.remarks = Keep, []string{reason + " (--delete-kept deletes it)"}
}

func (p *Plan) guardRemovals(ctx context.Context, items []*item) error {
	wanted := map[types.UID]bool{}
	for _, it := range where(p.items, func(it *item) bool { return it.live != nil }) {
		wanted[it.live.GetUID()] = true
	}
	for _, it := range items {
		if it.live != nil && wanted[it.live.GetUID()] { // the same object under another API group
			it.action = ""
		} else {
			p.guardRemoval(it)
		}
	}
	cascades, err := p.cascades(ctx, where(items, func(it *item) bool { return it.action == Prune }))
	for it, reason := range cascades {
		it.keep(reason)
	}
	return err
}

// guardReplacements holds --recreate to the same rules as pruning.
func (p *Plan) guardReplacements(ctx context.Context, items []*item, refuse func(diag.Finding)) error {
	cascades, err := p.cascades(ctx, items)
	for _, it := range items {
		reason := cmp.Or(p.protection(it), cascades[it])
		switch needed := p.stillNeeded(it); {
		case needed != "":
			refuse(it.source.Finding(diag.Error, "metadata.name", "kept", fmt.Sprintf("%s would have to be replaced, but %s", it, needed)))
		case reason == "":
		case p.options.Preview && !p.options.Recreate:
			it.remarks = append(it.remarks, "and --delete-kept, since "+reason)
		default:
			finding := it.source.Finding(diag.Error, "metadata.name", "kept", fmt.Sprintf("%s would have to be replaced, but %s", it, reason))
			finding.Fix = "--delete-kept allows it"
			refuse(finding)
		}
	}
	return err
}

func (p *Plan) judgeDropped(ctx context.Context) error {
	replaced := where(p.items, func(it *item) bool { return it.action == Replace && it.live.GetDeletionTimestamp() == nil })
	if !p.options.Recreate && !p.options.Preview && diag.HasErrors(p.findings) {
		replaced = slices.DeleteFunc(replaced, func(it *item) bool { return it.groupKind() != jobKind })
	}
	if err := p.guardReplacements(ctx, replaced, func(f diag.Finding) { p.report(f) }); err != nil {
		return err
	}
	return p.guardRemovals(ctx, p.dropped)
}
