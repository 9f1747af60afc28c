package podevents

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/xos/kafka"
)

// Topic is where XOS's services listen for pods.
const Topic = "xos.kubernetes.pod-details"

// RecordAnnotation marks an object that was made for a record, as KIND/NAMESPACE/NAME.
const RecordAnnotation = "xos.davit.dev/record"

// InstancePrefix starts the RecordAnnotation of a pod that davit made.
const InstancePrefix = "KubernetesServiceInstance/"

// The statuses of events.
const (
	Created = "created"
	Updated = "updated"
	Deleted = "deleted"
)

// Pod is what events and imports need of a pod. It is stored in the journal, and never changed once shared.
type Pod struct {
	UID       string            `json:"uid"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Version   string            `json:"version"`
	Labels    map[string]string `json:"labels,omitempty"`
	Addresses []string          `json:"addresses,omitempty"`
	// Image is the first container's.
	Image          string                 `json:"image"`
	ServiceAccount string                 `json:"serviceAccount,omitempty"`
	Owner          *metav1.OwnerReference `json:"owner,omitempty"`
	// Record is the RecordAnnotation of a pod that davit made, else empty.
	Record string `json:"record,omitempty"`
	// LastEvent is the status of the newest event, sent or not.
	LastEvent string `json:"lastEvent"`
}

func (s *Stream) summarise(pod *corev1.Pod) *Pod {
	p := &Pod{
		UID: string(pod.UID), Namespace: pod.Namespace, Name: pod.Name, Version: pod.ResourceVersion,
		Labels: pod.Labels, ServiceAccount: pod.Spec.ServiceAccountName, Owner: metav1.GetControllerOf(pod),
		Record: s.Sealer.RecordOf(pod),
	}
	for _, address := range pod.Status.PodIPs {
		p.Addresses = append(p.Addresses, address.IP)
	}
	if len(pod.Spec.Containers) > 0 {
		p.Image = pod.Spec.Containers[0].Image
	}
	return p
}

// Subject identifies the pod's record: one that outlives its pods if davit made them, else one for this pod.
func (p *Pod) Subject() string { return cmp.Or(p.Record, p.Namespace+"/"+p.UID) }

// ID is a subject's integer id. It has 53 bits, so that any JSON reader keeps it exact.
func ID(subject string) int64 {
	sum := sha256.Sum256([]byte(subject))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 11)
}

// weight is roughly the pod's bytes in memory. Only labels have no limit to speak of.
func (p *Pod) weight() int {
	weight := 500
	for name, value := range p.Labels {
		weight += len(name) + len(value) + 50
	}
	return weight
}

func (p *Pod) samePayload(other *Pod) bool {
	return maps.Equal(p.Labels, other.Labels) && slices.Equal(p.Addresses, other.Addresses)
}

// change is one step in what is known of a pod.
type change struct {
	// Status is an event's, or one of the two below, which send nothing.
	Status string `json:"status"`
	Pod    *Pod   `json:"pod"`
	// AfterGap marks a change that was found by comparing lists.
	AfterGap bool `json:"afterGap,omitempty"`
}

const (
	noted     = "noted"
	forgotten = "forgotten"
)

func (c change) message() kafka.Message {
	return kafka.Message{Topic: Topic, Key: c.Pod.Name, Value: c.value(false), Brief: func() []byte { return c.value(true) }}
}

func (c change) value(omitLabels bool) []byte {
	payload := map[string]any{
		"status":                       c.Status,
		"name":                         c.Pod.Name,
		"producer":                     "k8s-sync",
		"kubernetesserviceinstance_id": ID(c.Pod.Subject()),
		"namespace":                    c.Pod.Namespace,
		"uid":                          c.Pod.UID,
		"event_id":                     c.Pod.UID + ":" + c.Pod.Version + ":" + c.Status,
	}
	if c.Status != Deleted {
		payload["labels"] = c.Pod.Labels
		if len(c.Pod.Addresses) > 0 {
			payload["netinterfaces"] = []any{map[string]any{"name": "primary", "addresses": c.Pod.Addresses}}
		}
	}
	if omitLabels {
		payload["labels"], payload["labels_omitted"] = nil, true
	}
	if c.AfterGap {
		payload["after_gap"] = true
	}
	value, _ := json.Marshal(payload) // strings and numbers always encode
	return value
}
