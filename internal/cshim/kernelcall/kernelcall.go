package kernelcall

/*
#cgo CFLAGS: -O3
#cgo noescape xlacall_kernel_call
#cgo nocallback xlacall_kernel_call
#cgo noescape xlacall_kernel_call_recursive
#cgo nocallback xlacall_kernel_call_recursive
#cgo noescape xlacall_kernel_convert
#cgo nocallback xlacall_kernel_convert
#include "kernelcall.h"
*/
import "C"

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Arg is the generated code's xk_arg. Memory of Go's must be pinned while Data holds its address.
type Arg struct {
	Data      uintptr
	Len, Step int
}

// Thread is the generated code's xk_thread.
type Thread struct {
	Site, Index, Limit, Member           int
	Top, End, Stack, Canceled, Variables uintptr
	spread                               uintptr
}

// level is the best instruction set that the processor has, as an index into a package's tables. Package cpu
// leaves out what GODEBUG turns off.
var level = func() int {
	x := &cpu.X86
	switch {
	case runtime.GOARCH != "amd64" || !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return 0
	case !x.HasAVX512F || !x.HasAVX512VL || !x.HasAVX512DQ || !x.HasAVX512BW:
		return 1
	}
	return 2
}()

// Entries returns this processor's entries from the tables of a generated package.
func Entries(tables unsafe.Pointer, count int) []unsafe.Pointer {
	return unsafe.Slice(unsafe.Slice((**unsafe.Pointer)(tables), level+1)[level], count)
}

// Call runs an entry for the members from lo up to hi, and reports whether it finished. If not, thread says why.
func Call(entry unsafe.Pointer, args []Arg, lo, hi int, thread *Thread) bool {
	return C.xlacall_kernel_call(C.uintptr_t(uintptr(entry)), words(unsafe.SliceData(args)), C.longlong(lo), C.longlong(hi), words(thread)) == 0
}

// CallRecursive is [Call] for an entry that needs the limit of the stack. C sets it, since only there is the
// goroutine sure to stay on one thread.
func CallRecursive(entry unsafe.Pointer, args []Arg, lo, hi int, thread *Thread) bool {
	return C.xlacall_kernel_call_recursive(C.uintptr_t(uintptr(entry)), words(unsafe.SliceData(args)), C.longlong(lo), C.longlong(hi), words(thread)) == 0
}

// words gives memory a type by which cgo knows that it holds no pointers, and does not search it.
func words[T Arg | Thread](p *T) *C.longlong { return (*C.longlong)(unsafe.Pointer(p)) }

// Conversion is a way to convert between float32 and a float of 16 bits. It rounds to nearest even.
type Conversion int

// The conversions.
const (
	FromBF16 Conversion = C.XLACALL_FROM_BF16
	ToBF16   Conversion = C.XLACALL_TO_BF16
	FromF16  Conversion = C.XLACALL_FROM_F16
	ToF16    Conversion = C.XLACALL_TO_F16
)

// Convert converts n elements.
func (c Conversion) Convert(to, from unsafe.Pointer, n int) {
	C.xlacall_kernel_convert(C.int(level), C.int(c), (*C.char)(to), (*C.char)(from), C.longlong(n))
}
