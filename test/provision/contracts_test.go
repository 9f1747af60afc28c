package provision

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

const ownKinds = "MultiTierDeployment,Host,NetworkPolicy,VolumeSnapshot,NestedProvisioningPolicy"

func TestShippedContractsAreGenerated(t *testing.T) {
	expect(t, testkit.Run(t, "gen", "nickel", "--own", ownKinds, "--defaults", "--out", filepath.Join(testkit.Root(), "api", "nickel"), "--check"), 0)
}

// originalContracts writes the contracts that our kinds follow to a file, and returns it and their text.
func originalContracts(t *testing.T) (string, string) {
	testkit.Program(t, "nickel")
	data, err := os.ReadFile(testkit.Shared(t, "seeds", "004_b6e8a6160bb82440.txt"))
	must(t, err)
	text := regexp.MustCompile(`(?m)^\|$`).ReplaceAllString(strings.SplitN(string(data), "\n", 9)[8], "")
	file := filepath.Join(t.TempDir(), "contracts.ncl")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file, text
}

const bareValue = `{
  name = "shop", parent_vms = ["one"],
  networks = [{name = "app", subnet = "10.1.0.0/24"}, {name = "wide", type = 'overlay, subnet = "10.2.0.0/24", rules = [{action = "deny"}]}],
  volumes = [{name = "data", mount_path = "/data"}, {name = "far", type = 'cloud, provider = 'gcp, bucket = "b", mount_path = "/far"}],
  nested_vms = [{name = "vm", parent_vm = "one", networks = ["app"], extra_disks = [{size_gb = 5}]}, {name = "other", parent_vm = "one", networks = ["app"], restart_policy = 'no}],
  containers = [{name = "web", image = "nginx", parent_vm = "PARENT", expose_ports = [{container = 80}], volumes = [{name = "data"}], environment = {A = "b"}, health_check = {port = "80"}}],
}`

func TestContractsAgreeWithTheOriginals(t *testing.T) {
	original, _ := originalContracts(t)
	export := func(value, contract string) string {
		cmd := exec.Command("nickel", "export")
		cmd.Stdin = strings.NewReader(value + " | " + contract)
		return expect(t, testkit.Finish(t, cmd), 0)
	}
	for kind, value := range map[string]string{
		"MultiTierDeployment": bareValue, "NetworkPolicy": `{name = "p"}`, "NestedProvisioningPolicy": "{}",
		"VolumeSnapshot": `{name = "s", volume_name = "v", created_at = "now", size_gb = 1.5, checksum = "c"}`,
	} {
		ours := export(value, fmt.Sprintf("(import %q).Spec", filepath.Join(testkit.Root(), "api", "nickel", "provision.davit.dev", "v1", kind+".ncl")))
		if theirs := export(value, fmt.Sprintf("(import %q).%s", original, kind)); ours != theirs {
			t.Errorf("%s: ours give\n%s\nand the originals\n%s", kind, ours, theirs)
		}
	}
}

func TestBareValueOfTheOriginalContracts(t *testing.T) {
	original, _ := originalContracts(t)
	file := filepath.Join(t.TempDir(), "shop.ncl")
	check := func(parent string) testkit.Result {
		must(t, os.WriteFile(file, fmt.Appendf(nil, "%s | (import %q).MultiTierDeployment", strings.Replace(bareValue, "PARENT", parent, 1), original), 0o600))
		return testkit.Run(t, "check", "--kind", "MultiTierDeployment", file)
	}
	expect(t, check("vm"), 0)
	expect(t, check("nowhere"), 1, `shop\.ncl`, `spec\.containers\[0\]\.parent_vm`)
}

func TestReferenceHasEveryField(t *testing.T) {
	_, text := originalContracts(t)
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "provisioning-fields.md"))
	must(t, err)
	count, section := 0, ""
	for _, match := range regexp.MustCompile(`(?m)^\s*(\w+) (= \{|\|)`).FindAllStringSubmatch(text, -1) {
		if match[2] != "|" {
			_, section, _ = strings.Cut(string(page), "## "+match[1]+"\n")
			section, _, _ = strings.Cut(section, "\n## ")
		} else if count++; !strings.Contains(section, "\n| `"+match[1]+"` |") {
			t.Errorf("the reference lacks %s", match[1])
		}
	}
	if count != 107 {
		t.Errorf("found %d fields, want 107", count)
	}
}

func TestCheckNamesTheLine(t *testing.T) {
	s := &scope{t: t, dir: t.TempDir()}
	s.object("MultiTierDeployment", "stack", "name: stack\nparent_vms: [one]\nnetworks: []\nvolumes: []\nnested_vms: []\ncontainers:\n"+
		"- name: web\n  image: nginx\n  parent_vm: one\n- name: db\n  image: db\n  parent_vm: one")
	expect(t, testkit.Run(t, "check", s.dir), 0)
	s.object("NestedProvisioningPolicy", "limits", "max_containers_per_vm: 1")
	expect(t, testkit.Run(t, "check", s.dir), 1, `stack\.yaml:16:`, "max_containers_per_vm")
	for _, number := range []string{"1.5", "-1"} {
		s.object("MultiTierDeployment", "stack", deployment("one", "", "", "", "{name: web, image: nginx, parent_vm: one, memory_mb: "+number+"}"))
		expect(t, testkit.Run(t, "check", s.dir), 1, `stack\.yaml:11:`, `spec\.containers\[0\]\.memory_mb`)
	}
}
