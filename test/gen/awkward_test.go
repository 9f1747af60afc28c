package gen_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"davit.dev/davit/internal/testkit"
)

const awkwardCRD = "testdata/awkward.yaml"

var validSpecs = []string{
	`{}`,
	`{class: x, default: 0, length: "e\u0301😀", std: a, String: "", Check: -3, deepCopy: false, "-": x, größe: 1}`,
	`{Limits: {a: 1}, limits: {b: 2}, listing: {c: true}, max-age: 2147483647, maxAge: 9007199254740993}`,
	`{odd: {"a,b": x, "c` + "`" + `d": x, 'e"f': x, "%{x}": x}}`,
	`{mode: ""}`, `{mode: "%{x}"}`, `{mode: '\(x)'}`, `{mode: 'q"'}`, `{mode: if}`, `{mode: "1"}`,
	`{level: -1, ratio: 0.75, search: ab1c, anchored: "aB&\r", when: "2024-02-29T10:00:00.120+02:00"}`,
	`{port: 8589934592}`, `{port: http}`,
	`{matrix: [[[{x: 1.5}, {}], []], []], pools: {a.b: {size: 0}}, tables: {a: [], b: [x, null]}}`,
	`{pools: {}, tags: [], bag: {}, free: []}`,
	`{free: {a: [1, "1", null, {b: 9007199254740993}]}, bag: {default: 1, x.y: null}}`, `{free: 3}`,
	`{partly: {known: 1}}`, `{partly: {known: 1, other: {deep: [true]}}}`, `{partly: {child: {b: 1}}}`,
	`{inner: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: b}}}`,
	`{cleared: null}`, `{sides: [left]}`,
	`{tags: [a, b], ports: [{port: 1}, {port: 1, protocol: UDP}], target: {selector: {}}}`,
	`{address: {value: 10.0.0.1}}`, `{address: {type: IP, value: "fe80::1"}}`, `{address: {type: Name, value: host}}`,
	`{payment: {cash: 0}}`, `{expiry: {at: now}}`,
	`{length: "🇩🇪"}`, `{length: "a\r\n"}`, `{label: "é 1"}`, `{control: "\ue000"}`, `{blank: "\u00a0"}`, `{day: "2024-02-29"}`,
	`{route: ""}`, `{route: ` + strings.Repeat("aB😀c", 1000) + `}`, `{replicas: 0}`, `{source: {host: 10.0.0.1}}`, `{source: {trusted: true}}`,
}

var invalidSpecs = []string{
	`{clas: x}`, `{default: 1.5}`, `{default: "1"}`, `{length: "😀"}`, `{length: abcd}`, `{std: c}`, `{Check: 3}`, `{Check: -4}`,
	`{limits: {a: 1}}`, `{max-age: 2147483648}`, `{mode: x}`, `{level: 1}`, `{ratio: 0.3}`,
	`{search: "b٣"}`, `{anchored: "ab\n"}`, `{anchored: "é1"}`, `{when: yesterday}`, `{port: 0}`, `{port: "80"}`, `{port: true}`,
	`{matrix: [[{}]]}`, `{pools: {a: {}}}`, `{pools: {a: {size: 1}, b: {size: 1}, c: {size: 1}}}`, `{tables: {a: [1]}}`,
	`{bag: 3}`, `{partly: {known: x}}`, `{inner: {kind: ConfigMap}}`, `{tags: [a, a]}`, `{ports: [{port: 1}, {port: 1}]}`,
	`{target: {}}`, `{address: {value: host}}`, `{address: {type: IP, value: "1:::2"}}`, `{payment: {}}`, `{payment: {cash: 1, card: x}}`,
	`{length: "a\u0301\u0302\u0303"}`, `{length: "🇩🇪🇩🇪"}`, `{label: "é!"}`, `{label: ` + strings.Repeat("é", 257) + `}`,
	`{control: a}`, `{blank: " "}`, `{day: "2024"}`, `{day: "1999-01-01"}`, `{scale: 2}`,
	`{route: ` + strings.Repeat("c", 3000) + `a}`, `{route: ` + strings.Repeat("c", 3000) + `ab}`, `{replicas: -1}`, `{replicas: 2147483648}`, `{source: {}}`,
	`{expiry: {at: x}}`, `{sides: [left, null]}`,
}

func TestAwkwardSchemas(t *testing.T) {
	kinds, _ := kindsIn(t, awkwardCRD)
	var trials []trial
	add := func(rest string) {
		var value object
		if err := yaml.Unmarshal([]byte(`{apiVersion: awk-ward.example.com/v1, kind: Gadget, `+rest+`}`), &value); err != nil {
			t.Fatal(err)
		}
		trials = append(trials, trial{kinds[kindName(value)], value, len(trials) < len(validSpecs)})
	}
	for _, spec := range validSpecs {
		add(`metadata: {name: g}, output: x, explicitNull: x, String: x, getName: x, spec: ` + spec)
	}
	for _, spec := range invalidSpecs {
		add(`metadata: {name: g}, spec: ` + spec)
	}
	add(`metadata: {name: far-too-long}`)

	t.Run("the server agrees with the cases", func(t *testing.T) {
		t.Parallel()
		var values []object
		for _, trial := range trials {
			values = append(values, trial.value)
		}
		for i, valid := range validity(t, values, awkwardCRD) {
			if valid != trials[i].valid {
				t.Errorf("valid is %v of %s", valid, toJSON(values[i]))
			}
		}
	})
	for target := range targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			for i, got := range send(t, target, trials, awkwardCRD) {
				if want := toJSON(trials[i].value); i < len(validSpecs) && toJSON(got.value) != want {
					t.Errorf("%.700s\n got %s\nwant %s", got.refusal, toJSON(got.value), want)
				} else if i >= len(validSpecs) && target != "go" && got.refusal == "" {
					t.Errorf("let through %s", want)
				}
			}
		})
	}
	t.Run("go vet", func(t *testing.T) {
		t.Parallel()
		vetGo(t, generate(t, "go", awkwardCRD))
	})
}

func TestExamplesBesideTheCRDsComeBackEqual(t *testing.T) {
	paths := append(reportCases(t), testkit.Shared(t, "corpus", "seeds", "restate"))
	kinds, others := kindsIn(t, paths...)
	var trials []trial
	for _, value := range slices.DeleteFunc(others, func(value object) bool { return kinds[kindName(value)] == nil }) {
		trials = append(trials, trial{kinds[kindName(value)], value, true})
	}
	for target := range targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			for i, got := range send(t, target, trials, paths...) {
				if want := toJSON(trials[i].value); toJSON(got.value) != want {
					t.Errorf("%.700s\n got %s\nwant %s", got.refusal, toJSON(got.value), want)
				}
			}
		})
	}
}

func TestPklEnumTakesAWholeFloat(t *testing.T) {
	t.Parallel()
	config := testkit.Write(t, filepath.Join(generate(t, "pkl", awkwardCRD), "config.pkl"), `amends "awk-ward.example.com/v1/Gadget.pkl"; spec { scale = 1.0 }`)
	if got := succeed(t, exec.Command(testkit.Program(t, "pkl"), "eval", config)); !strings.Contains(got, "scale: 1.0") {
		t.Error(got)
	}
}

func TestGoTypesWorkWithALiveClient(t *testing.T) {
	t.Parallel()
	kubeconfig := testkit.StartSandbox(t, "--bare")
	succeed(t, testkit.Command(t, "apply", "--kubeconfig", kubeconfig, awkwardCRD))
	dir := generate(t, "go", awkwardCRD, "--builtin", "ConfigMap")
	testkit.Write(t, filepath.Join(dir, "main.go"), testkit.Read(t, "testdata/client/main.go"))
	succeed(t, goCommand(t, dir, "run", "-ldflags=-s -w", ".", kubeconfig))
}

func TestNickelCountsAKeptNullAsPresent(t *testing.T) {
	t.Parallel()
	kinds, _ := kindsIn(t, awkwardCRD)
	gadget := func(expiry string, valid bool) trial {
		value := parseOutcome(`{"apiVersion": "awk-ward.example.com/v1", "kind": "Gadget", "metadata": {"name": "g"}, "spec": {"expiry": ` + expiry + `}}`).value
		return trial{kinds[kindName(value)], value, valid}
	}
	trials := []trial{gadget(`{"at": null}`, true), gadget(`{"at": null, "after": "x"}`, false)}
	for i, got := range send(t, "nickel", trials, awkwardCRD) {
		if (got.refusal == "") != trials[i].valid {
			t.Errorf("%s: refusal %q", toJSON(trials[i].value), got.refusal)
		}
	}
}

func TestNickelDefaultsAndTags(t *testing.T) {
	t.Parallel()
	const config = `({ metadata.name = "g", spec = { std = 'a, ports = [{ port = 1 }] } } | (import "awk-ward.example.com/v1/Gadget.ncl").Gadget).spec`
	for want, args := range map[string][]string{
		`{"ports":[{"port":1}],"std":"a"}`:                                   {awkwardCRD},
		`{"cleared":"full","ports":[{"port":1,"protocol":"TCP"}],"std":"a"}`: {awkwardCRD, "--defaults"},
	} {
		path := testkit.Write(t, filepath.Join(generate(t, "nickel", args...), "config.ncl"), config)
		if got := toJSON(parseOutcome(succeed(t, exec.Command(testkit.Program(t, "nickel"), "export", path))).value); got != want {
			t.Errorf("%v: got %s, want %s", args, got, want)
		}
	}
}
