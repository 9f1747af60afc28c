package provision

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// host is a machine with sshd on the lab's network.
type host struct {
	t                        testing.TB
	name, dir, address, link string
	services                 []string
	images                   []map[string]string
	init                     *exec.Cmd
}

var hostCount atomic.Int32

func newHost(t testing.TB, name string, services ...string) *host {
	t.Helper()
	number := hostCount.Add(1)
	h := &host{t: t, name: name, dir: t.TempDir(), address: fmt.Sprintf("10.200.0.%d", 10+number), link: fmt.Sprint("host", number), services: services}
	sh(t, `cd "$1"; ssh-keygen -qt ed25519 -N '' -f host_key; ssh-keygen -qt ed25519 -N '' -f key; cp key.pub authorized_keys; chmod 644 authorized_keys`, h.dir)
	must(t, os.Chmod(filepath.Dir(h.dir), 0o755)) // for the host's users other than root
	h.addImage("localhost/tool:1", toolImage(t))
	t.Cleanup(h.stop)
	h.start()
	return h
}

func (h *host) start() {
	h.t.Helper()
	h.init = exec.Command("bash", append([]string{"-c", `mount -t proc proc /proc; exec bash testdata/host.sh "$@"`, "-", h.dir, h.address}, h.services...)...)
	const own = syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
	h.init.SysProcAttr, h.init.Stderr = &syscall.SysProcAttr{Cloneflags: own, Unshareflags: syscall.CLONE_NEWNS}, os.Stderr
	out, err := h.init.StdoutPipe()
	must(h.t, err)
	must(h.t, h.init.Start())
	sh(h.t, `ip link add "$1" master lab up type veth peer name eth0 netns "$2"; ip neighbour flush dev lab`, h.link, strconv.Itoa(h.init.Process.Pid))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "up\n" {
		h.t.Fatalf("the host %s did not start", h.name)
	}
}

func (h *host) stop() {
	_ = exec.Command("ip", "link", "del", h.link).Run()
	_ = h.init.Process.Kill()
	_ = h.init.Wait()
}

func (h *host) addImage(name, path string) {
	file, err := os.Open(path)
	must(h.t, err)
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	must(h.t, err)
	h.images = append(h.images, map[string]string{"name": name, "path": path, "sha256": fmt.Sprintf("%x", sum.Sum(nil))})
}

func (h *host) read(file string) string {
	data, err := os.ReadFile(filepath.Join(h.dir, file))
	must(h.t, err)
	return string(data)
}

func (h *host) manifest() string {
	images, err := json.Marshal(h.images)
	must(h.t, err)
	return fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: %[1]s-key}
stringData: {ssh-privatekey: %[2]q}
---
apiVersion: provision.davit.dev/v1
kind: Host
metadata: {name: %[1]s}
spec:
  ssh: {address: %[3]s, key_secret: %[1]s-key, host_key: %[4]q}
  images: %[5]s
`, h.name, h.read("key"), h.address, h.read("host_key.pub"), images)
}

// try runs a script on the host.
func (h *host) try(script string, args ...string) testkit.Result {
	return testkit.Finish(h.t, exec.Command("nsenter", append([]string{"--target", strconv.Itoa(h.init.Process.Pid), "--all", "sh", "-ec", script, "-"}, args...)...))
}

func (h *host) run(t testing.TB, script string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(expect(t, h.try(script, args...), 0))
}

// inside runs a command in the first containerd container of a name.
func (h *host) inside(name, command string) testkit.Result {
	return h.try(`ctr tasks exec --exec-id "test-$$" "$(ctr containers ls -q | grep -m1 -e "-$1-")" sh -c "$2"`, name, command)
}

// requireClean fails if anything of davit's is left but data and images.
func (h *host) requireClean(t testing.TB) {
	t.Helper()
	left := h.run(t, `
		ip -o link | grep -E ': d[vpxw][0-9a-f]{12}' || :
		ip netns
		nft list ruleset 2>&1 | grep davit || :
		iptables-save | grep davit || :
		grep /var/lib/davit /proc/mounts || :
		grep "^/dev/loop.* /var/lib/containerd" /proc/mounts || :
		pgrep -a 'dnsmasq|qemu|rclone' || :
		find /var/lib/davit -path '*/boot/*' -o -path '*/vms/*' -o -path '*/containers/*' -o -name '*.login'
		[ ! -S /run/containerd/containerd.sock ] || ctr containers ls -q
		[ ! -S /run/docker.sock ] || { docker ps -aq; docker images -q 'davit-*'; docker volume ls -q; }
		[ ! -d /var/lib/containers/storage ] || { podman ps -aq; podman volume ls -q; }
		[ ! -S /run/libvirt/libvirt-sock ] || virsh -q list --all`)
	if left != "" {
		t.Errorf("left on %s:\n%s", h.name, left)
	}
}

// toolImage is busybox, which runs the script in $RUN.
func toolImage(t testing.TB) string {
	dir := t.TempDir()
	sh(t, `cd "$1"; mkdir -p root/bin root/etc root/www; mkdir -m 1777 root/tmp; touch root/tmp/of-the-image; cp /bin/busybox root/bin
		for applet in $(/bin/busybox --list); do [ "$applet" = busybox ] || ln -s busybox "root/bin/$applet"; done
		tar -C root -cf layer.tar .
		printf '{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:%s"]},"config":%s}' "$(sha256sum <layer.tar | cut -c-64)" "$2" >config.json
		echo '[{"Config":"config.json","Layers":["layer.tar"],"RepoTags":["localhost/tool:1"]}]' >manifest.json
		tar -cf tool.tar manifest.json config.json layer.tar`,
		dir, `{"Env":["PATH=/bin"],"Volumes":{"/declared":{}},"Cmd":["sh","-c","trap exit TERM; eval \"$RUN\" & wait $!"]}`)
	return filepath.Join(dir, "tool.tar")
}

func sh(t testing.TB, script string, args ...string) string {
	t.Helper()
	return expect(t, testkit.Finish(t, exec.Command("sh", append([]string{"-ec", script, "-"}, args...)...)), 0)
}

// page fetches from the lab, which to a host is the outside.
func (h *host) page(port int, patience time.Duration) (string, error) {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(fmt.Sprintf("http://%s:%d/", h.address, port))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d", response.StatusCode)
	}
	return strings.TrimSpace(string(body)), err
}

func (h *host) requirePage(t testing.TB, port int, want string) {
	t.Helper()
	if got, err := h.page(port, 30*time.Second); got != want {
		t.Fatalf("port %d of %s gives %q, %v; want %q", port, h.name, got, err, want)
	}
}

// server is the YAML of a container that serves a text, with more fields.
func server(name, parent, text, more string) string {
	return fmt.Sprintf(`{name: %s, parent_vm: %s, image: localhost/tool, tag: "1", memory_mb: 64, health_check: {port: "80", path: /, start_period: 2m},
  environment: {RUN: "echo %s >/www/index.html; httpd -f -h /www"}, %s}`, name, parent, text, more)
}
