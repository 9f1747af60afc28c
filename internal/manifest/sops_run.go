package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

func runSOPS(ctx context.Context, path, format, text string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, "/dev/stdin")
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(text), &stderr
	plain, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s is encrypted, and sops is not on PATH; install it from https://getsops.io", path)
	} else if err != nil {
		return nil, fmt.Errorf("sops could not decrypt %s (%w): %s", path, err, sopsCause(cmd.ProcessState.ExitCode(), stderr.String()))
	}
	return plain, nil
}

// sopsCause passes on only what sops says of its keys: its other errors quote the line or value at fault.
func sopsCause(status int, stderr string) string {
	const undecryptable, macMismatch, noKey = 25, 51, 128
	switch status {
	case noKey:
		return strings.TrimSpace(stderr)
	case macMismatch:
		return "the file has changed since it was encrypted; change it with `sops edit`"
	case undecryptable:
		return "a value is damaged, or was added without being encrypted; change the file with `sops edit`"
	}
	return "run `sops --decrypt` on it to read why, which may show secret values"
}

// sopsFormat tells how a file was encrypted, from how SOPS wrote it.
func sopsFormat(path, text string) string {
	switch {
	case strings.Contains(text, "\nsops_mac="):
		return "dotenv"
	case strings.Contains(text, "\n[sops]"):
		return "ini"
	case strings.Contains(text, "\nsops:"):
		return "yaml"
	case extension(path) == ".json":
		return "json"
	}
	return "binary"
}
