package execution

import (
	"errors"
	"runtime/debug"
	"unsafe"

	"github.com/xlacall/xlacall/internal/status"
)

var errGoexit = errors.New("runtime.Goexit was called, as t.Fatal does; return an error instead")

// Guard runs a user's function and turns a panic, or if canStopGoexit holds a runtime.Goexit, into an error with
// its stack. Neither may unwind into XLA's frames. The caller's profiler labels are as before afterwards.
func Guard(fn func() error) error { return GuardWith(invoke, fn) }

// GuardWith is [Guard] for fn(arg).
func GuardWith[A any](fn func(A) error, arg A) error {
	defer setLabel(currentLabel())
	return CallIn(nil, nil, fn, arg)
}

// CallAs is [CallIn] for user code that belongs to a handler and has no scope, such as a state's constructor.
func CallAs(target string, record *Record, fn func() error) error {
	return CallIn(&Scope{Target: target}, record, invoke, fn)
}

func invoke(fn func() error) error { return fn() }

// CallIn is [Guard] for fn(arg), as the call that has the scope. If clients wait for the record's handlers, the
// goroutine is marked meanwhile as running one. The record may be nil, and then so may the scope.
// It is one function since each frame adds to the cost of a call.
func CallIn[A any](s *Scope, record *Record, fn func(A) error, arg A) (err error) {
	id, unwinding := goroutineState()
	call := guardedCall{unwinding: unwinding}
	if record != nil && record.Lineage != nil {
		if s.routine != record.Lineage || record.labelled || !s.trusted.Load() {
			s.settleRole(record)
		}
		if s.worker == nil || s.worker.id != id {
			s.worker = workerOf(id)
		}
		call.marked, call.outerRole, call.outerLabel = s, s.worker.role.Load(), currentLabel()
		s.worker.role.Store(&s.role)
		setLabel(s.role.label)
	}
	// A Goexit goes on even after a panic in one of its deferred functions is recovered, so it is stopped after
	// the recovery. The three run from last to first.
	defer func() {
		if !call.returned {
			_ = recover() // The panic of stopGoexit, if any.
		}
		if s := call.marked; s != nil {
			if s.worker.role.Store(call.outerRole); s.watched {
				s.unwatch()
			}
			setLabel(call.outerLabel)
		}
	}()
	defer func() {
		if !call.returned && canStopGoexit {
			stopGoexit(call.unwinding)
		}
	}()
	defer func() {
		if !call.returned {
			err = PanicError(recover())
		}
	}()
	err = fn(arg)
	call.returned = true
	return err
}

// guardedCall is what the deferred functions of CallIn share.
type guardedCall struct {
	returned   bool
	unwinding  unsafe.Pointer
	marked     *Scope
	outerRole  *Role
	outerLabel label
}

// stopGoexit replaces a Goexit that began after goroutineState returned unwinding with a panic. A Goexit that
// reaches a C frame is fatal on XLA's threads, and on Go's it skips XLA's destructors.
func stopGoexit(unwinding unsafe.Pointer) {
	if _, now := goroutineState(); now != unwinding {
		forgetUnwinding(unwinding)
		panic(errGoexit)
	}
}

// PanicError turns what a deferred function recovered, or nil for a Goexit, into an error with the stack.
func PanicError(value any) error {
	switch cause := value.(type) {
	case nil:
		return status.Errorf(status.Internal, "%w\n\n%s", errGoexit, debug.Stack())
	case error:
		return status.Errorf(status.Internal, "panic: %w\n\n%s", cause, debug.Stack())
	default:
		return status.Errorf(status.Internal, "panic: %v\n\n%s", cause, debug.Stack())
	}
}
