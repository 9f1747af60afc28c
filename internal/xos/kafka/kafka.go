// Package kafka sends the synchronizer's events to a broker, or to the log where there is none.
package kafka

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// offeredBytes bounds the offered messages that wait for a broker.
	offeredBytes = 32 << 20
	// offeredBatch bounds those that are in flight.
	offeredBatch = 500
	// lastCall is how long Close lets them leave.
	lastCall = 2 * time.Second
)

// Message has a JSON value.
type Message struct {
	Topic, Key string
	Value      []byte
	// Brief, if set, gives a value to send in place of one that is too large for Kafka.
	Brief func() []byte
}

func (m Message) size() int { return len(m.Key) + len(m.Value) }

// Producer sends messages that must arrive, and offers ones that need not.
type Producer struct {
	// Two senders, so that offered messages never hold up the others.
	sure, offered *sender
	dropped       atomic.Int64
	// lifetime bounds draining, the goroutine that runs while the queue is not empty.
	lifetime context.Context
	end      context.CancelFunc
	draining sync.WaitGroup

	mu          sync.Mutex
	queue       []Message
	queuedBytes int
}

// NewProducer checks the options, and does not yet connect.
func NewProducer(options Options, log *slog.Logger) (*Producer, error) {
	settings, err := options.settings()
	if err != nil {
		return nil, err
	}
	p := &Producer{}
	p.sure = &sender{settings: settings, log: log, dropped: &p.dropped}
	p.offered = &sender{settings: settings, log: log, dropped: &p.dropped}
	p.lifetime, p.end = context.WithCancel(context.Background())
	return p, nil
}

// Check logs why the brokers cannot be used, if so, without waiting for an event to find out.
func (p *Producer) Check(ctx context.Context) {
	if p.sure.settings == nil {
		return
	}
	if err := p.sure.ping(ctx); err != nil && ctx.Err() == nil {
		p.sure.log.Warn("Kafka cannot be used; events are kept until it can", "cause", err.Error())
	}
}

// Send returns once the brokers have acknowledged every message, which some may
// then have twice. It fails only when ctx ends. Calls must not overlap.
func (p *Producer) Send(ctx context.Context, messages []Message) error {
	return p.sure.send(ctx, messages)
}

// Offer queues a message and returns at once. It is dropped if the queue is full.
func (p *Producer) Offer(message Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queuedBytes+message.size() > offeredBytes {
		if total := p.dropped.Add(1); total%1000 == 1 {
			p.offered.log.Warn("dropped events, since too many wait for Kafka", "topic", message.Topic, "total", total)
		}
		return
	}
	p.queue, p.queuedBytes = append(p.queue, message), p.queuedBytes+message.size()
	if len(p.queue) == 1 {
		p.draining.Go(p.drain)
	}
}

// drain leaves messages in the queue until they are sent, so that Offer starts no second one.
func (p *Producer) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) > 0 {
		batch := p.queue[:min(len(p.queue), offeredBatch)]
		p.mu.Unlock()
		err := p.offered.send(p.lifetime, batch)
		p.mu.Lock()
		if err != nil {
			return
		}
		for _, message := range batch {
			p.queuedBytes -= message.size()
		}
		p.queue = p.queue[len(batch):]
	}
	p.queue = nil
}

// Dropped counts the messages that were given up.
func (p *Producer) Dropped() int64 { return p.dropped.Load() }

// Close gives offered messages a moment to leave. No Send or Offer may run beside it, or after.
func (p *Producer) Close() {
	defer p.end()
	defer time.AfterFunc(lastCall, p.end).Stop()
	p.draining.Wait()
	p.offered.disconnect()
	p.sure.disconnect()
}
