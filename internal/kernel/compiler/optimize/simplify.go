// Package optimize rewrites a program into one that computes the same and runs faster.
package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Inlining and unrolling share one budget, in statements. So a function's code grows with its source, never faster.
const (
	// growth is what a function may gain beyond twice its size, and beyond the functions that only it calls.
	growth = 1500
	// A loop with a constant count is written out within these limits. Its arrays then become variables, and
	// the loop around it can be vectorized as a whole.
	maxUnrolledCount = 16
	maxUnrolledSize  = 400
	// tiny is the size of a function that is inlined even if its caller has nothing to tell it.
	tiny = 4
	// Each round sees through one more level of pointers.
	maxRounds = 12
)

// Simplify makes the changes that suit every processor. It inlines calls that pass addresses, follows those
// addresses, turns memory into variables, and drops what is not used.
func Simplify(p *ir.Program) {
	o := &optimizer{funcs: map[*ir.Func]*summary{}, callers: map[*ir.Func]int{}, absorbed: map[*ir.Func]bool{}}
	p.Link()
	dropDoomedRefusals(p)
	for _, f := range p.Funcs {
		for s := range ir.Statements(f.Body) {
			if call, ok := s.(*ir.Call); ok && f.Targets == nil {
				o.callers[call.Func]++
				for _, target := range call.Func.Targets {
					o.callers[target]++
				}
			}
		}
	}
	for _, e := range p.Entries {
		body := &ir.Func{Body: e.Loop.Body}
		o.entry, o.kernel = body, ir.Callees(body.Body)[0]
		delete(o.absorbed, o.kernel)
		o.simplify(body)
		e.Loop.Body, e.Inexact = body.Body, e.Inexact || body.Inexact
	}
	for count := -1; count != len(o.funcs); { // A dispatcher's targets wait until it is known to stay.
		count = len(o.funcs)
		p.Link()
		for _, f := range p.Funcs {
			o.simplify(f)
		}
	}
	p.Link()
}

type optimizer struct {
	// entry is the body of the loop over members that is being simplified, and kernel the function that it calls.
	entry, kernel *ir.Func
	funcs         map[*ir.Func]*summary
	// callers counts the calls of each function in the source. A call of a dispatcher counts for each target.
	callers map[*ir.Func]int
	// absorbed has the functions with one call, whose size has gone to a caller's budget. That happens once.
	absorbed map[*ir.Func]bool
	// flat says that functions of numbers are inlined too.
	flat bool
}

// summary is what a caller needs to know of a simplified function.
type summary struct {
	done, recursive bool
	size            int
	// quiet says that a call has no effect but its results.
	quiet bool
}

func (o *optimizer) simplify(f *ir.Func) *summary {
	if known := o.funcs[f]; known != nil {
		known.recursive = known.recursive || !known.done
		return known
	}
	own := &summary{}
	o.funcs[f] = own
	limit := 2*size(f.Body) + growth
	for round, changed := 0, f.Targets == nil; changed && round < maxRounds; round++ {
		s := &specializer{optimizer: o, fn: f, limit: limit, size: size(f.Body), gone: map[*ir.Var]bool{}}
		s.function()
		f.Body, limit = o.prune(f.Body, f.Results), s.limit
		changed = promote(f) || s.changed
		f.Body = o.prune(f.Body, f.Results)
	}
	own.size, own.quiet, own.done = size(f.Body), o.quiet(f.Body), true
	return own
}

// size counts statements. An array counts too, since each copy of it takes room on the stack.
func size(body []ir.Stmt) (n int) {
	const bytesPerStatement = 64
	for s := range ir.Statements(body) {
		n++
		if declare, ok := s.(*ir.Declare); ok {
			if extent, constant := declare.Var.Extent.(ir.Const); constant {
				n += int(min(extent.Bits, maxStackArray)) * declare.Var.T.Size() / bytesPerStatement
			}
		}
	}
	return n
}

func (o *optimizer) quiet(body []ir.Stmt) bool {
	return !ir.Contains(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Check, *ir.Refusal, *ir.Release:
			return true
		case *ir.Loop:
			return !s.Bounded
		case *ir.Store:
			return s.Base.Kind != ir.Array
		case *ir.Move:
			return s.To.Kind != ir.Array
		case *ir.Call:
			return o.funcs[s.Func] == nil || !o.funcs[s.Func].quiet
		}
		return false
	})
}
