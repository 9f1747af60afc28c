package schema

import (
	"io/fs"
	"sync"

	"k8s.io/apimachinery/pkg/util/yaml"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/internal/diag"
)

// Own returns davit's own kinds.
func Own() ([]*Kind, error) { return ownKinds() }

var ownKinds = sync.OnceValues(func() ([]*Kind, error) {
	names, err := fs.Glob(crds.FS, "*.yaml")
	if err != nil {
		return nil, err
	}
	var kinds []*Kind
	for _, name := range names {
		data, err := crds.FS.ReadFile(name)
		if err != nil {
			return nil, err
		}
		var content map[string]any
		if err := yaml.Unmarshal(data, &content); err != nil {
			return nil, err
		}
		read, findings := ReadCRD(content, func(string) diag.Position { return diag.Position{File: name} })
		if len(findings) > 0 {
			return nil, findings[0]
		}
		kinds = append(kinds, read...)
	}
	return kinds, nil
})
