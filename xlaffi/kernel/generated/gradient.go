package generated

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/kernel/runner"
	"github.com/xlacall/xlacall/internal/signature"
	"github.com/xlacall/xlacall/internal/status"
)

// Gradient is for generated code only. It runs one member of the kernel of that name, and then its backward entry.
// values points to each parameter and returned value. derivatives points to the gradient of each operand, and to the
// weight of each result, where there is one.
func (p *Package) Gradient(name string, loop func(*Members) error, values, derivatives []any) error {
	if err := cmp.Or(p.err, p.constants.check()); err != nil {
		return fmt.Errorf("kernel: gradient of %s: %w", name, err)
	}
	i := slices.IndexFunc(p.functions, func(f *runner.Function) bool {
		return f.Name == name && f.Mode == manifest.Backward && takes(p.functions[f.Kernel], values)
	})
	if i < 0 {
		return status.Errorf(status.FailedPrecondition, "kernel: gradient of %s: it has none for these types", name)
	}
	backward, fn := p.functions[i], p.functions[p.functions[i].Kernel]
	there, back := runner.NewJob(fn, loop, p.variables), runner.NewJob(backward, loop, p.variables)
	defer there.Release()
	defer back.Release()
	var gradients []runner.Argument
	for i := range fn.Params {
		param := &fn.Params[i]
		a := argumentAt(param, reflect.ValueOf(values[i]))
		there.Args, back.Args = append(there.Args, a), append(back.Args, a)
		derivative := reflect.ValueOf(derivatives[i])
		switch {
		case backward.Params[i].Role == manifest.Length:
			back.Args[i] = runner.Argument{Len: a.Len}
			continue
		case param.Role == manifest.Result && !derivative.IsValid():
			derivative = reflect.New(reflect.TypeOf(values[i]).Elem())
			derivative.Elem().SetFloat(1)
		case !derivative.IsValid():
			continue
		case param.Role == manifest.Operand && (derivative.IsNil() || param.Slice && derivative.Elem().IsNil()):
			derivative = zerosLike(reflect.ValueOf(values[i]).Elem())
		}
		d := argumentAt(param, derivative)
		if d.Written = !a.Written; d.Len != a.Len {
			what := map[bool]string{true: "gradient", false: "weight"}[d.Written]
			return status.Invalidf("kernel: gradient of %s: %s has %d numbers, and its %s has %d", name, param.Name, a.Len, what, d.Len)
		}
		if d.Written {
			gradients = append(gradients, d)
		} else {
			back.Args[i] = d
		}
	}
	back.Args = append(back.Args, gradients...)
	if err := cmp.Or(checkSizes(backward.Params[:len(fn.Params)], there.Args), checkApart(slices.Concat(there.Args, back.Args))); err != nil {
		return status.Invalidf("kernel: gradient of %s: %w", name, err)
	}
	for _, a := range there.Args {
		if a.Written && !fn.WritesAll {
			clear(unsafe.Slice((*byte)(a.Data), a.Len*a.Size))
		}
	}
	there.N, there.Batch, back.N, back.Batch = 1, []int{1}, 1, []int{1}
	if err := there.RunAlone(); err != nil {
		return err
	}
	return back.RunAlone()
}

func takes(f *runner.Function, pointers []any) bool {
	for i, pointer := range pointers {
		if numberOf(reflect.TypeOf(pointer).Elem()) != f.Params[i].Type {
			return false
		}
	}
	return true
}

// zerosLike returns a pointer to zeros with the shape of v.
func zerosLike(v reflect.Value) reflect.Value {
	zeros := reflect.New(v.Type())
	if v.Kind() == reflect.Slice {
		zeros.Elem().Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
	}
	return zeros
}

func argumentAt(param *manifest.Param, pointer reflect.Value) runner.Argument {
	a := runner.Argument{Data: pointer.UnsafePointer(), Len: max(param.Width, 1), Size: param.Size(), Written: param.Role == manifest.Result}
	if v := pointer.Elem(); param.Slice {
		a.Data, a.Len = v.UnsafePointer(), a.Len*v.Len()
	} else if param.Role == manifest.Attribute || param.Role == manifest.Dimension {
		return runner.Argument{Len: bitsOf(v)}
	}
	if param.Role != manifest.Attribute {
		a.Strides = []int{a.Len}
	}
	return a
}

// checkSizes does for Go's slices what a handler does for arrays, as far as lengths show a shape. Compiled code relies on it.
func checkSizes(params []manifest.Param, args []runner.Argument) error {
	sizes, lengths := map[string]int{}, map[string]int{}
	for i, p := range params {
		if args[i].Size == 0 && p.Type == "i64" {
			sizes[p.Name] = args[i].Len
		}
	}
	unknown := func(core []string) []string {
		return slices.DeleteFunc(signature.Names(core), func(name string) bool { _, known := sizes[name]; return known })
	}
	for range params {
		for i, p := range params {
			if missing := unknown(p.Core); len(missing) == 1 {
				rest := slices.DeleteFunc(slices.Clone(p.Core), func(axis string) bool { return axis == missing[0] })
				if size, _ := sizeOf(rest, sizes); len(rest) == len(p.Core)-1 && len(unknown(rest)) == 0 && size > 0 {
					sizes[missing[0]] = args[i].Len / size
				}
			}
		}
	}
	for i, p := range params {
		if args[i].Strides == nil {
			continue
		}
		core := "(" + strings.Join(p.Core, ",") + ")"
		want, seen := lengths[core]
		if len(unknown(p.Core)) == 0 {
			var err error
			if want, err = sizeOf(p.Core, sizes); err != nil {
				return fmt.Errorf("the size of %s: %w", p.Name, err)
			}
		} else if !seen {
			want = args[i].Len
		}
		if lengths[core] = want; want != args[i].Len {
			return fmt.Errorf("%s has %d numbers, and its axes %s need %d", p.Name, args[i].Len, core, want)
		}
	}
	return nil
}

func checkApart(args []runner.Argument) error {
	end := func(a runner.Argument) uintptr { return uintptr(a.Data) + uintptr(a.Len*a.Size) }
	for i, a := range args {
		for _, b := range args[:i] {
			if (a.Written || b.Written) && max(uintptr(a.Data), uintptr(b.Data)) < min(end(a), end(b)) {
				return errors.New("a result or a gradient shares its memory with another argument")
			}
		}
	}
	return nil
}
