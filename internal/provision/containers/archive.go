package containers

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/singleflight"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

// loads has the archives that are on their way to a runtime.
var loads singleflight.Group

func archive(job *driver.Job) (provision.Image, bool) {
	return job.Host.Image(func(name string) bool {
		reference, _ := topology.ImageReference(name, "latest")
		return reference == job.Container.Image
	})
}

// loadArchive loads an image once for all of a parent's containers that wait for it.
func loadArchive(ctx context.Context, job *driver.Job, script shell.Script) error {
	key := fmt.Sprintln(job.Owner, job.Parent.Machine(), job.Container.Config.Runtime, job.Container.Image)
	_, err, _ := loads.Do(key, func() (any, error) { return nil, sendArchive(ctx, job, script) })
	return err
}

// sendArchive streams an image from the host to the runtime, which may be in a VM.
func sendArchive(ctx context.Context, job *driver.Job, script shell.Script) error {
	host, err := job.Pool.Machine(ctx, job.Host, job.Deployment, nil)
	if err != nil {
		return err
	}
	image, _ := archive(job)
	sender := script.With(shell.Vars{"machine": job.Host.Name, "sha256": image.SHA256, "path": image.Path, "url": image.URL})
	load := job.Container.Config.Runtime + " load"
	if job.Container.Config.Runtime == "containerd" {
		load = "ctr --namespace default images import -"
	}
	if len(job.Parent.VMs) == 0 {
		// Two sessions of one connection must not wait for each other.
		_, err := sender.With(shell.Vars{"load": load}).Run(ctx, host, "load_archive")
		return err
	}
	reader, writer := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		sent <- sender.Stream(ctx, host, "send_archive", writer)
		_ = writer.Close()
	}()
	err = shell.Feed(ctx, job.Machine, "env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "+load, reader, io.Discard)
	_ = reader.Close()
	if sendErr := <-sent; err != nil && sendErr != nil && !errors.Is(sendErr, io.ErrClosedPipe) {
		return sendErr
	}
	return err
}
