package provision

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testkit"
)

const idle = `{name: app, parent_vm: one, image: localhost/tool, tag: "1", environment: {RUN: sleep 1d}, volumes: [{name: data}]}`

func testSnapshots(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	stack := func(fields string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "", `{name: data, mount_path: /data, mount_mode: "750", `+fields+"}", "", idle))
	}
	status := func(name, field string) string { return s.get("volumesnapshot/"+name, "{.status."+field+"}") }
	stack("size_gb: 1")
	expect(t, s.apply(), 0)
	written := expect(t, h.inside("app", "head -c 3000000 /dev/urandom >/data/file; stat -c %a /data; sha256sum /data/file"), 0, "^750\n")
	s.object("VolumeSnapshot", "first", "{name: first, volume_name: data, retention_days: 0}")
	expect(t, s.apply(), 0)
	file := status("first", "facts.file")
	if sum := "sha256:" + h.run(t, `sha256sum <"$1" | cut -c-64`, file); sum != status("first", "checksum") {
		t.Fatalf("the file has %s, and the status %s", sum, status("first", "checksum"))
	}
	reference := func(createdAt string) {
		s.object("VolumeSnapshot", "known", fmt.Sprintf("{name: known, volume_name: data, created_at: %q, size_gb: %s, checksum: %q}", createdAt, status("first", "size_gb"), status("first", "checksum")))
	}
	reference("2001-01-01T00:00:00Z")
	expect(t, s.apply(), 1, "created_at: the snapshot was taken at")
	reference(status("first", "created_at"))
	expect(t, s.apply(), 0)
	must(t, os.Remove(filepath.Join(s.dir, "known.yaml")))
	expect(t, site.kubectl("delete", "-n", s.name, "volumesnapshot/known"), 0)

	expect(t, h.inside("app", "echo damage >/data/file"), 0)
	h.run(t, `echo x >>"$1"`, file)
	stack("size_gb: 2, from_snapshot: first")
	expect(t, s.apply(), 1, "the snapshot first is damaged")
	h.run(t, `truncate -s -2 "$1"`, file)
	eventually(t, "it is restored", func() bool { return s.get("mtd", "{.items[0].status.conditions[0].status}") == "True" })
	if restored := expect(t, h.inside("app", "stat -c %a /data; sha256sum /data/file"), 0); restored != written {
		t.Errorf("restored %q, want %q", restored, written)
	}
	expect(t, h.inside("app", "df -m /data | awk 'NR==2 {print $2}'"), 0, `^(19|20)\d\d\n`)
	stack("size_gb: 1, from_snapshot: first")
	expect(t, s.apply(), 1, "never shrunk")

	// It is past its time, but has been the last, and is in use.
	stack("size_gb: 2, from_snapshot: first")
	s.object("VolumeSnapshot", "second", "{name: second, volume_name: data, retention_days: 0}")
	expect(t, s.apply(), 0)
	h.run(t, `test -e "$1"`, file)
	stack("size_gb: 2")
	expect(t, s.apply(), 0)
	eventually(t, "the first expires", func() bool { return status("first", "expired") == "true" })
	h.run(t, `test ! -e "$1"; test -e "$2"`, file, status("second", "facts.file"))

	s.delete()
	h.requireClean(t)
	must(t, os.Remove(filepath.Join(s.dir, "first.yaml")))
	must(t, os.Remove(filepath.Join(s.dir, "second.yaml")))
	expect(t, s.apply(), 0)
	if kept := expect(t, h.inside("app", "stat -c %a /data; sha256sum /data/file"), 0); kept != written {
		t.Errorf("after a delete the volume has %q, want %q", kept, written)
	}
	expect(t, site.kubectl("annotate", "-n", s.name, "mtd/stack", "provision.davit.dev/delete-data=true"), 0)
	s.delete()
	expect(t, h.try("find /var/lib/davit -path '*/volumes/*' | wc -l"), 0, "^0\n")
}

func testDirectorySnapshots(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	stack := func(fields string) {
		// Unless it is paused, no copy is of one moment.
		busy := strings.Replace(idle, "sleep 1d", `"while :; do date >/data/busy; usleep 2000; done"`, 1)
		s.object("MultiTierDeployment", "stack", deployment("one", "", "{name: data, type: host, path: /var/lib/data, mount_path: /data, "+fields+"}", "", busy))
	}
	stack("")
	expect(t, s.apply(), 0)
	const describe = "cd /var/lib/data; ls; stat -c '%u %a' . file; sha256sum file"
	written := h.run(t, "cd /var/lib/data; head -c 3000000 /dev/urandom >file; chown 70 file; chmod 600 file; "+describe)
	// Access control lists and capabilities are extended attributes too.
	onDisk := filepath.Join(h.dir, "var/lib/data/file")
	must(t, syscall.Setxattr(onDisk, "user.note", []byte("kept"), 0))
	s.object("VolumeSnapshot", "kept", "{name: kept, volume_name: data, retention_days: 0, auto_delete: false}")
	expect(t, s.apply(), 0)
	expect(t, h.inside("app", "echo damage >/data/file; touch /data/stray"), 0)
	h.run(t, "mount --mkdir -t tmpfs tmpfs /var/lib/data/inner")
	stack("from_snapshot: kept")
	expect(t, s.apply(), 1, "has another file system inside it")
	h.run(t, "test -e /var/lib/data/file; umount /var/lib/data/inner")
	eventually(t, "it is restored", func() bool { return s.get("mtd", "{.items[0].status.conditions[0].status}") == "True" })
	if size, err := syscall.Getxattr(onDisk, "user.note", nil); size != len("kept") {
		t.Errorf("the restored file has lost its attribute: %v", err)
	}
	if restored := h.run(t, describe); restored != written {
		t.Errorf("restored %q, want %q", restored, written)
	}
	expect(t, h.try("tar -xOf /var/lib/davit/*/volumes/*.before-restore-*.tar ./file"), 0, "^damage\n$")

	// Neither its age nor the deletion of another that refers to its file removes it.
	status := func(field string) string { return s.get("volumesnapshot/kept", "{.status."+field+"}") }
	stack("")
	s.object("VolumeSnapshot", "later", "{name: later, volume_name: data}")
	s.object("VolumeSnapshot", "alias", fmt.Sprintf("{name: alias, volume_name: data, created_at: %q, size_gb: %s, checksum: %q}",
		status("created_at"), status("size_gb"), status("checksum")))
	expect(t, s.apply(), 0)
	expect(t, site.kubectl("annotate", "-n", s.name, "volumesnapshot/alias", "provision.davit.dev/delete-data=true"), 0)
	eventually(t, "it has a finalizer", func() bool { return s.get("volumesnapshot/alias", "{.metadata.finalizers}") != "" })
	expect(t, site.kubectl("delete", "-n", s.name, "volumesnapshot/alias"), 0)
	must(t, os.Remove(filepath.Join(s.dir, "alias.yaml")))
	stack("description: wakes the snapshots")
	expect(t, s.apply(), 0)
	file := status("facts.file")
	s.delete()
	h.run(t, `test -e "$1"`, file)
	h.requireClean(t)
}

func serveS3(t *testing.T, store, password string) (stop func()) {
	s3 := exec.Command(testkit.Program(t, os.Getenv("DAVIT_S3_SERVER")), "serve", "s3", store, "--addr", labAddress+":9000")
	s3.Env = append(os.Environ(), `RCLONE_AUTH_KEY="user,`+password+`"`)
	must(t, s3.Start())
	stop = func() { _ = s3.Process.Kill(); _ = s3.Wait() }
	t.Cleanup(stop)
	return stop
}

func testCloudVolume(t *testing.T, site *site) {
	password := "s3cret-of-the-bucket"
	store := t.TempDir()
	must(t, os.Mkdir(filepath.Join(store, "bucket"), 0o755))
	must(t, os.WriteFile(filepath.Join(store, "bucket", "old"), []byte("from the bucket"), 0o644))
	stopServing := serveS3(t, store, password)

	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	stack := func(fields string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "", `{name: data, type: cloud, provider: minio, host: "http://`+labAddress+`:9000",
  bucket: bucket, username: user, password: `+password+", mount_path: /data, iops: 100, throughput_mbps: 8, "+fields+"}", "", idle))
	}
	stack("")
	refused := site.kubectl("apply", "-n", s.name, "-f", filepath.Join(s.dir, "stack.yaml"))
	expect(t, refused, 1, `spec.volumes\[0\].password: Forbidden: .*password_secret`)
	checked := testkit.Run(t, "check", s.dir)
	expect(t, checked, 0)
	shown := refused.Output() + checked.Output() + s.davit("diff", s.dir, "--name", s.name).Output()
	applied := s.apply()
	expect(t, applied, 0)
	expect(t, h.inside("app", "cat /data/old; echo to the bucket >/data/new"), 0, "from the bucket")
	eventually(t, "the file is in the bucket", func() bool {
		data, _ := os.ReadFile(filepath.Join(store, "bucket", "new"))
		return string(data) == "to the bucket\n"
	})
	h.run(t, `kill -KILL "$(pgrep -x rclone)"`)
	eventually(t, "the container has a live mount again", func() bool { return h.inside("app", "cat /data/old").Stdout == "from the bucket" })

	// What is written after the password has been revoked goes up with the next one.
	expect(t, h.inside("app", "touch /data/late"), 0)
	stopServing()
	password += "-renewed"
	serveS3(t, store, password)
	expect(t, h.inside("app", "echo after all >/data/late"), 0)
	stack("")
	expect(t, s.apply(), 0)
	eventually(t, "the late file is in the bucket", func() bool {
		data, _ := os.ReadFile(filepath.Join(store, "bucket", "late"))
		return string(data) == "after all\n"
	})
	eventually(t, "the container has the new mount", func() bool { return h.inside("app", "cat /data/late").Stdout == "after all\n" })

	s.object("VolumeSnapshot", "copy", "{name: copy, volume_name: data}")
	expect(t, s.apply(), 0)
	expect(t, h.inside("app", "echo damage >/data/old"), 0)
	stack("from_snapshot: copy")
	expect(t, s.apply(), 0)
	expect(t, h.inside("app", "cat /data/old"), 0, "^from the bucket$")

	log, err := os.ReadFile(filepath.Join(site.dir, "serve.log"))
	must(t, err)
	shown += applied.Output() + string(log) + s.get("provision", "{}") + h.run(t, "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null || :")
	shown += s.davit("status", "--name", s.name).Output() + s.davit("history", "--name", s.name).Output() + s.get("events", "{}")
	keyLine := strings.Split(h.read("key"), "\n")[4]
	for _, secret := range []string{password, base64.StdEncoding.EncodeToString([]byte(password)), keyLine} {
		if strings.Contains(shown, secret) || !strings.Contains(shown, "password_secret") {
			t.Errorf("%s shows, or the password's Secret does not:\n%s", secret, shown)
		}
	}

	// At 8 Mbit/s, this is still on its way when the volume is to go.
	expect(t, h.inside("app", "head -c 5000000 /dev/zero >/data/last"), 0)
	s.delete()
	if last, err := os.ReadFile(filepath.Join(store, "bucket", "last")); len(last) != 5000000 {
		t.Errorf("the bucket has %d bytes of the last file: %v", len(last), err)
	}
	h.requireClean(t)
}
