package provision

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func testCloudVolume(t *testing.T, site *site) {
	const password = "s3cret-of-the-bucket"
	store := t.TempDir()
	must(t, os.Mkdir(filepath.Join(store, "bucket"), 0o755))
	must(t, os.WriteFile(filepath.Join(store, "bucket", "old"), []byte("from the bucket"), 0o644))
	s3 := exec.Command(testkit.Program(t, os.Getenv("DAVIT_S3_SERVER")), "serve", "s3", store, "--addr", labAddress+":9000")
	s3.Env = append(os.Environ(), `RCLONE_AUTH_KEY="user,`+password+`"`)
	must(t, s3.Start())
	t.Cleanup(func() { _ = s3.Process.Kill(); _ = s3.Wait() })

	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	stack := func(password string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "", `{name: data, type: cloud, provider: minio, host: "http://`+labAddress+`:9000",
  bucket: bucket, username: user, password: `+password+", mount_path: /data, iops: 100, throughput_mbps: 100}", "", idle))
	}
	stack(password)
	shown := s.davit("diff", s.dir, "--name", s.name).Output()
	applied := s.apply()
	expect(t, applied, 0)
	expect(t, h.inside("app", "cat /data/old; echo to the bucket >/data/new"), 0, "from the bucket")
	eventually(t, "the file is in the bucket", func() bool {
		data, _ := os.ReadFile(filepath.Join(store, "bucket", "new"))
		return string(data) == "to the bucket\n"
	})
	h.run(t, `kill -KILL "$(pgrep -x rclone)"`)
	eventually(t, "the container has a live mount again", func() bool { return h.inside("app", "cat /data/old").Stdout == "from the bucket" })
	log, err := os.ReadFile(filepath.Join(site.dir, "serve.log"))
	must(t, err)
	shown += applied.Output() + string(log) + s.get("provision", "{}") + h.run(t, "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null || :")
	if strings.Contains(shown, password) || !strings.Contains(shown, "password_secret") {
		t.Errorf("the password shows, or its Secret does not:\n%s", shown)
	}
	s.delete()
	h.requireClean(t)
}
