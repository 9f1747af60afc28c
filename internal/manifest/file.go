package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// readAll reads a pipe in pieces, so that one that never ends costs no more than the limit.
func readAll(reader io.Reader) ([]byte, error) {
	const pieceBytes = 1 << 20
	size := regularSize(reader)
	if size > MaxFileBytes {
		return nil, errTooLarge
	}
	var pieces [][]byte
	// One byte more finds the end of a file, and leaves room for a last line feed.
	for total, next := 0, size+1; total <= MaxFileBytes; next = pieceBytes {
		piece := make([]byte, next)
		n, err := io.ReadFull(reader, piece)
		pieces, total = append(pieces, piece[:n]), total+n
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case len(pieces) == 1:
			return pieces[0], nil
		case total <= MaxFileBytes:
			return slices.Concat(pieces...), nil
		}
	}
	return nil, errTooLarge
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

// File is a file to be read.
type File struct {
	Path string
	// Named is true of a file that the user gave, and false of one that a search found.
	Named bool
	// Kind and APIVersion are the type that a bare value gets, if --kind was given.
	Kind, APIVersion string

	// alone marks the only path given, which has to be a manifest. Several may come from a glob or a hook.
	alone    bool
	programs *programSet
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isReadable(path string) bool {
	ext := extension(path)
	return ext == ".yaml" || ext == ".yml" || ext == ".json" || IsProgram(path)
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}
