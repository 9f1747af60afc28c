package release_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/testkit"
)

const shapesCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shapes.sync.example.com}
spec:
  group: sync.example.com
  scope: Namespaced
  names: {kind: Shape, plural: shapes}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, default: 1}
              maybe: {type: string, nullable: true}
              whole: {type: array, items: {type: string}}
              set: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              table: {type: object, additionalProperties: {type: string}}
              fixed: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              free: {x-kubernetes-preserve-unknown-fields: true}
              keyed:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string, default: d}}}
`

// mould is a kind's text with a %s for each slot, and what may fill each.
type mould struct {
	text  string
	slots [][]string
}

// optional is a slot for a field that is absent, or has one of the values.
func optional(name string, values ...string) []string {
	slot := []string{""}
	for _, value := range values {
		slot = append(slot, name+": "+value+", ")
	}
	return slot
}

func moulds() []mould {
	table := []string{"{}", "{a: b}", "{a: c}", "{a: b, d: e}"}
	list := []string{"[]", "[a]", "[a, b]", "[b, a]"}
	keyed := []string{"[]", "[{name: a}]", "[{name: a, value: v}]", "[{name: a}, {name: b}]", "[{name: b}, {name: a}]", "[{name: a}, {name: c}, {name: b}]"}
	return []mould{
		{"{apiVersion: v1, kind: ConfigMap, %smetadata: {%s%s}}", [][]string{optional("data", table...), optional("labels", table...), optional("annotations", table...)}},
		{"{apiVersion: v1, kind: ServiceAccount, metadata: {}, %s%s%s}", [][]string{
			optional("automountServiceAccountToken", "true", "false", "null"), optional("imagePullSecrets", "[]", "[{name: a}]"), optional("secrets", "[]", "[{name: a}]", "[{name: b}, {name: a}]"),
		}},
		{"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {}, %s}", [][]string{optional("rules", "[]", "null", "[{apiGroups: [a], resources: [b], verbs: [get]}]")}},
		{"{apiVersion: v1, kind: Service, metadata: {}, spec: {%s%sports: %s}}", [][]string{
			optional("selector", table...), optional("sessionAffinity", "None", "ClientIP", `""`),
			{"[{name: a, port: 1}]", "[{name: a, port: 1, targetPort: 2}]", "[{name: a, port: 1, protocol: UDP}]", "[{name: a, port: 1}, {name: b, port: 2}]", "[{name: b, port: 2}, {name: a, port: 1}]"},
		}},
		{"{apiVersion: v1, kind: PodTemplate, metadata: {}, template: {spec: {%s%s%scontainers: [{name: main, %s%s%s%simage: %s}]}}}", [][]string{
			optional("tolerations", "[]", "[{key: a}]"), optional("hostNetwork", "true", "false"), optional("securityContext", "{}", "{runAsUser: 1}"),
			optional("env", keyed...), optional("args", list...), optional("resources", "{}", "{limits: {cpu: 0.5}}", "{limits: {cpu: 500m}}", "{limits: {cpu: 1}}"),
			optional("imagePullPolicy", "Always", `""`), {"web", `"web:1"`},
		}},
		{"{apiVersion: sync.example.com/v1, kind: Shape, metadata: {}, spec: {%s%s%s%s%s%s%s%s}}", [][]string{
			optional("size", "0", "1", "2"), optional("maybe", "null", `""`, "a"), optional("whole", list...), optional("set", list...),
			optional("table", table...), optional("fixed", table...), optional("free", "{}", "[]", "a", "{a: {}}", "{a: {b: c}}", "{a: []}"), optional("keyed", keyed...),
		}},
	}
}

// cast fills a mould with the choices, after drawing this many of them afresh.
func (m mould) cast(random *rand.Rand, choices []any, redraw int, name string) (content map[string]any, drawn []any) {
	drawn = slices.Clone(choices)
	for _, i := range random.Perm(len(drawn))[:redraw] {
		drawn[i] = m.slots[i][random.IntN(len(m.slots[i]))]
	}
	if err := yaml.Unmarshal(fmt.Appendf(nil, m.text, drawn...), &content); err != nil {
		panic(err)
	}
	content["metadata"].(map[string]any)["name"] = name
	return content, drawn
}

// unchangedIsNeverWrong gives objects seeded pasts, in which davit and others
// wrote near variants. Wherever davit then spares itself the server's dry run, that dry run must change nothing.
func unchangedIsNeverWrong(p place) {
	p.davit(0, "apply", p.file(shapesCRD))
	cases, random, ctx := 300, rand.New(rand.NewPCG(5, 5)), context.Background()
	if testkit.Full() {
		cases = 3000
	}
	var bundle []byte
	wouldChange := map[string]string{}
	for i := range cases {
		name, all := fmt.Sprint("case-", i), moulds()
		m := all[min(i%(len(all)+2), len(all)-1)]
		first, choices := m.cast(random, make([]any, len(m.slots)), len(m.slots), name)
		theirs, _ := m.cast(random, choices, 1, name)
		wanted, _ := m.cast(random, choices, random.IntN(2), name)
		resource, err := p.client.Resource(ctx, schema.FromAPIVersionAndKind(first["apiVersion"].(string), first["kind"].(string)))
		at := cluster.Address{Resource: resource, Namespace: p.namespace, Name: name}
		if err == nil {
			_, err = p.client.Apply(ctx, at, first, cluster.Write{})
		}
		if how := random.IntN(3); err == nil && how > 0 {
			body, _ := json.Marshal(theirs)
			request := p.client.Typed.Discovery().RESTClient().Patch(types.MergePatchType)
			if how == 2 {
				request = p.client.Typed.Discovery().RESTClient().Patch(types.ApplyYAMLPatchType).Param("force", "true")
			}
			root := map[bool]string{true: "/api", false: "/apis"}[resource.Group == ""]
			// A variant that the server refuses is just a past without it.
			request.AbsPath(root, resource.GroupVersion().String()).Namespace(p.namespace).Resource(resource.Resource).Name(name).Param("fieldManager", "other").Body(body).Do(ctx)
		}
		if err != nil {
			p.Fatalf("%v: %v", first, err)
		}
		live, err := p.client.Get(ctx, at)
		if err != nil {
			p.Fatal(err)
		}
		result, err := p.client.Apply(ctx, at, wanted, cluster.Write{DryRun: true, Force: true})
		if err != nil {
			continue
		}
		live.SetManagedFields(nil)
		if result.SetManagedFields(nil); !reflect.DeepEqual(live.Object, result.Object) {
			wouldChange[name] = fmt.Sprintf("applied %v\nwanted %v\nlive %v\nresult %v", first, wanted, live.Object, result.Object)
		}
		text, _ := json.Marshal(wanted)
		bundle = fmt.Appendf(bundle, "---\n%s\n", text)
	}

	var tried sync.Map
	watched := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method == http.MethodPatch {
			tried.Store(path.Base(r.URL.Path), true)
		}
		pass.ServeHTTP(w, r)
	})
	watched.davit(1, "diff", "--force", p.file(string(bundle)))
	for _, name := range slices.Sorted(maps.Keys(wouldChange)) {
		if _, asked := tried.Load(name); !asked {
			p.Errorf("%s was taken to be unchanged:\n%s", name, wouldChange[name])
		}
	}
	spared := cases
	tried.Range(func(_, _ any) bool { spared--; return true })
	if spared < cases/5 || len(wouldChange) < cases/5 {
		p.Errorf("of %d cases %d were not tried and %d would change, which proves too little", cases, spared, len(wouldChange))
	}
}
