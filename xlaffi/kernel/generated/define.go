package generated

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/xlaffi"
)

// Define is for generated code only. It makes the handler of the package's function with that index, which
// was compiled from goFunc.
func Define[P any](p *Package, index int, name string, goFunc any, opts ...xlaffi.Option) *xlaffi.Handler {
	if p.err != nil {
		h := xlaffi.Define(name, func(xlaffi.Call, P) error { return p.err })
		*seal.Open[handler.Spec](h) = handler.Spec{Name: name, Err: status.Errorf(status.FailedPrecondition, "kernel: define %s: %w", name, p.err)}
		return h
	}
	fn := p.functions[index]
	fields := make([]reflect.StructField, len(fn.Params))
	for i, param := range fn.Params {
		fields[i] = reflect.TypeFor[P]().Field(param.Field)
	}
	if fn.WritesAll {
		opts = append(slices.Clip(opts), xlaffi.WritesAll())
	}
	return xlaffi.Define(name, func(c xlaffi.Call, params P) error {
		j := newJob(fn, goFunc)
		defer j.release()
		for i := range fields {
			j.addField(&fn.Params[i], unsafe.Add(unsafe.Pointer(&params), fields[i].Offset), fields[i].Type)
		}
		return j.run(c)
	}, slices.Concat(fn.deviceOptions(), opts)...)
}

// addField adds the argument that a field of a handler's params gives.
func (j *job) addField(param *manifest.Param, field unsafe.Pointer, t reflect.Type) {
	a := argument{}
	switch {
	case param.Role == manifest.Dimension:
		a.len = (*xlaffi.AnyBuffer)(field).Dim(-param.Rank)
	case param.Role == manifest.Attribute && param.Slice:
		elements := *(*[]byte)(field)
		a = argument{data: unsafe.Pointer(unsafe.SliceData(elements)), len: len(elements), size: int(t.Elem().Size())}
	case param.Role == manifest.Attribute:
		a.len = bitsAt(field, t.Size())
	default:
		b := *(*xlaffi.AnyBuffer)(field) // An Arg or a Result holds nothing else.
		a = bufferArgument(j, b, param)
		a.len, a.strides = 1, b.BatchStrides()
		for _, size := range b.Dims()[b.Rank()-param.Rank:] {
			a.len *= size
		}
		j.n, j.batch = b.Batch().Len(), b.Batch().Dims()
	}
	j.args = append(j.args, a)
}

// bitsAt returns the bits of a scalar. Both supported processors are little-endian.
func bitsAt(scalar unsafe.Pointer, size uintptr) (bits int) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), size), unsafe.Slice((*byte)(scalar), size))
	return bits
}
