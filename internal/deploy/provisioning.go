package deploy

import (
	"fmt"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/topology"
)

const provisionGroup = "provision.davit.dev"

// prepareOwnKinds moves provisioning's inline passwords into Secrets, and passes on consent to replace disks.
func (p *Plan) prepareOwnKinds(objects []*manifest.Object) []*manifest.Object {
	prepared := make([]*manifest.Object, 0, len(objects))
	for _, object := range objects {
		if object.GVK().Group != provisionGroup {
			prepared = append(prepared, object)
			continue
		}
		rewritten, extra := topology.Prepare(object.Content, p.options.Recreate)
		prepared = append(prepared, object.WithContent(rewritten))
		for _, content := range extra {
			prepared = append(prepared, manifest.New(content, object.Position))
		}
	}
	return prepared
}

// refuseDestruction holds a change that replaces a machine's disk to --recreate.
func (p *Plan) refuseDestruction(it *item) []diag.Finding {
	if it.Group != provisionGroup {
		return nil
	}
	lost := strings.Join(topology.Replacements(it.live.Object, it.desired), ", ")
	switch {
	case lost == "":
	case p.options.Recreate:
		it.remarks = append(it.remarks, "replaces "+lost)
	case p.options.Preview:
		it.remarks = append(it.remarks, "replaces "+lost, "apply needs --recreate for this")
	default:
		finding := it.source.Finding(diag.Error, "spec", "immutable", fmt.Sprintf("this change would replace %s", lost))
		finding.Fix = "--recreate allows it"
		return []diag.Finding{finding}
	}
	return nil
}

func drawing(it *item) string {
	if it.Group != provisionGroup {
		return ""
	}
	content := withEntries(it.desired)
	if it.live != nil {
		content["status"] = it.live.Object["status"] // holds the addresses already given out
	}
	tree, _ := topology.Tree(content) // the check has reported whatever makes it fail
	return tree
}

func statedVersions(objects []*manifest.Object) []string {
	var versions []string
	for _, object := range objects {
		if version := textAt(object.Content, "spec", "version"); version != "" && object.GVK().Group == provisionGroup {
			versions = append(versions, object.Name()+" "+version)
		}
	}
	return versions
}
