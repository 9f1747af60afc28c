package podevents

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
)

// SealAnnotation vouches for a pod's RecordAnnotation, which anyone could write.
// The record itself cannot: it may be gone by the time its pod's events are read.
const SealAnnotation = "xos.davit.dev/seal"

const sealSecret = "davit-pod-seal"

// Sealer is the key of the seals.
type Sealer []byte

// LoadSealer reads the key that all servers share, and makes it if there is none.
func LoadSealer(ctx context.Context, secrets typedcore.SecretInterface) (Sealer, error) {
	stored, err := secrets.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: sealSecret},
		Data:       map[string][]byte{"key": []byte(rand.Text())},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		stored, err = secrets.Get(ctx, sealSecret, metav1.GetOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("load the Secret %s: %w", sealSecret, err)
	}
	if len(stored.Data["key"]) == 0 {
		return nil, fmt.Errorf("the Secret %s/%s has no key; delete it to have a new one made", stored.Namespace, sealSecret)
	}
	return stored.Data["key"], nil
}

// Seal is good for one record and for pods of one namespace and name.
func (s Sealer) Seal(record string, pod metav1.Object) string {
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(pod.GetNamespace() + "/" + pod.GetName() + "/" + record))
	return hex.EncodeToString(mac.Sum(nil))
}

// RecordOf returns the record that a pod was made for, or nothing if its seal does not bear that out.
func (s Sealer) RecordOf(pod metav1.Object) string {
	annotations := pod.GetAnnotations()
	record := annotations[RecordAnnotation]
	if record == "" || !hmac.Equal([]byte(annotations[SealAnnotation]), []byte(s.Seal(record, pod))) {
		return ""
	}
	return record
}
