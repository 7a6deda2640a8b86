package xlaffi

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
)

// Type is a kind of user data: a value that an execution carries to its handlers. An execution has at
// most one value of each Type, and lets go of it when it ends.
type Type[T any] struct {
	key *execution.Key
	err error
}

// typeNames maps a name to its *namedType. XLA knows a type by its name, permanently.
var typeNames sync.Map

// typeIDs maps an ID that a caller chose to the name of its type. The CPU plugin would give one ID to two names.
var typeIDs sync.Map

type namedType struct {
	key    execution.Key
	goType reflect.Type
}

// NewType returns the Type with that name, which should start with your package's, as in "billing.Tenant".
// Another T under a name in use makes every execution that is given such a value fail.
//
// If T is unsafe.Pointer, XLA's execute context holds the pointer itself, so that a C++ handler can read
// it through [Type.ID]. The memory stays the caller's, and must last as long as the execution: see [Type.PerRun].
func NewType[T any](name string) *Type[T] { return newType[T](name, 0) }

// NewTypeWithID is [NewType] for a C++ handler that expects its user data under a fixed type ID. The ID must be
// positive. Choose a large one, since XLA hands out the small ones itself and may not notice a clash.
func NewTypeWithID[T any](name string, id int64) *Type[T] {
	if id <= 0 {
		return &Type[T]{err: status.Invalidf("xlaffi: user data %q: expected a positive type ID, got %d", name, id)}
	}
	if owner, _ := typeIDs.LoadOrStore(id, name); owner != name {
		return &Type[T]{err: status.Errorf(status.AlreadyExists, "xlaffi: user data %q: the type ID %d belongs to %q", name, id, owner)}
	}
	return newType[T](name, id)
}

// newType leaves the choice of an ID to each plugin if id is zero.
func newType[T any](name string, id int64) *Type[T] {
	if name == "" {
		return &Type[T]{err: status.Invalidf("xlaffi: a type of user data (%v) has an empty name", reflect.TypeFor[T]())}
	}
	entry, _ := typeNames.LoadOrStore(name, &namedType{execution.Key{Name: name, ID: id}, reflect.TypeFor[T]()})
	named := entry.(*namedType)
	if named.goType != reflect.TypeFor[T]() {
		return &Type[T]{err: status.Errorf(status.AlreadyExists,
			"xlaffi: user data %q is a %v, so it cannot be a %v too", name, named.goType, reflect.TypeFor[T]())}
	}
	if named.key.ID != id {
		return &Type[T]{err: status.Errorf(status.AlreadyExists, "xlaffi: user data %q is defined twice, with different type IDs", name)}
	}
	return &Type[T]{key: &named.key}
}

func (t *Type[T]) check() error {
	switch {
	case t != nil && t.key != nil:
		return nil
	case t != nil && t.err != nil:
		return t.err
	}
	return status.Invalidf("xlaffi: the type of user data is nil, or was not made by NewType")
}

// With returns the option that gives an execution the value v.
func (t *Type[T]) With(v T) pjrt.RunOption {
	value := execution.Value{Go: v}
	err := t.check()
	if err == nil {
		value.Key = t.key
	}
	if reflect.TypeFor[T]() == reflect.TypeFor[unsafe.Pointer]() {
		if value.Pointer = value.Go.(unsafe.Pointer); value.Pointer == nil && err == nil {
			err = status.Invalidf("xlaffi: user data %q: the pointer is nil", t.key.Name)
		}
	}
	if err != nil {
		return execution.FailingOption[pjrt.RunOption](err)
	}
	return execution.ValueOption[pjrt.RunOption](value)
}

// Update returns an option that gives an execution what fn makes of its value so far, which is the zero
// value if no earlier option gave one. So several options can add to one value, where [Type.With] replaces
// it. fn runs once for each execution, before it starts, and gets its own copy of a slice or a map. What those
// elements or a pointer refer to is not copied, and other executions may have it too.
func (t *Type[T]) Update(fn func(previous T) (T, error)) pjrt.RunOption {
	return execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
		if err := t.check(); err != nil {
			return err
		}
		boxed, _ := s.Get(t.key)
		value, _ := shallowCopy(boxed).(T)
		if err := execution.Guard(func() (err error) {
			value, err = fn(value)
			return err
		}); err != nil {
			return err
		}
		return execution.Apply(t.With(value), s)
	})
}

// shallowCopy returns a copy of a slice or a map, and any other value as it is.
func shallowCopy(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice && !v.IsNil():
		return reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v).Interface()
	case v.Kind() == reflect.Map && !v.IsNil():
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, element := range v.Seq2() {
			copied.SetMapIndex(key, element)
		}
		return copied.Interface()
	}
	return value
}

// PerRun returns an option that gives each execution a value of its own, such as C memory. It calls create before
// the execution starts, and release once no handler can use the value any more, whether the execution succeeded
// or not. In [pjrt.Defaults] it does the same for the compilation. A panic in release is dropped.
func (t *Type[T]) PerRun(create func() (T, error), release func(T)) pjrt.RunOption {
	return execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
		if err := t.check(); err != nil {
			return err
		}
		if create == nil || release == nil {
			return status.Invalidf("xlaffi: user data %q: a function is nil", t.key.Name)
		}
		var value T
		if err := execution.Guard(func() (err error) {
			value, err = create()
			return err
		}); err != nil {
			return err
		}
		s.OnEnd(func() {
			_ = execution.Guard(func() error { // The execution's results stand.
				release(value)
				return nil
			})
		})
		return execution.Apply(t.With(value), s)
	})
}

// Get returns the execution's value, if it has one. Under JAX, that is the value among the call's
// arguments: see [DefineConstructor].
func (t *Type[T]) Get(c Call) (value T, ok bool) {
	if t == nil {
		return value, false
	}
	boxed, ok := c.userData(t.key)
	value, _ = boxed.(T) // This fails only for a nil interface, which the zero value is.
	return value, ok
}

// Require is [Type.Get] with a [pjrt.NotFound] error, which names the type, for a missing value.
func (t *Type[T]) Require(c Call) (T, error) {
	value, ok := t.Get(c)
	if ok {
		return value, nil
	}
	if err := t.check(); err != nil {
		return value, err
	}
	return value, status.Errorf(status.NotFound, "the execution has no user data %q (%v); pass it to Run with Type.With, or in Python as an argument of the call", t.key.Name, reflect.TypeFor[T]())
}

// ID returns XLA's type ID in the plugin of target, for a C++ handler to look the value up with.
func (t *Type[T]) ID(target pjrt.Target) (int64, error) {
	if err := t.check(); err != nil {
		return 0, err
	}
	opened := seal.Open[registry.Target](target)
	if opened == nil {
		return 0, status.Invalidf("xlaffi: type ID: the client or topology is nil")
	}
	id, err := opened.Registry.TypeID(t.key)
	if err != nil {
		return 0, fmt.Errorf("xlaffi: type ID: %w", err)
	}
	return id, nil
}
