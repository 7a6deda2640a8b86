package generated

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/kernel/runner"
	"github.com/xlacall/xlacall/internal/signature"
	"github.com/xlacall/xlacall/xlaffi"
)

// DefineRule is for generated code only. It is [Define] for a derivative. sources has the field that gives each
// parameter. For an operand of zeros, or a result that is dropped, it has the complement of a field with that shape.
func DefineRule[P any](p *Package, index int, sources []int, name string, loop func(*Members) error, opts ...xlaffi.Option) *xlaffi.Handler {
	if p.err != nil {
		return refuse[P](p, name)
	}
	fn, fields := p.functions[index], reflect.VisibleFields(reflect.TypeFor[P]())
	mask := fields[len(fields)-1]
	hasMask := mask.Tag.Get("xla") == handler.UnwantedAttr+",default=0"
	firstResult := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("xla") == "sum" })
	return define(p, fn, name, loop, opts, func(j *runner.Job, params P) error {
		at := func(f *reflect.StructField) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(&params), f.Offset) }
		for i, source := range sources {
			param := &fn.Params[i]
			if param.Role == manifest.Length {
				j.Args = append(j.Args, runner.Argument{})
				continue
			}
			field := &fields[max(source, ^source)]
			addField(j, param, at(field), field.Type)
			switch a := &j.Args[i]; {
			case source < 0:
				if a.Data, a.Strides, a.Unwanted = nil, make([]int, len(a.Strides)), a.Written; !a.Written {
					a.Data = unsafe.Pointer(unsafe.SliceData(make([]complex128, a.Len*a.Size/16+1)))
				}
			case param.Summed && j.N == 0:
				clear(unsafe.Slice((*byte)(a.Data), (*xlaffi.AnyBuffer)(at(field)).Len()*a.Size))
			case param.Summed && hasMask:
				a.Unwanted = *(*int64)(at(&mask))>>(source-firstResult)&1 != 0
			}
		}
		if !slices.ContainsFunc(fn.Params, func(p manifest.Param) bool { return p.Role == manifest.Length }) {
			return nil
		}
		sizes := map[string]int{}
		for i := range fields {
			if f := &fields[i]; f.Type.Kind() == reflect.Int {
				sizes[f.Name] = *(*int)(at(f))
			}
		}
		for i, param := range fn.Params {
			for axis := 0; param.Role != manifest.Length && axis < len(param.Core); axis++ {
				sizes[param.Core[axis]] = (*xlaffi.AnyBuffer)(at(&fields[max(sources[i], ^sources[i])])).Dim(axis - len(param.Core))
			}
		}
		return setLengths(j, fn, sizes)
	})
}

// setLengths gives the size of each result that has no derivative, and so no field.
func setLengths(j *runner.Job, fn *runner.Function, sizes map[string]int) (err error) {
	for i, param := range fn.Params {
		if param.Role == manifest.Length && err == nil {
			j.Args[i].Len, err = sizeOf(param.Core, sizes)
		}
	}
	return err
}

func sizeOf(core []string, sizes map[string]int) (int, error) {
	product := 1
	for _, axis := range core {
		size, err := signature.Evaluate(axis, func(name string) int { return sizes[name] })
		if err != nil {
			return 0, err
		}
		product *= size
	}
	return product, nil
}

// noRule is the advice for a user who asks for a derivative that was not generated.
func noRule(fn *runner.Function) string {
	const otherwise = ", or stop the gradient with jax.lax.stop_gradient"
	switch {
	case fn.Plain:
		return "remove the option plain from the directive of " + fn.Name + " and add the option grad" + otherwise
	case fn.Mode == "":
		return "add the option grad to the directive of " + fn.Name + " and run go generate" + otherwise
	case fn.Mode == manifest.Forward || fn.Mode == manifest.Backward:
		return "for second derivatives, give " + fn.Name + " the option grad=2 and run go generate"
	}
	return "the option grad=2 gives derivatives up to the second, and there is none for more"
}
