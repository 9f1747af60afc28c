package gen_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func restateCRD(t *testing.T) string {
	return testkit.Shared(t, "corpus", "seeds", "restate", "restateclusters.yaml")
}

// publishedModule is the Pkl module that the Restate operator ships.
func publishedModule(t *testing.T) string {
	return strings.SplitN(testkit.Read(t, testkit.Shared(t, "seeds", "003_b106ff9b6c9d5ac0.txt")), "\n", 3)[2]
}

// declarations lists a module's imports, classes and properties, each after the words of its doc comment.
func declarations(module string) (found []string) {
	module, _, _ = strings.Cut(module[strings.Index(module, "\nmodule "):], "\noutput {")
	var doc []string
	for line := range strings.Lines(module) {
		if text, isDoc := strings.CutPrefix(strings.TrimSpace(line), "///"); isDoc {
			doc = append(doc, strings.Fields(text)...)
		} else if text != "" {
			found, doc = append(found, strings.Join(append(doc, text), " ")), nil
		}
	}
	return found
}

func TestRestateModuleMatchesThePublishedOne(t *testing.T) {
	t.Parallel()
	// What the published module loses: list keys, integer widths and formats.
	want := declarations(strings.NewReplacer(
		"Listing<EnvVar>?", "Listing<EnvVar>(this.isDistinctBy((it) -> it.name))?", "replicas: Int?", "replicas: Int32?",
		"lastTransitionTime: String?", "lastTransitionTime: String(isDateTime(this))?", ">= 1.0", ">= 1",
	).Replace(publishedModule(t)))
	got := declarations(testkit.Read(t, filepath.Join(generate(t, "pkl", restateCRD(t), "--pkl-k8s", "1.0.1"), "restate.dev/v1/RestateCluster.pkl")))
	for _, list := range [][]string{want, got} {
		slices.Sort(list[2:12]) // the imports
	}
	if len(got) != len(want) {
		t.Errorf("%d declarations, want %d", len(got), len(want))
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf(" got %s\nwant %s", got[i], want[i])
		}
	}
}

// standInPackage fills a package cache with just enough of pkl-k8s for a module's imports.
func standInPackage(t *testing.T, module string) (cache string) {
	t.Helper()
	sources := map[string]string{
		"K8sResource.pkl": "abstract module K8sResource\nfixed apiVersion: String\nfixed kind: String\noutput { renderer = new YamlRenderer {} }",
		"ObjectMeta.pkl":  "name: String?", "EnvVar.pkl": "name: String\nvalue: String?",
		"ResourceRequirements.pkl": "requests: Mapping<String, String|DataSize>?",
		"PodSpec.pkl":              "class Affinity\nclass PodDNSConfig\nclass Container\nclass TopologySpreadConstraint",
		"NetworkPolicy.pkl":        "class NetworkPolicyEgressRule\nclass NetworkPolicyPeer",
	}
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	var uri string
	for _, match := range regexp.MustCompile(`"package://(.+)#/(.+)"`).FindAllStringSubmatch(module, -1) {
		file, err := files.Create(match[2])
		if err != nil {
			t.Fatal(err)
		}
		uri = match[1]
		_, _ = file.Write([]byte(sources[filepath.Base(match[2])]))
	}
	if err := files.Close(); err != nil {
		t.Fatal(err)
	}
	cache = t.TempDir()
	stem := filepath.Join(cache, "package-2", uri, filepath.Base(uri))
	testkit.Write(t, stem+".zip", archive.String())
	testkit.Write(t, stem+".json", toJSON(object{
		"name": "k8s", "packageUri": "package://" + uri, "version": "1.0.1", "packageZipUrl": "https://localhost:1/k8s.zip",
		"packageZipChecksums": object{"sha256": fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))}, "dependencies": object{}, "authors": []string{},
	}))
	return cache
}

func TestOneConfigurationWorksWithEachRestateModule(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "pkl")
	const path = "restate.dev/v1/RestateCluster.pkl"
	cache, config := standInPackage(t, publishedModule(t)), testkit.Read(t, filepath.Join(testkit.Root(), "examples/restate-pkl/cluster.pkl"))
	var rendered []string
	for _, module := range []string{
		publishedModule(t),
		testkit.Read(t, filepath.Join(generate(t, "pkl", restateCRD(t)), path)),
		testkit.Read(t, filepath.Join(generate(t, "pkl", restateCRD(t), "--pkl-k8s", "1.0.1"), path)),
	} {
		dir := t.TempDir()
		testkit.Write(t, filepath.Join(dir, "gen", path), module)
		davit := func(config string, args ...string) testkit.Result {
			testkit.Write(t, filepath.Join(dir, "cluster.pkl"), config)
			cmd := testkit.Command(t, append(args, dir)...)
			cmd.Env = append(cmd.Env, "DAVIT_PKL_FLAGS=--cache-dir "+cache)
			return testkit.Finish(t, cmd)
		}
		rendered = append(rendered, davit(config, "render").Stdout)
		if result := davit(config, "check", "--crds", restateCRD(t)); result.Status != 0 {
			t.Errorf("a good configuration: %s", result.Output())
		}
		result := davit(strings.Replace(config, "replicas = 3", "replicas = -5000000000", 1), "check", "--crds", restateCRD(t))
		if result.Status != 1 || !strings.Contains(result.Stdout, "cluster.pkl") || !strings.Contains(result.Stdout, "replicas") {
			t.Errorf("too few replicas: %s", result.Output())
		}
	}
	if !strings.Contains(rendered[0], "memory: 2Gi") || len(slices.Compact(rendered)) != 1 {
		t.Errorf("want one rendering, with the memory in it:\n%s", strings.Join(rendered, "\n"))
	}
}

func TestExamplesRunFromCRDToSandbox(t *testing.T) {
	for language, file := range map[string]string{"pkl": "cluster.pkl", "nickel": "cluster.ncl"} {
		for _, source := range []string{"its own CRD", "the operator's CRD"} {
			t.Run(language+" with "+source, func(t *testing.T) {
				t.Parallel()
				testkit.Program(t, language)
				dir, crds := t.TempDir(), "crds"
				if source != "its own CRD" {
					crds = restateCRD(t)
				}
				if err := os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "examples", "restate-"+language))); err != nil {
					t.Fatal(err)
				}
				var output string
				for _, args := range [][]string{{"gen", language, crds, "--out", "gen"}, {"apply", "--sandbox", "--crds", crds, file}} {
					cmd := testkit.Command(t, args...)
					cmd.Dir = dir
					output = succeed(t, cmd)
				}
				if !strings.Contains(output, "RestateCluster orders") {
					t.Errorf("the cluster was not applied:\n%s", output)
				}
			})
		}
	}
}
