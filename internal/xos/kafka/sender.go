package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	retryPause = time.Second
	// patience is how long a broker may be silent before the log says so, and how often the log repeats itself.
	patience = 10 * time.Second
)

// sender delivers one batch at a time, to the log if it has no settings.
type sender struct {
	settings []kgo.Opt
	log      *slog.Logger
	dropped  *atomic.Int64

	client   *kgo.Client // nil until needed
	warnedAt time.Time
}

// send tries until every message is acknowledged, or ctx ends.
func (s *sender) send(ctx context.Context, messages []Message) error {
	if s.settings == nil {
		for _, m := range messages {
			s.log.Info("event", "topic", m.Topic, "key", m.Key, "value", json.RawMessage(m.Value))
		}
		return nil
	}
	return wait.PollUntilContextCancel(ctx, retryPause, true, func(ctx context.Context) (bool, error) {
		unsent, err := s.produce(ctx, messages)
		if messages = unsent; isTooLarge(err) {
			return true, s.sendSmaller(ctx, messages)
		}
		if err != nil && ctx.Err() == nil {
			s.warn(messages[0].Topic, err)
			// A client holds on to some refusals, such as that of a producer id, and to the id of a deleted topic.
			s.disconnect()
		}
		return err == nil, nil
	})
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// sendSmaller halves a batch until the message at fault stands alone. No retry
// could send that one as it is, and it would hold up all that follow.
func (s *sender) sendSmaller(ctx context.Context, messages []Message) error {
	if half := len(messages) / 2; half > 0 {
		if err := s.send(ctx, messages[:half]); err != nil {
			return err
		}
		return s.send(ctx, messages[half:])
	}
	m := messages[0]
	if m.Brief == nil {
		s.log.Error("dropped an event that is too large for Kafka", "topic", m.Topic, "key", m.Key)
		s.dropped.Add(1)
		return nil
	}
	s.log.Warn("shortened an event that is too large for Kafka", "topic", m.Topic, "key", m.Key)
	m.Value, m.Brief = m.Brief(), nil
	return s.send(ctx, []Message{m})
}

// produce returns the messages that were refused, in their order, and the first one's reason.
// The client itself waits through an outage.
func (s *sender) produce(ctx context.Context, messages []Message) (refused []Message, err error) {
	if s.client == nil {
		if s.client, err = kgo.NewClient(s.settings...); err != nil {
			return messages, err
		}
	}
	answers := make([]chan error, len(messages))
	for i, m := range messages {
		answers[i] = make(chan error, 1)
		record := &kgo.Record{Topic: m.Topic, Key: []byte(m.Key), Value: m.Value}
		s.client.Produce(ctx, record, func(_ *kgo.Record, err error) { answers[i] <- err })
	}
	for i, m := range messages {
		if refusal := s.await(ctx, m.Topic, answers[i]); refusal != nil {
			if refused = append(refused, m); err == nil {
				err = refusal
			}
		}
	}
	return refused, err
}

func (s *sender) await(ctx context.Context, topic string, answer <-chan error) error {
	for {
		select {
		case err := <-answer:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			if err := s.ping(ctx); err != nil {
				s.warn(topic, err)
			} else {
				s.warn(topic, errors.New("a broker answers; check that the topic has a leader and enough replicas"))
			}
		}
	}
}

// ping has a client of its own, so that it shows what a new connection meets.
func (s *sender) ping(ctx context.Context) error {
	client, err := kgo.NewClient(s.settings...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	return client.Ping(ctx)
}

func (s *sender) warn(topic string, cause error) {
	if time.Since(s.warnedAt) < patience {
		return
	}
	if errors.Is(cause, kerr.UnknownTopicOrPartition) {
		cause = fmt.Errorf("the topic does not exist, and the broker does not create it: %w", cause)
	}
	s.warnedAt = time.Now()
	s.log.Warn("Kafka has not taken events; they are kept until it does", "topic", topic, "cause", cause.Error())
}

func (s *sender) disconnect() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}
