package podevents

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// list brings the ledger into line with the selection. Where the position is
// lost, it also makes up for the missed changes by comparing.
func (f *follower) list(ctx context.Context, lost bool) error {
	var pods []*Pod
	var version string
	for options := (metav1.ListOptions{Limit: 500}); ; {
		page, err := f.Client.CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return fmt.Errorf("list pods: %w", err)
		}
		for i := range page.Items {
			pods = append(pods, f.summarise(&page.Items[i]))
		}
		if version, options.Continue = page.ResourceVersion, page.Continue; page.Continue == "" {
			break
		}
	}
	from := f.ledger.position
	// A position in the future means that the cluster was restored from a backup.
	lost = lost || from != "" && after(from, version)
	f.mu.Lock()
	following := len(f.selected)+len(f.ledger.pods) > 0
	f.mu.Unlock()
	if lost && following {
		f.reportGap(ctx, from, version)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, pod := range f.ledger.pods {
		if !f.follows(pod) {
			f.record(false, change{Status: forgotten, Pod: pod})
		}
	}
	if lost || from == "" {
		f.catchUp(pods, lost)
		f.ledger.position = version
		return nil
	}
	for _, pod := range pods {
		// The watch will bring those that changed after its position, in their turn.
		if f.follows(pod) && f.ledger.pods[pod.UID] == nil && !after(pod.Version, from) {
			f.record(false, f.ledger.compare(pod, false)...)
		}
	}
	return nil
}

// catchUp records deletions first, since a new pod may have an old one's name.
func (f *follower) catchUp(pods []*Pod, afterGap bool) {
	listed := make(map[string]bool, len(pods))
	for _, pod := range pods {
		listed[pod.UID] = true
	}
	for uid, pod := range f.ledger.pods {
		if !listed[uid] {
			f.record(afterGap, change{Status: Deleted, Pod: pod})
		}
	}
	for _, pod := range pods {
		if f.follows(pod) || f.ledger.pods[pod.UID] != nil {
			f.record(afterGap, f.ledger.compare(pod, false)...)
		}
	}
}

func after(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order > 0
}

func (f *follower) reportGap(ctx context.Context, from, to string) {
	const text = "the cluster no longer has the history of pods from the stored position, so they were listed again; " +
		"pods that came and went in the gap are not reported"
	f.gaps.Add(1)
	f.Log.Warn(text, "from", from, "to", to)
	_, err := f.Client.CoreV1().Events(f.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "davit-pods-gap-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: f.Namespace, Name: "davit-serve"},
		Type:           corev1.EventTypeWarning, Reason: "PodEventGap", Source: corev1.EventSource{Component: "davit"},
		Message:        fmt.Sprintf("%s (resource versions %s to %s)", text, from, to),
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(), Count: 1,
	}, metav1.CreateOptions{})
	if err != nil {
		f.Log.Warn("could not record the gap as a Kubernetes event", "cause", err.Error())
	}
}
