package pjrt

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/status"
)

// Code is the kind of an error: one of XLA's status codes.
type Code int

// The status codes.
const (
	OK                 Code = 0  // no error
	Canceled           Code = 1  // the context was canceled
	Unknown            Code = 2  // an error that carries no code
	InvalidArgument    Code = 3  // a wrong program, argument, operand or attribute
	DeadlineExceeded   Code = 4  // the context's deadline passed
	NotFound           Code = 5  // a missing plugin, target or user data
	AlreadyExists      Code = 6  // a name that is taken
	PermissionDenied   Code = 7  // not allowed for this caller
	ResourceExhausted  Code = 8  // out of memory, or past a limit
	FailedPrecondition Code = 9  // a closed object, or a call at the wrong time
	Aborted            Code = 10 // given up because of a conflict
	OutOfRange         Code = 11 // an index or offset past the end
	Unimplemented      Code = 12 // the plugin lacks it; also errors.ErrUnsupported
	Internal           Code = 13 // a handler's panic, or a fault in XLA
	Unavailable        Code = 14 // worth trying again
	DataLoss           Code = 15 // damaged data
	Unauthenticated    Code = 16 // no valid credentials
)

var codeNames = [...]string{
	"OK", "Canceled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound", "AlreadyExists",
	"PermissionDenied", "ResourceExhausted", "FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented",
	"Internal", "Unavailable", "DataLoss", "Unauthenticated",
}

// String returns the name of the constant.
func (c Code) String() string {
	if c < 0 || int(c) >= len(codeNames) {
		return fmt.Sprintf("Code(%d)", int(c))
	}
	return codeNames[c]
}

// CodeOf returns the code of err: OK for nil, the matching code for a context's error or
// [errors.ErrUnsupported], and Unknown for any other error that this module did not make.
func CodeOf(err error) Code { return Code(status.Of(err)) }

// Errorf is [fmt.Errorf] with a code, for a handler to return. OK becomes Unknown.
func Errorf(code Code, format string, args ...any) error {
	return status.Errorf(status.Code(code), format, args...)
}

// during names the operation that failed. It passes nil through.
func during(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pjrt: %s: %w", operation, err)
}

func errClosed(what string) error { return Errorf(FailedPrecondition, "the %s is closed", what) }

var errNilContext = Errorf(InvalidArgument, "the context is nil")

// orZero is for methods with no error result, so that the nil which a failed call returned answers with zeros.
func orZero[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}
