package cli

import "errors"

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("already reported")

type badError struct{ error }

func (e badError) Unwrap() error { return e.error }

// bad marks an error as a verdict on the input or the deployment (status 1).
// Any other error means wrong usage, or a job that could not be attempted (status 2).
func bad(err error) error { return badError{err} }

func exitStatus(err error) int {
	if errors.As(err, &badError{}) {
		return 1
	}
	return 2
}
