// Package orchestration is the stream of events behind every view of a deployment.
package orchestration

//go:generate go build -o ../../bin/protoc-gen-go google.golang.org/protobuf/cmd/protoc-gen-go
//go:generate protoc --plugin=../../bin/protoc-gen-go --proto_path=../.. --go_out=../.. --go_opt=paths=source_relative api/orchestration/event.proto api/runtime/container.proto
