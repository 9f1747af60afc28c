package release

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/internal/cluster"
)

// Summary is a release as a listing shows it.
type Summary struct {
	ID
	// Revision is the current one; nil for a deleted release that still has kept objects.
	*Revision
	// Unreadable is set, in its place, for a record that is damaged or of a newer format.
	Unreadable error `json:"-"`
}

// List returns the releases of a namespace, or of all if it is empty.
func List(ctx context.Context, client *cluster.Client, namespace string) ([]Summary, error) {
	query := cluster.Query{Resource: cluster.Secrets, Namespace: namespace, Labels: roleLabel + "=" + roleHead, Fields: "type=" + SecretType}
	var summaries []Summary
	err := client.List(ctx, query, func(page cluster.Page) bool {
		if page.First {
			summaries = nil
		}
		for _, item := range page.Items {
			summaries = append(summaries, summarize(item))
		}
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("list releases: %w", err)
	}
	return summaries, nil
}

func summarize(item map[string]any) Summary {
	var stored corev1.Secret
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item, &stored); err != nil {
		return Summary{Unreadable: err}
	}
	h, err := decodeHead(&stored)
	summary := Summary{ID: ID{stored.Namespace, stored.Labels[nameLabel]}, Unreadable: err}
	if current := h.current(); err == nil && current != nil {
		summary.Revision = &current.Revision
	}
	return summary
}
