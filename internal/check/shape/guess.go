package shape

import (
	"fmt"
	"strconv"
	"strings"
)

// wrongType reports a value of the wrong type and returns what was probably meant, or nil.
func (v *verifier) wrongType(s *Shape, value any) (meant any) {
	problem := Problem{Rule: WrongType, Message: s.mismatch(value)}
	switch value := value.(type) {
	case string:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil && s.scalar == numberScalar {
			meant, problem.Fix = number, "remove the quotes"
		} else if (value == "true" || value == "false") && s.scalar == boolScalar {
			meant, problem.Fix = value == "true", "remove the quotes"
		}
	case bool, int64, float64:
		if s.scalar == stringScalar {
			meant, problem.Fix = fmt.Sprint(value), "quote the value"
		}
	case []any:
		if s.isMap && len(value) == 1 && describe(value[0]) == "a map" {
			problem.Fix = "remove the `-`"
		}
	}
	if s.items != nil && s.items.describe() == describe(value) {
		problem.Fix = "make it a list, with `-` before each item"
	}
	problem.Lost = meant == nil
	v.report(problem)
	return meant
}

// unknownField reports a key that s lacks, and returns the entry that was probably meant, or nil for its value.
func (v *verifier) unknownField(s, parent *Shape, entries map[string]any, key string) (meant string, value any) {
	problem := Problem{Rule: UnknownField, Message: "field not declared in schema"}
	if field := s.fields[key]; field != nil && v.minor < field.first {
		problem.Fix = fmt.Sprintf("Kubernetes 1.%d lacks this field; it came in 1.%d", v.minor, field.first)
	} else if field != nil {
		problem.Fix = fmt.Sprintf("Kubernetes 1.%d lacks this field; 1.%d was the last to have it", v.minor, field.last)
	} else {
		problem.Meant, problem.Fix = v.guessField(s, parent, entries, key)
	}
	problem.Lost = problem.Meant == ""
	v.report(problem)
	if problem.Lost {
		return "", nil
	}
	// What is wrong below a guess is not reported.
	quiet := verifier{minor: v.minor}
	if mended, fits := quiet.value(s.fields[problem.Meant].shape, s, entries[key]); !fits {
		return problem.Meant, mended
	}
	return problem.Meant, entries[key]
}

func (v *verifier) guessField(s, parent *Shape, entries map[string]any, key string) (meant, fix string) {
	absent := make([]string, 0, len(s.fields))
	for name, field := range s.fields {
		if _, has := entries[name]; !has && field.existsIn(v.minor) {
			absent = append(absent, name)
		}
	}
	if meant := Closest(key, absent); meant != "" {
		return meant, "did you mean `" + meant + "`?"
	}
	if below := s.find(key); below != "" {
		return "", "`" + key + "` belongs under `" + below + "`"
	}
	if parent != nil && parent.fields[key] != nil {
		return "", "`" + key + "` belongs one level up; check its indentation"
	}
	return "", ""
}

// find returns the nearest map below s that has the field, if only one is nearest.
func (s *Shape) find(field string) string {
	level := map[string]*Shape{"": s}
	for range 3 {
		next, found := map[string]*Shape{}, []string{}
		for path, shape := range level {
			for name, child := range shape.fields {
				if name == "status" {
					continue
				}
				next[path+"."+name] = child.shape
				if child.shape.fields[field] != nil {
					found = append(found, (path + "." + name)[1:])
				}
			}
		}
		if len(found) == 1 {
			return found[0]
		} else if len(found) > 1 {
			break
		}
		level = next
	}
	return ""
}

// Closest returns the candidate that word is a likely slip for, or "".
func Closest(word string, candidates []string) string {
	plain := func(text string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(text, "_", ""), "-", ""))
	}
	word = plain(word)
	best, bestDistance := "", min(len(word)/4+1, len(word)/2, 3)
	for _, candidate := range candidates {
		other := plain(candidate)
		if max(len(word)-len(other), len(other)-len(word)) > bestDistance {
			continue
		}
		d := distance(word, other)
		if better := d < bestDistance || d == bestDistance && (best == "" || candidate < best); better && 3*d <= max(len(word), len(other)) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range above {
		above[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := 1
			if a[i-1] == b[j-1] {
				change = 0
			}
			row[j] = min(above[j]+1, row[j-1]+1, above[j-1]+change)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
		before, above, row = above, row, before
	}
	return above[len(b)]
}
