package orchestration_test

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"davit.dev/davit/api/orchestration"
	_ "davit.dev/davit/api/runtime"
)

func number(field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}

func nested(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func text(field protowire.Number, value string) []byte { return nested(field, []byte(value)) }

// Both forms are spelt out from Namespace's numbers and names, not from our
// descriptors, so a change to either .proto file fails here.
func TestEveryFieldMatchesUpstreamOnTheWireAndInJSON(t *testing.T) {
	const typeURL = "type.googleapis.com/foundation.schema.runtime.ContainerWaitStatus"
	container := nested(1,
		nested(1, text(1, "shop/web-0/app"), text(2, "app"), number(3, 1)),
		text(2, "app"),
		nested(4, nested(2, number(1, 60)), text(4, "CrashLoopBackOff"), number(5, 1), text(7, "Error"),
			number(8, 3), number(9, 2), number(10, 1), number(11, 2)))
	pod := nested(2, container, nested(2, text(2, "init")), number(3, 1))
	wire := slices.Concat(
		text(1, "id"), text(3, "Workloads"), number(5, 1), number(6, 1), text(7, "{}"),
		nested(8, text(1, "crashing"), nested(2, text(1, typeURL), pod)),
		text(9, "details"), text(10, "help"), number(11, 3), nested(12, number(1, 1)), text(13, "label"))
	json := `{"resourceId": "id", "category": "Workloads", "ready": "NOT_READY", "alreadyExisted": true,
		"implMetadata": "e30=", "waitDetails": "details", "runtimeSpecificHelp": "help", "stage": "WAITING",
		"timestamp": "1970-01-01T00:00:01Z", "resourceLabel": "label",
		"waitStatus": [{"description": "crashing", "opaque": {"@type": "` + typeURL + `",
			"isReady": true, "initializers": [{"Name": "init"}],
			"containers": [{"Name": "app",
				"reference": {"uniqueId": "shop/web-0/app", "HumanReference": "app", "Kind": "PRIMARY"},
				"status": {"started": "1970-01-01T00:01:00Z", "waitingReason": "CrashLoopBackOff", "crashed": true,
					"terminatedReason": "Error", "exitCode": 3, "restartCount": 2, "isReady": true, "state": "WAITING"}}]}}]}`

	event := &orchestration.Event{}
	if err := protojson.Unmarshal([]byte(json), event); err != nil {
		t.Fatal(err)
	}
	got, err := proto.Marshal(event)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, wire) {
		t.Errorf("wire form\n got %q\nwant %q", got, wire)
	}
}

func TestEnumsMatchUpstream(t *testing.T) {
	for number, name := range []string{"UNKNOWN_STAGE", "PLANNED", "COMMITTED", "WAITING", "DONE", "RUNNING", "FAILED"} {
		if got := orchestration.Event_Stage(number).String(); got != name {
			t.Errorf("stage %d is %s, want %s", number, got, name)
		}
	}
	for number, name := range []string{"UNKNOWN_READY_TRI_STATE", "NOT_READY", "READY"} {
		if got := orchestration.Event_ReadyTriState(number).String(); got != name {
			t.Errorf("ready state %d is %s, want %s", number, got, name)
		}
	}
}
