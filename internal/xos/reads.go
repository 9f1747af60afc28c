package xos

import (
	"sync"
	"time"
)

// read is something that a pass looked at. The aspect is one of the constants
// below, or a link field: then it is the records of the kind that link to the name.
type read struct {
	aspect string
	key
}

const (
	specOf   = "/spec"
	statusOf = "/status"
	rights   = "/rights"
)

// reads remembers what each record's last pass looked at, so that exactly
// those are woken by a change, in whatever order records arrive.
type reads struct {
	enqueue func(key, time.Duration)

	mu      sync.Mutex
	readers map[read]map[key]bool
	of      map[key][]read
}

func newReads(enqueue func(key, time.Duration)) *reads {
	return &reads{enqueue: enqueue, readers: map[read]map[key]bool{}, of: map[key][]read{}}
}

// note must come before the look itself, or a change could fall between them.
func (r *reads) note(reader key, what read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readers[what] == nil {
		r.readers[what] = map[key]bool{}
	}
	if !r.readers[what][reader] {
		r.readers[what][reader] = true
		r.of[reader] = append(r.of[reader], what)
	}
}

func (r *reads) clear(reader key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, what := range r.of[reader] {
		if delete(r.readers[what], reader); len(r.readers[what]) == 0 {
			delete(r.readers, what)
		}
	}
	delete(r.of, reader)
}

func (r *reads) wake(what read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for reader := range r.readers[what] {
		r.enqueue(reader, settling)
	}
}
