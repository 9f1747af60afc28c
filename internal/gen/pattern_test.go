package gen

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still override it.
	m.Run()
}

func joined(pieces []string, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most), func(parts []string) string { return strings.Join(parts, "") })
}

func sameVerdict(pattern, text string) bool {
	original, err := regexp.Compile(pattern)
	if err != nil {
		return true
	}
	re2 := Dialect{EndText: "$", BeginLine: "(?m:^)", EndLine: "(?m:$)", Boundary: `\b`, NoBoundary: `\B`}
	translated, err := regexp.Compile(re2.Translate(pattern))
	want, automaton := original.MatchString(text), NewAutomaton(pattern)
	return err == nil && translated.MatchString(text) == want && (automaton == nil || accepts(automaton, text) == want)
}

func accepts(a *Automaton, text string) bool {
	live := a.States[0].Next
	for _, char := range text {
		var next []int
		for _, state := range live {
			if regexp.MustCompile(a.Classes[a.States[state].Class]).MatchString(string(char)) {
				next = append(next, a.States[state].Next...)
			}
		}
		live = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	return slices.Contains(live, 0)
}

func TestTranslationsAndAutomataKeepTheMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := joined(strings.Fields(`a B ab . \d \W [^a] [a-] [[:upper:]] (a|) (?:ab|b) (?i) (?s) (?m) ^ $ \b * + ? {2} {1,} | \Q.\E \- { é \p{C} \p{Cs} \P{Cs}`), 6).Draw(t, "pattern")
		for _, text := range rapid.SliceOfN(joined([]string{"a", "A", "b", "B", "1", "\n", ".", "-", "{", "É", "\ufffd", "\ue000"}, 4), 20, 20).Draw(t, "texts") {
			if !sameVerdict(pattern, text) {
				t.Fatalf("%q changed its verdict on %q", pattern, text)
			}
		}
	})
}

func FuzzTranslate(f *testing.F) {
	f.Add(`^(?i)[^\d&]+x{2,3}$`, "aXx")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if len(pattern) < 100 && !sameVerdict(pattern, text) {
			t.Errorf("%q changed its verdict on %q", pattern, text)
		}
	})
}

func TestFormatsTakeAllThatTheServerTakes(t *testing.T) {
	for format, samples := range map[string][]string{
		"byte":      {"aGk=", "a+/b"},
		"date":      {"2024-02-29"},
		"date-time": {"2024-02-29T23:59:59Z", "2024-12-01t00:00:00.5+02:00"},
		"ipv4":      {"255.0.10.199", "010.1.1.1", "::ffff:1.2.3.4"},
		"ipv6":      {"::", "1:2:3:4:5:6:7:8", "1::", "fe80::1:2", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"},
		"cidr":      {"10.0.0.0/8", "::/0"},
		"uuid":      {"123e4567-e89b-12d3-a456-426614174000", "123E4567E89B12D3A456426614174000"},
	} {
		outline := regexp.MustCompile(FormatPattern(format))
		if outline.MatchString("not this!") {
			t.Errorf("%s takes anything", format)
		}
		// Every sample, and every text one edit away from it.
		for _, sample := range samples {
			for i := range len(sample) + 1 {
				for _, piece := range []string{"", "0", "9", "f", ":", ".", "-", "=", " ", "\n"} {
					for _, text := range []string{sample[:i] + piece + sample[i:], sample[:i] + piece + sample[min(i+1, len(sample)):]} {
						if strfmt.Default.Validates(format, text) && !outline.MatchString(text) {
							t.Errorf("%s refuses %q", format, text)
						}
					}
				}
			}
		}
	}
}
