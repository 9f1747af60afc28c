package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	kyaml "sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// kubectlValues reads text with kubectl's decoder, and gives what the server would get.
func kubectlValues(text string) ([]any, error) {
	var values []any
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		var value any
		for trip := 0; trip < 2 && len(raw) > 0; trip++ {
			if err := utiljson.Unmarshal(raw, &value); err != nil {
				return nil, err
			}
			raw, _ = json.Marshal(value)
		}
		if value != nil {
			values = append(values, value)
		}
	}
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// scansAsLibrary holds the scanner to the libraries on each document, and counts those that it took.
func scansAsLibrary(t failer, text string) (scanned, documents int) {
	t.Helper()
	for doc := range Split(Text([]byte(text))) {
		documents++
		want, problems := doc.libraryValue()
		s := scanner{text: doc.Text, json: doc.JSON, outline: &outline{rest: doc}}
		got, ok := s.document()
		if !ok {
			continue
		}
		scanned++
		if problems != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("for %q\nscanned %#v\nlibrary %#v %v", doc.Text, got, want, problems)
		}
		if root, _ := doc.parse(); root != nil {
			if got, want := describeNodes(s.outline.nodes...), describeNodes(root); !slices.Equal(got, want) {
				t.Fatalf("for %q\nscanned %q\nlibrary %q", doc.Text, got, want)
			}
		}
	}
	return scanned, documents
}

// describeNodes lists all that findings use of nodes.
func describeNodes(nodes ...*yaml.Node) (lines []string) {
	for _, n := range nodes {
		lines = append(lines, fmt.Sprintf("%d:%d kind %d, style %d, null %t, %d members: %s",
			n.Line, n.Column, n.Kind, n.Style, n.Tag == "!!null", len(n.Content), n.Value))
		lines = append(lines, describeNodes(n.Content...)...)
	}
	return lines
}

func readsAsKubectl(t failer, name, text string) {
	t.Helper()
	want, err := kubectlValues(text)
	var got []any
	for doc := range Split(Text([]byte(text))) {
		value, problems := doc.Value()
		if problems != nil && (err != nil || problems[0].Rule == "duplicate-key") {
			return
		} else if problems != nil {
			t.Fatalf("%s: kubectl reads it, and we say %v", name, problems)
		}
		if value != nil {
			got = append(got, value)
		}
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.2000v\nkubectl %.2000v %v", name, got, want, err)
	}
}

func TestCorpusReadsAsKubectl(t *testing.T) {
	sample := rand.New(rand.NewPCG(1, 2))
	files, scanned, documents := 0, 0, 0
	err := filepath.WalkDir(testkit.Shared(t, "corpus")+"/", func(path string, entry fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err != nil || entry.IsDir() || ext != ".yaml" && ext != ".yml" && ext != ".json" {
			return err
		}
		if info, err := entry.Info(); err != nil || !testkit.Full() && (sample.IntN(4) > 0 || info.Size() > 100<<10) {
			return err
		}
		data, err := os.ReadFile(path)
		readsAsKubectl(t, path, string(data))
		took, all := scansAsLibrary(t, string(data))
		files, scanned, documents = files+1, scanned+took, documents+all
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d files; the scanner took %d of %d documents", files, scanned, documents)
	if scanned < documents*95/100 || files == 0 {
		t.Error("the scanner should take nearly every real document")
	}
}

func TestRealObjectsScanAsJSONAndYAML(t *testing.T) {
	for i, verdict := range testkit.Verdicts(t) {
		object := verdict.Object
		if !testkit.Full() && (i%20 > 0 || len(object) > 20<<10) {
			continue
		}
		asYAML, err := kyaml.JSONToYAML(object)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{string(object), string(asYAML)} {
			readsAsKubectl(t, text, text)
			scansAsLibrary(t, text)
		}
	}
}

var fragments = []string{
	"a", "b", "key", "x y", "é", "no", "On", "~", "null", "0", "7", "-3", "0644", "0x1F", "0b1", "0o7", "_", "+", "e", "1_000", "1e3", "1.0", ".5", "1.2.3", "2001-01-01", "12:30",
	"9223372036854775807", "9223372036854775808", ".inf", "<<", "=", "-", "--", "...", "?", ":", ": ", ": ", ":\n", ",", ", ", "#", " #", " # c", "- ", "- ", "-\n",
	" ", "  ", "\t", "\n", "\n", "\n\n", "\n ", "\n  ", "\n  ", "\n    ", "\n- ", "\n  - ", "\nk: ", "\n  j: ", "'", "''", `"`, `\`, `\n`, `\"`, `\u00e9`, `\x41`, `\/`,
	"[", "]", "{", "}", "[]", "{}", "|\n  ", "|-\n ", "|+\n  ", ">\n  ", ">-\n  ", "|2\n  ", "&a ", "*a", "!!str ", "%", "@", "\n---\n",
}

// A soup of YAML's own pieces reaches corners that real files and random bytes do not.
func TestScannerAgreesOnFragmentSoup(t *testing.T) {
	rounds := 40_000
	if testkit.Full() {
		rounds = 1_000_000
	}
	random, taken := rand.New(rand.NewPCG(3, 4)), 0
	frames := [][2]string{{"a: ", ""}, {"a:\n  ", ""}, {"- ", ""}, {"a: [", "]"}, {"a: {", "}"}, {`a: "`, `"`}, {"a: '", "'"}, {"a:\n  b: |", ""}, {"a: >\n", "\nb: 1"}, {"", ": 1"}, {`{"a": `, "}"}}
	for range rounds {
		frame := frames[random.IntN(len(frames))]
		text := frame[0]
		for range 1 + random.IntN(7) {
			text += fragments[random.IntN(len(fragments))]
		}
		scanned, _ := scansAsLibrary(t, text+frame[1])
		taken += scanned
	}
	if taken < rounds/5 {
		t.Errorf("the scanner took only %d of %d, which proves little", taken, rounds)
	}
}

func anyNode(t *rapid.T, depth int) *yaml.Node {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	switch kind := rapid.IntRange(0, depth).Draw(t, "kind"); kind {
	case 0:
		styles := []yaml.Style{0, 0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle, yaml.FoldedStyle}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text.Draw(t, "text"), Style: rapid.SampledFrom(styles).Draw(t, "style")}
	default:
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: rapid.SampledFrom([]yaml.Style{0, 0, yaml.FlowStyle}).Draw(t, "style")}
		for i := range rapid.IntRange(0, 3).Draw(t, "members") {
			if kind%2 == 1 {
				node.Kind = yaml.MappingNode
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "k" + strings.Repeat("x", i)})
			}
			node.Content = append(node.Content, anyNode(t, depth-1))
		}
		return node
	}
}

func TestScannerAgreesOnEveryStyle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := yaml.Marshal(map[string]*yaml.Node{"root": anyNode(t, 5)})
		if err != nil {
			t.Fatal(err)
		}
		scansAsLibrary(t, string(text))
	})
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		"a: b\nc:\n- d: 1\n  e: [x, 'y', {z: \"w\\n\"}]\n-\n  - no\n",
		"a: |+\n  x\n\n   y\nb: >-\n  x\n  y\n\n  z\nc: one\n  two # end\n",
		"{\"a\": [1, 2.0, -0, true, null, \"\\ud83d\\ude00\"]}{\"b\": {}}",
		"a: &x {b: 0644}\nc:\n  <<: *x\n---\nd: \"one \\\n  two\"\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { scansAsLibrary(t, text) })
}

func BenchmarkValue(b *testing.B) {
	var docs []Document
	size := 0
	for _, verdict := range testkit.Verdicts(b)[:2000] {
		text, _ := kyaml.JSONToYAML(verdict.Object)
		docs, size = append(docs, Document{Text: string(text), Line: 1, Column: 1}), size+len(text)
	}
	for name, read := range map[string]func(Document){
		"davit":   func(d Document) { d.Value() },
		"kubectl": func(d Document) { _, _ = decode(d.Text, false) },
		"tree":    func(d Document) { d.Tree() },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				for _, doc := range docs {
					read(doc)
				}
			}
		})
	}
}
