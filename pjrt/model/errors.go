package model

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
)

var (
	errNilContext = invalidf("the context is nil")
	errNilModel   = invalidf("the model is nil")
	errClosed     = pjrt.Errorf(pjrt.FailedPrecondition, "the model is closed")
	errDraining   = pjrt.Errorf(pjrt.Unavailable, "the model is draining")
)

func invalidf(format string, args ...any) error { return status.Invalidf(format, args...) }

func errInput(name string, err error) error { return fmt.Errorf("input %q: %w", name, err) }

// errName reports a name that is not among the right ones.
func errName(kind, name string, names []string) error {
	return invalidf("there is no %s %q; the names are %q", kind, name, names)
}

// during names the operation that failed, and its subject if it has one. It passes nil through.
func during(operation, subject string, err error) error {
	switch {
	case err == nil:
		return nil
	case subject == "":
		return fmt.Errorf("model: %s: %w", operation, err)
	}
	return fmt.Errorf("model: %s %s: %w", operation, subject, err)
}
