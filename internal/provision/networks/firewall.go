package networks

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

//go:embed firewall.sh
var firewallScript string

// Firewalls is the driver of Firewall objects.
type Firewalls struct{}

// Ensure implements driver.Driver.
func (Firewalls) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	filtering := job.Firewall
	elements, err := otherHosts(ctx, job)
	if err != nil {
		return driver.Report{}, fmt.Errorf("require_auth_between_tiers: %w", err)
	}
	script := shell.For(job.Child, firewallScript, shell.Vars{
		"ruleset":        filtering.Ruleset + elements,
		"bridges":        filtering.Bridges,
		"within_bridges": filtering.WithinBridges,
	})
	for _, file := range slices.Sorted(maps.Keys(filtering.Hosts)) {
		script.Args = append(script.Args, file, filtering.Hosts[file])
	}
	facts, err := script.AtBoot("ensure").Run(ctx, job.Machine, "ensure")
	if facts["absent"] != "" {
		return driver.Report{Reason: driver.Waiting, Message: "waiting for the networks", Again: 300 * time.Millisecond}, nil
	}
	return driver.Report{Reason: driver.Ready}, err
}

// otherHosts returns the commands that fill the ruleset's sets of other hosts.
func otherHosts(ctx context.Context, job *driver.Job) (string, error) {
	var commands strings.Builder
	for _, name := range job.Firewall.OtherHosts {
		host, err := job.Cluster.Host(ctx, name)
		if err != nil {
			return "", err
		}
		addresses, err := lookUp(ctx, host, "ip")
		if err != nil {
			return "", err
		}
		for _, address := range addresses {
			fmt.Fprintf(&commands, "add element inet %s %s { %s }\n", job.ID, topology.OtherHostsSet(address), address)
		}
	}
	return commands.String(), nil
}

// Remove implements driver.Driver.
func (Firewalls) Remove(ctx context.Context, job *driver.Job) error {
	_, err := shell.For(job.Child, firewallScript, nil).Run(ctx, job.Machine, "remove")
	return err
}
