package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

// DefaultGrace is how long a fault that rarely heals is given to do so.
const DefaultGrace = 30 * time.Second

// ErrFailed means that a target has failed. Its Update says why.
var ErrFailed = errors.New("an object failed")

// Target is an object to wait for.
type Target struct {
	Resource        cluster.Resource
	Namespace, Name string
	// Applied is the object as the apply returned it, or as listed, with its
	// managedFields. Nothing older is judged. It may be nil.
	Applied map[string]any
	// Changed reports that this run wrote the object.
	Changed bool
}

// Options adjust one Wait call.
type Options struct {
	// Grace is DefaultGrace if zero.
	Grace time.Duration
	// Sandbox says that no container really runs, and so no operator does.
	Sandbox bool
	// RuleFiles are users' rule files. A later rule for a kind wins.
	RuleFiles []string
	// Redact, if set, is applied to all text that comes from the cluster.
	Redact func(string) string
}

// Update is where one target stands.
type Update struct {
	// Index is the target's place in the slice given to Wait.
	Index int
	// Status has a Reason of one line.
	readiness.Status
	// Absent reports that the object does not exist.
	Absent bool
	// Running reports that a one-shot pod is running.
	Running bool
	// WaitStatus describes the Reason, with the containers of a telling pod in Opaque.
	WaitStatus []*orchestration.Event_WaitStatus
	// Details holds the causes and log lines.
	Details string
	// Help is a command to look further.
	Help string
	// ObjectStatus is the object's status as JSON.
	ObjectStatus []byte
}

// Wait returns when every target is ready or suspended, with ErrFailed when one
// has failed, or with ctx's error. Any other error means that it could not
// watch. It always returns the last Update of each target, by index.
//
// It calls report, if not nil, from the calling goroutine: once for each target
// and then on every change. A workload that was ready may be reported again if
// it breaks while others are awaited.
func (t *Tracker) Wait(ctx context.Context, targets []Target, options Options, report func(Update)) ([]Update, error) {
	return t.follow(ctx, targets, options, false, report)
}

// Look returns where each target stands now, with causes. It waits only to see
// whether containers that have just started stay up. A fault that rarely heals counts as a failure at once.
func (t *Tracker) Look(ctx context.Context, targets []Target, options Options) ([]Update, error) {
	return t.follow(ctx, targets, options, true, nil)
}

func (t *Tracker) follow(ctx context.Context, targets []Target, options Options, once bool, report func(Update)) ([]Update, error) {
	options.Grace = cmp.Or(options.Grace, DefaultGrace)
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	c, err := t.newCall(ctx, targets, options, once)
	defer c.end()
	for err == nil {
		began := time.Now()
		anyFailed := false
		for _, s := range c.takeWoken() {
			update, changed, judgeErr := s.refresh()
			if judgeErr != nil {
				return c.updates, fmt.Errorf("cannot wait for %s %s: %w", s.Resource.Kind, s.Name, judgeErr)
			}
			if c.updates[s.index] = update; changed && report != nil {
				report(update)
			}
			anyFailed = anyFailed || update.State == readiness.Failed
		}
		switch {
		case anyFailed && !once:
			return c.updates, ErrFailed
		case c.open == 0:
			return c.updates, nil
		}
		err = c.sleep(time.Since(began))
	}
	return c.updates, err
}
