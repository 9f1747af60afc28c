package document

import "strings"

// Items returns the items of a List as documents, or nil if d is anything else
// or takes the libraries to read. It keeps none of their values, so that a
// whole cluster's dump can be read a few objects at a time.
func (d Document) Items() []Document {
	if d.item || !strings.Contains(d.Text, "\nitems:") && !strings.Contains(d.Text, `"items"`) {
		return nil
	}
	s := scanner{text: d.Text, json: d.JSON, spansOnly: true}
	value, ok := s.document()
	if root, _ := value.(map[string]any); !ok || root["kind"] != "List" || root["sops"] != nil {
		return nil
	}
	var items []Document
	rest, passed := d, 0
	for _, span := range s.spans {
		rest, passed = rest.from(span[0]-passed), span[0]
		items = append(items, Document{Text: rest.Text[:span[1]-span[0]], Line: rest.Line, Column: rest.Column, JSON: d.JSON, item: !d.JSON})
		if d.JSON && bracketed(rest.Text) == 0 {
			return nil
		}
	}
	return items
}
