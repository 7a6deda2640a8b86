package runner

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Argument is a scalar, a Go slice or a buffer. Its elements are numbers, even if Go sees arrays or structs of them.
type Argument struct {
	Data unsafe.Pointer
	// Len is the number of elements, in one member for a kernel. For a scalar, it holds the bits.
	Len int
	// Size is that of an element in memory, and 0 for a scalar.
	Size int
	// Stored is a buffer's element type, which for a float32 parameter may be BF16 or F16.
	Stored   dtype.Type
	Written  bool
	OnDevice bool
	// Strides are the elements between members along each axis of the batch, with 0 where it is broadcast.
	Strides []int

	// Whole is the bytes of a summed result, which may have some although the batch is empty.
	Whole int
	// Unwanted says that nothing will read a summed result. Its Data may then be nil.
	Unwanted bool

	// private says that it is the sum of one part of a job.
	private bool
	// initial is what a kernel's result held at the start, if that was an operand and not zeros.
	initial unsafe.Pointer
}

func (a *Argument) step() int { return a.Strides[len(a.Strides)-1] }

func (a *Argument) half() bool { return a.Stored == dtype.BF16 || a.Stored == dtype.F16 }

// computedSize is the size of an element as the function sees it.
func (a *Argument) computedSize() int {
	if a.half() {
		return 4
	}
	return a.Size
}

func (a *Argument) conversion(bf16, f16 kernelcall.Conversion) kernelcall.Conversion {
	if a.Stored == dtype.BF16 {
		return bf16
	}
	return f16
}

// even reports whether the step holds from each run to the next as well.
func (a *Argument) even(batch []int) bool {
	for axis := 1; axis < len(batch); axis++ {
		if a.Strides[axis-1] != a.Strides[axis]*batch[axis] {
			return false
		}
	}
	return true
}

func (a *Argument) offset(batch []int, member int) (offset int) {
	for axis := len(batch) - 1; axis > 0; axis-- {
		offset += member % batch[axis] * a.Strides[axis]
		member /= batch[axis]
	}
	return offset + member*a.Strides[0]
}

// extent returns the bytes of the whole array.
func (a *Argument) extent(batch []int) int {
	n := a.Len
	for axis, stride := range a.Strides {
		n += (batch[axis] - 1) * stride
	}
	return n * a.Size
}

// allocate returns zeros, aligned for any number.
func allocate(size int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(make([]complex128, size/16+1)))
}

func move(to, from unsafe.Pointer, size int) {
	copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(from), size))
}
