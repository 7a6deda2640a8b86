package generated

import (
	"bytes"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/digest"
)

// constants watches the package variables that were compiled as constants because nothing assigned them. Any file
// could have gained an assignment since, so their values are compared at each call.
type constants struct {
	pkg       string
	variables []watchedVariable
	// once waits for the first call, since the variables may not be initialized when the handlers are defined.
	once sync.Once
	err  error
	// pinned is the memory that C compares. Its pinner is never undone, and the package lasts as long as the process.
	pinned  []handler.Watched
	pinner  runtime.Pinner
	pinOnce sync.Once
}

type watchedVariable struct {
	name  string
	value reflect.Value
	// expected is as in evidence.
	expected any
	// memory is all that the variable refers to, and saved is what that held at the first call.
	memory, saved [][]byte
}

func (c *constants) add(pkg string, rows [][3]any) {
	for _, row := range rows {
		name, _ := row[0].(string)
		c.variables = append(c.variables, watchedVariable{name: name + " of " + pkg, value: reflect.ValueOf(row[1]).Elem(), expected: row[2]})
	}
}

// check returns an error if a variable no longer has the value that was compiled. c may be nil.
func (c *constants) check() error {
	if c == nil || len(c.variables) == 0 {
		return nil
	}
	c.once.Do(c.save)
	for i := range c.variables {
		v := &c.variables[i]
		for j, now := range v.memory {
			if !bytes.Equal(now, v.saved[j]) {
				return c.assigned(v)
			}
		}
	}
	return c.err
}

func (c *constants) assigned(v *watchedVariable) error {
	return staleError(c.pkg, "the variable %s was compiled as a constant, and has been assigned", v.name)
}

func (c *constants) save() {
	for i := range c.variables {
		v := &c.variables[i]
		v.keep(v.value.Addr())
		if !v.isExpected() {
			c.err = c.assigned(v)
		}
	}
}

func (v *watchedVariable) isExpected() bool {
	var whole digest.Place
	switch expected := reflect.ValueOf(v.expected); expected.Kind() {
	case reflect.String:
		return expected.String() == strconv.FormatUint(whole.Value(v.value), 16)
	case reflect.Pointer:
		return whole.Value(expected.Elem()) == whole.Value(v.value)
	}
	return true
}

// keep saves the memory that a value refers to.
func (v *watchedVariable) keep(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() && v.keepBytes(value.UnsafePointer(), int(value.Type().Elem().Size())) {
			v.keep(value.Elem())
		}
	case reflect.Slice:
		if !v.keepBytes(value.UnsafePointer(), value.Len()*int(value.Type().Elem().Size())) {
			return
		}
		fallthrough
	case reflect.Array:
		for i := 0; i < value.Len() && value.Type().Elem().Kind() > reflect.Complex128; i++ {
			v.keep(value.Index(i))
		}
	case reflect.Struct:
		for i := range value.NumField() {
			v.keep(value.Field(i))
		}
	case reflect.Interface:
		v.keep(value.Elem())
	}
}

// keepBytes reports whether the memory is new to it, which ends the walk through a cycle.
func (v *watchedVariable) keepBytes(start unsafe.Pointer, size int) bool {
	for _, known := range v.memory {
		if unsafe.Pointer(unsafe.SliceData(known)) == start && len(known) == size {
			return false
		}
	}
	memory := unsafe.Slice((*byte)(start), size)
	v.memory, v.saved = append(v.memory, memory), append(v.saved, bytes.Clone(memory))
	return true
}
