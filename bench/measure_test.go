// Package bench times each feature as a whole process, beside whichever peers are on PATH.
//
// A benchmark's name ends in its size: small, usual or tenfold. It reports davit-s, PEER-s for
// each peer, and floor-s for the part of the job that is not davit's. Package rank reads those.
package bench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// size is how many of its units a workload has, and how many runs give a steady median.
type size struct {
	name        string
	units, runs int
}

func sizes(small, usual int) []size {
	return []size{{"small", small, 15}, {"usual", usual, 5}, {"tenfold", 10 * usual, 3}}
}

// contender is one way to do a job. Its command runs in a new, empty directory.
type contender struct {
	name    string
	command []string
	// status is the exit status of a job well done.
	status int
	// mayRefuse allows the status 1 too.
	mayRefuse bool
}

type cost struct{ seconds, megabytes float64 }

// davits are this tree's program and, if DAVIT_BASELINE names a directory of programs, an earlier one.
func davits(b *testing.B, program string) []contender {
	all := []contender{{name: "davit", command: []string{testkit.Build(b, program)}}}
	if dir := os.Getenv("DAVIT_BASELINE"); dir != "" {
		all = append(all, contender{name: "baseline", command: []string{filepath.Join(dir, program)}})
	}
	return all
}

// davit returns the contenders that run davit with these arguments.
func davit(b *testing.B, args ...string) []contender {
	all := davits(b, "davit")
	for i := range all {
		all[i].command = append(all[i].command, args...)
	}
	return all
}

// peer returns a contender that is named after its program, or none if that is not on PATH.
func peer(command ...string) []contender {
	if !installed(command[0]) {
		return nil
	}
	return []contender{{name: command[0], command: command}}
}

func floor(command ...string) []contender { return []contender{{name: "floor", command: command}} }

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// script is the command that runs a line of shell with arguments.
func script(line string, args ...string) []string {
	return append([]string{"bash", "-o", "pipefail", "-ec", line, "-"}, args...)
}

func (c contender) run(b *testing.B) cost {
	b.Helper()
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Dir, cmd.Env = b.TempDir(), append(os.Environ(), "KUBECONFIG="+os.DevNull)
	began := time.Now()
	result := testkit.Finish(b, cmd)
	seconds := time.Since(began).Seconds()
	if result.Status != c.status && (result.Status != 1 || !c.mayRefuse) {
		output := result.Output()
		b.Fatalf("%.300s: status %d\n%s", cmd, result.Status, output[max(0, len(output)-2000):])
	}
	must(b, os.RemoveAll(cmd.Dir))
	return cost{seconds, peakMegabytes(cmd)}
}

func peakMegabytes(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// costs holds each contender's runs.
type costs map[string][]cost

func (all costs) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, runs := range all {
		slices.SortFunc(runs, func(x, y cost) int { return cmp.Compare(x.seconds, y.seconds) })
		median := runs[len(runs)/2]
		b.ReportMetric(median.seconds, name+"-s")
		if name == "davit" && median.megabytes > 0 {
			b.ReportMetric(median.megabytes, "davit-MB")
		}
	}
}

// race has contenders take turns, and reports the median of each. Turns end early after ten seconds.
func race(b *testing.B, runs int, contenders ...[]contender) {
	all, began := costs{}, time.Now()
	for turn := 0; turn < runs && time.Since(began) < 10*time.Second; turn++ {
		for _, c := range slices.Concat(contenders...) {
			all[c.name] = append(all[c.name], c.run(b))
		}
	}
	all.report(b)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
