package generated

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/xlaffi"
)

// Launch is for generated code only. It runs the package's function of that name, which was compiled from
// goFunc, for each index below n.
func (p *Package) Launch(c xlaffi.Call, name string, goFunc any, n int, args ...any) error {
	if p.err != nil {
		return fmt.Errorf("kernel: launch %s: %w", name, p.err)
	}
	if n < 0 {
		return status.Invalidf("kernel: launch %s: expected a count of 0 or more, got %d", name, n)
	}
	index := slices.IndexFunc(p.functions, func(f *compiled) bool { return f.Name == name && f.takes(reflect.TypeOf(goFunc)) })
	if index < 0 {
		return status.Errorf(status.FailedPrecondition, "kernel: launch %s: it is not compiled as a %T", name, goFunc)
	}
	j := newJob(p.functions[index], goFunc)
	defer j.release()
	j.n = n
	for i, arg := range args {
		var a argument
		switch v := reflect.ValueOf(arg); v.Kind() {
		case reflect.Struct:
			a = bufferArgument(j, arg.(anyBuffer), &j.fn.Params[i])
		case reflect.Slice:
			a = argument{data: v.UnsafePointer(), len: v.Len(), size: int(v.Type().Elem().Size())}
		default:
			a.len = bitsOf(v)
		}
		j.args = append(j.args, a)
	}
	return j.run(c)
}

func bitsOf(scalar reflect.Value) int {
	switch {
	case scalar.CanInt():
		return int(scalar.Int())
	case scalar.CanUint():
		return int(scalar.Uint())
	case scalar.Kind() == reflect.Float32:
		return int(math.Float32bits(float32(scalar.Float())))
	case scalar.CanFloat():
		return int(math.Float64bits(scalar.Float()))
	case scalar.Bool():
		return 1
	}
	return 0
}

var typeNames = [...]string{
	reflect.Bool: "bool", reflect.Float32: "f32", reflect.Float64: "f64",
	reflect.Int8: "i8", reflect.Int16: "i16", reflect.Int32: "i32", reflect.Int64: "i64", reflect.Int: "i64",
	reflect.Uint8: "u8", reflect.Uint16: "u16", reflect.Uint32: "u32", reflect.Uint64: "u64", reflect.Uint: "u64", reflect.Uintptr: "u64",
}

// takes reports whether f is the instance of a launched function that has this type.
func (f *compiled) takes(goFunc reflect.Type) bool {
	for i, param := range f.Params {
		t := goFunc.In(i + 1)
		if param.Slice {
			t = t.Elem()
		}
		if typeNames[t.Kind()] != param.Type {
			return false
		}
	}
	return true
}
