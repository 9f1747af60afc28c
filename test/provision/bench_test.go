package provision

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// BenchmarkProvision times an apply of containers until all are ready. The floor of a first
// apply is ctr starting them all at once over one login, with no network and no check.
func BenchmarkProvision(b *testing.B) {
	site := newSite(b)
	h := newHost(b, "one", "containerd")
	h.run(b, `ctr images import "$1"`, h.images[0]["path"])
	// The API server delays each create by two seconds while the kind's CRD is new.
	time.Sleep(3 * time.Second)
	for _, size := range []struct {
		name       string
		containers int
	}{{"small", 1}, {"usual", 5}, {"tenfold", 50}} {
		newStack := func(b *testing.B) *scope {
			var containers []string
			for i := range size.containers {
				containers = append(containers, server(fmt.Sprint("web", i), "one", "hello", ""))
			}
			s := site.scope(b, h)
			spec := deployment("one", openNetwork, "", "", strings.Join(containers, ", "))
			s.object("MultiTierDeployment", "stack", strings.Replace(spec, "health_check_interval: 1\n", "", 1))
			return s
		}
		b.Run("first/"+size.name, func(b *testing.B) {
			var davit, floor time.Duration
			for b.Loop() {
				s := newStack(b)
				davit += timed(func() { expect(b, s.apply(), 0) })
				s.delete()
				floor += h.timeBareContainers(b, size.containers)
			}
			reportSeconds(b, davit, floor)
		})
		b.Run("unchanged/"+size.name, func(b *testing.B) {
			s := newStack(b)
			expect(b, s.apply(), 0)
			var davit, floor time.Duration
			for b.Loop() {
				davit += timed(func() { expect(b, s.apply(), 0, "unchanged") })
				floor += timed(func() { expect(b, testkit.Run(b, "version"), 0) })
			}
			reportSeconds(b, davit, floor)
			s.delete()
		})
	}
}

func (h *host) timeBareContainers(b *testing.B, count int) time.Duration {
	must(b, os.WriteFile(filepath.Join(h.dir, "known_hosts"), []byte(h.address+" "+h.read("host_key.pub")), 0o600))
	const start = `for i in $(seq COUNT); do ctr run -d --null-io --env RUN="httpd -f" localhost/tool:1 "bare$i" & done; wait`
	took := timed(func() {
		sh(b, `ssh -F /dev/null -i "$1/key" -o UserKnownHostsFile="$1/known_hosts" "root@$2" "$3"`,
			h.dir, h.address, strings.Replace(start, "COUNT", strconv.Itoa(count), 1))
	})
	expect(b, h.try("ctr tasks ls | grep -c RUNNING"), 0, fmt.Sprintf("^%d\n", count))
	h.run(b, "ctr tasks delete --force $(ctr tasks ls -q) || :; ctr containers delete $(ctr containers ls -q)")
	return took
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func reportSeconds(b *testing.B, davit, floor time.Duration) {
	b.ReportMetric(davit.Seconds()/float64(b.N), "davit-s")
	b.ReportMetric(floor.Seconds()/float64(b.N), "floor-s")
}
