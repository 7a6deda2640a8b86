package xlaffi

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// constructorParams starts with the user's params, so that their offsets hold for it too.
type constructorParams[P any] struct {
	params P
	handle Result[uint32]
}

// DefineConstructor lets Python build user data of type t. Put the constructor in a library with package export,
// like any handler. Python calls it with the operands and attributes that the struct P names, and gets an object.
// A handler that has the object among its arguments finds the value with [Type.Get] or [Type.Require].
//
// P has no results. The operands' memory is XLA's, so build must copy what the value keeps. If the value is an
// [io.Closer], it is closed once, when Python has let go of it and no call is using it. The options [Async] and
// [Doc] apply.
//
// A Go program needs no constructor: it builds the value itself and passes it with [Type.With].
func DefineConstructor[T, P any](name string, t *Type[T], build func(Call, P) (T, error), opts ...Option) *Handler {
	if build == nil {
		return failed(name, errors.New("the function is nil"))
	}
	if err := t.check(); err != nil {
		return failed(name, err)
	}
	v := &variant{copyParams: copyOf[constructorParams[P]]}
	if err := v.configure(reflect.TypeFor[P](), opts); err != nil {
		return failed(name, err)
	}
	switch {
	case len(v.results.all()) > 0:
		return failed(name, errors.New("a constructor's params have no results: the function returns the value"))
	case v.sharedOptions != sharedOptions{} || v.rule != nil || v.writesAll:
		return failed(name, errors.New("a constructor takes only the options Async and Doc"))
	}
	v.attrs.typ = reflect.TypeFor[constructorParams[P]]()
	v.results.fields = []*bufferField{{role: Result[uint32]{}.role(), name: "handle", offset: unsafe.Offsetof(constructorParams[P]{}.handle), model: -1}}
	v.rule = func(unsafe.Pointer) ([]pjrt.Shape, error) {
		return []pjrt.Shape{pjrt.NewShape(dtype.U32, foreign.HandleWords)}, nil
	}
	v.sideEffects, v.constructs = true, t.key.Name
	v.invoke = func(c Call) error {
		keeper, ok := c.userData(foreign.KeeperKey)
		if !ok {
			return status.Errorf(status.FailedPrecondition,
				"a constructor is for Python; in Go, pass the value with Type.With, or in a test call xlaffitest.Construct")
		}
		p := (*constructorParams[P])(c.invocation.binding.params)
		value, err := build(c, p.params)
		if err != nil {
			return err
		}
		handle, words := keeper.(foreign.Keeper)(execution.Value{Key: t.key, Go: value}), p.handle.Data()
		words[0], words[1] = uint32(handle), uint32(handle>>32)
		return nil
	}
	return newHandler(name, []*variant{v})
}
