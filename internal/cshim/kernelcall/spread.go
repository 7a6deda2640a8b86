package kernelcall

// #include "kernelcall.h"
import "C"

import "unsafe"

// Loop is a large loop of one member, in parts that may run at once. It is valid until [Spreader.Spread] returns.
type Loop struct {
	// Entry takes Args, and parts in the place of members.
	Entry unsafe.Pointer
	Args  []Arg
	Parts int
}

// Spreader runs the large loops of an entry.
type Spreader interface {
	// Spread reports whether all parts have finished. If not, it puts the fault in the entry's thread.
	Spread(Loop) bool
}

// SpreadingThread is a thread whose entry hands its large loops back to Go.
type SpreadingThread struct {
	Thread   // first, so that its address leads back here
	Spreader Spreader
}

// Call is like [Call] or [CallRecursive].
func (t *SpreadingThread) Call(entry unsafe.Pointer, args []Arg, lo, hi int, recursive bool) bool {
	var checksStack C.int
	if recursive {
		checksStack = 1
	}
	return C.xlacall_kernel_call_spreading(C.uintptr_t(uintptr(entry)), words(unsafe.SliceData(args)), C.longlong(lo), C.longlong(hi), words(&t.Thread), checksStack) == 0
}

//export xlacall_go_spread
func xlacall_go_spread(entry unsafe.Pointer, loop *C.longlong, parts C.longlong, thread *C.longlong) C.int {
	t := (*SpreadingThread)(unsafe.Pointer(thread))
	if t.Spreader.Spread(Loop{entry, unsafe.Slice((*Arg)(unsafe.Pointer(loop)), 1), int(parts)}) {
		return 0
	}
	return 1
}
