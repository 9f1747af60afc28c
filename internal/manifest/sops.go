package manifest

import (
	"slices"
	"strconv"
	"strings"
)

const ciphertextPrefix = "ENC[AES256_GCM,"

// sopsValues says which values of an object were encrypted.
type sopsValues struct {
	paths [][]any
	// plain holds them once they are decrypted.
	plain []string
}

// Concealed reports whether a field's value is a stand-in for an encrypted
// one, so that nothing can be said about it. Findings on its value are false.
func (o *Object) Concealed(field string) bool {
	if !o.Encrypted || o.sops == nil {
		return false
	}
	path, _, rest := o.Resolve(field)
	return rest == "" && slices.ContainsFunc(o.sops.paths, func(p []any) bool { return slices.Equal(p, path) })
}

func isCiphertext(text string) bool {
	return strings.HasPrefix(text, ciphertextPrefix) && strings.HasSuffix(text, "]")
}

// eachCiphertext visits the encrypted values, and puts what visit returns in their place.
func eachCiphertext(value any, path []any, visit func(path []any, text string) any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if key != "sops" || len(path) > 0 {
				value[key] = eachCiphertext(entry, append(path, key), visit)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = eachCiphertext(item, append(path, i), visit)
		}
	case string:
		if isCiphertext(value) {
			return visit(slices.Clone(path), value)
		}
	}
	return value
}

func ciphertextPaths(value any) (paths [][]any) {
	eachCiphertext(value, nil, func(path []any, text string) any {
		paths = append(paths, path)
		return text
	})
	return paths
}

// standIn gives a value of the encrypted one's type that most fields accept.
func standIn(path []any, text string) any {
	switch {
	case strings.HasSuffix(text, "type:int]"), strings.HasSuffix(text, "type:float]"):
		return int64(1)
	case strings.HasSuffix(text, "type:bool]"):
		return false
	case len(path) > 1 && (path[len(path)-2] == "data" || path[len(path)-2] == "binaryData"):
		return "e30=" // {} in base64, since a registry's credentials must be JSON
	case len(path) > 1 && path[len(path)-2] == "stringData", path[len(path)-1] == "data":
		return "{}"
	}
	// Digits serve as a name and as a quantity. The items of a list must differ.
	digits := "1"
	for _, step := range path {
		if index, isIndex := step.(int); isIndex {
			digits += strconv.Itoa(index)
		}
	}
	return digits
}

// Decrypted lists the values that SOPS decrypted, which nothing in the content marks as secret.
func (o *Object) Decrypted() []string {
	if o.sops == nil {
		return nil
	}
	return o.sops.plain
}

// SetDecrypted gives a new object what Decrypted said of the one that it was stored from.
func (o *Object) SetDecrypted(values []string) {
	if len(values) > 0 {
		o.sops = &sopsValues{plain: values}
	}
}
