// Command rank reads the benchmarks' output, and prints a table of them, furthest from its goal first.
//
// A job's goal is half the time of its fastest peer, or else its floor, and never less than the floor.
// Ten times the usual input may also take no more than ten times as long.
package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// times are the seconds that each contender took over one job.
type times map[string]float64

var (
	jobName = regexp.MustCompile(`^Benchmark(\S+?)(-\d+)?\s`)
	metric  = regexp.MustCompile(`(\S+) (\S+)-s\b`)
)

func read(output io.Reader) (map[string]times, error) {
	jobs, lines := map[string]times{}, bufio.NewScanner(output)
	for lines.Scan() {
		name, took := jobName.FindStringSubmatch(lines.Text()), times{}
		for _, match := range metric.FindAllStringSubmatch(lines.Text(), -1) {
			took[match[2]], _ = strconv.ParseFloat(match[1], 64)
		}
		if name != nil && took["davit"] > 0 {
			jobs[name[1]] = took
		}
	}
	return jobs, lines.Err()
}

func (t times) fastestPeer() (name string, seconds float64) {
	seconds = math.Inf(1)
	for other, took := range t {
		if other != "davit" && other != "baseline" && other != "floor" && took < seconds {
			name, seconds = other, took
		}
	}
	return name, seconds
}

// distance is how many times its goal a contender took, or 0 where the job has no goal.
func distance(jobs map[string]times, job, contender string) float64 {
	took := jobs[job]
	goal := took["floor"]
	if peer, seconds := took.fastestPeer(); peer != "" {
		goal = max(goal, seconds/2)
	}
	var far float64
	if goal > 0 {
		far = took[contender] / goal
	}
	if feature, tenfold := strings.CutSuffix(job, "/tenfold"); tenfold && jobs[feature+"/usual"][contender] > 0 {
		far = max(far, took[contender]/(10*jobs[feature+"/usual"][contender]))
	}
	return far
}

func table(out io.Writer, jobs map[string]times) error {
	names := slices.SortedFunc(maps.Keys(jobs), func(x, y string) int {
		return cmp.Or(cmp.Compare(distance(jobs, y, "davit"), distance(jobs, x, "davit")), cmp.Compare(x, y))
	})
	text := "| Job | davit, s | Fastest peer | Floor, s | Distance | Baseline's distance |\n| --- | --- | --- | --- | --- | --- |\n"
	for _, name := range names {
		took, against := jobs[name], ""
		if peer, seconds := took.fastestPeer(); peer != "" {
			against = fmt.Sprintf("%s %.1fx", peer, seconds/took["davit"])
		}
		text += fmt.Sprintf("| %s | %.3f | %s | %s | %s | %s |\n", name, took["davit"], against,
			ifAny(took["floor"], 3), ifAny(distance(jobs, name, "davit"), 2), ifAny(distance(jobs, name, "baseline"), 2))
	}
	_, err := io.WriteString(out, text)
	return err
}

func ifAny(value float64, decimals int) string {
	if value == 0 {
		return ""
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func main() {
	jobs, err := read(os.Stdin)
	if err == nil {
		err = table(os.Stdout, jobs)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rank:", err)
		os.Exit(1)
	}
}
