package handler

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
)

// Shortcut is a way to serve a call site's later calls in C alone: one call of a compiled kernel's entry, which has no
// effect but on the results. So a call that it cannot finish is simply made again, in Go.
type Shortcut struct {
	Entry   unsafe.Pointer
	Members int
	Args    []ShortcutArg
	// Variables has the addresses of the package variables that the entry reads, by their numbers. They hold no pointers.
	Variables []unsafe.Pointer
	// Watched is memory that must not have changed. It stays pinned for as long as the process lives.
	Watched []Watched
	// Cleared has the results that must start as zeros, numbered as Buffer is, each with its bytes.
	Cleared map[int]int
}

// ShortcutArg is an xk_arg.
type ShortcutArg struct {
	// Field is the buffer's place in the params struct, or nil. Package xlaffi sets Buffer to its number among the
	// operands and then the results, or to -1.
	Field  unsafe.Pointer
	Buffer int
	// Constant is the memory of an array attribute.
	Constant  []byte
	Len, Step int
}

// Watched is memory with a copy of what it must hold.
type Watched struct{ Now, Saved []byte }

// Compiled is what package xlaffi may do for a compiled kernel alone. It is zero for any other function.
type Compiled struct {
	// PlanShortcut, unless it is nil, returns the shortcut for the params of a call that has just succeeded, or nil.
	PlanShortcut func(params unsafe.Pointer) *Shortcut
	// Spreads says that all cores will write a large result, so that they should clear it too.
	Spreads bool
}

// ShortcutHost is a [Host] that can take a shortcut for calls with the same types and shapes as the frame's.
type ShortcutHost interface {
	Install(*abi.CallFrame, *Shortcut)
}
