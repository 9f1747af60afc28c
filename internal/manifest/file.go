package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"davit.dev/davit/internal/document"
)

var errTooLarge = errors.New("the file is larger than the limit of 256 MiB")

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readAll(file)
}

func readAll(reader io.Reader) ([]byte, error) {
	var data []byte
	var err error
	limited := io.LimitReader(reader, MaxFileBytes+1)
	if size := regularSize(reader); size > MaxFileBytes {
		return nil, errTooLarge
	} else if size > 0 {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(limited)
		data = buffer.Bytes()
	} else {
		data, err = io.ReadAll(limited)
	}
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

func regularSize(reader io.Reader) int64 {
	if file, isFile := reader.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// readStdin gives up on a pipe or a terminal that stays open after Ctrl-C.
func readStdin(ctx context.Context, stdin io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = readAll(stdin)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil && !errors.Is(err, errTooLarge) {
			err = fmt.Errorf("read standard input: %w", err)
		}
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func readFileText(file File) (*fileText, error) {
	data, err := readFile(file.Path)
	return newFileText(file, document.Text(data)), err
}
