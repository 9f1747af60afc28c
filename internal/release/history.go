package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// storedObject keeps the source position, so that a rollback can name it.
type storedObject struct {
	File    string         `json:"file,omitempty"`
	Line    int            `json:"line,omitempty"`
	Content map[string]any `json:"object"`
	// Decrypted are the values that came encrypted, and stay hidden in a rollback.
	Decrypted []string `json:"decrypted,omitempty"`
}

// Digest identifies objects by their content, in whatever order they come.
func Digest(objects []*manifest.Object) string {
	sums := make([]string, len(objects))
	for i, object := range objects {
		sums[i] = DigestOf(object.Content)
	}
	slices.Sort(sums)
	return DigestOf(sums)
}

// DigestOf identifies a JSON value.
func DigestOf(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // values decoded from JSON always encode
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// History returns the revisions, oldest first.
func (r *Release) History() []Revision {
	var revisions []Revision
	for _, stored := range r.head.Revisions {
		revisions = append(revisions, stored.Revision)
	}
	return revisions
}

// Current returns the newest revision; its Number is 0 if there is none.
func (r *Release) Current() Revision {
	if current := r.head.current(); current != nil {
		return current.Revision
	}
	return Revision{}
}

// LastGood returns the newest successful revision before the current one, or 0.
func (r *Release) LastGood() int {
	if good := r.head.lastGood(); good != nil {
		return good.Number
	}
	return 0
}

// Installed reports whether any revision has ever been successful.
func (r *Release) Installed() bool { return r.head.Installed }

// Holds reports whether the current revision is the bundle with this digest.
func (r *Release) Holds(digest string) bool {
	return r.head.current() != nil && r.head.current().Digest == digest
}

// Records reports whether the stored inventory says the same as entries.
// Source positions do not count: running from another directory changes nothing.
func (r *Release) Records(entries []Entry) bool {
	return slices.EqualFunc(r.Inventory, entries, func(a, b Entry) bool {
		a.File, a.Line = b.File, b.Line
		return a == b
	})
}

// Objects returns the bundle of a revision.
func (r *Release) Objects(ctx context.Context, number int) ([]*manifest.Object, error) {
	i := slices.IndexFunc(r.head.Revisions, func(s storedRevision) bool { return s.Number == number })
	if i < 0 {
		return nil, fmt.Errorf("release %s has no revision %d; see 'davit history'", r.ID, number)
	}
	var stored []storedObject
	if err := r.readBlob(ctx, r.head.Revisions[i].Bundle, &stored); err != nil {
		return nil, fmt.Errorf("read revision %d of release %s: %w", number, r.ID, err)
	}
	objects := make([]*manifest.Object, len(stored))
	for i, object := range stored {
		objects[i] = manifest.New(object.Content, diag.Position{File: object.File, Line: object.Line})
		objects[i].SetDecrypted(object.Decrypted)
	}
	return objects, nil
}

// Begin adds a pending revision, and all that it may create, to be stored by the next write.
func (r *Release) Begin(ctx context.Context, revision Revision, objects []*manifest.Object, digest string, inventory []Entry) error {
	stored := make([]storedObject, len(objects))
	for i, object := range objects {
		stored[i] = storedObject{object.Position.File, object.Position.Line, object.Content, object.Decrypted()}
	}
	var bundle, entries blob
	var group errgroup.Group
	group.Go(func() (err error) { bundle, err = r.writeBlob(ctx, stored); return err })
	group.Go(func() (err error) { entries, err = r.writeBlob(ctx, inventory); return err })
	err := group.Wait()
	if err == nil {
		r.Inventory = inventory
		r.change(func(h *head) {
			revision.Number, revision.Status = r.Current().Number+1, Pending
			revision.Time, revision.Objects = time.Now().UTC().Truncate(time.Second), len(objects)
			h.Revisions, h.Inventory = append(h.Revisions, storedRevision{revision, digest, bundle}), entries
			h.trim()
		})
	}
	return r.recordError(ctx, err)
}

// Record sets the inventory, to be stored by the next write.
func (r *Release) Record(ctx context.Context, inventory []Entry) error {
	if r.Records(inventory) {
		return nil
	}
	entries, err := r.writeBlob(ctx, inventory)
	if err == nil {
		r.change(func(h *head) { r.Inventory, h.Inventory = inventory, entries })
	}
	return r.recordError(ctx, err)
}

// Conclude sets how the current revision ended, to be stored by the next write.
// A revision that once succeeded stays a place to roll back to.
func (r *Release) Conclude(status Status) {
	r.change(func(h *head) {
		if current := h.current(); current != nil && current.Status != Succeeded {
			current.Status = status
			h.Installed = h.Installed || current.Successful()
		}
	})
}

// Forget drops the history, to be stored by the next write.
func (r *Release) Forget() {
	r.change(func(h *head) { h.Revisions, h.Installed = nil, false })
}

// erase empties the head before its parts go, and removes it last, so that a
// run killed at any point leaves a record that opens and can be deleted again.
func (r *Release) erase(ctx context.Context, parts []string) error {
	if len(parts) == 0 {
		// After a conflict, writing the head tells another run's write from a renewal whose answer was lost.
		if err := r.removeHead(ctx); !apierrors.IsConflict(err) {
			return err
		}
	}
	r.head.Inventory = blob{}
	if err := r.writeHead(ctx); errors.Is(err, ErrContended) {
		return nil // as when the record went with its namespace
	} else if err != nil {
		return err
	}
	if err := r.sweep(ctx, r.head, parts); err != nil {
		return err
	}
	return r.removeHead(ctx)
}

func (r *Release) removeHead(ctx context.Context) error {
	return r.remove(ctx, r.headName(), &metav1.Preconditions{ResourceVersion: &r.version})
}

func (r *Release) recordError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if r.lock == nil { // so no Unlock will tidy up
		r.withdraw(ctx)
	}
	return fmt.Errorf("record release %s: %w", r.ID, err)
}
