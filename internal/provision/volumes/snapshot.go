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
	"time"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

//go:embed snapshot.sh
var snapshotScript string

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

// Writer is the machine that has a volume mounted for writing.
type Writer struct {
	Machine shell.Machine
	Volume  *provision.Child
}

// Take copies a volume while its writer, if there is one, holds still. It takes one snapshot for each UID.
func (s Shelf) Take(ctx context.Context, volume *provision.Child, writer *Writer) (Snapshot, error) {
	script := s.script(shell.Vars{"owner": volume.Owner, "id": volume.ID})
	if facts, err := script.Run(ctx, s.Machine, "taken"); err != nil || facts["file"] != "" {
		return readSnapshot(facts, err)
	}
	thaw := func() error { return nil }
	if writer != nil {
		freezer := shell.For(writer.Volume, snapshotScript, shell.Vars{"point": writer.Volume.Volume.MountPoint, "token": rand.Text()})
		if _, err := freezer.Run(ctx, writer.Machine, "freeze"); err != nil {
			return Snapshot{}, err
		}
		thaw = func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
			defer cancel()
			if _, err := freezer.Run(ctx, writer.Machine, "thaw"); err != nil {
				return fmt.Errorf("the volume did not stay frozen while it was copied: %w", err)
			}
			return nil
		}
	}
	_, err := script.Run(ctx, s.Machine, "copy")
	if err := errors.Join(err, thaw()); err != nil {
		return Snapshot{}, err
	}
	return readSnapshot(script.Run(ctx, s.Machine, "seal"))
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

func bare(checksum string) string { return strings.ToLower(strings.TrimPrefix(checksum, "sha256:")) }

func readSnapshot(facts shell.Facts, err error) (Snapshot, error) {
	if err != nil {
		return Snapshot{}, err
	}
	size, sizeErr := strconv.ParseInt(facts["bytes"], 10, 64)
	seconds, timeErr := strconv.ParseInt(facts["time"], 10, 64)
	checksum := "sha256:" + strings.TrimSuffix(path.Base(facts["file"]), ".tar")
	return Snapshot{facts["file"], checksum, size, time.Unix(seconds, 0).UTC()}, errors.Join(sizeErr, timeErr)
}
