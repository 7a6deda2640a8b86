package runner

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/device"
)

const (
	// rangeCost is about the operations of rangeTime, the least that is worth a call of C of its own.
	rangeCost = 40_000
	rangeTime = 3 * time.Microsecond
	// Fewer ranges than this are done sooner than another core can wake and help.
	minParallelRanges = 14
	// With other callers at work, fewer ranges than this are not worth the hand-over.
	minCrowdedRanges = 5 * minParallelRanges
	// A loop is taken to visit the longest slice, or this many elements.
	minLoopLength = 16
)

// Call is what a job needs of an xlaffi.Call. It is a type parameter, since an interface value would be allocated.
type Call interface {
	device.Call
	Context() context.Context
	ParallelFor(n, grain int, fn func(lo, hi int) error) error
}

// Job is one call of a kernel, or one launch.
type Job struct {
	// N is the number of members or indices. Only a kernel has a Batch.
	N     int
	Batch []int
	// Args has one for each of the function's parameters.
	Args []Argument
	// Forms is set in the test harness.
	Forms *handler.Forms

	fn        *Function
	loop      Loop
	variables []Variable
	ctx       context.Context
	// inOrder says that an index must finish before the next starts, and inGo that loop runs in place of the entry.
	inOrder, inGo bool
	// longest is the number of elements that a member's loops are taken to visit.
	longest int

	// What the entry may need of its thread.
	canceled     *atomic.Int32
	watcher      *watcher
	variableArgs []kernelcall.Arg
	arenas       arenas
	pins         pins

	// cores is the call, if the function spreads, and ranges the number that the batch is split into.
	cores  cores
	ranges int

	// groups is runGroups, kept so that a call need not allocate it.
	groups func(lo, hi int) error
	// failure is the error of the lowest range that has one, and failedAt the start of that range.
	failureMu sync.Mutex
	failure   error
	failedAt  atomic.Int64
}

var jobs = sync.Pool{New: func() any {
	j := &Job{}
	j.groups = j.runGroups
	return j
}}

// NewJob returns a job with no arguments yet. The variables are numbered as in the manifest.
func NewJob(fn *Function, loop Loop, variables []Variable) *Job {
	j := jobs.Get().(*Job)
	j.fn, j.loop, j.variables = fn, loop, variables
	return j
}

// Release ends the use of the job.
func (j *Job) Release() {
	j.pins.release()
	j.arenas.release()
	clear(j.Args)
	j.Args, j.Batch, j.Forms, j.ctx, j.failure = j.Args[:0], nil, nil, nil, nil
	jobs.Put(j)
}

// Run does the job within a handler's call.
func Run[C Call](j *Job, c C) error {
	if j.N == 0 {
		return clearSums(j, c)
	}
	j.inOrder = j.fn.Launch && (!j.fn.Independent || j.overlaps())
	if j.OnDevice() {
		return j.runOnDevice(c)
	}
	if !j.fn.Launch {
		j.separateOnHost()
	}
	return runOnHost(j, c)
}

// RunAlone does a launch, or one member, outside any handler, in order on the calling goroutine.
func (j *Job) RunAlone() error {
	if j.N == 0 {
		return nil
	}
	if j.OnDevice() {
		return errNoStream(j.fn)
	}
	j.prepare(context.Background())
	j.cores = oneCore{}
	return j.runRange(0, j.N)
}

func runOnHost[C Call](j *Job, c C) error {
	j.prepare(c.Context())
	if j.Forms != nil && !j.fn.Plain && j.fn.Mode == "" {
		j.Forms.Note(!j.fn.Inexact && runtime.GOARCH == "amd64") // Elsewhere, Go fuses multiplications and additions.
		j.inGo = j.Forms.Plain
		// The Go function lacks the atomics that the generator may have added.
		j.inOrder = j.inOrder || j.fn.Unordered || j.fn.Launch && j.inGo
	}
	groups := (j.N-1)/j.lanes() + 1
	grain := j.grain(groups)
	if j.fn.Spreads {
		defer lendCores(j, c, groups/grain).forget()
	}
	if j.sharesResults() {
		return runInParts(j, c)
	}
	if j.inOrder {
		return j.runInOrder(groups)
	}
	if (grain == groups || j.yieldsToCrowd(groups)) && j.ctx.Err() == nil {
		return j.runVectors(0, groups, true)
	}
	j.failedAt.Store(math.MaxInt64)
	err := c.ParallelFor(groups, grain, j.groups)
	return cmp.Or(j.failure, err)
}

// prepare gives the entry what it needs besides its arguments, and pins those.
func (j *Job) prepare(ctx context.Context) {
	j.ctx, j.inGo, j.longest = ctx, j.fn.Plain, minLoopLength
	for i := range j.Args {
		if a := &j.Args[i]; a.Size > 0 && a.Data != nil {
			j.pins.Pin(a.Data)
			j.longest = max(j.longest, a.Len)
		}
	}
	if j.fn.Launch && j.longest/j.N >= minLoopLength {
		j.longest /= j.N // Each index has a row, or else there is enough work anyway.
	}
	if j.fn.Polls {
		j.watch()
	}
	if len(j.fn.Variables) > 0 {
		j.readVariables()
	}
}

// measured reports whether the generator cannot estimate the function's cost, so that the clock must.
func (f *Function) measured() bool { return f.Plain || f.Allocates || f.Recurses }

// groupCost estimates the operations of one vector of members. It is 0 until a measured function has run.
func (j *Job) groupCost() int {
	cost := j.fn.Cost + j.fn.LoopCost*min(j.longest, rangeCost)
	if j.fn.measured() {
		pace := math.Float64frombits(j.fn.pace.Load())
		if pace == 0 {
			return 0
		}
		cost = int(min(pace*float64(j.longest), minCrowdedRanges*rangeCost))
	}
	return j.lanes() * max(cost, 1)
}

// grain returns the least number of groups that are worth a range.
func (j *Job) grain(groups int) int {
	cost := j.groupCost()
	if cost == 0 {
		return 1
	}
	grain := rangeCost / cost
	if groups < minParallelRanges*grain {
		return groups
	}
	return max(grain, 1)
}

// yieldsToCrowd reports whether the job is so short that it should leave the other cores to other callers.
func (j *Job) yieldsToCrowd(groups int) bool {
	cost := j.groupCost()
	return cost > 0 && groups < minCrowdedRanges*rangeCost/cost && execution.Crowded()
}

// runInOrder stops between ranges if the call is canceled.
func (j *Job) runInOrder(groups int) error {
	for lo := 0; lo < groups; {
		if err := j.ctx.Err(); err != nil {
			return err
		}
		hi := min(lo+j.grain(groups)*minParallelRanges, groups)
		if err := j.runVectors(lo, hi, true); err != nil {
			return err
		}
		lo = hi
	}
	return nil
}

// runGroups keeps an error from ParallelFor, which would skip the ranges below it too. So a call always reports
// its lowest member that fails.
func (j *Job) runGroups(lo, hi int) error {
	if int64(lo) > j.failedAt.Load() {
		return nil
	}
	if err := j.runVectors(lo, hi, lo == 0); err != nil {
		j.fail(lo, err)
	}
	return nil
}

func (j *Job) fail(at int, err error) {
	j.failureMu.Lock()
	defer j.failureMu.Unlock()
	if int64(at) < j.failedAt.Load() {
		j.failedAt.Store(int64(at))
		j.failure = err
	}
}

// runVectors works on whole vectors of members, so that only the last range has a remainder.
func (j *Job) runVectors(lo, hi int, sample bool) error {
	lo, hi = lo*j.lanes(), min(hi*j.lanes(), j.N)
	if !sample || !j.fn.measured() {
		return j.runRange(lo, hi)
	}
	start := execution.Elapsed()
	err := j.runRange(lo, hi)
	if err == nil {
		cost := float64(execution.Elapsed()-start) * rangeCost / float64(rangeTime)
		j.fn.pace.Store(math.Float64bits(cost / float64(hi-lo) / float64(j.longest)))
	}
	return err
}

func (j *Job) lanes() int {
	if j.fn.Wide && j.N < 2*j.fn.Lanes { // So few members gain more from a second core.
		return 1
	}
	return max(j.fn.Lanes, 1)
}

// overlaps reports whether one index of a launch could reach another's elements through a second slice.
func (j *Job) overlaps() bool {
	end := func(a *Argument) uintptr { return uintptr(a.Data) + uintptr(a.Len*a.Size) }
	for i := range j.Args {
		for k := range j.Args[:i] {
			a, b, p, q := &j.Args[i], &j.Args[k], &j.fn.Params[i], &j.fn.Params[k]
			switch {
			case !a.Written && !b.Written:
			case max(uintptr(a.Data), uintptr(b.Data)) >= min(end(a), end(b)):
			case a.Data != b.Data || a.Size != b.Size || p.Division == 0 || p.Division != q.Division:
				return true
			}
		}
	}
	return false
}

// aliasOf returns the result that a call site has aliased to a kernel's argument, or nil.
func (j *Job) aliasOf(a *Argument) *Argument {
	if a.Written || a.Strides == nil || a.Len == 0 {
		return nil
	}
	for i := range j.Args {
		if result := &j.Args[i]; result.Written && result.Data == a.Data && result.Len > 0 {
			return result
		}
	}
	return nil
}

// separateOnHost copies each operand that is also a result. The entry takes them to be distinct.
func (j *Job) separateOnHost() {
	for i := range j.Args {
		a := &j.Args[i]
		if result := j.aliasOf(a); result != nil {
			result.initial = clone(a.Data, a.extent(j.Batch))
			a.Data = result.initial
		}
	}
}

func clone(data unsafe.Pointer, size int) unsafe.Pointer {
	own := allocate(size)
	move(own, data, size)
	return own
}
