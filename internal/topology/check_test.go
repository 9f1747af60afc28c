package topology

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/document"
)

const sound = `
name: shop
parent_vms: [one, two]
networks:
- {name: app, subnet: 10.1.0.0/24, gateway: 10.1.0.1, dhcp_start: 10.1.0.100, dhcp_end: 10.1.0.199}
- {name: wide, type: overlay, subnet: 10.2.0.0/24}
volumes:
- {name: data, mount_path: /data}
nested_vms:
- {name: outer, parent_vm: one, networks: [app], static_ip: 10.1.0.5, volumes: [data]}
- {name: inner, parent_vm: outer, networks: [app], cpu: 1, memory_mb: 1024, disk_gb: 10}
containers:
- {name: web, image: nginx, parent_vm: one, expose_ports: [{container: 80}]}
- {name: db, image: postgres, parent_vm: outer, volumes: [{name: data}]}
`

func contentOf(t testing.TB, spec string) map[string]any {
	t.Helper()
	var value map[string]any
	if err := yaml.Unmarshal([]byte(spec), &value); err != nil {
		t.Fatal(err)
	}
	return map[string]any{"apiVersion": provision.APIVersion, "kind": provision.KindDeployment, "metadata": map[string]any{"name": "shop"}, "spec": value}
}

func edited(t *testing.T, old, new string) map[string]any {
	t.Helper()
	if !strings.Contains(sound, old) {
		t.Fatalf("no %q to replace", old)
	}
	return contentOf(t, strings.Replace(sound, old, new, 1))
}

func TestEachBrokenRuleIsFoundAtItsField(t *testing.T) {
	if _, found, err := Read(contentOf(t, sound), Surroundings{}); err != nil || len(found) > 0 {
		t.Fatal(found, err)
	}
	for _, c := range [][4]string{
		{"parent_vm: one, expose", "parent_vm: three, expose", "containers[0].parent_vm", "unknown-parent"},
		{"outer, parent_vm: one", "outer, parent_vm: inner", "nested_vms[0].parent_vm", "parent-cycle"},
		{"inner, parent_vm: outer", "inner, parent_vm: inner", "nested_vms[1].parent_vm", "parent-cycle"},
		{"name: web", "name: Outer", "containers[0].name", "duplicate-name"},
		{"name: web", "name: two", "containers[0].name", "duplicate-name"},
		{"name: wide", "name: app", "networks[1].name", "duplicate-name"},
		{"mount_path: /data", `mount_path: /data, type: cifs, host: h, path: p, username: "Doe, J"`, "volumes[0].username", "invalid-value"},
		{"name: web", `name: "a;b"`, "containers[0].name", "invalid-name"},
		{"networks: [app], cpu", "networks: [ap], cpu", "nested_vms[1].networks[0]", "unknown-network"},
		{"networks: [app], cpu", "networks: [], cpu", "nested_vms[1].networks", "required"},
		{"[{name: data}]", "[{name: date}]", "containers[1].volumes[0]", "unknown-volume"},
		{"[{name: data}]", "[{name: data}, {name: data}]", "containers[1].volumes[1]", "mount-clash"},
		{"[{name: data}]", "[{name: data, mount_path: /etc/hosts}]", "containers[1].volumes[0]", "mount-clash"},
		{"10.2.0.0/24", "10.0.0.0/15", "networks[1].subnet", "subnet-overlap"},
		{"10.2.0.0/24", "10.2.0.1/24", "networks[1].subnet", "invalid-address"},
		{"10.2.0.0/24", "127.0.0.0/24", "networks[1].subnet", "invalid-address"},
		{"10.2.0.0/24", `"fd00::/64"`, "networks[1].subnet", "policy-limit"},
		{"gateway: 10.1.0.1", "gateway: 10.3.0.1", "networks[0].gateway", "outside-subnet"},
		{"gateway: 10.1.0.1", "gateway: 10.1.0.150", "networks[0].gateway", "inside-dhcp-range"},
		{"dhcp_end: 10.1.0.199", "dhcp_end: 10.1.0.101", "networks[0].subnet", "subnet-full"},
		{"10.1.0.5", "10.1.0.255", "nested_vms[0].static_ip", "outside-subnet"},
		{"10.1.0.5", "10.1.0.100", "nested_vms[0].static_ip", "inside-dhcp-range"},
		{"10.1.0.5", "10.1.0.1", "nested_vms[0].static_ip", "address-clash"},
		{"cpu: 1,", "cpu: 1, static_ip: 10.1.0.5,", "nested_vms[1].static_ip", "address-clash"},
		{"{container: 80}", "{container: 80}, {container: 81, host: 80}", "containers[0].expose_ports[1]", "port-clash"},
		{"{container: 80}", "{container: 22}", "containers[0].expose_ports[0]", "port-clash"},
		{"{container: 80}", "{container: 4789, udp: 1}", "containers[0].expose_ports[0]", "port-clash"},
		{"cpu: 1,", "cpu: 3,", "nested_vms[1].cpu", "outgrows-parent"},
		{"memory_mb: 1024", "memory_mb: 1600", "containers[1].memory_mb", "outgrows-parent"},
		{"disk_gb: 10", "disk_gb: 21", "nested_vms[1].disk_gb", "outgrows-parent"},
		{"mount_path: /data", "mount_path: /data, type: host, path: /srv, from_snapshot: old", "volumes[0].from_snapshot", "not-applicable"},
		{"name: web", "name: a-_b", "containers[0].name", "invalid-name"},
		{"name: wide", "name: web, rules: [{source: web}]", "networks[1].rules[0].source", "ambiguous-name"},
		{"dhcp_end: 10.1.0.199}\n- {name: wide, type: overlay", "rules: [{source: wide}]}\n- {name: wide, type: host", "networks[0].rules[0].source", "not-applicable"},
		{"containers:\n- {name: web, image: nginx, parent_vm: one, expose_ports: [{container: 80}]}", "strategy: canary\ncontainers:", "strategy", "not-applicable"},
		{"static_ip", "extra_disks: [{size_gb: 1}, {id: 1, size_gb: 1}], static_ip", "nested_vms[0].extra_disks[1]", "duplicate-name"},
		{"static_ip", "nested_virt: false, static_ip", "nested_vms[1].parent_vm", "nested-virt"},
		{"static_ip", "cpu: 17, static_ip", "nested_vms[0].cpu", "policy-limit"},
		{"static_ip", "memory_mb: 32769, static_ip", "nested_vms[0].memory_mb", "policy-limit"},
		{"static_ip", "disk_gb: 501, static_ip", "nested_vms[0].disk_gb", "policy-limit"},
		{"cpu: 1,", "cpu: 1, volumes: [data],", "volumes[0].name", "shared-disk"},
		{"type: overlay", "type: overlay, vlan_id: 4", "networks[1].vlan_id", "not-applicable"},
		{"type: overlay", "type: host, latency_ms: 4", "networks[1].latency_ms", "not-applicable"},
		{"type: overlay", "rules: [{source: nobody}]", "networks[1].rules[0].source", "unknown-name"},
		{"type: overlay", "rules: [{port_range: 9-1}]", "networks[1].rules[0].port_range", "invalid-value"},
		{"mount_path: /data", "mount_path: /data, type: host", "volumes[0].path", "required"},
		{"mount_path: /data", "mount_path: /data, type: nfs, path: /x", "volumes[0].host", "required"},
		{"mount_path: /data", "mount_path: /data, type: cloud", "volumes[0].bucket", "required"},
		{"mount_path: /data", "mount_path: /data, bucket: b", "volumes[0].bucket", "not-applicable"},
		{"mount_path: /data", `mount_path: "/a,dst=/etc"`, "volumes[0].mount_path", "invalid-value"},
		{"mount_path: /data", `mount_path: /data, mount_mode: "9"`, "volumes[0].mount_mode", "invalid-value"},
		{"image: nginx", "image: --privileged", "containers[0].image", "invalid-value"},
		{"image: postgres", "image: postgres, disk_gb: 11", "containers[1].disk_gb", "outgrows-parent"},
		{"image: nginx", "image: nginx, health_check: {path: /}", "containers[0].health_check", "invalid-value"},
		{"image: nginx", "image: nginx, health_check: {command: x, timeout: soon}", "containers[0].health_check.timeout", "invalid-value"},
		{"volumes:\n", "volumes:\n" + strings.Repeat("- {}\n", 1000), "volumes", "too-large"},
		{"type: overlay", "rules: [" + strings.Repeat("{}, ", 1001) + "]", "networks", "too-large"},
		{"name: shop", "name: shop\nreplicas: 2501", "containers", "too-large"},
		{"name: shop", "name: shop\ndescription: " + strings.Repeat("x", 1<<20), "", "too-large"},
	} {
		_, found, err := Read(edited(t, c[0], c[1]), Surroundings{})
		found = slices.DeleteFunc(found, func(p Problem) bool { return p.Warning })
		if err != nil || len(found) != 1 || found[0].Field != strings.TrimSuffix("spec."+c[2], ".") || found[0].Rule != c[3] {
			t.Errorf("%.60s: got %v, %v; want %s at %s alone", c[1], found, err, c[3], c[2])
		}
	}
}

func TestPolicyLimitsAndDefaultTypes(t *testing.T) {
	for field, lower := range map[string]func(*provision.Policy){
		"max_nesting_depth":     func(p *provision.Policy) { p.MaxNestingDepth = 1 },
		"max_vms_per_parent":    func(p *provision.Policy) { p.MaxVMsPerParent = 0 },
		"max_containers_per_vm": func(p *provision.Policy) { p.MaxContainersPerVM = 0 },
		"enable_vlan_tagging":   func(p *provision.Policy) { p.DefaultNetworkType = "vlan" },
		"type nfs needs host":   func(p *provision.Policy) { p.DefaultVolumeType = "nfs" },
	} {
		policy := provision.DefaultPolicy()
		lower(&policy)
		// The server fills in the types that were left out.
		stored, _ := Prepare(contentOf(t, sound), false)
		entries(stored, "networks")[0]["type"], entries(stored, "volumes")[0]["type"] = "bridge", "local"
		if _, found, _ := Read(stored, Surroundings{Policy: &policy}); !strings.Contains(strings.Join(Errors(found), "\n"), field) {
			t.Errorf("nothing about %s in %v", field, found)
		}
	}
}

func TestChangesThatLoseData(t *testing.T) {
	old := contentOf(t, sound)
	if lost := Replacements(old, edited(t, "cpu: 1,", "cpu: 1, from_golden_image: gold,")); len(lost) != 1 || !strings.Contains(lost[0], "inner") {
		t.Errorf("an image change loses %v", lost)
	}
	moved := edited(t, "outer, parent_vm: one", "outer, parent_vm: two")
	if lost := Replacements(old, moved); len(lost) != 2 {
		t.Errorf("moving a VM that holds another loses %v", lost)
	}
	if found := CheckUpdate(old, moved); len(found) != 1 || found[0].Rule != "data-left-behind" {
		t.Errorf("moving a volume's user: %v", found)
	}
	plan, _ := modelOf(t, sound).Plan(nil)
	var observed []Observed
	for _, child := range plan.Children {
		observed = append(observed, Observed{Child: child})
	}
	for _, recreate := range []bool{false, true} {
		stored, _ := Prepare(moved, recreate)
		m, _, _ := Read(stored, Surroundings{})
		if _, err := m.Plan(observed); (err == nil) != recreate {
			t.Errorf("moving a VM, with recreate %t: %v", recreate, err)
		}
	}
	if lost := Replacements(old, edited(t, "cpu: 1,", "cpu: 2,")); lost != nil {
		t.Errorf("a CPU change loses %v", lost)
	}
	for _, c := range [][3]string{{"disk_gb: 10", "disk_gb: 9", "spec.nested_vms[1].disk_gb"}, {"mount_path: /data", "mount_path: /data, size_gb: 9", "spec.volumes[0].size_gb"}} {
		if found := CheckUpdate(old, edited(t, c[0], c[1])); len(found) != 1 || found[0].Field != c[2] {
			t.Errorf("%s: %v", c[1], found)
		}
		if found := CheckUpdate(edited(t, c[0], c[1]), old); found != nil {
			t.Errorf("growing from %s: %v", c[1], found)
		}
	}
}

func TestPrepareMovesPasswordsAndIsRepeatable(t *testing.T) {
	content := edited(t, "mount_path: /data", "mount_path: /data, type: cifs, host: h, path: p, username: u, password: hunter2")
	stored, secrets := Prepare(content, true)
	if data, _ := json.Marshal(stored); strings.Contains(string(data), "hunter2") || len(secrets) != 1 || document.Field[string](secrets[0], "data", "password") != "aHVudGVyMg==" ||
		entries(stored, "volumes")[0]["password_secret"] != document.Field[string](secrets[0], "metadata", "name") {
		t.Fatalf("%s, %v", data, secrets)
	}
	if again, _ := Prepare(content, true); !reflect.DeepEqual(again, stored) || entries(content, "volumes")[0]["password"] != "hunter2" {
		t.Error("a second run differs, or the input has changed")
	}
}

func TestGoDefaultsAreTheServers(t *testing.T) {
	compare := func(plural, list string, typed any) {
		data, err := crds.FS.ReadFile(plural + "." + provision.Group + ".yaml")
		var definition map[string]any
		if err != nil || yaml.Unmarshal(data, &definition) != nil || json.Unmarshal([]byte("{}"), typed) != nil {
			t.Fatal(plural, err)
		}
		node := definition["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)
		for _, key := range strings.Fields("schema openAPIV3Schema properties spec properties " + list) {
			node = node[key].(map[string]any)
		}
		ours, _ := provision.Decode[map[string]any](typed)
		for name, property := range node {
			want, got := property.(map[string]any)["default"], ours[name]
			if got != want && (want != nil || got != "") {
				t.Errorf("%s %s %s: Go has %v, and the definition %v", plural, list, name, got, want)
			}
		}
	}
	compare("multitierdeployments", "", &provision.Deployment{})
	compare("multitierdeployments", "networks items properties", &provision.Network{})
	compare("multitierdeployments", "volumes items properties", &provision.Volume{})
	compare("multitierdeployments", "nested_vms items properties", &provision.VM{})
	compare("multitierdeployments", "containers items properties", &provision.Container{})
	compare("networkpolicies", "", &provision.NetworkPolicy{})
	compare("volumesnapshots", "", &provision.Snapshot{})
	compare("nestedprovisioningpolicies", "", &provision.Policy{})
}

// FuzzRead holds that whatever passes the check can be planned.
func FuzzRead(f *testing.F) {
	f.Add(sound)
	f.Add(strings.Replace(sound, "type: overlay", "type: host", 1))
	f.Fuzz(func(t *testing.T, spec string) {
		var value map[string]any
		if yaml.Unmarshal([]byte(spec), &value) != nil {
			return
		}
		m, found, err := Read(map[string]any{"spec": value}, Surroundings{})
		if err != nil || len(Errors(found)) > 0 || m.Replicas < 0 || m.Replicas > 1000 {
			return // the schema bounds replicas
		}
		if _, err := m.Plan(nil); err != nil {
			t.Error(err)
		}
	})
}
