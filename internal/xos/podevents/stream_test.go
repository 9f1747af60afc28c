package podevents

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"davit.dev/davit/internal/xos/kafka"
)

func TestABacklogOfLargePodsPausesReadingAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pods = 140
		client, watcher := fake.NewClientset(), watch.NewFakeWithOptions(watch.FakeOptions{ChannelSize: pods})
		client.PrependWatchReactor("pods", clienttesting.DefaultWatchReactor(watcher, nil))
		labels := map[string]string{"large": strings.Repeat("x", 1<<20)}
		for i := range pods {
			name := fmt.Sprint(i)
			watcher.Add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: labels}})
		}
		brokerIsBack := make(chan struct{})
		s := New(Options{
			Client: client, Changed: func(string) {}, Log: slog.New(slog.DiscardHandler),
			Send: func(_ context.Context, messages []kafka.Message) error {
				if brief := string(messages[0].Brief()); !strings.Contains(brief, `"labels":null,"labels_omitted":true`) {
					t.Errorf("the brief form is %.200s", brief)
				}
				<-brokerIsBack
				return nil
			},
		})
		s.Select(map[string]bool{AllNamespaces: true})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { s.Run(ctx) })
		defer running.Wait()
		defer stop()

		if synctest.Wait(); s.Counts().Unsent != maxBacklog>>20 {
			t.Errorf("in the outage: %+v", s.Counts())
		}
		close(brokerIsBack)
		if synctest.Wait(); s.Counts() != (Counts{Sent: pods}) {
			t.Errorf("after it: %+v", s.Counts())
		}
	})
}
