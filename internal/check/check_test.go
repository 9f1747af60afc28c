package check

import (
	"os"
	"reflect"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientfeatures "k8s.io/client-go/features"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

func parse(t testing.TB, text string) []*manifest.Object {
	objects, findings := manifest.Parse("test.yaml", []byte(text))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return objects
}

func seeds(t testing.TB) (objects []*manifest.Object) {
	for _, name := range []string{"crd.yaml", "kinds.yaml"} {
		text, err := os.ReadFile("../../test/check/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, parse(t, string(text))...)
	}
	return objects
}

func checker(t testing.TB, options Options) *Checker {
	c, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVersionsSideBySide(t *testing.T) {
	service := parse(t, "{apiVersion: v1, kind: Service, metadata: {name: 1web}, spec: {ports: [{port: 80}]}}")
	watchList := clientfeatures.FeatureGates().Enabled(clientfeatures.WatchListClient)
	var group sync.WaitGroup
	for version, want := range map[string]Verdict{"1.34": Invalid, "v1.34.3-eks-1": Invalid, "1.37": Valid} {
		c := checker(t, Options{KubeVersion: version})
		group.Go(func() {
			for range 200 {
				if got := c.Check(t.Context(), service, nil); got.Verdicts[0] != want {
					t.Errorf("%s: %v", version, got)
					return
				}
				if clientfeatures.FeatureGates().Enabled(clientfeatures.WatchListClient) != watchList {
					t.Error("a check changed how clients behave")
					return
				}
			}
		})
	}
	group.Wait()
}

func TestCheckLeavesItsInputAlone(t *testing.T) {
	objects := append(seeds(t), parse(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, uid: b}, spec: {container: [{name: 1}]}}")...)
	var before []map[string]any
	for _, object := range objects {
		before = append(before, runtime.DeepCopyJSON(object.Content))
	}
	for _, old := range []func(*manifest.Object) map[string]any{nil, func(o *manifest.Object) map[string]any { return o.Content }} {
		result := checker(t, Options{}).Check(t.Context(), objects, old)
		for i, object := range objects {
			Default(object.Content)
			if (result.Verdicts[i] == Valid) != (i < len(objects)-1) {
				t.Errorf("%s is %s: %v", object, result.Verdicts[i], result.Findings)
			}
			if !reflect.DeepEqual(object.Content, before[i]) {
				t.Errorf("%s was changed", object)
			}
		}
	}
}

func TestDefault(t *testing.T) {
	defaulted, ok := Default(parse(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}")[0].Content)
	if !ok || defaulted["spec"].(map[string]any)["replicas"] != int64(1) || defaulted["kind"] != "Deployment" {
		t.Errorf("got %v, %v", defaulted, ok)
	}
	if _, ok := Default(parse(t, "{apiVersion: example.com/v1, kind: Deployment, metadata: {name: a}}")[0].Content); ok {
		t.Error("defaulted a custom kind")
	}
	if !Builtin(schema.GroupKind{Kind: "Pod"}) || Builtin(schema.GroupKind{Group: "example.com", Kind: "Pod"}) {
		t.Error("Builtin is wrong about Pod")
	}
}

// FuzzCheck holds that any input gets a verdict that its findings explain.
func FuzzCheck(f *testing.F) {
	all := seeds(f)
	for _, object := range all {
		f.Add(object.JSON())
	}
	c := checker(f, Options{CRDs: all})
	f.Fuzz(func(t *testing.T, text []byte) {
		objects, _ := manifest.Parse("fuzz.yaml", text)
		for _, object := range objects {
			for _, old := range []map[string]any{nil, object.Content} {
				if verdict, findings := c.CheckOne(t.Context(), object, old); (verdict == Valid) == diag.HasErrors(findings) {
					t.Errorf("%s with %v", verdict, findings)
				}
			}
		}
	})
}
