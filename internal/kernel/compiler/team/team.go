// Package team makes the form of a kernel in which the threads of a GPU's block, its lanes, compute one member
// together. A thread of its own would read a long row in the worst order, and a few rows would leave most of a GPU idle.
//
// The lanes share out the iterations of each long loop. Everything else every lane does alike, so all hold the same
// values and take the same branches. Writes to memory lie between barriers.
//
// The form tells only that some check may have failed. The run time then runs the plain form, to learn which.
package team

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// shortLoop is the most iterations that are not worth sharing out.
const shortLoop = 31

// Entry returns the team's form of a kernel's entry, and leaves e as it is. It returns nil unless every long loop
// can be shared out, since the other lanes would only repeat the first one's work there.
func Entry(e *ir.Entry) *ir.Entry {
	if !plainMemory(e) || !depend.WritesAll(e) && steeredByResults(e) {
		return nil
	}
	t := translator{Analysis: depend.InEntry(e), lane: lane, lanes: lanes}
	members := *e.Loop
	if members.Body = t.together(e.Loop.Body); t.refused || t.shared == 0 {
		return nil
	}
	return withMembers(e, "_team", &members)
}

// plainMemory reports whether e uses neither atomics nor addresses.
func plainMemory(e *ir.Entry) bool {
	return !ir.Contains(e.Body, func(s *ir.Store) bool { return s.Atomic != "" }) &&
		!ir.Mentions(e.Body, func(e ir.Expr) bool { return e.Type() == ir.Addr })
}

func withMembers(e *ir.Entry, suffix string, members *ir.For) *ir.Entry {
	form := *e
	form.Name, form.Loop, form.Body = e.Name+suffix, members, slices.Clone(e.Body)
	form.Body[slices.Index(e.Body, ir.Stmt(e.Loop))] = members
	return &form
}

func mayBeLong(loop *ir.For) bool {
	count, constant := ir.New(ir.Sub, loop.Hi, loop.Lo).(ir.Const)
	return !constant || count.Int() > shortLoop
}

type translator struct {
	depend.Analysis
	// lane is the thread's number among the lanes that share a loop.
	lane, lanes ir.Expr
	shared      int // loops so far
	refused     bool
}

// ask calls a function of the prelude.
func ask(name ir.Code, x ir.Expr) ir.Expr { return &ir.Op{Code: name, T: x.Type(), Args: []ir.Expr{x}} }

var (
	lane      = ask(ir.Lane, ir.Index(0))
	lanes     = ask(ir.Lanes, ir.Index(0))
	firstLane = ir.New(ir.Eq, lane, ir.Index(0))
)

func barrier() ir.Stmt { return ir.Let(&ir.Var{Name: "wait", T: ir.I64}, ask(ir.Barrier, ir.Index(0))) }

// withBodies returns a copy of s that has f of each of its bodies, or s itself if it has none.
func withBodies(s ir.Stmt, f func([]ir.Stmt) []ir.Stmt) ir.Stmt {
	switch original := s.(type) {
	case *ir.If:
		s = new(*original)
	case *ir.Block:
		s = new(*original)
	case *ir.Loop:
		s = new(*original)
	case *ir.For:
		s = new(*original)
	}
	for _, body := range ir.Bodies(s) {
		*body = f(*body)
	}
	return s
}

// together translates statements that all lanes run.
func (t *translator) together(body []ir.Stmt) (result []ir.Stmt) {
	for _, s := range body {
		result = append(result, t.statement(s)...)
	}
	return result
}

func (t *translator) statement(s ir.Stmt) []ir.Stmt {
	long := false
	switch s := s.(type) {
	case *ir.Store:
		if s.Base.Kind == ir.Buffer {
			return []ir.Stmt{barrier(), ir.When(firstLane, s), barrier()}
		}
	case *ir.Move:
		if s.To.Kind == ir.Buffer {
			t.refused = t.refused || s.From == s.To
			return t.share(loopOf(s), nil)
		}
	case *ir.For:
		if long = mayBeLong(s); !long {
			break
		}
		if verdict := t.Loop(s); canShare(s, verdict) {
			return t.share(s, verdict.Reductions)
		}
	case *ir.Loop:
		long = true
	}
	before := t.shared
	s = withBodies(s, t.together)
	t.refused = t.refused || long && t.shared == before
	return []ir.Stmt{s}
}

// canShare reports whether the lanes can share out a loop. Each has its own copy of an array, and must meet the
// others even after a fault.
func canShare(loop *ir.For, verdict depend.Verdict) bool {
	own := map[*ir.Var]bool{}
	return verdict.Obstacle == "" && verdict.Requires == ir.True &&
		!slices.ContainsFunc(verdict.Reductions, func(r depend.Reduction) bool {
			return r.Freedom != depend.AnyOrder || combiners[r.Code] == "" || r.Var.T.Bits() < 32
		}) &&
		!ir.Contains(loop.Body, func(s ir.Stmt) bool {
			if declare, ok := s.(*ir.Declare); ok {
				own[declare.Var] = true
			}
			call, _ := s.(*ir.Call)
			base := writtenBy(s)
			return call != nil && call.Func.CanFail || base != nil && base.Kind != ir.Buffer && !own[base]
		})
}

func writtenBy(s ir.Stmt) *ir.Var {
	switch s := s.(type) {
	case *ir.Store:
		return s.Base
	case *ir.Move:
		return s.To
	}
	return nil
}

func loopOf(m *ir.Move) *ir.For {
	i := &ir.Var{Name: "i", T: ir.I64}
	store := &ir.Store{Base: m.To, Index: ir.New(ir.Add, m.ToIndex, i), Value: ir.Zero(m.To.T)}
	if m.From != nil {
		store.Value = &ir.Load{Base: m.From, Index: ir.New(ir.Add, m.FromIndex, i)}
	}
	return &ir.For{Var: i, Lo: ir.Index(0), Hi: m.Count, Body: []ir.Stmt{store}}
}

var combiners = map[ir.Code]ir.Code{
	ir.Add: ir.TeamAdd, ir.Min: ir.TeamMin, ir.Max: ir.TeamMax, ir.And: ir.TeamAnd, ir.Or: ir.TeamOr, ir.Xor: ir.TeamXor,
}

// share gives each lane every so-manyth iteration, so that neighbours touch neighbouring memory.
func (t *translator) share(loop *ir.For, reductions []depend.Reduction) []ir.Stmt {
	t.shared++
	body, iteration := hoistChecks(loop)
	failed, stop := &ir.Var{Name: "failed", T: ir.I32, Mutable: true}, &ir.Label{Name: "stop"}
	// A lane that fails a check must still meet the others.
	var deferChecks func([]ir.Stmt) []ir.Stmt
	deferChecks = func(body []ir.Stmt) (result []ir.Stmt) {
		for _, s := range body {
			if check, ok := s.(*ir.Check); ok {
				outside := ir.New(ir.Ge, ir.To(ir.U64, check.Index), ir.To(ir.U64, check.Limit))
				result = append(result, ir.When(outside, ir.Set(failed, ir.Int(ir.I32, 1)), &ir.Exit{Label: stop}))
			} else {
				result = append(result, withBodies(s, deferChecks))
			}
		}
		return result
	}

	start, own := everyNth(loop, t.lane, t.lanes, deferChecks(iteration))
	body = append(body, start...)
	var end []ir.Stmt
	if ir.CanFail(iteration) {
		body = append(body, ir.Let(failed, ir.Zero(ir.I32)))
		end = append(end, &ir.Check{Index: ir.To(ir.I64, ask(combiners[ir.Or], failed)), Limit: ir.Index(1)})
	}
	if writesBuffer(loop) {
		body, end = append(body, barrier()), slices.Insert(end, 0, barrier())
	}
	for _, r := range reductions {
		if r.Code == ir.Add || r.Code == ir.Xor { // The others may count the starting value many times.
			body = append(body, ir.Set(r.Var, ir.New(ir.Select, firstLane, r.Var, ir.Identity(r.Code, r.Var.T))))
		}
		end = append(end, ir.Set(r.Var, ask(combiners[r.Code], r.Var)))
	}
	body = append(body, &ir.Block{Label: stop, Body: []ir.Stmt{own}})
	return []ir.Stmt{&ir.Block{Label: &ir.Label{Name: "shared"}, Body: append(body, end...)}}
}

// everyNth returns a loop over every n-th iteration of the given one, from the first-th, and what must come before it.
func everyNth(loop *ir.For, first, n ir.Expr, body []ir.Stmt) (start []ir.Stmt, own *ir.For) {
	lo, turn, turns := &ir.Var{Name: "from", T: ir.I64}, &ir.Var{Name: "turn", T: ir.I64}, &ir.Var{Name: "turns", T: ir.I64}
	count := ir.To(ir.U64, ir.New(ir.Select, ir.New(ir.Lt, lo, loop.Hi), ir.New(ir.Sub, loop.Hi, lo), ir.Index(0)))
	each, left := ir.New(ir.Div, count, ir.To(ir.U64, n)), ir.To(ir.I64, ir.New(ir.Rem, count, ir.To(ir.U64, n)))
	index := ir.New(ir.Add, ir.New(ir.Add, lo, first), ir.New(ir.Mul, turn, n))
	start = []ir.Stmt{
		ir.Let(lo, loop.Lo),
		ir.Let(turns, ir.New(ir.Add, ir.To(ir.I64, each), ir.New(ir.Select, ir.New(ir.Lt, first, left), ir.Index(1), ir.Index(0)))),
	}
	return start, &ir.For{Var: turn, Lo: ir.Index(0), Hi: turns, Pos: loop.Pos, Body: append([]ir.Stmt{ir.Let(loop.Var, index)}, body...)}
}
