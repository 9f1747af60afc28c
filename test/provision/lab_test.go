// Package provision tests provisioning through the command line, on real hosts in namespaces of its own.
package provision

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// labAddress is the tests' own address, as the hosts see it.
const labAddress = "10.200.0.1"

// TestMain moves into the lab where it can. Elsewhere, the tests that need hosts skip.
func TestMain(m *testing.M) {
	if os.Getenv("DAVIT_TEST_LAB") != "" || os.Geteuid() != 0 || os.Getenv("DAVIT_GUEST_IMAGE") == "" {
		os.Exit(m.Run())
	}
	// The cases mostly wait, so more run at once than there are cores.
	cmd := exec.Command("bash", append([]string{"testdata/lab.sh", os.Args[0], "-test.parallel=4"}, os.Args[1:]...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

// site is a `davit serve --state`, and a directory for the files applied to it.
type site struct {
	t          testing.TB
	dir        string
	flags      []string
	server     *exec.Cmd
	kubeconfig string
}

func newSite(t testing.TB, flags ...string) *site {
	t.Helper()
	if os.Getenv("DAVIT_TEST_LAB") == "" {
		testkit.Skip(t, "needs root, and what .ci/tools/provisioning.sh installs")
	}
	s := &site{t: t, dir: t.TempDir(), flags: flags}
	s.kubeconfig = filepath.Join(s.dir, "state", "kubeconfig")
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(s.dir, "serve.log"))
			t.Logf("the server's log:\n%s", log[max(0, len(log)-4000):])
		}
		s.kill()
	})
	s.start()
	return s
}

func (s *site) start() {
	s.t.Helper()
	log, err := os.OpenFile(filepath.Join(s.dir, "serve.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(s.t, err)
	defer log.Close()
	s.server = testkit.Command(s.t, append([]string{"serve", "--log-level", "warn", "--state", filepath.Dir(s.kubeconfig)}, s.flags...)...)
	// Where it provisions its own machine, that has a /var/lib and a /run of its own.
	s.server.Path, s.server.Args = testkit.Program(s.t, "unshare"), append([]string{
		"unshare", "--mount", "sh", "-ec", `mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /run; mount -t sysfs sysfs /sys; exec "$@"`, "-",
	}, s.server.Args...)
	s.server.Stdout, s.server.Stderr, s.server.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must(s.t, s.server.Start())
	eventually(s.t, "the server serves our kinds", func() bool {
		return s.kubectl("get", "provision").Status == 0 && s.kubectl("get", "mtd,hosts,volumesnapshots,networkpolicies.provision.davit.dev").Status == 0
	})
}

func (s *site) kill() {
	_ = syscall.Kill(-s.server.Process.Pid, syscall.SIGKILL)
	_ = s.server.Wait()
}

// scope is a namespace and a release of the same name.
type scope struct {
	*site
	t         testing.TB
	name, dir string
}

var scopes atomic.Int32

func (s *site) scope(t testing.TB, hosts ...*host) *scope {
	t.Helper()
	sc := &scope{s, t, fmt.Sprintf("scope%d", scopes.Add(1)), t.TempDir()}
	expect(t, s.kubectl("create", "namespace", sc.name), 0)
	for _, h := range hosts {
		sc.write(h.name+".yaml", h.manifest())
	}
	return sc
}

func (s *site) kubectl(args ...string) testkit.Result {
	return testkit.Finish(s.t, exec.Command(testkit.Program(s.t, "kubectl"), append([]string{"--kubeconfig", s.kubeconfig, "--cache-dir", filepath.Join(s.dir, "cache")}, args...)...))
}

func (s *scope) get(kind, jsonpath string) string {
	s.t.Helper()
	return expect(s.t, s.kubectl("get", kind, "-n", s.name, "-o", "jsonpath="+jsonpath), 0)
}

func (s *scope) write(file, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, file), []byte(text), 0o600))
}

// object writes one of our kinds, with a spec in YAML.
func (s *scope) object(kind, name, spec string) {
	s.write(name+".yaml", fmt.Sprintf("apiVersion: provision.davit.dev/v1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n",
		kind, name, strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  ")))
}

func (s *scope) davit(command string, args ...string) testkit.Result {
	s.t.Helper()
	return testkit.Run(s.t, append([]string{command, "--kubeconfig", s.kubeconfig, "-n", s.name}, args...)...)
}

func (s *scope) apply(args ...string) testkit.Result {
	s.t.Helper()
	return s.davit("apply", append([]string{s.dir, "--yes", "--name", s.name, "--timeout", timeout().String()}, args...)...)
}

func (s *scope) delete() {
	s.t.Helper()
	expect(s.t, s.davit("delete", "--yes", "--name", s.name, "--timeout", timeout().String()), 0)
}

func timeout() time.Duration {
	if testkit.Full() {
		return 45 * time.Minute
	}
	return 15 * time.Minute
}

// expect requires a status and patterns in the output, and returns the standard output.
func expect(t testing.TB, result testkit.Result, status int, patterns ...string) string {
	t.Helper()
	if result.Status != status {
		t.Fatalf("exit status %d, want %d:\n%s", result.Status, status, result.Output())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(result.Output()) {
			t.Fatalf("no %q in:\n%s", pattern, result.Output())
		}
	}
	return result.Stdout
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout() / 4); !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// awaitCondition waits until a line "REASON: MESSAGE" about an object of a kind matches a pattern.
func (s *scope) awaitCondition(kind, pattern string) {
	s.t.Helper()
	eventually(s.t, kind+" say "+pattern, func() bool {
		conditions := s.get(kind, `{range .items[*].status.conditions[0]}{.reason}: {.message}{"\n"}{end}`)
		return regexp.MustCompile("(?m)" + pattern).MatchString(conditions)
	})
}
