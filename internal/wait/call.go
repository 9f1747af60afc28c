package wait

import (
	"context"
	"slices"
	"sync"
	"time"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/rules"
)

// call is the state of one Wait or Look.
type call struct {
	*Tracker
	Options
	ctx    context.Context
	cancel context.CancelFunc
	// once is set for Look.
	once     bool
	began    time.Time
	rules    *rules.Set
	subjects []*subject
	updates  []Update
	// open counts the subjects that the call still waits for.
	open int
	// starting counts those of them that could be an operator, and startedUp is when it last fell to 0.
	starting  int
	startedUp time.Time
	// answered is when each kind's controller last gave an object its first status.
	answered  map[cluster.Resource]time.Time
	witnessed int
	// nodeLag is the longest that each node has taken to report a container's start.
	nodeLag map[string]time.Duration
	secrets map[cluster.Address]*podSecret
	fetches sync.WaitGroup

	wokenMu sync.Mutex
	woken   []*subject
	alarm   chan struct{}
}

func (t *Tracker) newCall(ctx context.Context, targets []Target, options Options, once bool) (*call, error) {
	c := &call{Tracker: t, Options: options, once: once, began: time.Now(), open: len(targets), alarm: make(chan struct{}, 1)}
	c.answered, c.nodeLag, c.secrets = map[cluster.Resource]time.Time{}, map[string]time.Duration{}, map[cluster.Address]*podSecret{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	for index, target := range targets {
		s := &subject{call: c, Target: target, index: index}
		c.subjects = append(c.subjects, s)
		c.updates = append(c.updates, Update{Index: index, Status: readiness.Status{State: readiness.Unknown}})
		if s.mayBeOperator() {
			c.starting++
		}
		s.wake()
	}
	var err error
	if c.rules, err = rules.Load(options.RuleFiles...); err != nil {
		return c, err
	}
	c.readPromises()
	return c, ctx.Err()
}

func (s *subject) mayBeOperator() bool { return s.Resource.Group == "apps" }

// account keeps the call's counts after a look at a subject.
func (c *call) account(s *subject, closed, unanswered bool) {
	if s.wasUnanswered && !unanswered {
		c.answered[s.Resource] = time.Now()
	}
	s.wasUnanswered = unanswered
	if closed == s.closed {
		return
	}
	step := 1
	if closed {
		step = -1
	}
	s.closed, c.open = closed, c.open+step
	if !s.mayBeOperator() {
		return
	}
	if c.starting += step; c.starting == 0 {
		c.startedUp = time.Now()
		for _, other := range c.subjects {
			if other.wasUnanswered {
				other.wake()
			}
		}
	}
}

func (c *call) end() {
	c.cancel()
	c.fetches.Wait()
	for _, s := range c.subjects {
		s.finish()
	}
}

// wake asks for the subject to be judged again. Any goroutine may call it.
func (s *subject) wake() {
	c := s.call
	c.wokenMu.Lock()
	defer c.wokenMu.Unlock()
	if !s.queued {
		s.queued = true
		c.woken = append(c.woken, s)
	}
	select {
	case c.alarm <- struct{}{}:
	default:
	}
}

func (c *call) takeWoken() []*subject {
	c.wokenMu.Lock()
	defer c.wokenMu.Unlock()
	woken := c.woken
	c.woken = nil
	for _, s := range woken {
		s.queued = false
	}
	slices.SortFunc(woken, func(a, b *subject) int { return a.index - b.index })
	return slices.DeleteFunc(woken, func(s *subject) bool { return s.finished })
}

// sleep returns when there is something to judge. A wait first rests as long as the
// last pass worked, so that a storm of changes is judged in batches.
func (c *call) sleep(worked time.Duration) error {
	if !c.once {
		time.Sleep(min(worked, 50*time.Millisecond))
	}
	select {
	case <-c.alarm:
		return c.ctx.Err()
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-c.Tracker.ctx.Done():
		return c.Tracker.ctx.Err()
	}
}
