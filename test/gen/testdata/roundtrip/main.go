// This program reads a list of objects, and prints each as it is after a trip
// through its generated type, or the error that it met.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// clientObject is controller-runtime's client.Object.
type clientObject interface {
	metav1.Object
	runtime.Object
}

func main() {
	scheme := runtime.NewScheme()
	var inputs []json.RawMessage
	if err := errors.Join(packages.AddToScheme(scheme), json.NewDecoder(os.Stdin).Decode(&inputs)); err != nil {
		log.Fatal(err)
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	var results []string
	for _, input := range inputs {
		output, err := trip(decoder, input)
		if err != nil {
			output = []byte(err.Error())
		}
		results = append(results, string(output))
	}
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		log.Fatal(err)
	}
}

func trip(decoder runtime.Decoder, input []byte) ([]byte, error) {
	original, _, err := decoder.Decode(input, nil, nil)
	if err != nil {
		return nil, err
	}
	duplicate := original.DeepCopyObject().(clientObject)
	wipe(reflect.ValueOf(original))
	output, err := json.Marshal(duplicate)
	if err != nil {
		return nil, err
	}
	// Clients also convert to and from unstructured objects.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(duplicate)
	if err != nil {
		return nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, original); err != nil {
		return nil, err
	}
	if again, err := json.Marshal(original); err != nil || string(again) != string(output) {
		return nil, fmt.Errorf("changed by way of unstructured: %s", again)
	}
	return output, nil
}

// wipe zeroes all that a value reaches, which shows whether a copy shared any of it.
func wipe(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			wipe(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				wipe(v.Field(i))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			wipe(v.Index(i))
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			wipe(v.MapIndex(key))
		}
		v.Clear()
	}
	if v.CanSet() {
		v.SetZero()
	}
}
