package provision

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/containers"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/networks"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/provision/volumes"
	"davit.dev/davit/internal/testkit"
	"davit.dev/davit/internal/topology"
)

// mock is a parent in a directory, for releases and failures that the lab's hosts cannot have.
// Its programs note their calls, and then run a line of shell.
type mock struct {
	shell.Local
	root string
}

func newMock(t *testing.T, programs map[string]string) *mock {
	testkit.Program(t, "flock")
	m := &mock{root: t.TempDir()}
	sh(t, `cd "$1"; mkdir -p bin run/davit; touch calls run/davit/davit_owner.seen`, m.root)
	for name, line := range programs {
		// A shell writes it, as a file that this process has open for writing cannot be run.
		sh(t, `printf '#!/bin/sh\necho "${0##*/} $*" >>"$ROOT/calls"\n%s\n' "$2" >"$1"; chmod +x "$1"`, filepath.Join(m.root, "bin", name), line)
	}
	return m
}

func (m *mock) Exec(ctx context.Context, _ string, stdin io.Reader, stdout, stderr io.Writer) error {
	script, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	var moves []string
	for _, path := range []string{topology.StateDir, "/run/", "/etc/", "/proc/sys/", "/sys/class/"} {
		moves = append(moves, path, m.root+path)
	}
	cmd := exec.CommandContext(ctx, "sh", "-s")
	cmd.Env = append(os.Environ(), "ROOT="+m.root, "PATH="+m.root+"/bin:"+os.Getenv("PATH"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.NewReplacer(moves...).Replace(string(script))), stdout, stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &shell.ExitError{Status: exit.ExitCode()}
	}
	return err
}

func (m *mock) calls(t *testing.T) string { return sh(t, `cat "$1/calls"`, m.root) }

func (m *mock) job(child api.Child) *driver.Job {
	child.Owner, child.ID, child.Name, child.Parent.Host = "owner", "dv1", "thing", "one"
	return &driver.Job{Child: &child, Machine: m, Memory: new(driver.Memory)}
}

func (m *mock) container(runtime string) *driver.Job {
	return m.job(api.Child{Container: &api.Instance{Config: api.Container{Runtime: runtime, DiskGB: 2}, HostNetwork: true}})
}

func (m *mock) snapshot(t *testing.T, uid string) error {
	volume := m.job(api.Child{Volume: &api.Storage{Config: api.Volume{Type: "local"}, MountPoint: m.root}}).Child
	shelf := volumes.Shelf{Machine: m, Host: "one", Namespace: "default", UID: uid}
	// The writer is a VM, so its scripts do not wait for the copy.
	freezer := volumes.Freezer(volume).With(shell.Vars{"id": "in-vm"})
	_, err := shelf.Take(t.Context(), volume, []volumes.Writer{{Machine: m, Freezer: freezer}})
	return err
}

func requireError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestRuntimeWithoutQuotaRefusesDiskGB(t *testing.T) {
	for runtime, line := range map[string]string{
		"docker": `[ "$1" != info ] || echo '[[driver-type io.containerd.snapshotter.v1]]'`,
		"podman": `[ "$1" != create ] || { echo 'Error: storage option overlay.size and overlay.inodes only supported for backingFS XFS'; exit 125; }`,
	} {
		m := newMock(t, map[string]string{runtime: line})
		_, err := containers.Driver{}.Ensure(t.Context(), m.container(runtime))
		requireError(t, err, runtime+" on one cannot enforce disk_gb")
	}
}

func TestOnlyOurOwnDiscardedLimitsAreRefused(t *testing.T) {
	for warning, refused := range map[string]bool{
		"Limitation discarded.": true, "Quota discarded.": true, "CPU period/quota discarded": true, "PIDs limit discarded.": false,
	} {
		m := newMock(t, map[string]string{"podman": `case $1 in create) echo "` + warning + `" >&2 ;; inspect) echo 1 ;; esac`})
		_, err := containers.Driver{}.Ensure(t.Context(), m.container("podman"))
		if errors.As(err, new(*shell.RefusedError)) != refused {
			t.Errorf("the warning %q ends in %v", warning, err)
		}
	}
}

func TestPodmanStopWithoutItsEvent(t *testing.T) {
	for event, byHand := range map[string]bool{"died": true, "kill": false} {
		m := newMock(t, map[string]string{"podman": `case $* in ps*) echo id ;; *json*) echo '{"StoppedByUser":true}' ;; *event=` + event + `) echo event ;; esac`})
		job := m.container("podman")
		job.Container.Config.RestartPolicy = "unless_stopped"
		report, err := containers.Driver{}.Ensure(t.Context(), job)
		if err != nil || strings.Contains(report.Message, "stopped by hand") != byHand {
			t.Errorf("after the event %s: %q, %v", event, report.Message, err)
		}
	}
}

func TestNewContainerTakesTwoCallsOfCtr(t *testing.T) {
	m := newMock(t, map[string]string{"ctr": `case $3 in images) echo image ;; run) printf 1 >"$8" ;; esac`})
	job := m.container("containerd")
	job.Container.Config.DiskGB = api.DefaultContainerDiskGB
	for range 2 {
		_, err := containers.Driver{}.Ensure(t.Context(), job)
		must(t, err)
	}
	if calls := m.calls(t); strings.Count(calls, "\n") != 2 || !strings.Contains(calls, "run --detach") {
		t.Errorf("starting a container, and looking at it again, took:\n%s", calls)
	}
}

func TestPausedContainerIsThawedAfterAnyFailure(t *testing.T) {
	m := newMock(t, map[string]string{"docker": `case $1 in inspect) echo 1 ;; *) exit 1 ;; esac`})
	freezer := containers.Freezer(m.container("docker").Child).With(shell.Vars{"token": "token"})
	for _, step := range []string{"freeze", "thaw"} {
		_, err := freezer.Run(t.Context(), m, step)
		if _, armed := os.Stat(m.root + "/run/davit/dv1.frozen"); err == nil || armed != nil {
			t.Errorf("a %s that ends with %v leaves nothing to thaw it later: %v", step, err, armed)
		}
	}
}

func TestUnmountedVolumeIsNotFrozen(t *testing.T) {
	m := newMock(t, map[string]string{"fsfreeze": ""})
	requireError(t, m.snapshot(t, "a"), "thing is not mounted on one")
	if calls := m.calls(t); calls != "" {
		t.Errorf("the parent's own file system got:\n%s", calls)
	}
}

func TestFailedSnapshotLeavesNoFile(t *testing.T) {
	m := newMock(t, map[string]string{"fsfreeze": "", "mountpoint": "", "tar": `echo half >"$5"; echo No space left >&2; exit 2`})
	requireError(t, m.snapshot(t, "a"), "No space left")
	if left := sh(t, `find "$1" -name '*.part'`, m.root); left != "" {
		t.Errorf("left: %s", left)
	}
}

func TestSnapshotsDoNotThawEachOther(t *testing.T) {
	m := newMock(t, map[string]string{"mountpoint": "", "fsfreeze": `echo "$1" >>"$ROOT/states"`,
		"tar": `before=$(cat "$ROOT/states"); sleep 0.3; [ "$before" = "$(cat "$ROOT/states")" ] && echo "$5" >"$5"`})
	var snapshots sync.WaitGroup
	for _, uid := range []string{"a", "b", "c"} {
		snapshots.Go(func() {
			if err := m.snapshot(t, uid); err != nil {
				t.Errorf("the volume was thawed during the copy %s: %v", uid, err)
			}
		})
	}
	snapshots.Wait()
}

// peers is a cluster whose networks all have a tunnel's key.
type peers struct{ driver.Cluster }

func (peers) Facts(context.Context, api.Ref) (map[string]string, error) {
	return map[string]string{"public_key": "public"}, nil
}

func TestIPv6TunnelBesideDockerAndAppArmor(t *testing.T) {
	m := newMock(t, map[string]string{
		"ip":     `[ "$1 $2" != "link add" ] || mkdir -p "$ROOT/sys/class/net/$4"`,
		"bridge": "", "iptables": "", "ip6tables": `[ "$2" != -C ]`,
		"wg": `case "$1 ${6:-}" in genkey*) echo private ;; "set $ROOT/etc/wireguard/"*) ;; "set /"*) echo fopen: Permission denied >&2; exit 1 ;; esac`,
	})
	sh(t, `cd "$1"; mkdir -p proc/sys/net/ipv6/conf/all proc/sys/net/ipv6/conf/dv1; echo 1 >proc/sys/net/ipv6/conf/all/forwarding`, m.root)
	must(t, syscall.Mknod(m.root+"/run/docker.sock", syscall.S_IFSOCK|0o600, 0))
	job := m.job(api.Child{Network: &api.Segment{
		Type: "overlay", Subnet: netip.MustParsePrefix("fd00::/64"), Address: netip.MustParseAddr("fd00::1"), Tunnel: true,
		Peers: []api.Peer{{Route: api.Route{VMs: []api.Hop{{Name: "two", Address: netip.MustParseAddr("192.0.2.2")}}}}},
	}})
	job.Cluster = peers{}
	_, err := networks.Segments{}.Ensure(t.Context(), job)
	must(t, err)
	if calls := m.calls(t); !strings.Contains(calls, "ip6tables -w -A FORWARD -o dv1") || !strings.Contains(calls, "private-key") {
		t.Errorf("the bridge is not let through, or the tunnel has no key:\n%s", calls)
	}
}

func TestCIFSUserOfADomain(t *testing.T) {
	m := newMock(t, map[string]string{"mount": "", "mount.cifs": ""})
	volume := api.Volume{Type: "cifs", Host: "files", Path: "share", Username: `OFFICE\backup`}
	_, err := volumes.Driver{}.Ensure(t.Context(), m.job(api.Child{Volume: &api.Storage{Config: volume, MountPoint: topology.StateDir + "/share"}}))
	must(t, err)
	if login := sh(t, `cat "$1"/var/lib/davit/owner/volumes/*.login`, m.root); login != "domain=OFFICE\nusername=backup\npassword=\n" {
		t.Errorf("mount.cifs logs in with %q", login)
	}
}
