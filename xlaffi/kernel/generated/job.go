package generated

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

const (
	// rangeCost is about the operations of 3 microseconds, the least that is worth a call of C of its own.
	rangeCost = 40_000
	// Fewer ranges than this are done sooner than another core can wake and help.
	minParallelRanges = 14
	// A loop is taken to visit the longest slice, or this many elements.
	minLoopLength = 16
)

// job is one call of a kernel, or one launch.
type job struct {
	fn     *compiled
	goFunc any
	// n is the number of members or indices. Only a kernel has a batch.
	n     int
	batch []int
	// args has one for each of fn.Params.
	args     []argument
	onDevice bool
	// inOrder says that an index must finish before the next starts.
	inOrder bool
	// plain asks for the Go function in place of the compiled one.
	plain bool

	pinner runtime.Pinner
	// groups is runGroups, kept so that a call need not allocate it.
	groups func(lo, hi int) error
}

// argument is a scalar, a Go slice or a buffer.
type argument struct {
	data unsafe.Pointer
	// len is the number of elements, in one member for a kernel. For a scalar, it holds the bits.
	len int
	// size is that of an element in memory, and 0 for a scalar.
	size int
	// stored is a buffer's element type, which for a float32 parameter may be BF16 or F16.
	stored   dtype.Type
	written  bool
	onDevice bool
	// strides are the elements between members along each axis of the batch, with 0 where it is broadcast.
	strides []int
}

// anyBuffer is what an Arg and a Result share.
type anyBuffer interface {
	Type() dtype.Type
	Len() int
	IsHost() bool
	Pointer() unsafe.Pointer
}

var (
	forms = xlaffi.NewType[*handler.Forms](handler.FormsName)
	jobs  = sync.Pool{New: func() any {
		j := &job{}
		j.groups = j.runGroups
		return j
	}}
)

func newJob(fn *compiled, goFunc any) *job {
	j := jobs.Get().(*job)
	j.fn, j.goFunc = fn, goFunc
	return j
}

func (j *job) release() {
	j.pinner.Unpin()
	clear(j.args)
	j.args, j.batch, j.onDevice, j.plain = j.args[:0], nil, false, false
	jobs.Put(j)
}

func bufferArgument[B anyBuffer](j *job, b B, param *manifest.Param) argument {
	j.onDevice = j.onDevice || !b.IsHost()
	return argument{
		data: b.Pointer(), len: b.Len(), size: b.Type().Size(), stored: b.Type(),
		written: param.Role == manifest.Result, onDevice: !b.IsHost(),
	}
}

func (j *job) run(c xlaffi.Call) error {
	if j.n == 0 {
		return nil
	}
	if err := j.fn.pkg.constants.check(); err != nil {
		return err
	}
	j.inOrder = j.fn.Launch && (!j.fn.Independent || j.overlaps())
	if j.onDevice {
		return j.runOnDevice(c)
	}
	if !j.fn.Launch {
		j.separate()
	}
	longest := minLoopLength
	for _, a := range j.args {
		if a.size > 0 && a.data != nil {
			j.pinner.Pin(a.data)
			longest = max(longest, a.len)
		}
	}
	if c == (xlaffi.Call{}) {
		return j.runRange(0, j.n)
	}
	if j.fn.Launch && longest/j.n >= minLoopLength {
		longest /= j.n // Each index has a row, or else there is enough work anyway.
	}
	groups := (j.n-1)/j.lanes() + 1
	grain := rangeCost / (j.lanes() * max(j.fn.Cost+j.fn.LoopCost*min(longest, rangeCost), 1))
	if groups < minParallelRanges*grain {
		grain = groups
	}
	if f, ok := forms.Get(c); ok {
		f.Note(!j.fn.Inexact && runtime.GOARCH == "amd64") // Elsewhere, Go fuses multiplications and additions.
		j.plain = f.Plain
		// The Go function lacks the atomics that the generator may have added.
		j.inOrder = j.inOrder || j.fn.Unordered || j.fn.Launch && j.plain
	}
	if j.inOrder {
		return j.runInOrder(c, groups, max(grain, 1)*minParallelRanges)
	}
	return c.ParallelFor(groups, grain, j.groups)
}

// runInOrder stops between ranges if the call is canceled.
func (j *job) runInOrder(c xlaffi.Call, groups, grain int) error {
	for lo := 0; lo < groups; lo += grain {
		if err := c.Context().Err(); err != nil {
			return err
		}
		if err := j.runGroups(lo, min(lo+grain, groups)); err != nil {
			return err
		}
	}
	return nil
}

// overlaps reports whether one index of a launch could reach another's elements through a second slice.
func (j *job) overlaps() bool {
	end := func(a *argument) uintptr { return uintptr(a.data) + uintptr(a.len*a.size) }
	for i := range j.args {
		for k := range j.args[:i] {
			a, b, p, q := &j.args[i], &j.args[k], &j.fn.Params[i], &j.fn.Params[k]
			switch {
			case p.Role != manifest.Result && q.Role != manifest.Result:
			case max(uintptr(a.data), uintptr(b.data)) >= min(end(a), end(b)):
			case a.data != b.data || a.size != b.size || p.Division == 0 || p.Division != q.Division:
				return true
			}
		}
	}
	return false
}

// separate copies each operand that a call site has aliased with a result. The entry takes them to be distinct.
func (j *job) separate() {
	for i := range j.args {
		a := &j.args[i]
		aliases := func(result argument) bool { return result.written && result.data == a.data && result.len > 0 }
		if !a.written && a.strides != nil && a.len > 0 && slices.ContainsFunc(j.args, aliases) {
			size := (a.offset(j.batch, j.n-1) + a.len) * a.size
			own := unsafe.Pointer(unsafe.SliceData(make([]uint64, size/8+1)))
			copy(unsafe.Slice((*byte)(own), size), unsafe.Slice((*byte)(a.data), size))
			a.data = own
		}
	}
}

func (j *job) lanes() int { return max(j.fn.Lanes, 1) }

// runGroups works on whole vectors of members, so that only the last range has a remainder.
func (j *job) runGroups(lo, hi int) error { return j.runRange(lo*j.lanes(), min(hi*j.lanes(), j.n)) }
