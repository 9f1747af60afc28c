package xos

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/release"
)

const (
	// claimAnnotation has a new record's first inventory, and counts until the record has a status.
	// It goes with the finalizer, which spares the API server one of a record's three writes.
	claimAnnotation = group + "/first-inventory"
	maxClaimEntries = 20
	// maxRecordSize leaves room for the rest of the status below the 1.5 MiB that etcd stores by default.
	maxRecordSize = 1400 << 10
	// entryGrowth is what an entry gains once its object is written: mostly a UID.
	entryGrowth = 70
)

// entry is one object of a record's inventory.
type entry struct {
	release.Entry
	// Found marks an object that was there before the record.
	Found bool `json:"found,omitempty"`
}

func (st *state) inventory() []entry {
	st.mu.Lock()
	value := st.status["inventory"]
	if st.claimed != nil {
		value = st.claimed
	}
	st.mu.Unlock()
	var entries []entry
	encoded, _ := json.Marshal(value)     // it came from JSON
	_ = json.Unmarshal(encoded, &entries) // and had this shape when it was stored
	return entries
}

// inventoryField gives entries as the status holds them.
func inventoryField(entries []entry) any {
	var value []any
	for _, entry := range entries {
		entry.File, entry.Line = "", 0
		var item map[string]any
		encoded, _ := json.Marshal(entry) // strings and flags always encode
		_ = utiljson.Unmarshal(encoded, &item)
		value = append(value, item)
	}
	if value == nil {
		return nil
	}
	return value
}

// firstClaim is the inventory of a record whose first pass was cut short, or nil.
func firstClaim(r record) any {
	var entries []entry
	if status := document.Field[map[string]any](r.Object, "status"); status["observedGeneration"] != nil || status["inventory"] != nil ||
		json.Unmarshal([]byte(r.GetAnnotations()[claimAnnotation]), &entries) != nil {
		return nil
	}
	// The annotation may have been copied from another record, so it proves no object to be this one's.
	for i := range entries {
		entries[i].UID = ""
	}
	return inventoryField(entries)
}

// claim stores what the record is about to write, so that no crash can orphan it.
func (p *pass) claim(inventory []entry) error {
	value := inventoryField(inventory)
	stored, _ := json.Marshal([]any{p.Object["metadata"], p.Object["spec"], value}) // it came from JSON
	if size := len(stored) + entryGrowth*len(inventory); size > maxRecordSize {
		return failure("with a list of its %d objects the record would take %d KiB, and the limit is %d KiB; split it",
			len(inventory), size>>10, maxRecordSize>>10)
	}
	p.fields["inventory"] = value
	if !p.hasFinalizer() {
		metadata := map[string]any{"resourceVersion": p.GetResourceVersion(), "finalizers": append(p.GetFinalizers(), finalizer)}
		first := p.state.current()["observedGeneration"] == nil && len(inventory) <= maxClaimEntries
		if first {
			encoded, _ := json.Marshal(value) // it came from JSON
			metadata["annotations"] = map[string]any{claimAnnotation: string(encoded)}
		}
		if err := p.state.patch(p.ctx, types.MergePatchType, "", map[string]any{"metadata": metadata}); err != nil {
			return fmt.Errorf("add the record's finalizer: %w", err)
		}
		if p.finalized = true; first {
			p.state.mu.Lock()
			defer p.state.mu.Unlock()
			p.state.claimed = value
			return nil
		}
	}
	if p.state.codeAt(p.GetGeneration()) == failed {
		// Another try is no progress until it works.
		return p.state.write(p.ctx, p.fields)
	}
	return p.report(provisioning)
}
