package tfprovider

import (
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/manifest"
)

// draft is a data block's configuration, and as much of its object as is known.
type draft struct {
	*workspace
	config   cty.Value
	wireType cty.Type
	// entry is nil for a kind that has no typed data source, and source is nil in the dynamic one.
	entry  *terraform.Entry
	source *terraform.DataSource

	object *manifest.Object
	// unknown has the paths in object of the values that are not known yet.
	unknown [][]any
}

// draft returns either a draft or why there is none.
func (p *Provider) draft(name string, config *tfprotov6.DynamicValue) (*draft, []*tfprotov6.Diagnostic) {
	w, problems := p.workspace()
	if w == nil {
		return nil, problems
	}
	d := &draft{workspace: w, entry: w.catalog.Named(name)}
	if d.entry != nil {
		d.source = d.entry.DataSource()
	} else if name != terraform.DynamicName {
		return nil, failure("Unknown data source", fmt.Errorf("no CRD defines %s any more", name))
	}
	d.wireType = cached(&w.wireTypes, name, func() cty.Type { return wireType(d.source) })
	var err error
	if d.config, err = unmarshal(config, d.wireType); err != nil {
		return nil, failure("Cannot decode the configuration", err)
	}
	if problems := d.decode(); problems != nil {
		return nil, problems
	}
	if d.entry != nil && d.entry.Conflict != nil {
		return nil, []*tfprotov6.Diagnostic{diagnostic("Conflicting CRDs", *d.entry.Conflict)}
	}
	return d, nil
}

// unmarshal reads either of the protocol's two encodings.
func unmarshal(value *tfprotov6.DynamicValue, t cty.Type) (cty.Value, error) {
	if len(value.MsgPack) == 0 {
		return ctyjson.Unmarshal(value.JSON, t)
	}
	return msgpack.Unmarshal(value.MsgPack, t)
}

func wireType(source *terraform.DataSource) cty.Type {
	members := map[string]cty.Type{terraform.Manifest: cty.DynamicPseudoType, terraform.AllowUnknownKind: cty.Bool}
	if source != nil {
		members = maps.Clone(source.Type.Cty().AttributeTypes())
	}
	members[terraform.YAML], members[terraform.JSON] = cty.String, cty.String
	return cty.Object(members)
}

func (d *draft) decode() (problems []*tfprotov6.Diagnostic) {
	var decoded terraform.Decoded
	if d.source != nil {
		decoded = terraform.Decode(d.source.Type, d.config)
	} else {
		decoded = terraform.Decode(&terraform.Type{Form: terraform.Dynamic}, d.config.GetAttr(terraform.Manifest))
	}
	content, isObject := decoded.Value.(map[string]any)
	d.object, d.unknown = manifest.New(content, diag.Position{}), decoded.Unknown
	fail := func(path []any, message string) {
		problems = append(problems, d.attach(path, diag.Finding{Severity: diag.Error, Message: message}))
	}
	if d.source != nil {
		if content["apiVersion"] != nil || content["kind"] != nil {
			fail(nil, "apiVersion and kind follow from the data source, and cannot be set")
		}
		content["apiVersion"], content["kind"] = d.source.Kind.APIVersion(), d.source.Kind.Name
	} else {
		d.entry = d.catalog.Find(d.object)
	}
	for _, problem := range decoded.Problems {
		fail(problem.Path, problem.Message)
	}
	if problems == nil && d.unknown == nil && (!isObject || d.object.APIVersion() == "" || d.object.Kind() == "") {
		fail(nil, "must be an object with the strings apiVersion and kind")
	}
	return problems
}

// state is the configuration with its computed attributes filled in.
func (d *draft) state() (*tfprotov6.DynamicValue, error) {
	if d.unknown != nil {
		return nil, errors.New("some values are not known yet")
	}
	yamlText, jsonText, err := terraform.Render(d.object)
	if err != nil {
		return nil, err
	}
	members := d.config.AsValueMap()
	members[terraform.YAML], members[terraform.JSON] = cty.StringVal(yamlText), cty.StringVal(jsonText)
	data, err := msgpack.Marshal(cty.ObjectVal(members), d.wireType)
	return &tfprotov6.DynamicValue{MsgPack: data}, err
}
