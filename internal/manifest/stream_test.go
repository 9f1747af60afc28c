package manifest

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestStreamStopsAtTheFirstError(t *testing.T) {
	stop := errors.New("stop")
	stdin := strings.NewReader(strings.Repeat(head+"---\n", 100_000))
	if _, err := Stream(context.Background(), []string{"-"}, Options{Stdin: stdin}, func(Batch) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

func TestStreamGivesUpOnAnOpenPipe(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	go func() {
		_, _ = io.WriteString(writer, head)
		cancel()
	}()
	if _, err := Load(ctx, []string{"-"}, Options{Stdin: reader}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
