package shell

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/topology"
)

//go:embed lib.sh
var library string

// What the library's postpone and refuse exit with.
const (
	pendingStatus = 75
	refusedStatus = 78
)

// Vars are a script's variables. A true bool is "1", a false one empty, and a list has one item a line.
type Vars map[string]any

// Script is fixed text, and values that reach it only as quoted variables and
// arguments. It travels on standard input, so no value shows in a process list.
type Script struct {
	Body string
	Vars Vars
	Args []string
}

// For starts a script about a child. Scripts with the same id run one at a time on a machine.
func For(child *provision.Child, body string, vars Vars) Script {
	return Script{Body: body, Vars: Vars{
		"owner":   child.Owner,
		"id":      child.ID,
		"name":    child.Name,
		"machine": child.Parent.Machine(),
		"in_vm":   len(child.Parent.VMs) > 0,
	}}.With(vars)
}

// With returns a copy of the script that has more variables.
func (s Script) With(vars Vars) Script {
	s.Vars = maps.Clone(s.Vars)
	maps.Copy(s.Vars, vars)
	return s
}

// Text is the whole program that runs one of the script's functions.
func (s Script) Text(function string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "set -eu\nstate=%s\n", topology.StateDir)
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		fmt.Fprintf(&text, "%s=%s\n", name, diag.ShellQuote(spell(s.Vars[name])))
	}
	// The braces keep a script that was cut off on its way from running at all.
	fmt.Fprintf(&text, "%s\n%s\n{ locked %s", library, s.Body, function)
	for _, arg := range s.Args {
		text.WriteString(" " + diag.ShellQuote(arg))
	}
	text.WriteString("; } </dev/null\n")
	return text.String()
}

func spell(value any) string {
	switch value := value.(type) {
	case bool:
		if value {
			return "1"
		}
		return ""
	case []string:
		return strings.Join(value, "\n")
	}
	return fmt.Sprint(value)
}

// Lines spells each item of a list for Vars.
func Lines[T fmt.Stringer](items []T) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = item.String()
	}
	return lines
}

// Facts are the lines NAME=VALUE that a script printed. A repeated name gathers lines.
type Facts map[string]string

// Run runs one of the script's functions. A failure is described by the end of its standard error.
func (s Script) Run(ctx context.Context, machine Machine, function string) (Facts, error) {
	var stdout tail
	if err := s.Stream(ctx, machine, function, &stdout); err != nil {
		return nil, err
	}
	facts := Facts{}
	for line := range strings.Lines(string(stdout)) {
		if name, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "="); ok {
			facts[name] = strings.TrimPrefix(facts[name]+"\n"+value, "\n")
		}
	}
	return facts, nil
}

// Stream is Run for a function whose output is data.
func (s Script) Stream(ctx context.Context, machine Machine, function string, stdout io.Writer) error {
	return Feed(ctx, machine, "sh -s", strings.NewReader(s.Text(function)), stdout)
}

// Feed runs a command with an input.
func Feed(ctx context.Context, machine Machine, command string, stdin io.Reader, stdout io.Writer) error {
	var stderr tail
	err := machine.Exec(ctx, command, stdin, stdout, &stderr)
	exit, exited := errors.AsType[*ExitError](err)
	if !exited || len(stderr) == 0 {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(stderr)), "\n")
	message := strings.Join(lines[max(0, len(lines)-6):], "\n")
	switch exit.Status {
	case pendingStatus:
		return &PendingError{message}
	case refusedStatus:
		return &RefusedError{message}
	}
	return errors.New(message)
}

// AtBoot returns the script with the variable that has the library's keep_for_boot store it.
func (s Script) AtBoot(function string) Script {
	return s.With(Vars{"boot_script": s.Text(function)})
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const limit = 64 << 10
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-limit):]
	return len(data), nil
}
