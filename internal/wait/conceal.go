package wait

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/secret"
)

// podSecret is a Secret that a pod uses. Its other fields are set before read is closed.
type podSecret struct {
	read   chan struct{}
	values []string
	err    error
}

// conceal hides, in a container's own words, the values of every Secret that its pod uses.
// It shows nothing until they are known, and nothing if one cannot be read.
func (l *look) conceal(pod *corev1.Pod, text string) string {
	if text == "" || text == logDenied {
		return text
	}
	given := &corev1.Pod{Spec: pod.Spec}
	given.Spec.ImagePullSecrets = nil // no container sees those
	var values, unread []string
	pending := false
	podutil.VisitPodSecretNames(given, func(name string) bool {
		switch used, known := l.podSecret(pod.Namespace, name); {
		case !known:
			pending = true
		case used.err != nil:
			unread = append(unread, name)
		default:
			values = append(values, used.values...)
		}
		return true
	})
	switch {
	case unread != nil:
		return fmt.Sprintf("(withheld: it may quote the Secret %s, which could not be read)", unread[0])
	case pending:
		l.loading = true
		return ""
	}
	return l.call.Redact(secret.NewRedactor(values...).Redact(text))
}

// podSecret reads a Secret once in a call. If it is not known yet, the subject is woken when it is.
func (s *subject) podSecret(namespace, name string) (*podSecret, bool) {
	c, at := s.call, cluster.Address{Resource: cluster.Secrets, Namespace: namespace, Name: name}
	used := c.secrets[at]
	if used == nil {
		used = &podSecret{read: make(chan struct{})}
		c.secrets[at] = used
		c.fetches.Go(func() {
			defer close(used.read)
			used.values, used.err = c.secretValues(at)
		})
	}
	select {
	case <-used.read:
		return used, true
	default:
		c.fetches.Go(func() {
			<-used.read
			s.wake()
		})
		return nil, false
	}
}

func (c *call) secretValues(at cluster.Address) ([]string, error) {
	if err := c.readers.Acquire(c.ctx, 1); err != nil {
		return nil, err
	}
	defer c.readers.Release(1)
	object, err := c.client.Get(c.ctx, at)
	if object == nil { // a reference may be optional
		return nil, err
	}
	return secret.Values(object.Object), err
}
