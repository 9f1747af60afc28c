// Package driver says what the controller of a child asks of the code that knows its kind.
package driver

import (
	"context"
	"time"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/shell"
)

// Driver makes one kind of thing on a parent. Both methods are safe to repeat, and
// to cut short at any point. Calls for one child never overlap.
type Driver interface {
	// Ensure brings the thing in line with its spec, and changes nothing where it is so.
	Ensure(context.Context, *Job) (Report, error)
	// Remove returns nil once the thing is gone.
	Remove(context.Context, *Job) error
}

// Job is one child, and the means to act on it.
type Job struct {
	*provision.Child
	// Machine is the parent, and Host the machine at the top of its route.
	Machine shell.Machine
	Host    hosts.Host
	Pool    *hosts.Pool
	Cluster Cluster
	// Changed says that this spec has not been carried out before.
	Changed bool
	// Working says that the last verdict on it was good, and Proven that any was.
	Working, Proven bool
	// DeleteData is the user's consent to remove volumes and extra disks.
	DeleteData bool
	// Memory lasts from one call to the next, until the server stops.
	Memory *Memory
}

// Memory is what a driver may forget without harm.
type Memory struct {
	Started, Probed time.Time
	// Crashes and Misses count the exits and the failed health checks in a row.
	Crashes, Misses int
	// Process tells one run of a container from the next, and Cause why the last one ended.
	Process, Cause string
}

// Cluster reads other objects of the child's namespace.
type Cluster interface {
	Host(ctx context.Context, name string) (hosts.Host, error)
	// Facts are those of an object's last Report.
	Facts(ctx context.Context, ref provision.Ref) (map[string]string, error)
}

// The reasons of a Ready condition that is false.
const (
	// Waiting is for another object.
	Waiting = "Waiting"
	// Starting is for something that should be ready by itself.
	Starting = "Starting"
	// Unreachable is for a parent that does not answer.
	Unreachable = "Unreachable"
	// Failing is for something that is tried again, and may depend on things still starting.
	Failing = "Failing"
	// Stalled is for something that needs a person.
	Stalled = "Stalled"
	// Ready is the reason of a true one.
	Ready = "Ready"
)

// Report is how a child stands.
type Report struct {
	Reason, Message string
	// Again is when to look next, or 0 for the usual time.
	Again time.Duration
	// Facts go in the status.
	Facts map[string]string
}
