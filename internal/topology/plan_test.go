package topology

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"davit.dev/davit/api/provision"
)

func modelOf(t testing.TB, spec string) *Model {
	t.Helper()
	m, found, err := Read(contentOf(t, spec), Surroundings{})
	if err != nil || len(Errors(found)) > 0 {
		t.Fatal(found, err)
	}
	return m
}

// world stands in for the children's controllers.
type world []Observed

// follow writes a plan. Nothing becomes ready, or goes, until it takes a step of its own.
func (w *world) follow(t *rapid.T, m *Model) *Plan {
	plan, err := m.Plan(*w)
	if err != nil {
		t.Fatal(err)
	}
	for i := range *w {
		child := &(*w)[i]
		child.Deleting = child.Deleting || !slices.ContainsFunc(plan.Children, func(c Child) bool { return c.Ref == child.Ref })
	}
	for _, child := range plan.Children {
		if at := slices.IndexFunc(*w, func(o Observed) bool { return o.Ref == child.Ref }); at < 0 {
			*w = append(*w, Observed{Child: child})
		} else if !(*w)[at].Deleting && !reflect.DeepEqual((*w)[at].Spec, child.Spec) {
			(*w)[at].Spec, (*w)[at].Ready = child.Spec, false
		}
	}
	return plan
}

func TestRolloutsKeepServingInAnyOrderOfEvents(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		strategy := rapid.SampledFrom([]string{"rolling", "blue_green", "canary"}).Draw(t, "strategy")
		replicas := rapid.IntRange(1, 4).Draw(t, "replicas")
		mounts := rapid.SampledFrom([]string{"", "{name: data}"}).Draw(t, "mounts")
		onlyWriter := replicas == 1 && mounts != ""
		var w world
		var serving []string
		run := func(tag string, floor int) {
			m := modelOf(outer, fmt.Sprintf(`{name: shop, parent_vms: [one], networks: [{name: app, subnet: 10.1.0.0/28}], replicas: %d, strategy: %s,
				volumes: [{name: data, mount_path: /data}],
				containers: [{name: web, image: web, tag: %s, parent_vm: one, expose_ports: [{container: 80}], volumes: [%s]}]}`, replicas, strategy, tag, mounts))
			if onlyWriter && tag != "bad" {
				floor = 0 // connections wait during the hand-over
			}
			for {
				plan := w.follow(t, m)
				var busy []int
				writers := 0
				for i, child := range w {
					if child.Spec.Container != nil && !child.Spec.Container.Trial {
						writers++
					}
					broken := child.Spec.Container != nil && child.Spec.Container.Config.Tag == "bad"
					if child.Deleting || !broken && (!child.Ready || child.ReadyFor == 0) {
						busy = append(busy, i)
					}
					if child.Deleting && slices.Contains(serving, child.Name) {
						t.Fatalf("%s is being removed while it gets traffic", child.Name)
					}
				}
				if onlyWriter && writers > 1 || strings.Contains(strings.Join(serving, " "), "trial") {
					t.Fatalf("%d containers have the volume, and %v serve", writers, serving)
				}
				if len(busy) == 0 {
					if stuck := len(plan.Pending) > 0; stuck != (tag == "bad") {
						t.Fatalf("%s ends with %v", tag, plan.Pending)
					}
					return
				}
				switch at := rapid.SampledFrom(busy).Draw(t, "next"); {
				case w[at].Deleting:
					w = slices.Delete(w, at, at+1)
				case w[at].Ready:
					w[at].ReadyFor = time.Hour
				default:
					w[at].Ready, w[at].Working, w[at].Proven = true, true, true
					if filtering := w[at].Spec.Firewall; filtering != nil {
						serving = filtering.Serving
					}
				}
				if len(serving) < floor {
					t.Fatalf("only %v serve on the way to %s", serving, tag)
				}
			}
		}
		run("first", 0)
		run("second", replicas)
		good := slices.Clone(serving)
		if len(good) != replicas {
			t.Fatalf("%v serve after an upgrade", good)
		}
		run("bad", replicas)
		if !slices.Equal(serving, good) {
			t.Fatalf("%v serve after a bad version, and %v did before", serving, good)
		}
		run("third", replicas)
	})
}

func TestAddressesAreDistinctAndStay(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		var w world
		before := map[string]netip.Prefix{}
		for range 3 {
			var vms []string
			for _, number := range rapid.SliceOfNDistinct(rapid.IntRange(0, 9), 1, 5, rapid.ID).Draw(t, "vms") {
				vms = append(vms, fmt.Sprintf("{name: vm%d, parent_vm: one, networks: [app]}", number))
			}
			spec := "{name: shop, parent_vms: [one], networks: [{name: app, subnet: 10.1.0.0/28}], nested_vms: [" + strings.Join(vms, ", ") + "]}"
			plan := w.follow(t, modelOf(outer, spec))
			w = slices.DeleteFunc(w, func(o Observed) bool { return o.Deleting })
			content := contentOf(outer, spec)
			content["status"] = map[string]any{"moved": plan.Moved}
			tree, _ := Tree(content)
			now, taken := map[string]netip.Prefix{}, map[netip.Addr]bool{netip.MustParseAddr("10.1.0.1"): true}
			for _, child := range plan.Children {
				if child.Kind != provision.KindVM {
					continue
				}
				name, address := child.Spec.Name, child.Spec.VM.Links[0].Address
				if was, had := before[name]; taken[address.Addr()] || had && was != address || !strings.Contains(tree, fmt.Sprintf("%s  %s ", name, address.Addr())) {
					t.Fatalf("%s has %s, after %v, in\n%s", name, address, before, tree)
				}
				now[name], taken[address.Addr()] = address, true
			}
			before = now
		}
	})
}

func TestEveryNeedIsPlannedAndNoneIsCircular(t *testing.T) {
	plan, err := modelOf(t, sound).Plan(nil)
	if err != nil {
		t.Fatal(err)
	}
	ready := map[provision.Ref]bool{}
	for range plan.Children {
		for _, child := range plan.Children {
			ready[child.Ref] = !slices.ContainsFunc(slices.Concat(child.Spec.Needs, child.Spec.After), func(ref provision.Ref) bool { return !ready[ref] })
		}
	}
	for ref, is := range ready {
		if !is {
			t.Errorf("%v can never start", ref)
		}
	}
}

func TestExtraDisksOfAnInnerVMLieOnTheHost(t *testing.T) {
	plan, err := modelOf(t, strings.Replace(sound, "disk_gb: 10", "disk_gb: 10, extra_disks: [{id: 7, size_gb: 100}]", 1)).Plan(nil)
	if err != nil {
		t.Fatal(err)
	}
	var holders []string
	disks := map[string]provision.Attachment{}
	for _, child := range plan.Children {
		if v := child.Spec.Volume; v != nil && v.Config.Type == provision.TypeDisk && v.MountPoint == "" && v.Config.SizeGB == 100 {
			holders = append(holders, child.Spec.Parent.Machine())
		}
		if vm := child.Spec.VM; vm != nil && len(vm.Config.ExtraDisks) == 0 {
			disks[child.Spec.Name] = vm.Attachments[0]
		}
	}
	if !slices.Equal(holders, []string{"one", "outer"}) || disks["inner"].Serial != "extra-7" || disks["outer"].ID != disks["inner"].ID {
		t.Errorf("the disk is on %v, and the VMs get %+v", holders, disks)
	}
}

func TestRestoringADirectoryWaitsForItsUsers(t *testing.T) {
	plan := func(fields string, w world) (children world, awaits bool) {
		plan, err := modelOf(t, `{name: shop, parent_vms: [one], volumes: [{name: data, type: host, path: /srv, mount_path: /data`+fields+`}],
			containers: [{name: web, image: web, parent_vm: one, volumes: [{name: data}]}]}`).Plan(w)
		if err != nil {
			t.Fatal(err)
		}
		for _, child := range plan.Children {
			children = append(children, Observed{Child: child, Ready: true, Working: true, Proven: true})
		}
		return children, plan.Children[0].Spec.Volume.AwaitsUsers
	}
	w, _ := plan("", nil)
	for step, want := range []bool{true, false, false} {
		var awaits bool
		if w, awaits = plan(", from_snapshot: old", w); awaits != want {
			t.Errorf("at step %d the volume's waiting is %t", step, awaits)
		}
	}
}

func TestOnlyAServerHasATrial(t *testing.T) {
	for fields, want := range map[string]bool{
		"expose_ports: [{container: 80}]":                       true,
		`health_check: {port: "5432"}`:                          true,
		"health_check: {command: work}":                         false,
		`expose_ports: [{container: 80}], restart_policy: "no"`: false,
	} {
		content := edited(t, "image: postgres", "image: postgres, "+fields)
		for _, noTrial := range []string{"false", "true"} {
			content["metadata"] = map[string]any{"annotations": map[string]any{provision.AnnotationNoTrial: noTrial}}
			m, _, _ := Read(content, Surroundings{})
			if got := m.triesFirst(&m.Containers[1]); got != (want && noTrial == "false") {
				t.Errorf("with %s and no-trial %s, a trial is %t", fields, noTrial, got)
			}
		}
	}
}

func TestLongNamesFitContainerd(t *testing.T) {
	stem := strings.Repeat("a", 43) + "-"
	m := modelOf(t, fmt.Sprintf(`{name: shop, parent_vms: [one],
		containers: [{name: %sleft, image: web, parent_vm: one}, {name: %[1]srest, image: web, parent_vm: one},
		{name: %s, image: web, parent_vm: one}]}`, stem, strings.Repeat("b", maxNameLength)))
	plan, err := m.Plan(nil)
	if err != nil {
		t.Fatal(err)
	}
	ids := map[string]bool{}
	for _, child := range plan.Children {
		if child.Spec.Container == nil {
			continue
		}
		ids[child.Spec.ID] = true
		if len(child.Spec.ID+"-trial") > 76 || strings.Contains(child.Spec.ID, "--") {
			t.Errorf("containerd would refuse %s, or its trial", child.Spec.ID)
		}
	}
	if len(ids) != 3 {
		t.Errorf("three containers have the IDs %v", ids)
	}
}

func TestPublishedPort53SparesTheVMsNameServer(t *testing.T) {
	plan, err := modelOf(t, strings.Replace(sound, "{container: 80}", "{container: 53, udp: 1}", 1)).Plan(nil)
	if err != nil {
		t.Fatal(err)
	}
	onOne := func(child Child) bool { return child.Spec.Firewall != nil && child.Spec.Parent.Machine() == "one" }
	rules := plan.Children[slices.IndexFunc(plan.Children, onOne)].Spec.Firewall.Ruleset
	if !strings.Contains(rules, "ip daddr 10.1.0.1 meta l4proto { tcp, udp } th dport 53 accept\nip daddr 127.0.0.0/8 accept\nfib daddr type local jump published") {
		t.Errorf("questions to the gateway reach the published ports:\n%s", rules)
	}
}

func TestGoingBackAfterABadWorkerStartsTheOldVersion(t *testing.T) {
	var w world
	for _, tag := range []string{"good", "bad", "good"} {
		m := modelOf(t, `{name: shop, parent_vms: [one], volumes: [{name: data, mount_path: /data}],
			containers: [{name: worker, image: worker, tag: `+tag+`, parent_vm: one, volumes: [{name: data}]}]}`)
		var running []string
		for range 3 {
			plan, err := m.Plan(w)
			if err != nil {
				t.Fatal(err)
			}
			w, running = nil, nil
			for _, child := range plan.Children {
				c := child.Spec.Container
				works := c == nil || c.Config.Tag != "bad"
				w = append(w, Observed{Child: child, Ready: works, Working: works, Proven: works})
				if c != nil {
					running = append(running, c.Config.Tag)
				}
			}
		}
		if !slices.Equal(running, []string{tag}) {
			t.Errorf("after applying %s, the versions are %v", tag, running)
		}
	}
}
