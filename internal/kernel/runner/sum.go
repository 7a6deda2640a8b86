package runner

import (
	"cmp"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/internal/kernel/device"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// The members of a job may share a result, to which each adds its part. Such a job is cut into parts, each with a sum of
// its own, and those are added in order. The cuts depend only on the shapes, so the total is the same on every run.

const (
	mostParts = 32
	// All parts' sums take no more than this, unless there are only two.
	mostSumBytes = 64 << 20
	// A part does so many operations for each element of its sums, so that clearing and adding those costs little.
	workPerElement = 64
)

// shared reports whether argument i is a result that needs sums.
func (j *Job) shared(i int) bool {
	a := &j.Args[i]
	return j.fn.Params[i].Summed && a.Len > 0 && (a.Data == nil || a.extent(j.Batch) != j.N*a.Len*a.Size)
}

func (j *Job) sharesResults() bool {
	for i := range j.Args {
		if j.fn.Mode != "" && j.shared(i) {
			return true
		}
	}
	return false
}

// clears reports whether argument i is a result that each member has to itself, and adds to.
func (w *worker) clears(i int) bool {
	return w.fn.Params[i].Summed && !w.fn.Params[i].Packed && !w.Args[i].private
}

// clearSums gives the sums of an empty batch.
func clearSums[C Call](j *Job, c C) error {
	for _, a := range j.Args {
		if a.Whole > 0 && !a.OnDevice {
			clear(unsafe.Slice((*byte)(a.Data), a.Whole))
		} else if a.Whole > 0 {
			stream, err := device.StreamOf(c)
			if err == nil {
				err = stream.Fill(a.Data, 0, a.Whole)
			}
			if err != nil {
				return j.fn.deviceError(err)
			}
		}
	}
	return nil
}

// parts returns into how many a job of so many groups is cut.
func (j *Job) parts(groups int) int {
	work := float64(j.N) * float64(j.fn.Cost+j.fn.LoopCost*min(j.longest, rangeCost))
	if j.fn.Polls {
		work *= minLoopLength // Some loop is longer than the arrays say.
	}
	bytes := 1
	for i := range j.Args {
		if j.shared(i) {
			bytes += j.sumBytes(i)
		}
	}
	worth := work / float64(max(rangeCost*minParallelRanges/2, workPerElement*bytes/4))
	return 1 << (bits.Len(uint(max(min(int(min(worth, mostParts)), groups, max(mostSumBytes/bytes, 2)), 1))) - 1)
}

func (j *Job) sumBytes(i int) int {
	a := &j.Args[i]
	return a.extent(j.Batch) / a.Size * a.computedSize()
}

// piece is the arguments of one part of a job, with the memory of its sums.
type piece struct {
	args   []Argument
	memory []uint64
}

var spareParts = sync.Pool{New: func() any { return new(piece) }}

func runInParts[C Call](j *Job, c C) error {
	groups := (j.N-1)/j.lanes() + 1
	parts := make([]*piece, j.parts(groups))
	for i := range parts {
		parts[i] = spareParts.Get().(*piece)
		defer spareParts.Put(parts[i])
	}
	j.failedAt.Store(math.MaxInt64)
	err := c.ParallelFor(len(parts), 1, func(lo, hi int) error {
		for i := lo; i < hi && int64(i) < j.failedAt.Load(); i++ {
			if err := j.runPart(parts[i], groups*i/len(parts)*j.lanes(), min(groups*(i+1)/len(parts)*j.lanes(), j.N)); err != nil {
				j.fail(i, err)
			}
		}
		return nil
	})
	for i := range j.Args {
		if err = cmp.Or(j.failure, err); err == nil && j.shared(i) && !j.Args[i].Unwanted {
			j.total(i, parts)
		}
	}
	for _, p := range parts {
		clear(p.args)
	}
	return err
}

func (j *Job) runPart(p *piece, lo, hi int) error {
	const line = 8 // words
	words := func(i int) int { return (j.sumBytes(i)/8 + line) / line * line }
	size := 0
	for i := range j.Args {
		if j.shared(i) {
			size += words(i)
		}
	}
	p.args, p.memory = append(p.args[:0], j.Args...), slices.Grow(p.memory[:0], size)[:size]
	clear(p.memory)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&p.memory[0])
	for i, free := 0, p.memory; i < len(p.args); i++ {
		if a := &p.args[i]; j.shared(i) {
			a.Data, a.Size, a.private, free = unsafe.Pointer(&free[0]), a.computedSize(), true, free[words(i):]
			a.Stored = dtype.Invalid
		}
	}
	return j.runWith(p.args, lo, hi)
}

func isSingle(p *manifest.Param) bool { return p.Type == "f32" || p.Type == "c64" }

// total adds up the parts' sums of argument i, and stores that.
func (j *Job) total(i int, parts []*piece) {
	a, sum, bytes := &j.Args[i], parts[0].args[i].Data, j.sumBytes(i)
	for _, p := range parts[1:] {
		if isSingle(&j.fn.Params[i]) {
			addTo(unsafe.Slice((*float32)(sum), bytes/4), unsafe.Slice((*float32)(p.args[i].Data), bytes/4))
		} else {
			addTo(unsafe.Slice((*float64)(sum), bytes/8), unsafe.Slice((*float64)(p.args[i].Data), bytes/8))
		}
	}
	if a.half() {
		a.conversion(kernelcall.ToBF16, kernelcall.ToF16).Convert(a.Data, sum, bytes/4)
	} else {
		move(a.Data, sum, bytes)
	}
}

func addTo[T float32 | float64](sums, terms []T) {
	for i, term := range terms[:len(sums)] {
		sums[i] += term
	}
}

// addBlock adds what the entry has written for n members of a packed result to its sum.
func (w *worker) addBlock(i, lo, n int) {
	if isSingle(&w.fn.Params[i]) {
		addMembers[float32](w, i, lo, n)
	} else {
		addMembers[float64](w, i, lo, n)
	}
}

func addMembers[T float32 | float64](w *worker, i, lo, n int) {
	a := &w.Args[i]
	width := a.Len * a.Size / int(unsafe.Sizeof(T(0)))
	terms := unsafe.Slice((*T)(w.staging[i].data), n*width)
	sumOf := func(member int) []T {
		return unsafe.Slice((*T)(unsafe.Add(a.Data, a.offset(w.Batch, member)*a.Size)), width)
	}
	run := w.Batch[len(w.Batch)-1]
	for len(terms) > 0 {
		count := min(run-lo%run, len(terms)/width)
		if a.step() != 0 {
			addTo(unsafe.Slice(&sumOf(lo)[0], count*width), terms)
		} else {
			for k := range width {
				sumOf(lo)[k] += T(strided(terms[k:count*width], width))
			}
		}
		terms, lo = terms[count*width:], lo+count
	}
}

// strided returns the sum of the first term of each stride. With four sums, an addition need not wait for the one before.
func strided[T float32 | float64](terms []T, stride int) float64 {
	var a, b, c, d T
	i := 0
	for ; i+3*stride < len(terms); i += 4 * stride {
		a, b, c, d = a+terms[i], b+terms[i+stride], c+terms[i+2*stride], d+terms[i+3*stride]
	}
	for ; i < len(terms); i += stride {
		a += terms[i]
	}
	return float64(a) + float64(b) + float64(c) + float64(d)
}

// explain returns the error of a member at which a derivative's entry stopped, which only the Go function can give.
func (w *worker) explain(base, member, site int) error {
	views := w.stagedViews()[:len(w.fn.kernel.Params)]
	for i, p := range w.fn.kernel.Params {
		v := &views[i]
		if w.fn.Params[i].Role == manifest.Length {
			v.element = max(p.Width, 1) * p.Size()
			v.size = w.Args[i].Len * p.Size()
		} else if w.Args[i].Size == 0 {
			continue
		}
		own := allocate(v.size)
		if p.Role != manifest.Result {
			move(own, unsafe.Add(v.data, member*v.stride), v.size)
		}
		v.data, v.stride = own, 0
	}
	if err := w.runLoop(views, base, member, member+1); err != nil {
		return err
	}
	s := w.fn.sites[site]
	return w.fn.failure(base+member, status.Errorf(status.Unimplemented, "%s:%d: %s: only Go can go on from here, and it has no derivative", s.File, s.Line, s.Code))
}
