package podevents

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	journalFormat = "1"
	// snapshotLabel holds the number of the snapshot that an entry follows.
	snapshotLabel = "xos.davit.dev/pod-journal"
	// partSize leaves room in a ConfigMap, which holds 1 MiB.
	partSize = 900 << 10
)

// journal stores numbered transactions in ConfigMaps. They are only ever
// created, so a write costs what changed, and of two writers one fails.
type journal struct {
	store typedcore.ConfigMapInterface
	// next is the number of the next transaction, and snapshot that of the last snapshot.
	next, snapshot int
	packer         *gzip.Writer
}

type entry struct {
	snapshot int
	parts    [][]byte
}

func (e entry) complete() bool {
	return len(e.parts) > 0 && !slices.ContainsFunc(e.parts, func(part []byte) bool { return part == nil })
}

// load returns the last whole snapshot and the transactions that follow it
// without a break. damaged says that a later one is missing or unreadable.
func (j *journal) load(ctx context.Context) (transactions []transaction, damaged bool, err error) {
	list, err := j.store.List(ctx, metav1.ListOptions{LabelSelector: snapshotLabel})
	if err != nil {
		return nil, false, err
	}
	entries := map[int]entry{}
	j.next, j.snapshot = 1, 0
	for _, stored := range list.Items {
		if format := stored.Data["format"]; format != journalFormat {
			return nil, false, fmt.Errorf("ConfigMap %s has format %q, which this davit cannot read", stored.Name, format)
		}
		var number, part, parts int
		_, err := fmt.Sscanf(stored.Name+" "+stored.Data["parts"], "davit-pods-%d-%d %d", &number, &part, &parts)
		e := entries[number]
		if err != nil || part < 0 || part >= parts || parts > 1<<16 || e.parts != nil && len(e.parts) != parts {
			continue
		}
		if e.parts == nil {
			e.snapshot, _ = strconv.Atoi(stored.Labels[snapshotLabel]) // 0 matches no snapshot
			e.parts = make([][]byte, parts)
		}
		e.parts[part], entries[number] = stored.BinaryData["part"], e
		if j.next = max(j.next, number+1); e.snapshot == number && e.complete() {
			j.snapshot = max(j.snapshot, number)
		}
	}
	number := j.snapshot
	for ; entries[number].complete(); number++ {
		t, err := unpack(entries[number].parts)
		if err != nil {
			break
		}
		transactions = append(transactions, t)
	}
	// An incomplete entry is a write that was cut short, and nothing in it was sent.
	for later, e := range entries {
		damaged = damaged || later >= number && e.complete()
	}
	return transactions, damaged, nil
}

func unpack(parts [][]byte) (t transaction, err error) {
	text, err := gzip.NewReader(bytes.NewReader(bytes.Join(parts, nil)))
	if err != nil {
		return t, err
	}
	err = json.NewDecoder(text).Decode(&t)
	return t, err
}

// append stores a transaction. After an error, load again before the next.
func (j *journal) append(ctx context.Context, t transaction, isSnapshot bool) error {
	if j.packer == nil {
		j.packer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	var packed bytes.Buffer
	j.packer.Reset(&packed)
	if err := json.NewEncoder(j.packer).Encode(t); err != nil {
		return err
	}
	if err := j.packer.Close(); err != nil {
		return err
	}
	if isSnapshot {
		j.snapshot = j.next
	}
	parts := slices.Collect(slices.Chunk(packed.Bytes(), partSize))
	for i, part := range parts {
		name := fmt.Sprintf("davit-pods-%d-%d", j.next, i)
		_, err := j.store.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{snapshotLabel: strconv.Itoa(j.snapshot)}},
			Data:       map[string]string{"format": journalFormat, "parts": strconv.Itoa(len(parts))},
			BinaryData: map[string][]byte{"part": part},
		}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("store pod events: %w", err)
		}
	}
	j.next++
	return nil
}

// dropBefore deletes what a snapshot has made needless.
func (j *journal) dropBefore(ctx context.Context, snapshot int) error {
	return j.store.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: fmt.Sprintf("%s<%d", snapshotLabel, snapshot)})
}
