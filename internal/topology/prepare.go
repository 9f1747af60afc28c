package topology

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/provision"
)

func isDeployment(content map[string]any) bool {
	return content["apiVersion"] == provision.APIVersion && content["kind"] == provision.KindDeployment
}

// entries lists the records of one of a deployment's lists.
func entries(content map[string]any, list string) []map[string]any {
	spec, _ := content["spec"].(map[string]any)
	items, _ := spec[list].([]any)
	var records []map[string]any
	for _, item := range items {
		if record, ok := item.(map[string]any); ok {
			records = append(records, record)
		}
	}
	return records
}

func untyped(content map[string]any) []string {
	var names []string
	for _, list := range []string{"networks", "volumes"} {
		for _, record := range entries(content, list) {
			if record["type"] == nil {
				names = append(names, list+"/"+text(record, "name"))
			}
		}
	}
	return names
}

func vmsOf(content map[string]any) []provision.VM {
	vms, _ := provision.Decode[[]provision.VM](entries(content, "nested_vms")) // the check reports what cannot be read
	return vms
}

// Prepare returns an object as it is to be stored, and the Secrets that take
// over its inline passwords. With recreate, it records consent to give each VM
// a root disk of its present image. It does not change its input.
func Prepare(content map[string]any, recreate bool) (rewritten map[string]any, extra []map[string]any) {
	spec, _ := content["spec"].(map[string]any)
	followsPolicy := content["kind"] == provision.KindSnapshot && spec["retention_days"] == nil
	if !isDeployment(content) && !followsPolicy {
		return content, nil
	}
	content = runtime.DeepCopyJSON(content)
	metadata, ok := content["metadata"].(map[string]any)
	if !ok {
		return content, nil
	}
	for _, volume := range entries(content, "volumes") {
		password := text(volume, "password")
		if password == "" || volume["password_secret"] != nil {
			continue
		}
		name := (&Model{ObjectName: text(metadata, "name")}).ref("Secret", text(volume, "name"), "password").Name
		secretMetadata := map[string]any{"name": name}
		if namespace := text(metadata, "namespace"); namespace != "" {
			secretMetadata["namespace"] = namespace
		}
		extra = append(extra, map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": secretMetadata,
			"data": map[string]any{"password": base64.StdEncoding.EncodeToString([]byte(password))},
		})
		delete(volume, "password")
		volume["password_secret"] = name
	}

	added := map[string]any{}
	if followsPolicy {
		added[provision.AnnotationOmitted] = "retention_days"
	}
	if names := untyped(content); len(names) > 0 {
		added[provision.AnnotationOmitted] = strings.Join(names, " ")
	}
	if vms := vmsOf(content); recreate && len(vms) > 0 {
		var pairs []string
		for _, vm := range vms {
			pairs = append(pairs, vm.Name+"="+vm.Image())
		}
		added[provision.AnnotationRecreate] = strings.Join(pairs, " ")
	}
	if len(added) > 0 {
		annotations, _ := metadata["annotations"].(map[string]any)
		maps.Copy(added, annotations)
		metadata["annotations"] = added
	}
	return content, extra
}

// Replacements names the root disks that going from old to new would destroy. Either may be nil.
func Replacements(old, new map[string]any) []string {
	if !isDeployment(old) || !isDeployment(new) {
		return nil
	}
	before := vmsOf(old)
	var names, lost []string
	for _, vm := range vmsOf(new) {
		count := len(names)
		switch at := slices.IndexFunc(before, func(was provision.VM) bool { return was.Name == vm.Name }); {
		case at < 0:
		case before[at].Image() != vm.Image():
			names = append(names, fmt.Sprintf("the root disk of the VM %s (image %s -> %s)", vm.Name, before[at].Image(), vm.Image()))
		case before[at].ParentVM != vm.ParentVM:
			names = append(names, fmt.Sprintf("the root disk of the VM %s (parent %s -> %s)", vm.Name, before[at].ParentVM, vm.ParentVM))
		}
		if len(names) > count {
			lost = append(lost, vm.Name)
		}
	}
	for i := 0; i < len(lost); i++ {
		for _, inner := range before {
			if inner.ParentVM == lost[i] && !slices.Contains(lost, inner.Name) {
				lost, names = append(lost, inner.Name), append(names, fmt.Sprintf("the root disk of the VM %s (inside %s)", inner.Name, lost[i]))
			}
		}
	}
	return names
}
