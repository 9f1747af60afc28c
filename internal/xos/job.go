package xos

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// quiet is how long a cause must stand to be worth a write of the status.
const quiet = time.Second

// job is the part of a pass that waits. It has a goroutine of its own, so that waiting holds no worker.
type job struct {
	generation int64
	cancel     context.CancelFunc
	done       chan struct{}
	// missed says that a pass left things to this job, which may have been past looking.
	missed atomic.Bool
}

func (st *state) running() *job {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.job
}

// stop returns once the job can write no more. It may be called on nil.
func (j *job) stop() {
	if j != nil {
		j.cancel()
		<-j.done
	}
}

// leaveToJob reports whether a job is running, and has a pass follow its end.
func (st *state) leaveToJob() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.job != nil {
		st.job.missed.Store(true)
	}
	return st.job != nil
}

// handOver finishes the pass in a job. One that already runs goes on if the
// pass changed nothing, so that its grace for a fault is not begun again.
// The work gets its own copy of the pass, and says why it waits.
func (p *pass) handOver(work func(p *pass, progress *progress) error) error {
	if !p.wrote && p.state.leaveToJob() {
		return errHandedOver
	}
	p.state.running().stop()
	own := *p
	j := &job{generation: p.GetGeneration(), done: make(chan struct{})}
	own.ctx, j.cancel = context.WithCancel(p.s.lifetime)
	own.fields = maps.Clone(p.fields)
	st := p.state
	st.mu.Lock()
	defer st.mu.Unlock()
	started := p.s.spawn(func() {
		defer close(j.done)
		defer j.cancel()
		progress := newProgress(&own)
		err := work(&own, progress)
		progress.finish()
		again := own.conclude(err)
		st.mu.Lock()
		st.job = nil
		st.mu.Unlock()
		if j.missed.Load() {
			again = settling
		}
		if again > 0 && own.ctx.Err() == nil {
			own.s.enqueue(st.key, again)
		}
	})
	if started {
		st.job = j
	}
	return errHandedOver
}

// progress writes a job's latest cause, at most once in each quiet spell.
type progress struct {
	mu     sync.Mutex
	pass   pass
	latest string
	timer  *time.Timer
	// keepsFailure says that the record stays failed until it is known to be well.
	keepsFailure, finished bool
}

func newProgress(p *pass) *progress {
	g := &progress{pass: *p, keepsFailure: !p.wrote && p.state.codeAt(p.GetGeneration()) == failed}
	g.pass.fields = nil
	return g
}

func (g *progress) say(text string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.latest = text; g.timer == nil && !g.keepsFailure {
		g.timer = time.AfterFunc(quiet, g.write)
	}
}

// carry has status fields written with the next cause, should the job last that long.
func (g *progress) carry(fields map[string]any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pass.fields = maps.Clone(fields)
}

func (g *progress) write() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer = nil; !g.finished {
		_ = g.pass.report(outcome{code: inProgress, text: g.latest}) // the outcome follows, and is retried
	}
}

func (g *progress) finish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finished = true
}
