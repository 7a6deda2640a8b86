package runner

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/status"
)

// Loop is generated Go that does what an entry does: it calls the Go function for each of the members, and stops
// at the first error.
type Loop = func(*Members) error

// Members is a range of members or indices, with their arguments.
type Members struct {
	// At is the first member. The loop moves it on, so that it names the one that an error or a panic comes from.
	At, End int

	views []view
}

// view says where an argument is for each member. All three sizes are in bytes.
type view struct {
	data                  unsafe.Pointer
	stride, size, element int
}

// typed returns argument i, whose elements must be of that size. Anything else would reach outside the buffer.
func (m *Members) typed(i int, element uintptr) view {
	v := m.views[i]
	if v.element != 0 && v.element != int(element) {
		panic(status.Errorf(status.FailedPrecondition, "the generated code is stale, since a parameter's type has changed; run go generate, or xlacall gen"))
	}
	return v
}

// Values is an argument of which each member has one T.
type Values[T any] struct {
	data   unsafe.Pointer
	stride int
}

// ValuesOf returns argument i.
func ValuesOf[T any](m *Members, i int) Values[T] {
	v := m.typed(i, unsafe.Sizeof(*new(T)))
	return Values[T]{v.data, v.stride}
}

// At returns the value of member i.
func (v Values[T]) At(i int) *T { return (*T)(unsafe.Add(v.data, i*v.stride)) }

// Slices is an argument of which each member has a slice.
type Slices[E any] struct {
	data        unsafe.Pointer
	stride, len int
}

// SlicesOf returns argument i.
func SlicesOf[E any](m *Members, i int) Slices[E] {
	v := m.typed(i, unsafe.Sizeof(*new(E)))
	return Slices[E]{v.data, v.stride, v.size / v.element}
}

// At returns the slice of member i.
func (s Slices[E]) At(i int) []E { return unsafe.Slice((*E)(unsafe.Add(s.data, i*s.stride)), s.len) }

// stagedViews describes the arguments as the entry has them.
func (w *worker) stagedViews() []view {
	views := w.members.views[:0]
	for i := range w.Args {
		a, entryArg := &w.Args[i], &w.entryArgs[i]
		v := view{data: unsafe.Pointer(&entryArg.Len)}
		if size := a.computedSize(); size > 0 {
			v = view{w.staging[i].data, entryArg.Step * size, a.Len * size, max(w.fn.Params[i].Width, 1) * size}
		}
		views = append(views, v)
	}
	return views
}

// callGo does with the Go function what the entry does.
func (w *worker) callGo(base, lo, hi int) error { return w.runLoop(w.stagedViews(), base, lo, hi) }

func (w *worker) runLoop(views []view, base, lo, hi int) error {
	w.members = Members{At: lo, End: hi, views: views}
	err := execution.GuardWith(w.loop, &w.members)
	clear(views)
	if err != nil {
		return w.fn.failure(base+w.members.At, err)
	}
	return nil
}

// runAgain has Go do a member at which the entry stopped. It works on new memory, since the code that was not
// compiled may write to an operand, or keep a slice in its error.
func (w *worker) runAgain(base, member int) error {
	views := w.stagedViews()
	own := make([]unsafe.Pointer, len(views))
	for i := range views {
		a, v := &w.Args[i], &views[i]
		if a.Size == 0 {
			continue
		}
		own[i] = allocate(v.size)
		switch {
		case !a.Written:
			move(own[i], unsafe.Add(v.data, member*v.stride), v.size)
		case a.initial == nil:
		case a.half():
			a.conversion(kernelcall.FromBF16, kernelcall.FromF16).Convert(own[i], unsafe.Add(a.initial, a.offset(w.Batch, base+member)*a.Size), a.Len)
		default:
			move(own[i], unsafe.Add(a.initial, a.offset(w.Batch, base+member)*a.Size), v.size)
		}
		v.data, v.stride = own[i], 0
	}
	if err := w.runLoop(views, base, member, member+1); err != nil {
		return err
	}
	for i, v := range w.stagedViews() {
		if w.Args[i].Written {
			move(unsafe.Add(v.data, member*v.stride), own[i], v.size)
		}
	}
	return nil
}
