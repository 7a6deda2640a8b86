package generated

import (
	"reflect"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

const (
	// blockElements of each staged argument stay in the first-level cache.
	blockElements = 2048
	// A run of fewer members than this is not worth a call of C.
	shortRun = 64
)

// worker runs one range of a job. It hands the entry blocks of members that are evenly spaced in each
// argument, and stages an argument that is bf16 or f16, or is broadcast although the entry expects it packed.
type worker struct {
	*job
	entryArgs []kernelcall.Arg
	staging   []staging
	fault     kernelcall.Fault
	pinner    runtime.Pinner
	pinned    []unsafe.Pointer
	// acrossRuns says that a block may span several runs along the last axis of the batch.
	acrossRuns bool
}

// staging is a worker's memory for one argument.
type staging struct {
	gathered, widened []uint64
	// data is where the entry finds the block, and source where it is in the argument.
	data, source unsafe.Pointer
	// repeats is the number of members that data holds, if they are all the one at source.
	repeats int
}

var workers = sync.Pool{New: func() any { return &worker{} }}

func (j *job) runRange(lo, hi int) error {
	w := workers.Get().(*worker)
	defer w.release()
	w.job = j
	w.entryArgs = slices.Grow(w.entryArgs[:0], len(j.args))[:len(j.args)]
	w.staging = slices.Grow(w.staging[:0], len(j.args))[:len(j.args)]
	for i, a := range j.args {
		w.entryArgs[i] = kernelcall.Arg{Data: uintptr(a.data), Len: a.len}
		w.staging[i].data, w.staging[i].source = a.data, nil
	}
	if j.fn.Launch {
		return w.call(lo, hi)
	}
	run, block := j.batch[len(j.batch)-1], w.plan()
	for lo < hi {
		n := min(hi-lo, block)
		if !w.acrossRuns {
			n = min(n, run-lo%run)
		}
		if err := w.runBlock(lo, n); err != nil {
			return err
		}
		lo += n
	}
	return nil
}

func (w *worker) release() {
	w.pinner.Unpin()
	for i := range w.staging {
		w.staging[i].data, w.staging[i].source = nil, nil
	}
	clear(w.pinned)
	w.job, w.pinned = nil, w.pinned[:0]
	workers.Put(w)
}

func (a *argument) step() int { return a.strides[len(a.strides)-1] }

func (a *argument) half() bool { return a.stored == dtype.BF16 || a.stored == dtype.F16 }

// even reports whether the step holds from each run to the next as well.
func (a *argument) even(batch []int) bool {
	for axis := 1; axis < len(batch); axis++ {
		if a.strides[axis-1] != a.strides[axis]*batch[axis] {
			return false
		}
	}
	return true
}

func (a *argument) offset(batch []int, member int) (offset int) {
	for axis := len(batch) - 1; axis > 0; axis-- {
		offset += member % batch[axis] * a.strides[axis]
		member /= batch[axis]
	}
	return offset + member*a.strides[0]
}

// plan sets acrossRuns, and returns the most members of a block.
func (w *worker) plan() int {
	w.acrossRuns = w.batch[len(w.batch)-1] < shortRun
	for i, a := range w.args {
		w.acrossRuns = w.acrossRuns && (a.strides == nil || w.fn.Params[i].Packed || a.even(w.batch))
	}
	widest := 0
	for i, a := range w.args {
		if a.strides != nil && (w.gathers(i) || a.half() && a.step() != 0) {
			widest = max(widest, a.len)
		}
	}
	if widest == 0 {
		return w.n
	}
	return max(blockElements/widest/w.lanes(), 1) * min(w.lanes(), max(blockElements/widest, 1))
}

func (w *worker) gathers(i int) bool {
	a := &w.args[i]
	return w.fn.Params[i].Packed && w.n > 1 && (a.step() != a.len || w.acrossRuns && !a.even(w.batch))
}

func (w *worker) runBlock(lo, n int) error {
	for i := range w.args {
		if a := &w.args[i]; a.strides != nil && a.len > 0 {
			w.stage(i, lo, n)
			w.entryArgs[i].Data, w.entryArgs[i].Step = uintptr(w.staging[i].data), a.step()
			if w.fn.Params[i].Packed {
				w.entryArgs[i].Step = a.len
			}
		}
	}
	if err := w.call(0, n); err != nil {
		return err
	}
	for i := range w.args {
		if a, s := &w.args[i], &w.staging[i]; a.written && a.half() && a.len > 0 {
			a.conversion(kernelcall.ToBF16, kernelcall.ToF16).Convert(s.source, s.data, n*a.len)
		}
	}
	return nil
}

func (a *argument) conversion(bf16, f16 kernelcall.Conversion) kernelcall.Conversion {
	if a.stored == dtype.BF16 {
		return bf16
	}
	return f16
}

// stage makes n members of an argument ready, from lo.
func (w *worker) stage(i, lo, n int) {
	a, s := &w.args[i], &w.staging[i]
	source := unsafe.Add(a.data, a.offset(w.batch, lo)*a.size)
	shared := a.step() == 0 && (!w.acrossRuns || a.even(w.batch))
	if shared && source == s.source && n <= s.repeats {
		return
	}
	s.data, s.source, s.repeats = source, source, n
	if w.gathers(i) {
		s.data = w.reserve(&s.gathered, n*a.len*a.size)
		gatherers[a.size](s.data, a, w.batch, lo, n)
	} else if shared {
		n, s.repeats = 1, w.n
	}
	if a.half() {
		halves := s.data
		s.data = w.reserve(&s.widened, n*a.len*4)
		if !a.written || !w.fn.WritesAll {
			a.conversion(kernelcall.FromBF16, kernelcall.FromF16).Convert(s.data, halves, n*a.len)
		}
	}
}

// reserve returns size bytes of memory, aligned to a cache line and pinned.
func (w *worker) reserve(memory *[]uint64, size int) unsafe.Pointer {
	const line = 64
	if words := (size+line)/8 + 1; words > cap(*memory) {
		*memory = make([]uint64, words)
	}
	start := unsafe.Pointer(unsafe.SliceData(*memory))
	if !slices.Contains(w.pinned, start) {
		w.pinner.Pin(start)
		w.pinned = append(w.pinned, start)
	}
	return unsafe.Add(start, -uintptr(start)%line)
}

var gatherers = [...]func(unsafe.Pointer, *argument, []int, int, int){1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64]}

// gather copies n members, from lo, one after another.
func gather[T any](to unsafe.Pointer, a *argument, batch []int, lo, n int) {
	rest, step := unsafe.Slice((*T)(to), n*a.len), a.step()
	run, offset := batch[len(batch)-1], a.offset(batch, lo)
	count, runsLeft := run-lo%run, 0
	for len(rest) > 0 {
		part := rest[:min(count*a.len, len(rest))]
		from := (*T)(unsafe.Add(a.data, offset*a.size))
		switch {
		case step != 0:
			copy(part, unsafe.Slice(from, len(part)))
		case a.len == 1 && len(part) < shortRun:
			for i := range part {
				part[i] = *from
			}
		default:
			for filled := copy(part, unsafe.Slice(from, a.len)); filled < len(part); {
				filled += copy(part[filled:], part[:filled])
			}
		}
		rest, lo, count = rest[len(part):], lo+count, run
		// Dividing for each short run would cost more than the copy.
		if runsLeft > 0 {
			offset, runsLeft = offset+a.strides[len(batch)-2], runsLeft-1
		} else if len(rest) > 0 {
			rows := batch[len(batch)-2]
			offset, runsLeft = a.offset(batch, lo), rows-1-lo/run%rows
		}
	}
}

func (w *worker) call(lo, hi int) error {
	if w.plain {
		w.callGo(lo, hi)
	} else if !kernelcall.Call(w.fn.entry, w.entryArgs, lo, hi, &w.fault) {
		return w.fn.faultError(w.fault.Site, w.fault.Index, w.fault.Limit)
	}
	return nil
}

// callGo does with the Go function what the entry does. Only the test harness asks for it.
func (w *worker) callGo(lo, hi int) {
	goFunc := reflect.ValueOf(w.goFunc)
	in := make([]reflect.Value, goFunc.Type().NumIn())
	first := 0
	if w.fn.Launch {
		first = 1
	}
	for member := lo; member < hi; member++ {
		at := func(i int, element reflect.Type) unsafe.Pointer {
			if w.args[i].size == 0 {
				return unsafe.Pointer(&w.entryArgs[i].Len)
			}
			return unsafe.Add(w.staging[i].data, member*w.entryArgs[i].Step*int(element.Size()))
		}
		for i := range in {
			switch t := goFunc.Type().In(i); {
			case i < first:
				in[i] = reflect.ValueOf(member)
			case t.Kind() == reflect.Slice:
				in[i] = reflect.SliceAt(t.Elem(), at(i-first, t.Elem()), w.args[i-first].len).Convert(t)
			default:
				in[i] = reflect.NewAt(t, at(i-first, t)).Elem()
			}
		}
		for i, result := range goFunc.Call(in) {
			reflect.NewAt(result.Type(), at(len(in)+i, result.Type())).Elem().Set(result)
		}
	}
}
