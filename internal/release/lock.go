package release

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/cluster"
)

const (
	renewEvery = 4 * time.Second
	// lockLife is how long a lock may go unrenewed before it is taken over.
	lockLife = 15 * time.Second
	// justRenewed is how long a write of the lock, which nobody may take for lockLife, is proof enough that it is held.
	justRenewed = time.Second
	// ClosingLimit bounds the writing of the record after a run has been stopped.
	ClosingLimit = 3 * time.Second
)

// ErrContended means that another run has written the release since it was read.
var ErrContended = errors.New("another run has taken over the release")

// ErrUnlocked ends the lock's context when Unlock is called.
var ErrUnlocked = errors.New("the release was unlocked")

// holder is the lock as stored.
type holder struct {
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Since   time.Time `json:"since"`
	Renewed time.Time `json:"renewed"`
}

// lock is the lock as held. Its file is locked for as long as this process
// lives, which lets the next run on the same machine know at once of a kill.
type lock struct {
	id   string
	file *os.File
	stop context.CancelFunc
	// renewed is when the last write that got through was sent.
	renewed time.Time
	// working is the renewals, and the listing of parts.
	working sync.WaitGroup
	// parts is what the release had when it was locked, so that no later run's are among them.
	parts   []string
	listErr error
}

func lockFile(id string) string { return filepath.Join(os.TempDir(), "davit-lock-"+filepath.Base(id)) }

func (h *holder) diedHere() bool {
	file, err := os.Open(lockFile(h.ID))
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
}

// OpenIdle is Open once no live run holds the release. It calls waiting, once, if one does.
func OpenIdle(ctx context.Context, client *cluster.Client, id ID, waiting func(holder string)) (*Release, error) {
	r, err := Open(ctx, client, id)
	if err != nil || r.head.Lock == nil || r.head.Lock.diedHere() {
		return r, err
	}
	who := fmt.Sprintf("%s since %s", r.head.Lock.User, r.head.Lock.Since.Local().Format(time.DateTime))
	waiting(who)
	// Expiry goes by our own clock alone, since the holder's may differ.
	for seen, last := r.version, time.Now(); time.Since(last) < lockLife; {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("release %s is locked by %s", id, who)
		case <-time.After(250 * time.Millisecond):
		}
		asked := time.Now()
		h, version, err := r.readHead(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return nil, fmt.Errorf("read release %s: %w", id, err)
		case h.Lock == nil || h.Lock.diedHere():
			return OpenIdle(ctx, client, id, func(string) {})
		case version != seen || time.Since(asked) > renewEvery: // nobody can renew in an outage
			seen, last, r.head, r.version = version, time.Now(), h, version
		}
	}
	r.Inventory = nil
	return r, r.readBlob(ctx, r.head.Inventory, &r.Inventory)
}

// Abandoned reports whether the release, as OpenIdle found it, has the lock of a dead run.
func (r *Release) Abandoned() bool { return r.head.Lock != nil && r.lock == nil }

// Lock takes a release that OpenIdle returned, and stores what Begin or Record has set, or fails with ErrContended.
// The context that it returns ends if the lock is lost. Call Unlock afterwards.
func (r *Release) Lock(ctx context.Context, user string) (context.Context, error) {
	dead := r.head.Lock
	r.lock = &lock{id: rand.Text()}
	// Without the file, as on a read-only disk, a killed run's lock merely expires.
	if file, err := os.OpenFile(lockFile(r.lock.id), os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600); err == nil {
		r.lock.file = file
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX) != nil {
			r.lock.removeFile()
		}
	}
	now := time.Now().UTC()
	r.head.Lock = &holder{ID: r.lock.id, User: user, Since: now, Renewed: now}
	if err := r.writeHead(ctx); err != nil {
		r.lock.removeFile()
		r.head.Lock, r.lock = dead, nil
		// After any other error the write may yet arrive, and need its parts.
		if errors.Is(err, ErrContended) || apierrors.IsForbidden(err) {
			r.withdraw(ctx)
		}
		return nil, fmt.Errorf("lock release %s: %w", r.ID, err)
	}
	r.lock.renewed = now
	if dead != nil {
		_ = os.Remove(lockFile(dead.ID))
	}
	held, lose := context.WithCancelCause(ctx)
	renewals, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.lock.stop = stop
	r.lock.working.Go(func() { lose(r.keepRenewing(renewals)) })
	r.lock.working.Go(func() { r.lock.parts, r.lock.listErr = r.parts(ctx) })
	return held, nil
}

func (r *Release) keepRenewing(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ErrUnlocked
		case <-time.After(renewEvery):
		}
		if err := r.Renew(ctx); errors.Is(err, ErrContended) {
			return err
		}
	}
}

// Renew writes the lock now, and with it any change to the record.
func (r *Release) Renew(ctx context.Context) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.head.Lock.Renewed = time.Now().UTC()
	err := r.writeHead(ctx)
	if err == nil {
		r.lock.renewed = r.head.Lock.Renewed
	}
	return err
}

// Confirm proves that the lock is still held.
func (r *Release) Confirm(ctx context.Context) error {
	r.mutex.Lock()
	age := time.Since(r.lock.renewed) // by the wall clock, which also counts a machine's sleep
	r.mutex.Unlock()
	if age >= 0 && age < justRenewed {
		return nil
	}
	return r.Renew(ctx)
}

func (r *Release) change(edit func(*head)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	edit(&r.head)
}

// Unlock lets go of the release and tidies its Secrets. With no revision and no inventory, the record goes too.
func (r *Release) Unlock(ctx context.Context) error {
	r.lock.stop()
	r.lock.working.Wait()
	parts, listErr := r.lock.parts, r.lock.listErr
	if listErr != nil { // as when the run was stopped at once
		parts, listErr = r.parts(ctx)
	}
	parts = append(parts, r.written...)
	r.head.Lock = nil
	var err error
	if len(r.head.Revisions) == 0 && len(r.Inventory) == 0 {
		err = r.erase(ctx, parts)
	} else if err = r.writeHead(ctx); err == nil {
		err = r.sweep(ctx, r.head, parts)
	} else if errors.Is(err, ErrContended) {
		r.withdraw(ctx)
	}
	if err = errors.Join(err, listErr); err != nil {
		return fmt.Errorf("unlock release %s: %w", r.ID, err)
	}
	r.lock.removeFile()
	return nil
}

func (l *lock) removeFile() {
	if l.file != nil {
		_ = os.Remove(l.file.Name())
		_ = l.file.Close()
		l.file = nil
	}
}
