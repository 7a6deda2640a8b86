package runner

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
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
	*Job
	// Args are the job's, or those of one of its parts.
	Args      []Argument
	entryArgs []kernelcall.Arg
	staging   []staging
	thread    kernelcall.SpreadingThread
	spreading spreading
	arena     *arena
	members   Members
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

func (j *Job) runRange(lo, hi int) error { return j.runWith(j.Args, lo, hi) }

func (j *Job) runWith(args []Argument, lo, hi int) (err error) {
	w := workers.Get().(*worker)
	defer w.release()
	w.Job, w.Args = j, args
	w.thread.Canceled, w.thread.Variables = uintptr(unsafe.Pointer(j.canceled)), uintptr(unsafe.Pointer(unsafe.SliceData(j.variableArgs)))
	if j.fn.Allocates && !j.inGo {
		if w.arena, err = j.arenas.take(); err != nil {
			return fmt.Errorf("kernel %s: %w", j.fn.Name, err)
		}
	}
	w.entryArgs = slices.Grow(w.entryArgs[:0], len(j.Args))[:len(j.Args)]
	w.staging = slices.Grow(w.staging[:0], len(j.Args))[:len(j.Args)]
	for i := range args {
		a := &args[i]
		w.entryArgs[i] = kernelcall.Arg{Data: uintptr(a.Data), Len: a.Len}
		w.staging[i].data, w.staging[i].source = a.Data, nil
	}
	if j.fn.Launch {
		return w.call(0, lo, hi)
	}
	run, block := j.Batch[len(j.Batch)-1], w.plan()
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
	if w.arena != nil {
		w.arenas.put(w.arena)
		w.arena = nil
	}
	clear(w.pinned)
	w.Job, w.Args, w.pinned = nil, nil, w.pinned[:0]
	workers.Put(w)
}

// plan sets acrossRuns, and returns the most members of a block.
func (w *worker) plan() int {
	w.acrossRuns = w.Batch[len(w.Batch)-1] < shortRun
	for i := range w.Args {
		a := &w.Args[i]
		w.acrossRuns = w.acrossRuns && (a.Strides == nil || w.fn.Params[i].Packed || a.even(w.Batch))
	}
	widest := 0
	for i := range w.Args {
		if a := &w.Args[i]; a.Strides != nil && (w.gathers(i) || w.clears(i) || a.half() && a.step() != 0) {
			widest = max(widest, a.Len)
		}
	}
	if widest == 0 {
		return w.N
	}
	if w.fn.Wide {
		return max(blockElements/widest/w.fn.Lanes, 1) * w.fn.Lanes
	}
	return max(blockElements/widest/w.lanes(), 1) * min(w.lanes(), max(blockElements/widest, 1))
}

func (w *worker) gathers(i int) bool {
	a := &w.Args[i]
	return w.fn.Params[i].Packed && (a.private || w.N > 1 && (a.step() != a.Len || w.acrossRuns && !a.even(w.Batch)))
}

func (w *worker) runBlock(lo, n int) error {
	for i := range w.Args {
		if a := &w.Args[i]; a.Strides != nil && a.Len > 0 {
			w.stage(i, lo, n)
			w.entryArgs[i].Data, w.entryArgs[i].Step = uintptr(w.staging[i].data), a.step()
			if w.fn.Params[i].Packed {
				w.entryArgs[i].Step = a.Len
			} else if w.clears(i) {
				clear(unsafe.Slice((*byte)(w.staging[i].data), n*a.Len*a.computedSize()))
			}
		}
	}
	if err := w.call(lo, 0, n); err != nil {
		return err
	}
	for i := range w.Args {
		if a, s := &w.Args[i], &w.staging[i]; a.Written && a.half() && a.Len > 0 {
			a.conversion(kernelcall.ToBF16, kernelcall.ToF16).Convert(s.source, s.data, n*a.Len)
		} else if a.private && w.gathers(i) && !a.Unwanted && a.Len > 0 {
			w.addBlock(i, lo, n)
		}
	}
	return nil
}

// stage makes n members of an argument ready, from lo.
func (w *worker) stage(i, lo, n int) {
	a, s := &w.Args[i], &w.staging[i]
	source := unsafe.Add(a.Data, a.offset(w.Batch, lo)*a.Size)
	shared := a.step() == 0 && (!w.acrossRuns || a.even(w.Batch))
	if shared && source == s.source && n <= s.repeats {
		return
	}
	s.data, s.source, s.repeats = source, source, n
	if w.gathers(i) {
		s.data = w.reserve(&s.gathered, n*a.Len*a.Size)
		if !a.private {
			gatherers[a.Size](s.data, a, w.Batch, lo, n)
		}
	} else if shared {
		n, s.repeats = 1, w.N
	}
	if a.half() {
		halves := s.data
		s.data = w.reserve(&s.widened, n*a.Len*4)
		if !a.Written || !w.fn.WritesAll {
			a.conversion(kernelcall.FromBF16, kernelcall.FromF16).Convert(s.data, halves, n*a.Len)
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

var gatherers = [...]func(unsafe.Pointer, *Argument, []int, int, int){
	1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64], 16: gather[[2]uint64],
}

// gather copies n members, from lo, one after another.
func gather[T any](to unsafe.Pointer, a *Argument, batch []int, lo, n int) {
	rest, step := unsafe.Slice((*T)(to), n*a.Len), a.step()
	run, offset := batch[len(batch)-1], a.offset(batch, lo)
	count, runsLeft := run-lo%run, 0
	for len(rest) > 0 {
		part := rest[:min(count*a.Len, len(rest))]
		from := (*T)(unsafe.Add(a.Data, offset*a.Size))
		switch {
		case step != 0:
			copy(part, unsafe.Slice(from, len(part)))
		case a.Len == 1 && len(part) < shortRun:
			for i := range part {
				part[i] = *from
			}
		default:
			for filled := copy(part, unsafe.Slice(from, a.Len)); filled < len(part); {
				filled += copy(part[filled:], part[:filled])
			}
		}
		rest, lo, count = rest[len(part):], lo+count, run
		// Dividing for each short run would cost more than the copy.
		if runsLeft > 0 {
			offset, runsLeft = offset+a.Strides[len(batch)-2], runsLeft-1
		} else if len(rest) > 0 {
			rows := batch[len(batch)-2]
			offset, runsLeft = a.offset(batch, lo), rows-1-lo/run%rows
		}
	}
}

// call runs the entry from lo up to hi. The first of its members is number base of the job.
func (w *worker) call(base, lo, hi int) error {
	if w.inGo {
		return w.callGo(base, lo, hi)
	}
	for lo < hi {
		finished := w.enter(lo, hi)
		if err := w.spreading.stopped(); err != nil {
			return err
		}
		if w.fn.Polls && w.canceled.Load() != 0 {
			return w.ctx.Err()
		}
		if finished {
			break
		}
		t := &w.thread
		if !w.fn.runsAgain(t.Site) {
			return w.fn.faultError(base+t.Member, t.Site, t.Index, t.Limit)
		}
		if w.fn.Mode != "" {
			return w.explain(base, t.Member, t.Site)
		}
		if err := w.runAgain(base, t.Member); err != nil {
			return err
		}
		lo = t.Member + 1
	}
	return nil
}

func (w *worker) enter(lo, hi int) bool {
	if w.arena != nil {
		w.thread.Top, w.thread.End = w.arena.bounds()
	}
	if w.fn.Spreads {
		w.thread.Spreader = w
		return w.thread.Call(w.fn.Code, w.entryArgs, lo, hi, w.fn.Recurses)
	}
	if w.fn.Recurses {
		return kernelcall.CallRecursive(w.fn.Code, w.entryArgs, lo, hi, &w.thread.Thread)
	}
	return kernelcall.Call(w.fn.Code, w.entryArgs, lo, hi, &w.thread.Thread)
}
