// Package kafka sends the synchronizer's events to a broker, or to the log where there is none.
package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// offeredBytes bounds the offered messages that wait for a broker.
	offeredBytes = 32 << 20
	// patience is how long a broker may be silent before the log says so, and again.
	patience = 10 * time.Second
)

// Message has a JSON value.
type Message struct {
	Topic, Key string
	Value      []byte
}

// Producer is safe for concurrent use.
type Producer struct {
	log *slog.Logger
	// Two clients, so that offered messages never take the room of those that
	// must arrive. Both are nil where there is no broker.
	sure, offered *kgo.Client
	dropped       atomic.Int64
}

// NewProducer reads the options' files, and does not yet connect.
func NewProducer(options Options, log *slog.Logger) (*Producer, error) {
	settings, err := options.settings()
	p := &Producer{log: log}
	if err != nil || len(options.Brokers) == 0 {
		return p, err
	}
	if p.sure, err = kgo.NewClient(settings...); err != nil {
		return nil, err
	}
	if p.offered, err = kgo.NewClient(append(settings, kgo.MaxBufferedBytes(offeredBytes), kgo.MaxBufferedRecords(100_000))...); err != nil {
		p.sure.Close()
		return nil, err
	}
	return p, nil
}

// Send returns nil once the brokers have acknowledged every message, and waits
// through any outage. After an error some may have arrived, in any order.
func (p *Producer) Send(ctx context.Context, messages []Message) error {
	if p.sure == nil {
		for _, message := range messages {
			p.toLog(message)
		}
		return nil
	}
	results := make(chan error, len(messages))
	for _, message := range messages {
		p.sure.Produce(ctx, message.record(), func(record *kgo.Record, err error) {
			// No retry could send it, and it would hold up all that follow.
			if errors.Is(err, kerr.MessageTooLarge) && len(messages) == 1 {
				p.log.Error("dropped an event that is too large for Kafka", "key", string(record.Key))
				p.dropped.Add(1)
				err = nil
			}
			results <- err
		})
	}
	silence := time.NewTicker(patience)
	defer silence.Stop()
	var failure error
	for open := len(messages); open > 0; {
		select {
		case err := <-results:
			if open--; err != nil {
				failure = err
			}
		case <-silence.C:
			p.log.Warn("Kafka has not acknowledged events; they are kept until it does", "cause", p.probe(ctx))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if errors.Is(failure, kerr.MessageTooLarge) {
		return p.sendSingly(ctx, messages)
	}
	return failure
}

func (p *Producer) sendSingly(ctx context.Context, messages []Message) error {
	for i := range messages {
		if err := p.Send(ctx, messages[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Producer) probe(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := p.sure.Ping(ctx); err != nil {
		return err.Error()
	}
	return "a broker answers; check that the topic exists and has a leader"
}

// Offer queues a message and returns at once. It is dropped if the queue is full.
func (p *Producer) Offer(message Message) {
	if p.offered == nil {
		p.toLog(message)
		return
	}
	p.offered.TryProduce(context.Background(), message.record(), func(_ *kgo.Record, err error) {
		if err != nil && p.dropped.Add(1)%1000 == 1 {
			p.log.Warn("dropped events", "topic", message.Topic, "total", p.dropped.Load(), "cause", err.Error())
		}
	})
}

// Dropped counts the messages that were given up.
func (p *Producer) Dropped() int64 { return p.dropped.Load() }

// Close gives offered messages a moment to leave.
func (p *Producer) Close() {
	if p.sure == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = p.offered.Flush(ctx) // what is left is counted as dropped
	p.offered.Close()
	p.sure.Close()
}

func (p *Producer) toLog(message Message) {
	p.log.Info("event", "topic", message.Topic, "key", message.Key, "value", json.RawMessage(message.Value))
}

func (m Message) record() *kgo.Record {
	return &kgo.Record{Topic: m.Topic, Key: []byte(m.Key), Value: m.Value}
}
