package xlaffi

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/status"
)

const (
	// rangesPerWorker evens out workers that start late or run slowly.
	rangesPerWorker = 8
	// spinsBeforeWait covers the last range of a short loop; sleeping and waking would take longer.
	spinsBeforeWait = 20_000
)

// ParallelFor calls fn on ranges [lo, hi) that together cover [0, n), on up to GOMAXPROCS goroutines. A
// range has at least grain items, unless n is smaller; choose it to be worth some 20 microseconds.
//
// The caller works too and XLA's threads are not used, so it cannot starve, and it may be nested. It
// returns when no fn is running, with the first error or panic, or with the context's error; ranges that
// had not started by then are skipped.
func (c Call) ParallelFor(n, grain int, fn func(lo, hi int) error) error {
	if n < 0 || fn == nil {
		return status.Invalidf("xlaffi: parallel for: expected a function and a count of 0 or more, got the count %d", n)
	}
	if !c.active() {
		return fmt.Errorf("xlaffi: parallel for: %w", errCallEnded)
	}
	ctx := c.Context()
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	ranges := n / max(grain, 1)
	if ranges < 2 {
		return execution.GuardWith(span.run, span{fn, 0, n})
	}
	cores := runtime.GOMAXPROCS(0)
	workers := min(cores, ranges)
	loop := &parallelLoop{ctx: ctx, role: execution.CurrentRole(), fn: fn, n: n, ranges: min(ranges, workers*rangesPerWorker)}
	loop.unfinished.Store(int64(loop.ranges))
	loop.done.Add(1)
	execution.EnterLoop(cores)
	defer execution.LeaveLoop()
	for range workers - 1 {
		loop.recruit()
	}
	loop.work(fromFront)
	for i := 0; i < spinsBeforeWait && loop.unfinished.Load() > 0; i++ { //nolint:revive // The condition is the work.
	}
	loop.done.Wait()
	if err := loop.err.Load(); err != nil {
		return *err
	}
	return nil
}

// parallelLoop counts ranges, not workers, so that the caller never waits for a worker that has not started.
type parallelLoop struct {
	ctx       context.Context
	role      execution.Role // the handler's, which waits for every worker
	fn        func(lo, hi int) error
	n, ranges int

	// taken counts the ranges that were taken from the front, and those from the back.
	taken, unfinished atomic.Int64
	err               atomic.Pointer[error]
	done              sync.WaitGroup
}

// The caller works from the front and its helpers from the back. Loop after loop, it then gets the same part of an
// array, which is still in its core's cache.
const (
	fromBack  = 1
	fromFront = 1 << 32
)

func (l *parallelLoop) work(end int64) {
	for {
		taken := int(l.taken.Add(end))
		front, back := taken/fromFront, taken%fromFront
		if front+back > l.ranges {
			return
		}
		i := front - 1
		if end == fromBack {
			i = l.ranges - back
		}
		if l.err.Load() == nil {
			if err := l.runRange(i); err != nil {
				l.err.CompareAndSwap(nil, new(err))
			}
		}
		if l.unfinished.Add(-1) == 0 {
			l.done.Done()
		}
	}
}

func (l *parallelLoop) runRange(i int) error {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	return execution.GuardWith(span.run, span{l.fn, l.start(i), l.start(i + 1)})
}

// span is one range. A closure in its place would allocate.
type span struct {
	fn     func(lo, hi int) error
	lo, hi int
}

func (s span) run() error { return s.fn(s.lo, s.hi) }

func (l *parallelLoop) start(i int) int { return i*(l.n/l.ranges) + min(i, l.n%l.ranges) }
