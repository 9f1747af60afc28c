package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

// readValues returns the documents of YAML or JSON text that a program printed.
func readValues(data []byte) ([]any, error) {
	var values []any
	for doc := range document.Split(document.Text(slices.Clone(data))) {
		value, problems := doc.Value()
		if problems != nil {
			return nil, fmt.Errorf("line %d: %s", problems[0].Line, problems[0].Message)
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, nil
}

// collect adds the objects in the member at field of what a program gave: an object, a list or
// record of objects at any depth or, with --kind, a bare value. Having no line, a fault names that member.
func (file File) collect(value any, field string, batch *Batch) {
	at := diag.Position{File: file.Path}
	content, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case isMap && file.Kind != "" && !isTyped(content):
		batch.Objects = append(batch.Objects, New(wrap(content, file), at))
	case isList:
		for i, item := range items {
			file.collect(item, fmt.Sprintf("%s[%d]", field, i), batch)
		}
	case isMap && (!holdsScalar(content) || !isTyped(content) && holdsObject(content)):
		// A record of objects may have one called `kind`. One with constants too may be a library, and gives only their faults.
		mixed := holdsScalar(content)
		for _, key := range slices.Sorted(maps.Keys(content)) {
			if !mixed || !isCollection(content[key]) {
				file.collect(content[key], strings.TrimPrefix(field+"."+key, "."), batch)
			}
		}
	default:
		eachObject(value, nil, func(value any, _ []any) {
			content, _ := value.(map[string]any)
			object := New(content, at)
			faults := identityFaults(object)
			if faults == nil {
				batch.Objects = append(batch.Objects, object)
			}
			for _, fault := range faults {
				fault.Field = strings.Trim(field+"."+fault.Field, ".")
				batch.Findings = append(batch.Findings, fault)
			}
		})
	}
}

func holdsScalar(content map[string]any) bool {
	for _, value := range content {
		switch value.(type) {
		case map[string]any, []any:
		default:
			return true
		}
	}
	return false
}
