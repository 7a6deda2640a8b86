package generated

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/device"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/kernel/runner"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/xlaffi"
)

var forms = xlaffi.NewType[*handler.Forms](handler.FormsName)

// Define is for generated code only. It makes the handler of the package's function with that index, which
// loop calls in Go.
func Define[P any](p *Package, index int, name string, loop func(*Members) error, opts ...xlaffi.Option) *xlaffi.Handler {
	if p.err != nil {
		return refuse[P](p, name)
	}
	fn := p.functions[index]
	fields := make([]reflect.StructField, len(fn.Params))
	for i, param := range fn.Params {
		fields[i] = reflect.TypeFor[P]().Field(param.Field)
	}
	return p.markCompiled(define(p, fn, name, loop, opts, func(j *runner.Job, params P) error {
		for i := range fields {
			addField(j, &fn.Params[i], unsafe.Add(unsafe.Pointer(&params), fields[i].Offset), fields[i].Type)
		}
		return nil
	}), fn, fields)
}

func refuse[P any](p *Package, name string) *xlaffi.Handler {
	h := xlaffi.Define(name, func(xlaffi.Call, P) error { return p.err })
	*seal.Open[handler.Spec](h) = handler.Spec{Name: name, Err: status.Errorf(status.FailedPrecondition, "kernel: define %s: %w", name, p.err)}
	return h
}

// define makes a handler in which fill gives a job its arguments.
func define[P any](p *Package, fn *runner.Function, name string, loop func(*Members) error, opts []xlaffi.Option, fill func(*runner.Job, P) error) *xlaffi.Handler {
	if fn.WritesAll {
		opts = append(slices.Clip(opts), xlaffi.WritesAll())
	}
	h := xlaffi.Define(name, func(c xlaffi.Call, params P) error {
		j := runner.NewJob(fn, loop, p.variables)
		defer j.Release()
		if err := cmp.Or(p.constants.check(), fill(j, params)); err != nil {
			return err
		}
		if c.Stage() == xlaffi.Initialize {
			return j.Initialize()
		}
		if !j.OnDevice() { // A call that XLA may replay must not read user data.
			j.Forms, _ = forms.Get(c)
		}
		return runner.Run(j, c)
	}, slices.Concat(p.deviceOptions(fn), opts)...)
	seal.Open[handler.Spec](h).NoRule = noRule(fn)
	return h
}

// deviceOptions keeps a kernel's buffers on the GPU, and lets XLA replay its launch, as far as all overloads allow.
func (p *Package) deviceOptions(fn *runner.Function) []xlaffi.Option {
	options := []xlaffi.Option{xlaffi.DeviceMemory(), xlaffi.AtStages(xlaffi.Initialize), xlaffi.CommandBufferCompatible()}
	for _, f := range p.functions {
		switch {
		case f.Name != fn.Name || f.Mode != fn.Mode:
		case f.HostOnly():
			return nil
		case !device.OnlyLaunches(&f.Function):
			options = options[:2]
		}
	}
	return options
}

// addField adds the argument that a field of a handler's params gives.
func addField(j *runner.Job, param *manifest.Param, field unsafe.Pointer, t reflect.Type) {
	var a runner.Argument
	switch {
	case param.Role == manifest.Dimension:
		a.Len = (*xlaffi.AnyBuffer)(field).Dim(-param.Rank)
	case param.Role == manifest.Attribute && param.Slice:
		elements := *(*[]byte)(field)
		a = runner.Argument{Data: unsafe.Pointer(unsafe.SliceData(elements)), Len: len(elements), Size: int(t.Elem().Size())}
	case param.Role == manifest.Attribute:
		a.Len = bitsAt(field, t.Size())
	default:
		b := *(*xlaffi.AnyBuffer)(field) // An Arg or a Result holds nothing else.
		a = runner.Argument{
			Data: b.Pointer(), Len: 1, Size: b.Type().Size(), Stored: b.Type(),
			Written: param.Role == manifest.Result, OnDevice: !b.IsHost(), Strides: b.BatchStrides(),
		}
		for _, size := range b.Dims()[b.Rank()-param.Rank:] {
			a.Len *= size
		}
		j.N, j.Batch = b.Batch().Len(), b.Batch().Dims()
	}
	j.Args = append(j.Args, a)
}

// bitsAt returns the bits of a scalar. Both supported processors are little-endian.
func bitsAt(scalar unsafe.Pointer, size uintptr) (bits int) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), size), unsafe.Slice((*byte)(scalar), size))
	return bits
}
