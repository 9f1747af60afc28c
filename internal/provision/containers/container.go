// Package containers runs containers on containerd, Docker and Podman.
package containers

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"time"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

var (
	//go:embed container.sh
	containerScript string
	//go:embed links.sh
	linksScript string
	//go:embed storage.sh
	storageScript string
)

const (
	// crashLimit is how many exits in a row make a container a failure rather than a slow starter.
	crashLimit = 3
	maxBackoff = 10 * time.Second
	// A container that has run this long starts its count of crashes anew.
	steadyRun = time.Minute
)

// Driver is the driver of Container objects.
type Driver struct{}

func script(job *driver.Job) shell.Script {
	c := job.Container
	var mounts, originals []string
	for _, bind := range c.Binds {
		if bind.Mounted {
			mounts = append(mounts, bind.Source)
		}
		if c.Trial && !bind.Readonly {
			originals = append(originals, bind.Source)
		}
	}
	layerGB := 0
	if c.Config.LimitsDisk() {
		layerGB = c.Config.DiskGB
	}
	args, links := flags(job.Child), linkLines(c.Links)
	_, archived := archive(job)
	script := shell.For(job.Child, containerScript+linksScript+storageScript, shell.Vars{
		"runtime":      c.Config.Runtime,
		"image":        c.Image,
		"archive":      archived,
		"host_network": c.HostNetwork,
		"links":        links,
		"dns":          c.DNS,
		"mounts":       mounts,
		"originals":    originals,
		"layer_gb":     layerGB,
		"auto_start":   c.Config.AutoStart,
		"start":        true,
		"config":       fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", args, links))),
	})
	script.Args = args
	if c.Config.AutoStart {
		return script.AtBoot("ensure")
	}
	return script
}

// Freezer is a script whose freeze pauses a container, and whose thaw lets it go on.
func Freezer(container *provision.Child) shell.Script {
	return shell.For(container, containerScript, shell.Vars{"runtime": container.Container.Config.Runtime})
}

// Ensure implements driver.Driver.
func (Driver) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	starter := script(job)
	facts, err := starter.With(shell.Vars{"start": job.Changed}).Run(ctx, job.Machine, "ensure")
	if err == nil && facts["needs"] == "image" {
		if err = loadArchive(ctx, job, starter); err == nil {
			facts, err = starter.Run(ctx, job.Machine, "ensure")
		}
		if err == nil && facts["needs"] == "image" {
			err = shell.Refuse("the Host's archive for %s does not hold an image of that name", job.Container.Image)
		}
	}
	if err != nil {
		return driver.Report{}, err
	}
	if facts["process"] == "" {
		if report, restart := stopped(job, facts); !restart {
			return report, nil
		}
		job.Working, job.Memory.Started = false, time.Now()
		if facts, err = starter.Run(ctx, job.Machine, "ensure"); err != nil {
			return driver.Report{}, err
		} else if facts["process"] == "" {
			return crashing(job.Memory), nil
		}
	}
	return judge(ctx, job, facts["process"]), nil
}

// stopped applies the restart policy.
func stopped(job *driver.Job, facts shell.Facts) (report driver.Report, restart bool) {
	config, memory := job.Container.Config, job.Memory
	memory.Cause = "exited with status " + facts["exit"]
	if facts["oom"] == "true" {
		memory.Cause += fmt.Sprintf(", out of its %d MiB of memory", config.MemoryMB)
	}
	if facts["log"] != "" {
		memory.Cause += "; its log ends:\n" + facts["log"]
	}
	switch {
	case facts["rebooted"] != "" && (config.AutoStart || config.RestartPolicy != "no"):
		return report, true
	case config.RestartPolicy == "no" && facts["exit"] == "0":
		return driver.Report{Reason: driver.Ready, Message: "completed"}, false
	case config.RestartPolicy == "no":
		return driver.Report{Reason: driver.Stalled, Message: memory.Cause}, false
	case config.RestartPolicy == "unless_stopped" && facts["by_hand"] != "":
		return driver.Report{Reason: driver.Stalled, Message: "it was stopped by hand; start it again, or apply another version"}, false
	}
	ran := time.Since(memory.Started)
	if ran > steadyRun {
		memory.Crashes = 0
	}
	if ran < min(time.Duration(memory.Crashes)*time.Second, maxBackoff) {
		return crashing(memory), false
	}
	memory.Crashes++
	return report, true
}

func crashing(memory *driver.Memory) driver.Report {
	report := driver.Report{Reason: driver.Starting, Message: memory.Cause, Again: time.Second}
	if memory.Crashes >= crashLimit {
		report.Reason = driver.Failing
	}
	return report
}

// Remove implements driver.Driver.
func (Driver) Remove(ctx context.Context, job *driver.Job) error {
	_, err := script(job).Run(ctx, job.Machine, "remove")
	return err
}
