package shape

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	//go:embed lists.txt
	listsTable string
	//go:embed spans.txt
	spansTable string

	lists = sync.OnceValue(func() table { return parseTable(listsTable) })
	spans = sync.OnceValue(func() table { return parseTable(spansTable) })

	goTypes struct {
		sync.Mutex
		structs map[reflect.Type]*Shape
	}
)

// table holds words by OpenAPI model name and field.
type table map[string]map[string][]string

func parseTable(text string) table {
	rows := table{}
	for line := range strings.Lines(text) {
		if line[0] == '#' {
			continue
		}
		words := strings.Fields(line)
		dot := strings.LastIndexByte(words[0], '.')
		model, field := words[0][:dot], words[0][dot+1:]
		if rows[model] == nil {
			rows[model] = map[string][]string{}
		}
		rows[model][field] = words[1:]
	}
	return rows
}

// Of returns the shape of a versioned Kubernetes Go type.
func Of(t reflect.Type) *Shape {
	goTypes.Lock()
	defer goTypes.Unlock()
	if goTypes.structs == nil {
		goTypes.structs = map[reflect.Type]*Shape{}
	}
	return ofType(t)
}

func ofType(t reflect.Type) *Shape {
	switch t.Kind() {
	case reflect.Pointer:
		return ofType(t.Elem())
	case reflect.Struct:
		return ofStruct(t)
	case reflect.String:
		return &Shape{scalar: stringScalar}
	case reflect.Bool:
		return &Shape{scalar: boolScalar}
	case reflect.Map:
		return &Shape{isMap: true, rest: ofType(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return &Shape{scalar: stringScalar, decoder: decodeBytes}
		}
		return &Shape{items: ofType(t.Elem())}
	}
	return &Shape{scalar: numberScalar}
}

func ofStruct(t reflect.Type) *Shape {
	if known := goTypes.structs[t]; known != nil {
		return known
	}
	shape := &Shape{}
	goTypes.structs[t] = shape
	value := reflect.New(t).Interface()
	if _, ok := value.(json.Unmarshaler); ok {
		*shape = selfDecoding(value)
		return shape
	}
	shape.isMap, shape.fields = true, make(map[string]*member, t.NumField())
	addFields(shape, t, nil)
	if named, ok := value.(interface{ OpenAPIModelName() string }); ok {
		applyTables(shape, named.OpenAPIModelName())
	}
	if len(shape.fields) == 0 {
		shape.rest = &Shape{free: true}
	}
	return shape
}

func addFields(shape *Shape, t reflect.Type, prefix []int) {
	for i := range t.NumField() {
		field, index := t.Field(i), append(slices.Clip(prefix), i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "-" || !field.IsExported():
		case name == "" && field.Anonymous:
			addFields(shape, field.Type, index)
		case name == "":
			shape.fields[field.Name] = &member{shape: ofType(field.Type), index: index}
		default:
			shape.fields[name] = &member{shape: ofType(field.Type), index: index}
		}
	}
}

func applyTables(shape *Shape, model string) {
	for name, words := range lists()[model] {
		list := shape.fields[name].shape
		list.set = words[0] == "set"
		for _, word := range words[1:] {
			name, byDefault, has := strings.Cut(word, "=")
			key := listKey{name: name}
			if number, err := strconv.ParseInt(byDefault, 10, 64); err == nil {
				key.byDefault = number
			} else if has {
				key.byDefault = strings.Trim(byDefault, `"`)
			}
			list.keys = append(list.keys, key)
		}
	}
	for name, words := range spans()[model] {
		if shape.fields[name] == nil {
			shape.fields[name] = &member{shape: &Shape{free: true}}
		}
		field := shape.fields[name]
		field.first, _ = strconv.Atoi(strings.TrimPrefix(words[0], "1."))
		field.last, _ = strconv.Atoi(strings.TrimPrefix(words[1], "1."))
	}
}
