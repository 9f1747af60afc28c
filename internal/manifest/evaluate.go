package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"davit.dev/davit/internal/diag"
)

func init() { readers[".pkl"], readers[".ncl"] = readProgram, readProgram }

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
		return language{"pkl", "install it as https://pkl-lang.org/main/current/pkl-cli describes, or with `brew install pkl`", pklArguments, pklFailure}
	}
	return language{"nickel", "install it with `cargo install --locked nickel-lang-cli` or `brew install nickel`", nickelArguments, nickelFailure}
}

// failure is an evaluator's complaint, without the values and source lines that it quoted.
type failure struct {
	message, field, fix string
	// places are where the evaluator pointed, the most telling first, with absolute paths.
	places []diag.Position
	// incomplete is set where the program has holes or functions, as a library has.
	incomplete bool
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
			return evaluation{}, fmt.Errorf("%s ended with %w on %s, and named no fault in it; run it on the file to see why", language.program, err, path)
		}
		if strings.HasPrefix(failed.message, "non serializable term") && nickelHoldsObject(limited, program, absolute) {
			failed.incomplete, failed.fix = false, "mark functions and contracts `| not_exported`"
		}
	case err != nil:
		return evaluation{}, fmt.Errorf("run %s: %w", language.program, err)
	default:
		values, err := Values(stdout.text.Bytes())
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

// finding points into the file itself, and names the place in another file where the fault showed.
func (f *failure) finding(path string) diag.Finding {
	finding := diag.Finding{
		Severity: diag.Error, Position: diag.Position{File: path},
		Field: f.field, Rule: languageOf(path).program, Message: f.message, Fix: f.fix,
	}
	for _, place := range f.places {
		if realPath(place.File) == realPath(path) {
			finding.Line, finding.Column = place.Line, place.Column
			break
		}
	}
	if len(f.places) > 0 && realPath(f.places[0].File) != realPath(path) {
		place := f.places[0]
		if relative, err := filepath.Rel(realPath(filepath.Dir(path)), realPath(place.File)); err == nil {
			place.File = filepath.Join(filepath.Dir(path), relative)
		}
		finding.Message += " (see " + place.String() + ")"
	}
	return finding
}

// locateInProgram finds a field where its name is assigned exactly once. The
// evaluators keep no positions in their output, and a wrong line is worse than none.
func locateInProgram(path, source string) Locator {
	return func(field []any) diag.Position {
		for i := len(field) - 1; i >= 0; i-- {
			key, isKey := field[i].(string)
			if !isKey {
				continue
			}
			assigned := regexp.MustCompile(`(?:^|[\s{,;.\[])(["` + "`" + `]?` + regexp.QuoteMeta(key) + `["` + "`" + `]?)\]?\s*(?:=[^=>]|[{|.])`)
			if found := assigned.FindAllStringSubmatchIndex(source, 2); len(found) == 1 {
				before := source[:found[0][2]]
				return diag.Position{File: path, Line: strings.Count(before, "\n") + 1, Column: len(before) - strings.LastIndexByte(before, '\n')}
			}
		}
		return diag.Position{File: path}
	}
}
