package podevents

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"pgregory.net/rapid"
)

func TestReplayRebuildsTheLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLedger()
		stored := []transaction{l.snapshot()}
		for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
			pod := &Pod{UID: fmt.Sprint(rapid.IntRange(0, 4).Draw(t, "pod")), Labels: map[string]string{"a": rapid.SampledFrom([]string{"x", "y"}).Draw(t, "label")}}
			changes := l.compare(pod, rapid.Bool().Draw(t, "gone"))
			for _, c := range changes {
				l.apply(c)
			}
			l.acknowledge(rapid.IntRange(0, len(l.unsent)).Draw(t, "acknowledged"))
			l.position = fmt.Sprint(step)
			stored = append(stored, transaction{Position: l.position, Sent: l.sent, Changes: changes})
			if rapid.IntRange(0, 9).Draw(t, "snapshot") == 0 {
				stored = []transaction{l.snapshot()}
			}
		}
		got := replay(stored)
		if got.position != l.position || got.sent != l.sent || got.backlog != l.backlog || len(got.subjects) != len(l.subjects) || !reflect.DeepEqual(got.pods, l.pods) ||
			!reflect.DeepEqual(append([]change{}, got.unsent...), append([]change{}, l.unsent...)) {
			t.Fatalf("got %+v, want %+v", got, l)
		}
	})
}

func TestJournalSurvivesCutsAndNoticesHoles(t *testing.T) {
	store := fake.NewClientset().CoreV1().ConfigMaps("davit-system")
	large := &Pod{}
	for range 100 {
		var text string
		for range 1000 {
			text += rand.Text()
		}
		large.Addresses = append(large.Addresses, text)
	}
	j := &journal{store: store, next: 1}
	for i, changes := range [][]change{{{Status: noted, Pod: large}}, nil, nil, {{Status: noted, Pod: large}}} {
		if err := j.append(t.Context(), transaction{Position: fmt.Sprint(i), Changes: changes}, i == 0); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		remove  string
		count   int
		damaged bool
	}{{"", 4, false}, {"davit-pods-4-1", 3, false}, {"davit-pods-2-0", 1, true}, {"davit-pods-1-1", 0, true}} {
		if step.remove != "" {
			if err := store.Delete(t.Context(), step.remove, metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		transactions, damaged, err := j.load(t.Context())
		if err != nil || len(transactions) != step.count || damaged != step.damaged || j.next != 5 {
			t.Fatalf("without %q: %d transactions, damaged %v, next %d, %v", step.remove, len(transactions), damaged, j.next, err)
		}
	}
}
