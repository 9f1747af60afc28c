package check

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"davit.dev/davit/internal/testkit"
)

// dependsOnCluster matches refusals that rest on what one cluster holds or how it is set up.
var dependsOnCluster = regexp.MustCompile(`no PriorityClass with name|RuntimeClass "[^"]*" not found|error looking up service account|` +
	`not configured on this cluster|not configured for dual-stack|failed to allocate IP|already allocated|admin access to devices requires|` +
	`only dynamically provisioned pvc|already marked as default|the object has been modified|error looking up node|- "VolumeName"`)

// trial is one request, and the server's refusal or nil.
type trial struct {
	object  map[string]any
	change  string
	refusal error
}

// TestAgreesWithServer sends seeded mutants of every served kind, as new objects
// and as updates, to the built-in API server and to `davit check`.
func TestAgreesWithServer(t *testing.T) {
	t.Parallel()
	versions, mutants := []string{"1.37"}, 15
	if testkit.Full() {
		versions, mutants = []string{"1.34", "1.35", "1.36", "1.37"}, 60
		t.Run("real-1.34", func(t *testing.T) { differ(t, testkit.StartTestbed(t, "--no-node").Kubeconfig, "1.34", 100) })
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			differ(t, testkit.StartSandbox(t, "--bare", "--kube-version", version), version, mutants)
		})
	}
}

func differ(t *testing.T, kubeconfig, version string, mutants int) {
	s, crd := connect(kubeconfig), filepath.Join("testdata", "crd.yaml")
	s.install(t, readObjects(crd)[0])
	seeds := s.served(t, readObjects(filepath.Join("testdata", "kinds.yaml")))
	flags := []string{"--kube-version", version, "--crds", crd}
	random := rand.New(rand.NewPCG(uint64(version[3]), uint64(mutants)))
	compare(t, s.try(t, seeds, mutants, random), flags...)

	old := t.TempDir()
	// A stored LimitRange would judge the requests that follow. Of the other two, the
	// server keeps fields that an apply omits once controllers have written to them.
	seeds = slices.DeleteFunc(seeds, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == "LimitRange" || o.GetKind() == "Node" || o.GetAPIVersion() == "autoscaling/v1"
	})
	for i, seed := range seeds {
		if err := s.apply(t, seed.Object, false); err != nil {
			t.Fatal(err)
		}
		writeYAML(t, filepath.Join(old, fmt.Sprint(i, ".yaml")), seed.Object)
	}
	await(t, func() bool {
		claim, err := s.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}).
			Namespace("default").Get(t.Context(), "web", metav1.GetOptions{})
		return err == nil && strings.Contains(string(must(claim.MarshalJSON())), `"phase":"Bound"`)
	})
	compare(t, s.try(t, seeds, mutants, random), append(flags, "--against", old)...)
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		t.Fatal(err)
	}
}

func compare(t *testing.T, trials []*trial, flags ...string) {
	dir, refused, passedOver, differing := t.TempDir(), 0, 0, 0
	file := func(i int) string { return filepath.Join(dir, fmt.Sprint(i, ".yaml")) }
	for i, trial := range trials {
		writeYAML(t, file(i), trial.object)
	}
	outcomes := check(t, append(flags, dir)...)
	for i, trial := range trials {
		want := "valid"
		if trial.refusal == nil && emulationIsLenient(trial, outcomes[file(i)], flags) || trial.refusal != nil && dependsOnCluster.MatchString(trial.refusal.Error()) {
			passedOver++
			continue
		} else if trial.refusal != nil {
			want = "invalid"
			refused++
		}
		if got := outcomes[file(i)]; got.verdict != want || trial.change == "" && want != "valid" {
			differing++
			t.Logf("%s %s, %s\n\tserver: %v\n\tdavit:  %v", trial.object["apiVersion"], trial.object["kind"], trial.change, trial.refusal, got)
		}
	}
	t.Logf("%v: %d objects, %d refused, %d passed over as resting on the cluster", flags, len(trials), refused, passedOver)
	if differing > 0 {
		t.Errorf("%d verdicts differ", differing)
	}
	if refused < len(trials)/10 || refused > len(trials)*9/10 || passedOver > len(trials)/50 {
		t.Error("the mutants are too one-sided to show agreement")
	}
}

// emulationIsLenient spots what a server that emulates an older version lets pass, and the real one would not:
// it still knows the fields that the real one lacks, and for 1.34 drops the tolerations of device requests.
func emulationIsLenient(trial *trial, got outcome, flags []string) bool {
	tolerates := slices.Contains(flags, "1.34") && trial.object["apiVersion"] == "resource.k8s.io/v1" && strings.Contains(trial.change, "tolerations")
	return tolerates && got.verdict == "invalid" ||
		slices.ContainsFunc(got.errors, func(f finding) bool { return strings.Contains(f.Fix, "lacks this field") })
}

func readObjects(path string) (objects []*unstructured.Unstructured) {
	for _, document := range bytes.Split(must(os.ReadFile(path)), []byte("\n---\n")) {
		object := &unstructured.Unstructured{}
		if err := utilyaml.Unmarshal(document, &object.Object); err != nil {
			panic(fmt.Sprint(err, string(document)))
		}
		objects = append(objects, object)
	}
	return objects
}

func (s server) try(t *testing.T, seeds []*unstructured.Unstructured, mutants int, random *rand.Rand) (trials []*trial) {
	for _, seed := range seeds {
		models, root := s.schemaOf(t, seed.GroupVersionKind())
		if root == nil {
			t.Fatalf("the server has no schema for %v", seed.GroupVersionKind())
		}
		trials = append(trials, &trial{object: seed.Object})
		// Larger seeds have more to go wrong.
		for range mutants * (1 + len(must(seed.MarshalJSON()))/400) {
			object, change := mutator{random, models}.mutate(seed.Object, root)
			trials = append(trials, &trial{object: object, change: change})
		}
	}
	var requests errgroup.Group
	requests.SetLimit(4)
	for _, trial := range trials {
		requests.Go(func() error {
			trial.refusal = s.apply(t, trial.object, true)
			return nil
		})
	}
	_ = requests.Wait()
	return trials
}
