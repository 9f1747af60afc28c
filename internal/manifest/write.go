package manifest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"reflect"

	"go.yaml.in/yaml/v2"
)

// WriteYAML prints objects as a YAML stream that reads back as the same objects.
func WriteYAML(w io.Writer, objects []*Object) error {
	return writeEach(w, objects, "---\n", encodeYAML)
}

func encodeYAML(o *Object) ([]byte, error) {
	data, err := yaml.Marshal(o.Content)
	// The library leaves a key "<<" bare, and it would read back as a merge.
	if bytes.Contains(data, []byte("<<:")) {
		if values, _ := Values(data); !reflect.DeepEqual(values, []any{o.Content}) {
			return append(o.JSON(), '\n'), nil
		}
	}
	return data, err
}

// WriteJSON prints one object a line.
func WriteJSON(w io.Writer, objects []*Object) error {
	return writeEach(w, objects, "", func(o *Object) ([]byte, error) { return append(o.JSON(), '\n'), nil })
}

func writeEach(w io.Writer, objects []*Object, separator string, encode func(*Object) ([]byte, error)) error {
	// The writer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	for i, object := range objects {
		data, err := encode(object)
		if err != nil {
			return fmt.Errorf("%s: %w", object, err)
		}
		if i > 0 {
			_, _ = out.WriteString(separator)
		}
		_, _ = out.Write(data)
	}
	return out.Flush()
}
