package manifest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"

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
		if values, _ := readValues(data); !reflect.DeepEqual(values, []any{o.Content}) {
			return append(o.JSON(), '\n'), nil
		}
	}
	return data, err
}

// WriteJSON prints one object a line.
func WriteJSON(w io.Writer, objects []*Object) error {
	return writeEach(w, objects, "", func(o *Object) ([]byte, error) { return append(o.JSON(), '\n'), nil })
}

// writeEach encodes on every core, and writes nothing unless all objects can be encoded.
func writeEach(w io.Writer, objects []*Object, separator string, encode func(*Object) ([]byte, error)) error {
	encoded := make([][]byte, len(objects))
	err := inParallel(context.Background(), slices.All(objects), func(_ context.Context, i int, object *Object) (err error) {
		if encoded[i], err = encode(object); err != nil {
			return fmt.Errorf("%s: %w", object, err)
		}
		return nil
	})
	if err == nil {
		_, err = w.Write(bytes.Join(encoded, []byte(separator)))
	}
	return err
}
