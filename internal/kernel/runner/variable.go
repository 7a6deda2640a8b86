package runner

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
)

// Variable is a package variable that compiled code reads in place.
type Variable struct {
	address unsafe.Pointer
	isSlice bool
	layout  *layout
}

// NewVariable returns the variable that pointer points to.
func NewVariable(pointer any) Variable {
	v := reflect.ValueOf(pointer)
	t := v.Type().Elem()
	return Variable{v.UnsafePointer(), t.Kind() == reflect.Slice, layoutOf(t, map[reflect.Type]*layout{})}
}

// layout says where the values of a type have pointers that compiled code can follow.
type layout struct {
	size  int
	parts []part
}

// part is a pointer, a string, a slice, or count values that have pointers themselves.
type part struct {
	kind          reflect.Kind
	offset, count int
	element       *layout
}

func layoutOf(t reflect.Type, known map[reflect.Type]*layout) *layout {
	if l := known[t]; l != nil {
		return l
	}
	l := &layout{size: int(t.Size())}
	known[t] = l
	inside := func(t reflect.Type, offset uintptr, count int) {
		if hasPointers(t) {
			l.parts = append(l.parts, part{reflect.Array, int(offset), count, layoutOf(t, known)})
		}
	}
	switch t.Kind() {
	case reflect.String:
		l.parts = []part{{kind: reflect.Pointer, element: &layout{}}}
	case reflect.Pointer, reflect.Slice:
		l.parts = []part{{kind: t.Kind(), element: layoutOf(t.Elem(), known)}}
	case reflect.Array:
		inside(t.Elem(), 0, t.Len())
	case reflect.Struct:
		for field := range t.Fields() {
			inside(field.Type, field.Offset, 1)
		}
	}
	return l
}

// hasPointers cannot ask a layout, which in a recursive type may not be complete yet.
func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.String, reflect.Pointer, reflect.Slice:
		return true
	case reflect.Array:
		return hasPointers(t.Elem())
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return hasPointers(f.Type) })
	}
	return false
}

// readVariables fills the table that the entry finds its variables in.
func (j *Job) readVariables() {
	j.variableArgs = slices.Grow(j.variableArgs[:0], len(j.variables))[:len(j.variables)]
	j.pins.Pin(unsafe.SliceData(j.variableArgs))
	for _, i := range j.fn.Variables {
		v := &j.variables[i]
		j.variableArgs[i] = kernelcall.Arg{Data: uintptr(v.address)}
		if v.isSlice {
			s := *(*[]byte)(v.address)
			j.variableArgs[i] = kernelcall.Arg{Data: uintptr(unsafe.Pointer(unsafe.SliceData(s))), Len: len(s), Step: cap(s)}
		}
		j.pins.follow(span{v.address, 1, v.layout})
	}
}

// span is count values, one after another.
type span struct {
	data   unsafe.Pointer
	count  int
	layout *layout
}

// pins is the memory of Go's that compiled code can reach during a job.
type pins struct {
	runtime.Pinner
	// followed has the spans with pointers that were met already, since they may form a cycle.
	followed map[span]bool
}

// follow pins a span and all that it reaches.
func (p *pins) follow(s span) {
	if s.data == nil || s.count == 0 || p.followed[s] {
		return
	}
	p.Pin(s.data)
	if len(s.layout.parts) > 0 {
		if p.followed == nil {
			p.followed = map[span]bool{}
		}
		p.followed[s] = true
		p.search(s)
	}
}

func (p *pins) search(s span) {
	for i := range s.count {
		for _, part := range s.layout.parts {
			switch at := unsafe.Add(s.data, i*s.layout.size+part.offset); part.kind {
			case reflect.Pointer:
				p.follow(span{*(*unsafe.Pointer)(at), 1, part.element})
			case reflect.Slice:
				p.follow(span{*(*unsafe.Pointer)(at), cap(*(*[]byte)(at)), part.element})
			default:
				p.search(span{at, part.count, part.element})
			}
		}
	}
}

func (p *pins) release() {
	p.Unpin()
	if len(p.followed) > 0 {
		clear(p.followed)
	}
}
