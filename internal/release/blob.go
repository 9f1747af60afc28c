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

	"davit.dev/davit/internal/cluster"
)

const (
	partSize = 900 << 10 // under a Secret's limit of 1 MiB
	// maxBlobSize is above anything that davit reads as input.
	maxBlobSize = 1 << 30
)

// blob names the immutable Secrets that together hold one gzipped JSON value.
type blob []string

func (r *Release) writeBlob(ctx context.Context, value any) (blob, error) {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err := json.NewEncoder(zip).Encode(value); err != nil {
		return nil, err
	}
	if err := zip.Close(); err != nil {
		return nil, err
	}
	var names blob
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for data := range slices.Chunk(packed.Bytes(), partSize) {
		// A random name, since a hash would let secret values be guessed from a listing.
		part := r.secret(r.headName()+"."+strings.ToLower(rand.Text()[:12]), rolePart, data)
		part.Immutable = new(true)
		names = append(names, part.Name)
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
	return names, group.Wait()
}

func (r *Release) readBlob(ctx context.Context, names blob, into any) error {
	if len(names) == 0 {
		return nil
	}
	var packed bytes.Buffer
	for _, name := range names {
		part, err := r.get(ctx, name)
		if err != nil {
			return err
		}
		packed.Write(part.Data[dataKey])
	}
	zip, err := gzip.NewReader(&packed)
	if err != nil {
		return fmt.Errorf("the Secret %s is damaged: %w", names[0], err)
	}
	data, err := io.ReadAll(io.LimitReader(zip, maxBlobSize))
	if err != nil {
		return fmt.Errorf("the Secret %s is damaged: %w", names[0], err)
	}
	return utiljson.Unmarshal(data, into)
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

// sweep deletes those of parts that the head no longer refers to.
func (r *Release) sweep(ctx context.Context, parts []string) error {
	used := slices.Clone(r.head.Inventory)
	for _, revision := range r.head.Revisions {
		used = append(used, revision.Bundle...)
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, name := range parts {
		if !slices.Contains(used, name) {
			group.Go(func() error { return r.remove(ctx, name, nil) })
		}
	}
	return group.Wait()
}
