package topology

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"

	"davit.dev/davit/api/provision"
)

// ImageReference is an image's full name, which every runtime reads alike.
func ImageReference(image, tag string) (string, error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", fmt.Errorf("%q is not the name of an image: %w", image, err)
	}
	if !reference.IsNameOnly(named) {
		if tag != "latest" {
			return "", fmt.Errorf("%q has a tag or digest already, so tag cannot be %q", image, tag)
		}
		return named.String(), nil
	}
	tagged, err := reference.WithTag(named, tag)
	if err != nil {
		return "", fmt.Errorf("%q is not a tag: %w", tag, err)
	}
	return tagged.String(), nil
}

// Probe is a health check with its strings read. With no Command and no Port, running is enough.
type Probe struct {
	Command, Path                  string
	Port, Retries                  int
	Interval, Timeout, StartPeriod time.Duration
}

// ReadHealthCheck reads a health check, which may be nil. An error comes with the key at fault.
func ReadHealthCheck(check *provision.HealthCheck, intervalSeconds int) (probe Probe, key string, err error) {
	probe = Probe{Retries: 3, Interval: time.Duration(intervalSeconds) * time.Second, Timeout: 5 * time.Second, StartPeriod: 30 * time.Second}
	if check == nil {
		return probe, "", nil
	}
	probe.Command, probe.Path = check.Command, check.Path
	if (check.Command == "") == (check.Port == "") || check.Path != "" && check.Port == "" {
		return probe, "", errors.New("give a command, a port, or a port and a path")
	}
	if strings.ContainsRune(check.Command, 0) {
		return probe, "command", errors.New("a command cannot hold a NUL")
	}
	if check.Port != "" {
		if probe.Port, err = readPort(check.Port); err != nil {
			return probe, "port", err
		}
	}
	if _, err := url.ParseRequestURI(check.Path); check.Path != "" && (err != nil || check.Path[0] != '/') {
		return probe, "path", fmt.Errorf("%q is not a path such as /healthz", check.Path)
	}
	if check.Retries != "" {
		if probe.Retries, err = strconv.Atoi(check.Retries); err != nil || probe.Retries < 1 {
			return probe, "retries", fmt.Errorf("%q is not a whole number above 0", check.Retries)
		}
	}
	for _, duration := range []struct {
		key, value string
		into       *time.Duration
	}{
		{"interval", check.Interval, &probe.Interval},
		{"timeout", check.Timeout, &probe.Timeout},
		{"start_period", check.StartPeriod, &probe.StartPeriod},
	} {
		if duration.value == "" {
			continue
		}
		value := duration.value
		if _, err := strconv.Atoi(value); err == nil {
			value += "s"
		}
		if *duration.into, err = time.ParseDuration(value); err != nil || *duration.into < time.Second {
			return probe, duration.key, fmt.Errorf("%q is not a time of at least a second, such as 10s", duration.value)
		}
	}
	return probe, "", nil
}

func readPort(value string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(value), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", value)
	}
	return int(port), nil
}
