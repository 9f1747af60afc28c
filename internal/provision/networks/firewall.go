package networks

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"time"

	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

//go:embed firewall.sh
var firewallScript string

// Firewalls is the driver of Firewall objects.
type Firewalls struct{}

// Ensure implements driver.Driver.
func (Firewalls) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	filtering := job.Firewall
	script := shell.For(job.Child, firewallScript, shell.Vars{"ruleset": filtering.Ruleset, "bridges": filtering.Bridges, "within_bridges": filtering.WithinBridges})
	for _, file := range slices.Sorted(maps.Keys(filtering.Hosts)) {
		script.Args = append(script.Args, file, filtering.Hosts[file])
	}
	facts, err := script.AtBoot("ensure").Run(ctx, job.Machine, "ensure")
	if facts["absent"] != "" {
		return driver.Report{Reason: driver.Waiting, Message: "waiting for the networks", Again: 300 * time.Millisecond}, nil
	}
	return driver.Report{Reason: driver.Ready}, err
}

// Remove implements driver.Driver.
func (Firewalls) Remove(ctx context.Context, job *driver.Job) error {
	_, err := shell.For(job.Child, firewallScript, nil).Run(ctx, job.Machine, "remove")
	return err
}
