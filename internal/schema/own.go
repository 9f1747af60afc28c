package schema

import (
	"io/fs"
	"sync"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/internal/manifest"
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
		objects, findings := manifest.Parse(name, data)
		for _, crd := range objects {
			read, problems := ReadCRD(crd)
			kinds, findings = append(kinds, read...), append(findings, problems...)
		}
		if len(findings) > 0 {
			return nil, findings[0]
		}
	}
	return kinds, nil
})
