package manifest

import "slices"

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
	path, exact := fieldPath(o.Content, field)
	return exact && slices.ContainsFunc(o.sops.paths, func(p []any) bool { return slices.Equal(p, path) })
}
