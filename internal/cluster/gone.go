package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// relistEvery spaces the lists of a user who may not watch, and of a watch that keeps breaking.
const relistEvery = 500 * time.Millisecond

// AwaitGone watches until none of the objects is left, and calls gone for each as it goes.
func (c *Client) AwaitGone(ctx context.Context, query Query, objects []types.UID, gone func(types.UID)) error {
	query.MetadataOnly = true
	left := sets.New(objects...)
	forget := func(uid types.UID) (done bool) {
		if left.Has(uid) {
			delete(left, uid)
			gone(uid)
		}
		return len(left) == 0
	}
	return utilwait.PollUntilContextCancel(ctx, relistEvery, true, func(ctx context.Context) (bool, error) {
		present, version, err := c.ListAll(ctx, query)
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
		for uid := range left {
			if present[uid] == nil {
				forget(uid)
			}
		}
		if len(left) > 0 {
			c.watchDeletions(ctx, query, version, forget)
		}
		return len(left) == 0, nil
	})
}

// watchDeletions returns when deleted has had enough, or the watch is refused,
// expires or breaks. The next list shows any trouble that lasts.
func (c *Client) watchDeletions(ctx context.Context, query Query, version string, deleted func(types.UID) (done bool)) {
	changes, err := ListWatch{c, query}.Watch(ctx, version)
	if err != nil {
		return
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		object, ok := change.Object.(metav1.Object)
		if !ok || change.Type == watch.Deleted && deleted(object.GetUID()) {
			return
		}
	}
}
