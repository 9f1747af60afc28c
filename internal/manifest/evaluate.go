package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"davit.dev/davit/internal/secret"
)

// IsProgram reports whether a file is Pkl or Nickel, which must be run to be read.
func IsProgram(path string) bool { return extension(path) == ".pkl" || extension(path) == ".ncl" }

// evaluationLimit ends a program that loops.
const evaluationLimit = 2 * time.Minute

// language is how to run one of the makers' evaluators, and to understand its complaints.
type language struct {
	program, install string
	arguments        func(absolutePath string) []string
	failure          func(stderr string) failure
}

func languageOf(path string) language {
	if extension(path) == ".pkl" {
		const install = "install it as https://pkl-lang.org/main/current/pkl-cli describes, or with `brew install pkl`"
		return language{"pkl", install, pklArguments, pklFailure}
	}
	return language{"nickel", "install it with `cargo install --locked nickel-lang-cli` or `brew install nickel`", nickelArguments, nickelFailure}
}

// evaluation is what a program gave, or why it gave nothing.
type evaluation struct {
	values  []any
	failure *failure
}

func evaluate(ctx context.Context, path string) (evaluation, error) {
	language := languageOf(path)
	program, err := exec.LookPath(language.program)
	if err != nil {
		return evaluation{}, fmt.Errorf("%s needs the program %s, which is not on PATH; %s", path, language.program, language.install)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return evaluation{}, err
	}
	if language.program == "nickel" {
		if refusal := confineNickel(absolute); refusal != nil {
			return evaluation{failure: refusal}, nil
		}
	}
	limited, cancel := context.WithTimeout(ctx, evaluationLimit)
	defer cancel()
	stdout, stderr := &cappedBuffer{full: cancel}, &cappedBuffer{full: cancel}
	cmd := exec.CommandContext(limited, program, language.arguments(absolute)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	err = cmd.Run()
	var failed failure
	switch {
	case ctx.Err() != nil:
		return evaluation{}, ctx.Err()
	case errors.Is(limited.Err(), context.Canceled):
		failed.message = "the output is larger than the limit of 256 MiB"
	case limited.Err() != nil:
		failed.message = fmt.Sprintf("%s did not finish in %s", language.program, evaluationLimit)
	case errors.As(err, new(*exec.ExitError)):
		if failed = language.failure(stderr.text.String()); failed.message == "" {
			return evaluation{}, fmt.Errorf("%s ended with %w on %s, and named no fault in it; run it on the file to see why",
				language.program, err, path)
		}
		if source, _ := readFile(path); failed.namesUnknown && secret.Suspect(string(source)) {
			failed.message = hideQuoted(failed.message)
		}
		if strings.HasPrefix(failed.message, "non serializable term") && nickelHoldsObject(limited, program, absolute) {
			failed.incomplete, failed.fix = false, "mark functions and contracts `| not_exported`"
		}
	case err != nil:
		return evaluation{}, fmt.Errorf("run %s: %w", language.program, err)
	default:
		values, err := readValues(stdout.text.Bytes())
		if err == nil {
			return evaluation{values: values}, nil
		}
		failed.message = "the output is neither JSON nor YAML"
	}
	return evaluation{failure: &failed}, nil
}

type cappedBuffer struct {
	text bytes.Buffer
	full func()
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > MaxFileBytes {
		b.full()
		return 0, io.ErrShortWrite
	}
	return b.text.Write(data)
}
