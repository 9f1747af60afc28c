package topology

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/document"
)

func isDeployment(content map[string]any) bool {
	return content["apiVersion"] == provision.APIVersion && content["kind"] == provision.KindDeployment
}

// entries lists the records of one of a deployment's lists.
func entries(content map[string]any, list string) []map[string]any {
	var records []map[string]any
	for _, item := range document.Field[[]any](content, "spec", list) {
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
				names = append(names, list+"/"+document.Field[string](record, "name"))
			}
		}
	}
	return names
}

func vmsOf(content map[string]any) []provision.VM {
	vms, _ := provision.Decode[[]provision.VM](entries(content, "nested_vms")) // the check reports what cannot be read
	return vms
}

// WithoutPasswords returns an object as the API server will see it, which refuses a
// deployment with an inline password. It does not change its input.
func WithoutPasswords(content map[string]any) map[string]any {
	hasPassword := func(volume map[string]any) bool { return volume["password"] != nil }
	if !isDeployment(content) || !slices.ContainsFunc(entries(content, "volumes"), hasPassword) {
		return content
	}
	content = runtime.DeepCopyJSON(content)
	movePasswords(content)
	return content
}

// movePasswords replaces each inline password with the name of a Secret, and returns those Secrets.
func movePasswords(deployment map[string]any) (secrets []map[string]any) {
	names := Model{ObjectName: document.Field[string](deployment, "metadata", "name")}
	for _, volume := range entries(deployment, "volumes") {
		password, isText := volume["password"].(string)
		if !isText {
			continue
		}
		if password != "" && volume["password_secret"] != nil {
			continue // the check refuses a volume with both
		}
		delete(volume, "password")
		if password == "" {
			continue
		}
		name := names.ref("Secret", document.Field[string](volume, "name"), "password").Name
		volume["password_secret"] = name
		metadata := map[string]any{"name": name}
		if namespace := document.Field[string](deployment, "metadata", "namespace"); namespace != "" {
			metadata["namespace"] = namespace
		}
		secrets = append(secrets, map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": metadata,
			"data": map[string]any{"password": base64.StdEncoding.EncodeToString([]byte(password))},
		})
	}
	return secrets
}

// Prepare returns an object as it is to be stored, and the Secrets that take
// over its inline passwords. With recreate, it records consent to give each VM
// a root disk of its present image. It does not change its input.
func Prepare(content map[string]any, recreate bool) (rewritten map[string]any, secrets []map[string]any) {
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
	return content, movePasswords(content)
}

// Replacements names the root disks that going from old to new would destroy. Either may be nil.
func Replacements(old, new map[string]any) []string {
	if !isDeployment(old) || !isDeployment(new) {
		return nil
	}
	before := vmsOf(old)
	var names, lost []string
	lose := func(vm, why string) {
		lost, names = append(lost, vm), append(names, fmt.Sprintf("the root disk of the VM %s (%s)", vm, why))
	}
	for _, vm := range vmsOf(new) {
		switch at := slices.IndexFunc(before, func(was provision.VM) bool { return was.Name == vm.Name }); {
		case at < 0:
		case before[at].Image() != vm.Image():
			lose(vm.Name, "image "+before[at].Image()+" -> "+vm.Image())
		case before[at].ParentVM != vm.ParentVM:
			lose(vm.Name, "parent "+before[at].ParentVM+" -> "+vm.ParentVM)
		}
	}
	for i := 0; i < len(lost); i++ {
		for _, inner := range before {
			if inner.ParentVM == lost[i] && !slices.Contains(lost, inner.Name) {
				lose(inner.Name, "inside "+lost[i])
			}
		}
	}
	return names
}
