package kafka

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// trial is a producer, its log, and an administrator of its broker.
type trial struct {
	*testing.T
	*Producer
	ctx   context.Context
	admin *kgo.Client
	log   string
}

func newTrial(t *testing.T, options Options, admin ...kgo.Opt) trial {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	producer, err := NewProducer(options, slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	t.Cleanup(producer.Close)
	client, err := kgo.NewClient(admin...)
	must(t, err)
	t.Cleanup(client.Close)
	return trial{t, producer, ctx, client, log.Name()}
}

func (t trial) logged() string {
	text, err := os.ReadFile(t.log)
	must(t.T, err)
	return string(text)
}

// sendAfter sends a message that must first be refused for a cause, until it is cured.
func (t trial) sendAfter(topic, cause string, cure func()) {
	t.Helper()
	var sending sync.WaitGroup
	var err error
	sending.Go(func() { err = t.Send(t.ctx, []Message{{Topic: topic, Value: []byte("late")}}) })
	for !strings.Contains(t.logged(), cause) && t.ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	if t.ctx.Err() == nil {
		cure()
	}
	if sending.Wait(); err != nil || !strings.Contains(t.logged(), cause) {
		t.Fatalf("error %v, and want %q in the log: %s", err, cause, t.logged())
	}
	t.expect(topic, "late")
}

// createTopic makes one that takes batches of up to 2,000 bytes.
func (t trial) createTopic(name string) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: 1, ReplicationFactor: 1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "max.message.bytes", Value: new("2000")}},
	}}
	response, err := request.RequestWith(t.ctx, t.admin)
	must(t.T, err)
	must(t.T, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

func (t trial) deleteTopic(name string) {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(t.ctx, t.admin)
	must(t.T, err)
	must(t.T, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

// expect reads a topic from its start.
func (t trial) expect(topic string, want ...string) {
	t.Helper()
	reader, err := kgo.NewClient(append(t.admin.Opts(), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond))...)
	must(t.T, err)
	defer reader.Close()
	var got []string
	for len(got) < len(want) && t.ctx.Err() == nil {
		for _, record := range reader.PollFetches(t.ctx).Records() {
			got = append(got, string(record.Value))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s has %.40q, want %.40q", topic, got, want)
	}
}

// topicTroubles needs a broker that creates no topic by itself.
func topicTroubles(t trial) {
	t.sendAfter("missing", "the topic does not exist", func() { t.createTopic("missing") })

	t.deleteTopic("missing")
	t.createTopic("missing")
	must(t.T, t.Send(t.ctx, []Message{{Topic: "missing", Value: []byte("again")}}))
	t.expect("missing", "again")

	// Two fit only apart, one is too large for the topic, and one even for the client.
	t.createTopic("small")
	first, second := strings.Repeat("1", 1500), strings.Repeat("2", 1500)
	must(t.T, t.Send(t.ctx, []Message{
		{Topic: "small", Key: "a", Value: []byte(first)},
		{Topic: "small", Key: "b", Value: []byte(second)},
		{Topic: "small", Key: "c", Value: make([]byte, 3000), Brief: func() []byte { return []byte("brief") }},
		{Topic: "small", Key: "d", Value: make([]byte, 2<<20)},
	}))
	if t.expect("small", first, second, "brief"); t.Dropped() != 1 {
		t.Errorf("dropped %d", t.Dropped())
	}
}

func fakeTrial(t *testing.T, options ...kfake.Opt) (trial, *kfake.Cluster) {
	t.Parallel()
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(broker.Close)
	return newTrial(t, Options{Brokers: broker.ListenAddrs()}, kgo.SeedBrokers(broker.ListenAddrs()...)), broker
}

func TestTopicsThatAreMissingNewOrSmall(t *testing.T) {
	trial, _ := fakeTrial(t)
	topicTroubles(trial)
}

func TestARefusedProducerIDIsAskedForAgain(t *testing.T) {
	trial, broker := fakeTrial(t, kfake.SeedTopics(1, "events"))
	broker.ControlKey(int16(kmsg.InitProducerID), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
		response.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return response, nil, true
	})
	trial.sendAfter("events", "CLUSTER_AUTHORIZATION_FAILED", func() {})
}

func TestOfferedMessagesWaitUpToALimit(t *testing.T) {
	trial, _ := fakeTrial(t)
	trial.Offer(Message{Topic: "offered", Value: []byte("first")})
	trial.Offer(Message{Topic: "offered", Value: []byte("second")})
	for range 40 {
		trial.Offer(Message{Topic: "offered", Value: make([]byte, 1<<20)})
	}
	if dropped := trial.Dropped(); dropped != 40-31 {
		t.Errorf("dropped %d", dropped)
	}
	trial.createTopic("offered")
	trial.expect("offered", "first", "second")
}
