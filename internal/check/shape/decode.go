package shape

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Decode fills the struct that into points at, whose shape s must be. The
// result is that of runtime.DefaultUnstructuredConverter, which the server
// uses, but the work follows the fields that are set rather than all that
// exist, and goes on after a problem. Unknown fields are passed over.
func (s *Shape) Decode(content map[string]any, into any) []Problem {
	t := trail{path: make(Path, 0, 12)}
	t.decode(s, content, reflect.ValueOf(into).Elem())
	return t.problems
}

type decoder func(t *trail, value any, into reflect.Value)

func (t *trail) decode(s *Shape, value any, into reflect.Value) {
	if value == nil {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if s.decoder != nil {
		s.decoder(t, value, into)
	} else if !t.decodePlain(s, value, into) {
		t.report(Problem{Rule: WrongType, Message: s.mismatch(value), Lost: true})
	}
}

func (t *trail) decodePlain(s *Shape, value any, into reflect.Value) (fits bool) {
	switch value := value.(type) {
	case string:
		if fits = s.scalar == stringScalar; fits {
			into.SetString(value)
		}
	case bool:
		if fits = s.scalar == boolScalar; fits {
			into.SetBool(value)
		}
	case int64:
		if fits = s.scalar == numberScalar; fits {
			t.decodeInteger(value, into)
		}
	case float64:
		switch fits = s.scalar == numberScalar; {
		case !fits:
		case into.CanFloat():
			into.SetFloat(value)
		case value == math.Trunc(value):
			t.decodeInteger(int64(value), into)
		default:
			t.report(Problem{Rule: WrongType, Message: "expected a whole number", Lost: true})
		}
	case []any:
		if fits = s.items != nil; fits {
			into.Set(reflect.MakeSlice(into.Type(), len(value), len(value)))
			for i, item := range value {
				t.enterIndex(i)
				t.decode(s.items, item, into.Index(i))
				t.leave()
			}
		}
	case map[string]any:
		if fits = s.isMap; fits && into.Kind() == reflect.Map {
			t.decodeMap(s, value, into)
		} else if fits {
			t.decodeStruct(s, value, into)
		}
	}
	return fits
}

func (t *trail) decodeInteger(value int64, into reflect.Value) {
	switch {
	case into.CanFloat():
		into.SetFloat(float64(value))
	case into.CanUint():
		into.SetUint(uint64(value))
	default:
		if into.SetInt(value); into.Int() != value {
			message := fmt.Sprintf("does not fit in %d bits; the server reads it as %d", into.Type().Bits(), into.Int())
			t.report(Problem{Rule: Overflow, Message: message})
		}
	}
}

func (t *trail) decodeStruct(s *Shape, entries map[string]any, into reflect.Value) {
	for key, value := range entries {
		if field := s.fields[key]; field != nil && field.index != nil {
			t.enterKey(key)
			t.decode(field.shape, value, into.FieldByIndex(field.index))
			t.leave()
		}
	}
}

func (t *trail) decodeMap(s *Shape, entries map[string]any, into reflect.Value) {
	if target, ok := into.Addr().Interface().(*map[string]string); ok {
		*target = make(map[string]string, len(entries))
		for key, value := range entries {
			(*target)[key], _ = value.(string)
		}
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	name, item := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	for key, value := range entries {
		name.SetString(key)
		item.SetZero()
		before := len(t.problems)
		t.enterKey(key)
		t.decode(s.rest, value, item)
		t.leave()
		// A quantity that does not parse is left out, lest it count as zero.
		if len(t.problems) == before || s.rest.decoder == nil || !t.problems[before].Lost {
			into.SetMapIndex(name, item)
		}
	}
}

// selfDecoding returns the shape of a type that has its own UnmarshalJSON.
func selfDecoding(example any) Shape {
	switch example.(type) {
	case *resource.Quantity:
		return Shape{scalar: anyScalar, decoder: decodeQuantity}
	case *intstr.IntOrString:
		return Shape{scalar: anyScalar, decoder: decodeIntOrString}
	case *metav1.Time, *metav1.MicroTime:
		return Shape{scalar: anyScalar, decoder: decodeJSON}
	case *metav1.Duration:
		return Shape{scalar: stringScalar, decoder: decodeJSON}
	case *apiextensionsv1.JSONSchemaPropsOrArray, *apiextensionsv1.JSONSchemaPropsOrBool:
		return Shape{free: true, decoder: nestedSchemaDecoder(ofType(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()))}
	}
	return Shape{free: true, decoder: decodeJSON}
}

func decodeJSON(t *trail, value any, into reflect.Value) {
	if err := unmarshal(value, into); err != nil {
		t.report(Problem{Rule: BadValue, Message: err.Error(), Lost: true})
	}
}

func unmarshal(value any, into reflect.Value) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return into.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(text)
}

func decodeQuantity(t *trail, value any, into reflect.Value) {
	var err error
	text, isText := value.(string)
	if isText {
		*into.Addr().Interface().(*resource.Quantity), err = resource.ParseQuantity(strings.Trim(text, " "))
	} else {
		err = unmarshal(value, into)
	}
	if err == nil {
		return
	}
	problem := Problem{Rule: BadValue, Message: err.Error(), Fix: "write a quantity such as `500m`, `2` or `128Mi`", Lost: true}
	if unit := strings.TrimLeft(text, "0123456789."); unit != text {
		size := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(unit)), "B"), "I")
		if len(size) == 1 && strings.Contains("KMGTPE", size) && len(strings.TrimSpace(unit)) > 1 {
			problem.Fix = "did you mean `" + strings.TrimSuffix(text, unit) + size + "i`?"
		}
	}
	t.report(problem)
}

func decodeIntOrString(t *trail, value any, into reflect.Value) {
	target := into.Addr().Interface().(*intstr.IntOrString)
	if text, ok := value.(string); ok {
		*target = intstr.FromString(text)
	} else if number, ok := value.(int64); ok && number == int64(int32(number)) {
		*target = intstr.FromInt32(int32(number))
	} else if unmarshal(value, into) != nil {
		t.report(Problem{Rule: WrongType, Message: "expected a string or a whole number of 32 bits", Lost: true})
	}
}

func decodeBytes(t *trail, value any, into reflect.Value) {
	text, _ := value.(string)
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		t.report(Problem{Rule: BadValue, Message: err.Error(), Fix: "encode the value as base64"})
	}
	into.SetBytes(data)
}

// nestedSchemaDecoder saves a trip through JSON text at every level of a CRD's schema.
func nestedSchemaDecoder(schema *Shape) decoder {
	return func(t *trail, value any, into reflect.Value) {
		if _, isMap := value.(map[string]any); !isMap {
			decodeJSON(t, value, into)
			return
		}
		t.decode(schema, value, into.FieldByName("Schema"))
		if allows := into.FieldByName("Allows"); allows.IsValid() {
			allows.SetBool(true)
		}
	}
}
