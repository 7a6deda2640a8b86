package xlaffi

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// binding is a params struct for one call site, complete but for the addresses of the data. A site's
// shapes and attributes are fixed, so a call only confirms that and fills in the addresses.
type binding struct {
	// invoke and async are the variant's. invoke is nil in a binding that describes nothing yet.
	invoke            func(Call) error
	async             bool
	planned           bool // starts is known
	offers            bool // the host has yet to hear of the variant's shortcut
	params            unsafe.Pointer
	descriptors       []descriptor // the operands, then the results
	operands, results []descriptor
	starts            []start
	arrays            []arrayGuard
	variant           *variant
}

// arrayGuard notices that a handler has changed an array attribute or its batch, so that the next call gets a new copy.
type arrayGuard struct {
	name            string
	given, original []byte
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// newBinding copies params, which has its attributes. With nil shapes, those fields stay empty.
func newBinding(v *variant, params unsafe.Pointer, operands, results []pjrt.Shape, scope *execution.Scope, host bool) binding {
	b := binding{invoke: v.invoke, async: v.async, params: v.copyParams(params), variant: v, offers: v.compiled.PlanShortcut != nil}
	descriptors := make([]descriptor, len(operands)+len(results))
	b.descriptors = descriptors
	b.operands = b.describe(&v.operands, operands, descriptors[:len(operands)], scope, host)
	b.results = b.describe(&v.results, results, descriptors[len(operands):], scope, host)
	if batch := v.signature.describeBatch(descriptors); batch != nil {
		given := unsafe.Slice((*byte)(unsafe.Pointer(&batch[0])), uintptr(len(batch))*unsafe.Sizeof(batch[0]))
		b.arrays = append(b.arrays, arrayGuard{"the batch's dims or strides", given, slices.Clone(given)})
	}
	for _, f := range v.attrs.slices {
		header := (*sliceHeader)(unsafe.Add(b.params, f.offset))
		if header.len == 0 {
			continue
		}
		original := unsafe.Slice((*byte)(header.data), uintptr(header.len)*f.elementSize)
		header.data = unsafe.Pointer(&make([]uint64, (len(original)+7)/8)[0])
		given := unsafe.Slice((*byte)(header.data), len(original))
		copy(given, original)
		b.arrays = append(b.arrays, arrayGuard{fmt.Sprintf("the attribute %q", f.name), given, original})
	}
	return b
}

func (b *binding) describe(l *bufferList, shapes []pjrt.Shape, descriptors []descriptor, scope *execution.Scope, host bool) []descriptor {
	if shapes == nil {
		return nil
	}
	// AnyArg and AnyResult are laid out as AnyBuffer is.
	rest := make([]AnyBuffer, len(shapes)-len(l.fields))
	if l.rest != nil {
		*(*[]AnyBuffer)(unsafe.Add(b.params, l.rest.offset)) = rest
	}
	for i, shape := range shapes {
		f, _ := l.field(i)
		d := &descriptors[i]
		*d = descriptor{shape: shape, scope: scope, host: host, writeable: f.result, name: l.label(i)}
		d.shape.Dims = slices.Clip(append(d.fewDims[:0], shape.Dims...))
		if shape.Type != dtype.Token {
			d.len = shape.Len()
			if f.layout.declared {
				d.layout = f.layout.forRank(len(shape.Dims))
			}
		}
		if f == l.rest {
			d.view = &rest[i-len(l.fields)]
		} else if f.element != dtype.Token {
			d.view = (*AnyBuffer)(unsafe.Add(b.params, f.offset))
		}
		d.stamp(0)
	}
	return descriptors
}

// load takes the addresses from a frame, and ties the views to that call. It reports false if the binding
// does not describe the frame, which happens when a handler has changed its dims or an array attribute.
func (b *binding) load(frame *abi.CallFrame, generation uint64) bool {
	if b.invoke == nil {
		return false
	}
	for _, a := range b.arrays {
		if !bytes.Equal(a.given, a.original) {
			return false
		}
	}
	if frame.Operands.Len != len(b.operands) || frame.Results.Len != len(b.results) {
		return false
	}
	buffers, next := frame.Operands.Buffers, 0
	for i := range b.descriptors {
		if i == len(b.operands) {
			buffers, next = frame.Results.Buffers, 0
		}
		d, buffer := &b.descriptors[i], element(buffers, next)
		next++
		if dtype.Type(buffer.Type) != d.shape.Type || buffer.Rank != len(d.shape.Dims) {
			return false
		}
		for axis, dim := range d.shape.Dims {
			if dim != element(buffer.Dims, axis) {
				return false
			}
		}
		// The address of a token or of an empty array may be anything.
		if d.len > 0 {
			d.data = buffer.Data
		}
		d.stamp(generation)
	}
	return true
}

// element indexes a C array, without the checks that making a slice of it would cost.
func element[T any](first *T, i int) T {
	return *(*T)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*unsafe.Sizeof(*first)))
}

func (d *descriptor) stamp(generation uint64) {
	if d.view != nil {
		*d.view = AnyBuffer{d, generation}
	}
}

// shapesOf never returns nil. The dims are XLA's.
func shapesOf(list *abi.BufferList) []pjrt.Shape {
	shapes := make([]pjrt.Shape, list.Len)
	for i, buffer := range list.Slice() {
		shapes[i] = pjrt.Shape{Type: dtype.Type(buffer.Type), Dims: buffer.Shape()}
	}
	return shapes
}
