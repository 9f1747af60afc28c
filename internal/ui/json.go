package ui

import (
	"bytes"
	"cmp"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"

	"davit.dev/davit/api/orchestration"
	_ "davit.dev/davit/api/runtime" // the type of WaitStatus.opaque
)

// jsonView writes one event a line, in protobuf's JSON form.
type jsonView struct{ *output }

func (v jsonView) Event(event *orchestration.Event) {
	var line bytes.Buffer
	data, err := protojson.Marshal(event)
	if err == nil {
		// protojson varies its spacing from build to build, which breaks grep.
		err = json.Compact(&line, data)
	}
	v.Lock()
	defer v.Unlock()
	v.err = cmp.Or(v.err, err)
	v.write(line.String() + "\n")
}
