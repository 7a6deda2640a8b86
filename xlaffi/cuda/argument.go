package cuda

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/status"
)

// buffer is xlaffi.AnyBuffer, or one of the types that embed it.
type buffer interface {
	Pointer() unsafe.Pointer
	IsHost() bool
}

func encode(args *devicecode.Arguments, arg any) error {
	switch arg := arg.(type) {
	case nil:
		return status.Invalidf("it is nil; for a null pointer pass unsafe.Pointer(nil)")
	case buffer:
		if arg.IsHost() {
			return status.Errorf(status.FailedPrecondition, "the buffer is in host memory; give the handler the option xlaffi.DeviceMemory()")
		}
		args.AddWord(uint64(uintptr(arg.Pointer())))
		return nil
	}
	t := reflect.TypeOf(arg)
	if err := checkType(t); err != nil {
		return err
	}
	// Go lays these types out as C does.
	value := reflect.New(t)
	value.Elem().Set(reflect.ValueOf(arg))
	args.Add(unsafe.Slice((*byte)(value.UnsafePointer()), t.Size()))
	return nil
}

func checkType(t reflect.Type) error {
	switch t.Kind() {
	case reflect.Bool, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32,
		reflect.Uint64, reflect.Uintptr, reflect.Float32, reflect.Float64, reflect.UnsafePointer:
		return nil
	case reflect.Int, reflect.Uint:
		return status.Invalidf("%v has no fixed size; convert it to %[2]v32 for C's int, or to %[2]v64 for long long", t, t.Kind())
	case reflect.Complex64, reflect.Complex128:
		return status.Invalidf("CUDA aligns a complex number otherwise than Go; pass its two parts")
	case reflect.Array:
		return checkType(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if err := checkType(field.Type); err != nil {
				return fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
		return nil
	}
	return status.Invalidf("a GPU cannot read a %v; pass a buffer of the call, a number, or a struct or array of numbers", t)
}
