package lapack

import (
	"sync"

	"github.com/xlacall/xlacall/handlers/lapack/internal/backend"
	"github.com/xlacall/xlacall/handlers/lapack/internal/matrix"
	"github.com/xlacall/xlacall/xlaffi"
)

type scalar = matrix.Scalar

// routine is the params struct of a batched target.
type routine[T scalar] interface {
	// Check finds the sizes of the problem, and the first operand, result or attribute at odds with them.
	Check() problem
	// Solve computes the member of the batch that w is at.
	Solve(w *worker[T])
}

// Work is counted in multiplications, roughly.
const (
	memberWork = 1500    // the fixed cost of one matrix
	shareWork  = 1 << 18 // the least that is worth handing to another goroutine
)

func define[P routine[T], T scalar](name string) *xlaffi.Handler {
	return xlaffi.Define(name, func(c xlaffi.Call, p P) error {
		pr := p.Check()
		switch {
		case pr.err != nil:
			return pr.err
		case pr.count == 1 || pr.count <= pr.grain():
			return solveRange(c, p, pr.size, 0, pr.count, pr.count == 1)
		}
		return solveInParallel(c, p, pr)
	}, xlaffi.WritesAll())
}

// grain is the number of members that make a share of the work.
func (p *problem) grain() int {
	m, n := float64(p.m), float64(p.n)
	return max(1, int(shareWork/(p.effort*(m*n*min(m, n)+memberWork))))
}

// solveInParallel is a function of its own so that a small call does not pay for the closure.
func solveInParallel[P routine[T], T scalar](c xlaffi.Call, p P, pr problem) error {
	s := pr.size
	return c.ParallelFor(pr.count, pr.grain(), func(lo, hi int) error { return solveRange(c, p, s, lo, hi, false) })
}

// solveRange computes members lo to hi. If alone is set, one member may spread over the cores.
func solveRange[P routine[T], T scalar](c xlaffi.Call, p P, s size, lo, hi int, alone bool) error {
	pool := &realWorkers
	if _, isComplex := any(T(0)).(complex128); isComplex {
		pool = &complexWorkers
	}
	w, ok := pool.Get().(*worker[T])
	if !ok {
		w = new(worker[T])
		w.spread = w.parallelFor
	}
	w.Routines, w.size, w.engine.Parallel = backend.For[T](&w.engine), s, nil
	if alone {
		w.call, w.engine.Parallel = c, w.spread
	}
	for w.member = lo; w.member < hi; w.member++ {
		p.Solve(w)
		w.engine.Release(0)
	}
	err := w.err
	w.call, w.err = xlaffi.Call{}, nil
	pool.Put(w)
	return err
}

var realWorkers, complexWorkers sync.Pool

// worker is one goroutine's place in a batch, with its routines and scratch memory.
type worker[T scalar] struct {
	backend.Routines[T]
	cursor
	size

	call   xlaffi.Call
	spread func(n int, fn func(lo, hi int)) // parallelFor, bound once
	err    error                            // from parallelFor
}

func (w *worker[T]) parallelFor(n int, fn func(lo, hi int)) {
	if w.err == nil {
		w.err = w.call.ParallelFor(n, 1, func(lo, hi int) error {
			fn(lo, hi)
			return nil
		})
	}
}
