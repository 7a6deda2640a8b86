package generated

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/kernel/runner"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// buffer is what an Arg and a Result share.
type buffer interface {
	Type() dtype.Type
	Len() int
	IsHost() bool
	Writeable() bool
	Pointer() unsafe.Pointer
}

// Launch is for generated code only. For each index below n, it runs the package's function of that name, which
// loop calls in Go.
func (p *Package) Launch(c xlaffi.Call, name string, loop func(*Members) error, n int, args ...any) error {
	if err := cmp.Or(p.err, p.constants.check()); err != nil {
		return fmt.Errorf("kernel: launch %s: %w", name, err)
	}
	if n < 0 {
		return status.Invalidf("kernel: launch %s: expected a count of 0 or more, got %d", name, n)
	}
	fn := p.instance(name, args)
	if fn == nil {
		return status.Errorf(status.FailedPrecondition, "kernel: launch %s: it was not generated for these types; run go generate, or xlacall gen", name)
	}
	j := runner.NewJob(fn, loop, p.variables)
	defer j.Release()
	j.N = n
	for i, arg := range args {
		param := &fn.Params[i]
		width := max(param.Width, 1)
		// Nothing says which slices a plain function writes.
		a := runner.Argument{Written: param.Role == manifest.Result || fn.Plain && param.Slice}
		switch v := reflect.ValueOf(arg); v.Kind() {
		case reflect.Struct:
			b := arg.(buffer)
			if b.Len()%width != 0 {
				return status.Invalidf("kernel: launch %s: each element of %s has %d numbers, and its buffer has %d", name, param.Name, width, b.Len())
			}
			a.Data, a.Len, a.Size, a.Stored = b.Pointer(), b.Len(), b.Type().Size(), b.Type()
			a.Written, a.OnDevice = a.Written && b.Writeable(), !b.IsHost()
		case reflect.Slice:
			a.Data, a.Len, a.Size = v.UnsafePointer(), v.Len()*width, int(v.Type().Elem().Size())/width
		default:
			a.Len = bitsOf(v)
		}
		j.Args = append(j.Args, a)
	}
	if c == (xlaffi.Call{}) {
		return j.RunAlone()
	}
	if !j.OnDevice() {
		j.Forms, _ = forms.Get(c)
	}
	return runner.Run(j, c)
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

// instance returns the form of a launched function that has the types of args, or nil.
func (p *Package) instance(name string, args []any) *runner.Function {
next:
	for _, f := range p.functions {
		if f.Name != name {
			continue
		}
		for i, arg := range args {
			if numberIn(arg) != f.Params[i].Type {
				continue next
			}
		}
		return f
	}
	return nil
}

var (
	kindNames = [...]string{
		reflect.Bool: "bool", reflect.Float32: "f32", reflect.Float64: "f64", reflect.Complex64: "c64", reflect.Complex128: "c128",
		reflect.Int8: "i8", reflect.Int16: "i16", reflect.Int32: "i32", reflect.Int64: "i64", reflect.Int: "i64",
		reflect.Uint8: "u8", reflect.Uint16: "u16", reflect.Uint32: "u32", reflect.Uint64: "u64", reflect.Uint: "u64", reflect.Uintptr: "u64",
		reflect.UnsafePointer: "",
	}
	elementNames = [...]string{
		dtype.Pred: "bool", dtype.F32: "f32", dtype.F64: "f64", dtype.C64: "c64", dtype.C128: "c128",
		dtype.S8: "i8", dtype.S16: "i16", dtype.S32: "i32", dtype.S64: "i64",
		dtype.U8: "u8", dtype.U16: "u16", dtype.U32: "u32", dtype.U64: "u64",
	}
)

// numberIn returns the type of the numbers in a launch's argument, as the manifest names it.
func numberIn(arg any) string {
	t := reflect.TypeOf(arg)
	if t.Kind() == reflect.Struct {
		return elementNames[arg.(buffer).Type()]
	}
	return numberOf(t)
}

func numberOf(t reflect.Type) string {
	for {
		switch t.Kind() {
		case reflect.Slice, reflect.Array:
			t = t.Elem()
		case reflect.Struct:
			t = t.Field(0).Type
		default:
			return kindNames[t.Kind()]
		}
	}
}
