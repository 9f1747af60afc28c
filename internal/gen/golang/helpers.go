package golang

// helper writes a piece of the support code that keeps a package free of any dependency on davit.
func (f *file) helper(name string) {
	switch name {
	case "IntOrString":
		f.imports["encoding/json"] = ""
	case "extra":
		f.imports["encoding/json"], f.imports["k8s.io/apimachinery/pkg/util/json"] = "", "kjson"
	}
	f.WriteString(helperSource(name))
}

func helperSource(name string) string {
	return map[string]string{
		"IntOrString": `
// IntOrString is an integer or a string. Unlike intstr.IntOrString, it holds 64 bits.
type IntOrString struct {
	Int      int64
	String   string
	IsString bool
}

// MarshalJSON writes String if it is set or IsString is, and otherwise Int.
func (v IntOrString) MarshalJSON() ([]byte, error) {
	if v.IsString || v.String != "" {
		return json.Marshal(v.String)
	}
	return json.Marshal(v.Int)
}

// UnmarshalJSON keeps 3 and "3" apart.
func (v *IntOrString) UnmarshalJSON(data []byte) error {
	*v = IntOrString{IsString: len(data) > 0 && data[0] == '"'}
	if v.IsString {
		return json.Unmarshal(data, &v.String)
	}
	return json.Unmarshal(data, &v.Int)
}
`,
		"copyPointer": `
func copyPointer[T any](in *T) *T {
	if in == nil {
		return nil
	}
	out := *in
	return &out
}
`,
		"copyOf": `
func copyOf[T any, P interface {
	*T
	DeepCopy() *T
}](in T) T {
	return *P(&in).DeepCopy()
}
`,
		"copySlice": `
func copySlice[T any](in []T, copyItem func(T) T) []T {
	if in == nil {
		return nil
	}
	out := make([]T, len(in))
	for i, item := range in {
		out[i] = copyItem(item)
	}
	return out
}
`,
		"copyMap": `
func copyMap[T any](in map[string]T, copyValue func(T) T) map[string]T {
	if in == nil {
		return nil
	}
	out := make(map[string]T, len(in))
	for key, value := range in {
		out[key] = copyValue(value)
	}
	return out
}
`,
		"copyWith": `
func copyWith[C, T any](copyAll func(C, func(T) T) C, copyMember func(T) T) func(C) C {
	return func(in C) C { return copyAll(in, copyMember) }
}
`,
		"extra": `
func marshalWithExtra(fields any, extra map[string]json.RawMessage) ([]byte, error) {
	data, err := json.Marshal(fields)
	if err != nil || len(extra) == 0 {
		return data, err
	}
	all := make(map[string]json.RawMessage, len(extra))
	for key, value := range extra {
		all[key] = value
	}
	// A field that is set wins over an entry of the same name.
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, err
	}
	return json.Marshal(all)
}

func unmarshalWithExtra(data []byte, fields any, extra *map[string]json.RawMessage, known ...string) error {
	if err := kjson.Unmarshal(data, fields); err != nil {
		return err
	}
	var rest map[string]json.RawMessage
	if err := json.Unmarshal(data, &rest); err != nil {
		return err
	}
	for _, key := range known {
		if string(rest[key]) != "null" {
			delete(rest, key)
		}
	}
	if *extra = nil; len(rest) > 0 {
		*extra = rest
	}
	return nil
}
`,
	}[name]
}
