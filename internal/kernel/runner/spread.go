package runner

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
)

// membersPerCore keep the cores about evenly busy, with no need to split a member.
const membersPerCore = 4

type cores interface {
	ParallelFor(n, grain int, fn func(lo, hi int) error) error
	forget()
}

// oneCore serves a job that has no call.
type oneCore struct{}

func (oneCore) ParallelFor(n, _ int, fn func(lo, hi int) error) error { return fn(0, n) }

func (oneCore) forget() {}

// callBox stays with a pooled job, so that keeping the call allocates nothing.
type callBox[C Call] struct{ call C }

func (b *callBox[C]) ParallelFor(n, grain int, fn func(lo, hi int) error) error {
	return b.call.ParallelFor(n, grain, fn)
}

func (b *callBox[C]) forget() { *b = callBox[C]{} }

// lendCores lets a job's workers spread the loops of a member, until forget is called. The job itself is split into
// so many ranges.
func lendCores[C Call](j *Job, c C, ranges int) cores {
	box, ok := j.cores.(*callBox[C])
	if !ok {
		box = new(callBox[C])
	}
	box.call, j.cores, j.ranges = c, box, ranges
	return box
}

// spreading is a worker's state while the cores share one of its member's loops.
type spreading struct {
	loop kernelcall.Loop
	// runs is runParts, kept so that a loop need not allocate it.
	runs func(lo, hi int) error
	// fault is that of the lowest range that has one, and faultAt the start of that range.
	mu      sync.Mutex
	fault   kernelcall.Thread
	faultAt atomic.Int64
	// err has stopped the entry, in the place of a fault.
	err error
}

// Spread implements kernelcall.Spreader.
func (w *worker) Spread(loop kernelcall.Loop) bool {
	s := &w.spreading
	if s.runs == nil {
		s.runs = w.runParts
	}
	s.loop = loop
	s.faultAt.Store(math.MaxInt64)
	grain := 1
	if w.ranges > 1 && w.ranges >= membersPerCore*runtime.GOMAXPROCS(0) {
		grain = loop.Parts
	}
	s.err = w.cores.ParallelFor(loop.Parts, grain, s.runs)
	if s.loop = (kernelcall.Loop{}); s.faultAt.Load() == math.MaxInt64 {
		return s.err == nil
	}
	w.thread.Site, w.thread.Index, w.thread.Limit = s.fault.Site, s.fault.Index, s.fault.Limit
	return false
}

// runParts keeps a fault from ParallelFor, which would skip the ranges below it too.
func (w *worker) runParts(lo, hi int) error {
	s := &w.spreading
	if int64(lo) > s.faultAt.Load() {
		return nil
	}
	thread := kernelcall.Thread{Canceled: w.thread.Canceled, Variables: w.thread.Variables}
	if w.fn.Allocates {
		own, err := w.arenas.take()
		if err != nil {
			return fmt.Errorf("kernel %s: %w", w.fn.Name, err)
		}
		defer w.arenas.put(own)
		thread.Top, thread.End = own.bounds()
	}
	var finished bool
	if w.fn.Recurses {
		finished = kernelcall.CallRecursive(s.loop.Entry, s.loop.Args, lo, hi, &thread)
	} else {
		finished = kernelcall.Call(s.loop.Entry, s.loop.Args, lo, hi, &thread)
	}
	if !finished {
		s.mu.Lock()
		defer s.mu.Unlock()
		if int64(lo) < s.faultAt.Load() {
			s.faultAt.Store(int64(lo))
			s.fault = thread
		}
	}
	return nil
}

// stopped returns the error, if any, that has ended the last call of the entry inside a spread loop.
func (s *spreading) stopped() error {
	err := s.err
	s.err = nil
	return err
}
