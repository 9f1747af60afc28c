package release

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"davit.dev/davit/internal/cluster"
)

// SecretType is the type of every Secret that holds part of a release.
const SecretType = "davit.dev/release"

const (
	nameLabel = "davit.dev/release-name"
	roleLabel = "davit.dev/release-role"
	roleHead  = "head"
	rolePart  = "part"
	dataKey   = "release"
)

// Release is a release as it was read, or as this process has since written it.
type Release struct {
	ID
	// Inventory is what the release has in the cluster.
	Inventory []Entry

	client  *cluster.Client
	secrets typedcorev1.SecretInterface

	mutex   sync.Mutex // guards head and version against the lock's renewals
	head    head
	version string   // the head's resourceVersion; empty if it does not exist
	written []string // the parts that this process has made
	lock    *lock
}

// Open reads a release. One that does not exist is empty, and not an error.
func Open(ctx context.Context, client *cluster.Client, id ID) (*Release, error) {
	if err := ValidateName(id.Name); err != nil {
		return nil, err
	}
	r := &Release{ID: id, client: client, secrets: client.Typed.CoreV1().Secrets(id.Namespace)}
	var err error
	// A run that ends meanwhile may sweep away the inventory that the head named.
	for range 3 {
		r.Inventory = nil
		if r.head, r.version, err = r.readHead(ctx); err == nil {
			err = r.readBlob(ctx, r.head.Inventory, &r.Inventory)
		}
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read release %s: %w", id, err)
	}
	return r, nil
}

// Stored reports whether the cluster has any record of the release.
func (r *Release) Stored() bool { return r.version != "" }

func (r *Release) headName() string { return "davit." + r.Name }

func (r *Release) secret(name, role string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nameLabel: r.Name, roleLabel: role}},
		Type:       SecretType,
		Data:       map[string][]byte{dataKey: data},
	}
}

func (r *Release) get(ctx context.Context, name string) (secret *corev1.Secret, err error) {
	err = cluster.Retry(ctx, func() error {
		secret, err = r.secrets.Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return secret, err
}

func (r *Release) remove(ctx context.Context, name string, only *metav1.Preconditions) error {
	err := cluster.Retry(ctx, func() error { return r.secrets.Delete(ctx, name, metav1.DeleteOptions{Preconditions: only}) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (r *Release) readHead(ctx context.Context) (head, string, error) {
	secret, err := r.get(ctx, r.headName())
	if apierrors.IsNotFound(err) {
		return head{Format: formatVersion}, "", nil
	} else if err != nil {
		return head{}, "", err
	}
	h, err := decodeHead(secret)
	return h, secret.ResourceVersion, err
}

func decodeHead(secret *corev1.Secret) (head, error) {
	var h head
	// Another format may not fit, but the fields that do are still filled in.
	switch err := json.Unmarshal(secret.Data[dataKey], &h); {
	case secret.Type == SecretType && h.Format > formatVersion:
		return h, fmt.Errorf("the Secret %s/%s has format %d, and this davit reads format %d: upgrade davit",
			secret.Namespace, secret.Name, h.Format, formatVersion)
	case err != nil || secret.Type != SecretType || h.Format != formatVersion:
		return h, fmt.Errorf("the Secret %s/%s is not a release record", secret.Namespace, secret.Name)
	}
	return h, nil
}

// writeHead stores the head, unless another run has written it since we did.
// The caller holds the mutex.
func (r *Release) writeHead(ctx context.Context) error {
	data, err := json.Marshal(r.head)
	if err != nil {
		return err
	}
	secret := r.secret(r.headName(), roleHead, data)
	for {
		var stored *corev1.Secret
		err := cluster.Retry(ctx, func() (err error) {
			if secret.ResourceVersion = r.version; r.version == "" {
				stored, err = r.secrets.Create(ctx, secret, metav1.CreateOptions{})
			} else {
				stored, err = r.secrets.Update(ctx, secret, metav1.UpdateOptions{})
			}
			return err
		})
		if err == nil {
			r.version = stored.ResourceVersion
			return nil
		}
		if deleted := apierrors.IsNotFound(err) && r.version != ""; !deleted && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return err
		}
		// The write in the way may be our own, whose answer was lost.
		latest, version, err := r.readHead(ctx)
		if err != nil {
			return err
		}
		if written, _ := json.Marshal(latest); string(written) == string(data) && version != "" {
			r.version = version
			return nil
		}
		if latest.Lock == nil || latest.Lock.ID != r.lock.id {
			return ErrContended
		}
		r.version = version
	}
}
