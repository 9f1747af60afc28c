package containers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

const (
	// A container without a health check is ready once it has run this long.
	settleTime = 2 * time.Second
	// firstMoments is how long after a start a failed health check is tried again at once.
	firstMoments = time.Second
	// watchInterval bounds how long an exit goes unseen.
	watchInterval = 5 * time.Second
)

// judge reports on a running container.
func judge(ctx context.Context, job *driver.Job, process string) driver.Report {
	c, memory := job.Container, job.Memory
	if memory.Process != process {
		// A server that has just started trusts the last verdict on what it finds running.
		job.Working = job.Working && memory.Process == ""
		memory.Process, memory.Started, memory.Misses = process, time.Now(), 0
	}
	probe, _, _ := topology.ReadHealthCheck(c.Config.HealthCheck, c.Interval) // checked when it was planned
	ready := driver.Report{Reason: driver.Ready, Message: "running", Again: min(probe.Interval, watchInterval)}
	var addresses []string
	for _, link := range c.Links {
		addresses = append(addresses, link.Address.Addr().String())
	}
	if len(addresses) > 0 {
		ready.Message += " at " + strings.Join(addresses, ", ")
	}
	starting := func(message string, again time.Duration) driver.Report {
		if memory.Crashes >= crashLimit && time.Since(memory.Started) < maxBackoff {
			return crashing(memory)
		}
		return driver.Report{Reason: driver.Starting, Message: message, Again: again}
	}

	if c.Config.HealthCheck == nil {
		if left := settleTime - time.Since(memory.Started); !job.Working && left > 0 {
			return starting("starting", left)
		}
		return ready
	}
	if job.Working && time.Since(memory.Probed) < probe.Interval {
		return ready
	}
	memory.Probed = time.Now()
	err := check(ctx, job, probe)
	// Most servers listen a moment after they start. Waiting for that here spares the parent a script, and the cluster a write.
	for err != nil && !job.Working && time.Since(memory.Started) < firstMoments {
		time.Sleep(50*time.Millisecond + time.Since(memory.Started)/2)
		err = check(ctx, job, probe)
	}
	if err == nil {
		memory.Misses = 0
		return ready
	}
	memory.Misses++
	switch message := "the health check fails: " + err.Error(); {
	case job.Working && memory.Misses < probe.Retries:
		return ready
	case memory.Misses < probe.Retries || !job.Working && time.Since(memory.Started) < probe.StartPeriod:
		return starting(message, 500*time.Millisecond)
	default:
		return driver.Report{Reason: driver.Failing, Message: message, Again: min(probe.Interval, 2*time.Second)}
	}
}

// check connects from the parent, which no rule stands in the way of.
func check(ctx context.Context, job *driver.Job, probe topology.Probe) error {
	if probe.Command != "" {
		_, err := script(job).With(shell.Vars{"command": probe.Command, "timeout": probe.Timeout.Seconds()}).Run(ctx, job.Machine, "probe")
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout)
	defer cancel()
	host := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if links := job.Container.Links; len(links) > 0 {
		host = links[0].Address.Addr()
	}
	address := netip.AddrPortFrom(host, uint16(probe.Port)).String()
	var err error
	if probe.Path != "" {
		err = get(ctx, job.Machine, "http://"+address+probe.Path)
	} else if conn, dialErr := job.Machine.DialContext(ctx, "tcp", address); dialErr != nil {
		err = fmt.Errorf("port %d: %w", probe.Port, dialErr)
	} else {
		_ = conn.Close()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer from port %d in %s", probe.Port, probe.Timeout)
	}
	return err
}

func get(ctx context.Context, machine shell.Machine, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: machine.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("GET %s: %w", request.URL.Path, err)
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("GET %s: status %d", request.URL.Path, response.StatusCode)
	}
	return nil
}
