package volumes

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

//go:embed snapshot.sh
var snapshotScript string

const thawTimeout = time.Minute

// turns has a *sync.Mutex for each owner. Snapshots that share a writer would thaw it under each other.
var turns sync.Map

// Snapshot is a file on a host.
type Snapshot struct {
	File, Checksum string
	Bytes          int64
	Taken          time.Time
}

// Shelf is where one namespace keeps its snapshots on one host.
type Shelf struct {
	Machine shell.Machine
	// Host names the machine, and UID the VolumeSnapshot object.
	Host, Namespace, UID string
}

func (s Shelf) script(vars shell.Vars) shell.Script {
	return shell.Script{Body: snapshotScript, Vars: shell.Vars{
		"owner": "", "id": s.UID, "uid": s.UID, "machine": s.Host, "shelf": path.Join(topology.StateDir, "snapshots", s.Namespace),
	}}.With(vars)
}

// Writer is something that may write to a volume, and a script whose freeze and thaw hold it still.
type Writer struct {
	Machine shell.Machine
	Freezer shell.Script
}

// Freezer is the script of a Writer that is a local volume's mounted file system.
func Freezer(volume *provision.Child) shell.Script {
	return shell.For(volume, snapshotScript, shell.Vars{"point": volume.Volume.MountPoint})
}

// Take copies a volume while its writers hold still. It takes one snapshot for each UID.
func (s Shelf) Take(ctx context.Context, volume *provision.Child, writers []Writer) (Snapshot, error) {
	script := s.script(shell.Vars{
		"owner": volume.Owner, "id": volume.ID, "name": volume.Name,
		"type": volume.Volume.Config.Type, "point": volume.Volume.MountPoint,
	})
	if facts, err := script.Run(ctx, s.Machine, "taken"); err != nil || facts["file"] != "" {
		return readSnapshot(facts, err)
	}
	turn, _ := turns.LoadOrStore(volume.Owner, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	err := whileFrozen(ctx, writers, func() error {
		_, err := script.Run(ctx, s.Machine, "copy")
		return err
	})
	turn.(*sync.Mutex).Unlock()
	if err != nil {
		return Snapshot{}, err
	}
	return readSnapshot(script.Run(ctx, s.Machine, "seal"))
}

func whileFrozen(ctx context.Context, writers []Writer, work func() error) error {
	if len(writers) == 0 {
		return work()
	}
	machine, freezer := writers[0].Machine, writers[0].Freezer.With(shell.Vars{"token": rand.Text()})
	if _, err := freezer.Run(ctx, machine, "freeze"); err != nil {
		return err
	}
	err := whileFrozen(ctx, writers[1:], work)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), thawTimeout)
	defer cancel()
	if _, thawErr := freezer.Run(ctx, machine, "thaw"); thawErr != nil {
		return errors.Join(err, fmt.Errorf("the volume did not stay frozen while it was copied: %w", thawErr))
	}
	return err
}

// Verify finds the snapshot with a checksum, and reads it through.
func (s Shelf) Verify(ctx context.Context, checksum string) (Snapshot, error) {
	return readSnapshot(s.script(shell.Vars{"checksum": bare(checksum)}).Run(ctx, s.Machine, "verify"))
}

// Discard removes the snapshot with a checksum.
func (s Shelf) Discard(ctx context.Context, checksum string) error {
	_, err := s.script(shell.Vars{"checksum": bare(checksum)}).Run(ctx, s.Machine, "discard")
	return err
}

func checksumOf(file string) string { return strings.TrimSuffix(path.Base(file), ".tar") }

func bare(checksum string) string { return strings.ToLower(strings.TrimPrefix(checksum, "sha256:")) }

func readSnapshot(facts shell.Facts, err error) (Snapshot, error) {
	if err != nil {
		return Snapshot{}, err
	}
	size, sizeErr := strconv.ParseInt(facts["bytes"], 10, 64)
	seconds, timeErr := strconv.ParseInt(facts["time"], 10, 64)
	file := facts["file"]
	return Snapshot{File: file, Checksum: "sha256:" + checksumOf(file), Bytes: size, Taken: time.Unix(seconds, 0).UTC()}, errors.Join(sizeErr, timeErr)
}
