// Package handler is the meeting point of xlaffi, which defines handlers, and the hosts that call them:
// the C shim and the test harness.
package handler

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
)

// Spec is a handler as a host sees it.
type Spec struct {
	Name string
	// Err is what was wrong with the definition. If it is set, only Name is valid.
	Err error
	// Prepare and Initialize say whether the handler wants those stages. It always gets the other two.
	Prepare, Initialize bool
	// Traits are XLA's trait bits.
	Traits uint32
	// AnyMemory says that the handler copes with buffers that are not in host memory.
	AnyMemory bool
	// Instantiate prepares one call site. It is nil if Native is set.
	Instantiate func(Request) (Site, error)
	// Compiled is the first overload's. A compiled kernel fills it in, before the first call.
	Compiled *Compiled
	// Native holds the C functions of a handler that is not written in Go.
	Native *abi.Bundle

	// Declare checks a use of the handler and works out its call site. Nil results are taken from the
	// handler's declaration; if it has none, the error's code is FailedPrecondition.
	Declare func(operands, results []Shape, attrs attr.Dict) (Declaration, error)
	// Layouts lists the arrays of a call site whose fields have a layout tag. It is nil for a native handler.
	Layouts func(operands, results []Shape) []TaggedLayout
	// SideEffects says that a call must be neither removed nor merged with another.
	SideEffects bool
	// Stateful says that a call site has a state, which a call may change.
	Stateful bool
	// Ordered says that calls must happen in the order of the program. It implies SideEffects.
	Ordered bool
	// Batching is JAX's name for the way to batch the handler. With a Signature it is for hosts that ignore that.
	Batching         string
	DeclaresBatching bool
	// Signature gives the core axes, or is empty.
	Signature string
	// Rules give the derivatives. A symmetric handler is its own transpose.
	Rules        Rules
	SavesResults bool
	// SkipsZeros says that this rule leaves out each term whose tangent or cotangent is zero.
	SkipsZeros bool
	// NoRule, if not empty, is the advice for a user who asks for a derivative that has no rule.
	NoRule string

	// Overloads describes the params. A native handler has none.
	Overloads []Params
	Doc       string
	// Constructs names the type of user data that a constructor builds, and is empty for another handler.
	Constructs string
}

// Site is one custom call in one executable.
type Site interface {
	// Serve runs a stage after instantiation. It is safe for concurrent use.
	Serve(Request) error
	// Audit names the dims and array attributes that finished calls with these shapes have changed, each
	// change once. It is for the test harness: a real host just gets them restored.
	Audit(operands, results []Shape) []string
	// Close closes the state. It is idempotent, and no Serve is running or follows.
	Close() error
}

// Request is one call from a host. Frame is valid until Serve or Instantiate returns.
type Request struct {
	Frame *abi.CallFrame
	Host  Host
	// Record is nil unless package pjrt or the test harness makes the call.
	Record *execution.Record
}

// Host is what a handler may ask of XLA. A method that takes a frame may be called only while it is valid.
type Host interface {
	// HostMemory reports whether buffers are in memory that Go can read.
	HostMemory() bool
	RunID(*abi.CallFrame) (int64, error)
	DeviceOrdinal(*abi.CallFrame) (int, error)
	Stream(*abi.CallFrame) (uintptr, error)
	Allocate(frame *abi.CallFrame, size, alignment int) (unsafe.Pointer, error)
	Free(frame *abi.CallFrame, data unsafe.Pointer, size int) error
	// Clear queues the zeroing of device memory on the call's stream.
	Clear(frame *abi.CallFrame, data unsafe.Pointer, size int) error
	// Defer makes the call asynchronous. Serve must then return nil, and finish be called once.
	Defer(*abi.CallFrame) (finish func(error), err error)
}
