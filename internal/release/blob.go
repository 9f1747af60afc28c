package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"davit.dev/davit/internal/cluster"
)

const (
	partSize = 900 << 10 // under a Secret's limit of 1 MiB
	// inlineSize keeps a head with a full history small enough to be rewritten at every renewal of the lock.
	inlineSize = 8 << 10
	// maxBlobSize is that of the largest input file. It bounds what a damaged record can unpack to.
	maxBlobSize = 256 << 20
)

// blob is one gzipped JSON value. A small one stands in the head, which saves
// requests, and any other in the immutable Secrets that Parts names.
type blob struct {
	Data  []byte   `json:"data,omitempty"`
	Parts []string `json:"parts,omitempty"`
}

func (r *Release) writeBlob(ctx context.Context, value any) (blob, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return blob{}, err
	} else if len(text) > maxBlobSize {
		return blob{}, fmt.Errorf("its objects take more than %d MiB; split the release", maxBlobSize>>20)
	}
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = zip.Write(text) // a buffer takes anything
	_ = zip.Close()
	if packed.Len() <= inlineSize {
		return blob{Data: packed.Bytes()}, nil
	}
	var written blob
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for data := range slices.Chunk(packed.Bytes(), partSize) {
		// A random name, since a hash would let secret values be guessed from a listing.
		part := r.secret(r.headName()+"."+strings.ToLower(rand.Text()[:12]), rolePart, data)
		part.Immutable = new(true)
		written.Parts = append(written.Parts, part.Name)
		group.Go(func() error {
			return cluster.Retry(ctx, func() error {
				_, err := r.secrets.Create(ctx, part, metav1.CreateOptions{})
				if apierrors.IsAlreadyExists(err) { // an earlier try got through
					return nil
				}
				return err
			})
		})
	}
	r.change(func(*head) { r.written = append(r.written, written.Parts...) })
	return written, group.Wait()
}

func (r *Release) readBlob(ctx context.Context, from blob, into any) error {
	packed := slices.Clone(from.Data)
	for _, name := range from.Parts {
		part, err := r.get(ctx, name)
		if err != nil {
			return err
		}
		packed = append(packed, part.Data[dataKey]...)
	}
	if from.Data == nil && from.Parts == nil {
		return nil
	}
	var data []byte
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(zip, maxBlobSize))
	}
	if err == nil {
		err = utiljson.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("its record, which starts at the Secret %s, is damaged: %w", r.headName(), err)
	}
	return nil
}

// parts lists the release's blob Secrets, those of killed runs among them.
func (r *Release) parts(ctx context.Context) ([]string, error) {
	found, _, err := r.client.ListAll(ctx, cluster.Query{
		Resource:  cluster.Secrets,
		Namespace: r.Namespace, MetadataOnly: true,
		Labels: roleLabel + "=" + rolePart + "," + nameLabel + "=" + r.Name,
		Fields: "type=" + SecretType,
	})
	var names []string
	for _, part := range found {
		names = append(names, part.GetName())
	}
	return names, err
}

// withdraw deletes the parts of a run that will write no head, unless one that it
// wrote earlier still names them. Whatever it misses, the next run sweeps away.
func (r *Release) withdraw(ctx context.Context) {
	if len(r.written) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ClosingLimit)
	defer cancel()
	if latest, _, err := r.readHead(ctx); err == nil {
		_ = r.sweep(ctx, latest, r.written)
	}
}

// sweep deletes those of parts that a head does not refer to.
func (r *Release) sweep(ctx context.Context, h head, parts []string) error {
	used := slices.Clone(h.Inventory.Parts)
	for _, revision := range h.Revisions {
		used = append(used, revision.Bundle.Parts...)
	}
	var group errgroup.Group
	group.SetLimit(8)
	for name := range sets.New(parts...).Delete(used...) {
		group.Go(func() error { return r.remove(ctx, name, nil) })
	}
	return group.Wait()
}
