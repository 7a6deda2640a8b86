// Package depend finds which elements a function touches. From that it proves that the iterations of a loop, or the
// indices of a launch, keep to elements of their own, and that a kernel writes the whole of its results.
//
// Indices are taken as polynomials that do not wrap. One that wraps on its way to an element is out of range first.
package depend

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// access is a statement's use of some elements. If it is not known which memory they lie in, the span's buffer stands
// for the address that they are counted from, in bytes.
type access struct {
	span
	written bool
	by      ir.Stmt
	facts   *fact
	// defined says that the member has written these elements before.
	defined bool
	// t is the type of the elements, or Raw for any. address is that of the first, unless a base is named.
	t       ir.Type
	address ir.Expr
	// If the memory is not known, root is the symbol of its start, and within has the bases that it can lie in.
	root   symbol
	within targets
	// complete has the results that the member has written in whole, if the memory is not known.
	complete []*ir.Var
}

func (a access) pos() token.Position {
	switch s := a.by.(type) {
	case *ir.Store:
		return s.Pos
	case *ir.Move:
		return s.Pos
	}
	return token.Position{Filename: a.by.Line().File, Line: a.by.Line().Number}
}

// state is what is known at one point of a member's work. It is nil where no path leads.
type state struct {
	// values holds the integers that can change.
	values  map[*ir.Var]polynomial
	facts   *fact
	written coverage
}

func (s *state) clone() *state {
	return &state{maps.Clone(s.values), s.facts, slices.Clone(s.written)}
}

// tracer follows all paths through a function, or through one member's work.
type tracer struct {
	symbols
	*pointers
	// index is the member's. Earlier symbols are the same for all members, and later ones need not be.
	index symbol
	fixed map[*ir.Var]polynomial
	order map[*ir.Var]int
	// roots has the memory that starts at each symbol that is an address.
	roots map[symbol]*ir.Var
	// wholes has the member's part of each result.
	wholes   map[*ir.Var]span
	exits    map[*ir.Label]*state
	accesses []access
	visits   map[*ir.For][]visit
	end      *state
}

// visit is one place where a loop stands. Symbols before its index are the same in all iterations.
type visit struct {
	index    symbol
	count    polynomial
	facts    *fact
	accesses []access
}

func newTracer(body []ir.Stmt) *tracer {
	return &tracer{
		symbols: symbols{opaque: map[string]polynomial{}}, pointers: pointersIn(body),
		fixed: map[*ir.Var]polynomial{}, order: map[*ir.Var]int{}, roots: map[symbol]*ir.Var{},
		wholes: map[*ir.Var]span{}, exits: map[*ir.Label]*state{}, visits: map[*ir.For][]visit{},
	}
}

func trace(e *ir.Entry) *tracer {
	t, start := newTracer(e.Body), &state{values: map[*ir.Var]polynomial{}}
	for _, arg := range e.Args {
		if arg.Data != nil || arg.Dimension {
			start.facts = start.facts.with(t.eval(start, arg.Len))
		}
	}
	for _, arg := range e.Args {
		if arg.Size != nil {
			t.fixed[arg.Len] = t.eval(start, arg.Size)
		}
	}
	t.iterate(start, e.Loop, func(s *state, index symbol) {
		t.index, s.facts = index, s.facts.with(index.polynomial())
		for _, arg := range e.Args {
			if arg.Written != nil {
				length := t.eval(s, arg.Written)
				t.wholes[arg.Data] = span{arg.Data, length.times(index.polynomial()), length.times(index.polynomial().next())}
			}
		}
		t.end = t.run(s, e.Loop.Body)
	})
	return t
}

// unknown returns a symbol for a value of which nothing is known.
func (t *tracer) unknown(v ir.Expr) polynomial {
	return t.rooted(v, t.fresh())
}

// rooted notes that p, which is one symbol, is an address if v is.
func (t *tracer) rooted(v ir.Expr, p polynomial) polynomial {
	if v.Type() == ir.Addr {
		t.roots[p.latest()] = &ir.Var{Name: nameOf(v), T: ir.Raw, Kind: ir.Pointer}
	}
	return p
}

func (t *tracer) eval(s *state, e ir.Expr) polynomial {
	switch e := e.(type) {
	case ir.Const:
		if p := constant(e.Int()); e.T.IsInteger() && p.tame() {
			return p
		}
		return t.named(fmt.Sprint(e.T, e))
	case *ir.Var:
		if p := s.values[e]; p != nil {
			return p
		}
		if t.fixed[e] == nil && !e.Mutable && !t.defined[e] { // It is there before the function starts.
			t.fixed[e] = t.rooted(e, t.named(fmt.Sprintf("%p", e)))
		}
		if p := t.fixed[e]; p != nil {
			return p
		}
	case *ir.Op:
		if e.T.IsInteger() && len(e.Args) > 0 {
			return t.operation(s, e)
		}
		if p := t.address(s, e); p != nil && p.tame() {
			return p
		}
	}
	return t.unknown(e)
}

func (t *tracer) operation(s *state, op *ir.Op) (p polynomial) {
	args := make([]polynomial, len(op.Args))
	for i, arg := range op.Args {
		args[i] = t.eval(s, arg)
	}
	from := op.Args[0].Type()
	switch count, constantCount := args[len(args)-1].constant(); {
	case op.Code == ir.Convert && from.IsInteger() && (op.Exact || op.T.Bits() == 64 && from.Bits() < 64 && (op.T.IsSigned() || !from.IsSigned())):
		p = args[0]
	case op.T != ir.I64:
	case op.Code == ir.Add:
		p = args[0].plus(args[1])
	case op.Code == ir.Sub:
		p = args[0].minus(args[1])
	case op.Code == ir.Neg:
		p = constant(0).minus(args[0])
	case op.Code == ir.Mul:
		p = args[0].times(args[1])
	case op.Code == ir.Shl && constantCount && count >= 0 && count < 24:
		p = args[0].times(constant(1 << count))
	case op.Code == ir.Div && constantCount && count > 0:
		p = args[0].dividedBy(count)
	case op.Code == ir.Rem && constantCount && count > 0 && args[0].dividedBy(count) != nil:
		p = constant(0)
	case op.Code == ir.Rem: // So that a row and a column add up to the index that they came from.
		p = args[0].minus(args[1].times(t.apply(ir.Div, op.T, args...)))
	case op.Code == ir.Min && args[0].equal(args[1]):
		p = args[0]
	case op.Code == ir.Min:
		p = t.apply(op.Code, op.T, args...)
		s.facts = s.facts.with(args[0].minus(p)).with(args[1].minus(p))
	case op.Code == ir.Max:
		p = t.apply(op.Code, op.T, args...)
		s.facts = s.facts.with(p.minus(args[0])).with(p.minus(args[1]))
	}
	if p == nil || !p.tame() {
		return t.apply(op.Code, op.T, args...)
	}
	return p
}

func (t *tracer) run(s *state, body []ir.Stmt) *state {
	for _, stmt := range body {
		if s == nil {
			break
		}
		ir.VisitOperands(stmt, func(e ir.Expr) {
			if load, ok := e.(*ir.Load); ok {
				t.touch(s, stmt, load.Base, load.Index, ir.Index(1), false)
			}
		})
		s = t.step(s, stmt)
	}
	return s
}

func (t *tracer) step(s *state, stmt ir.Stmt) *state {
	switch stmt := stmt.(type) {
	case *ir.Assign:
		t.assign(s, stmt)
	case *ir.Store:
		if stmt.Atomic != "" {
			t.touch(s, stmt, stmt.Base, stmt.Index, ir.Index(1), false)
		}
		t.touch(s, stmt, stmt.Base, stmt.Index, ir.Index(1), true)
		if stmt.Old != nil {
			t.fixed[stmt.Old] = t.fresh()
		}
	case *ir.Move:
		if stmt.From != nil {
			t.touch(s, stmt, stmt.From, stmt.FromIndex, stmt.Count, false)
		}
		t.touch(s, stmt, stmt.To, stmt.ToIndex, stmt.Count, true)
	case *ir.Call:
		t.call(s, stmt)
		for _, result := range stmt.Results {
			t.fixed[result] = t.unknown(result)
		}
	case *ir.Check:
		if ir.Fails(stmt) {
			return nil
		}
		if c, ok := stmt.Limit.(ir.Const); stmt.Index != ir.Index(0) && (!ok || c.Int() > 0) { // Not a divisor or a shift.
			index, limit := t.eval(s, stmt.Index), t.eval(s, stmt.Limit)
			s.facts = s.facts.withFactorsOf(limit).with(index).with(limit.minus(index).previous())
		}
	case *ir.If:
		yes := s.clone()
		t.assume(yes, stmt.Cond, true)
		t.assume(s, stmt.Cond, false)
		return t.join(t.run(yes, stmt.Then), t.run(s, stmt.Else))
	case *ir.Block:
		delete(t.exits, stmt.Label)
		s = t.run(s, stmt.Body)
		return t.join(s, t.exits[stmt.Label])
	case *ir.Exit:
		t.exits[stmt.Label] = t.join(t.exits[stmt.Label], s)
		return nil
	case *ir.Loop:
		t.forget(s, stmt.Body)
		t.run(s, stmt.Body)
		return nil
	case *ir.For:
		t.loop(s, stmt)
	}
	return s
}

func (t *tracer) assign(s *state, a *ir.Assign) {
	switch {
	case a.Var.Kind == ir.Pointer:
		t.fixed[a.Var] = t.eval(s, a.Value)
	case !a.Var.T.IsInteger() && a.Var.T != ir.Addr:
	case a.Var.Mutable:
		s.values[a.Var] = t.eval(s, a.Value)
		if a.Define {
			t.order[a.Var] = len(t.order)
		}
	default:
		t.fixed[a.Var] = t.eval(s, a.Value)
	}
}

// forget drops what is known of the variables that a loop's body changes.
func (t *tracer) forget(s *state, body []ir.Stmt) {
	for _, v := range ir.Changed(body) {
		if s.values[v] != nil {
			s.values[v] = t.unknown(v)
		}
	}
}

// iterate calls body with the state at the start of any iteration, and returns the bounds of its symbol.
func (t *tracer) iterate(s *state, loop *ir.For, body func(inside *state, index symbol)) (lo, hi polynomial) {
	lo, hi = t.eval(s, loop.Lo), t.eval(s, cmp.Or(loop.Distance, loop.Hi))
	t.depth++
	i, inside, first := t.fresh(), s.clone(), len(t.accesses)
	t.forget(inside, loop.Body)
	if t.fixed[loop.Var] = i; t.depth > 1 && lo.latest() >= firstSymbol+perDepth {
		// Counted from its start, the index shows which tile of an outer loop it lies in.
		t.fixed[loop.Var], lo, hi = lo.plus(i), constant(0), hi.minus(lo)
	}
	facts := inside.facts.with(hi.minus(lo).previous()).with(i.minus(lo)).with(hi.minus(i).previous())
	inside.facts = facts
	body(inside, i.latest())
	t.depth--
	t.visits[loop] = append(t.visits[loop], visit{i.latest(), hi.minus(lo), facts, t.accesses[first:]})
	return lo, hi
}

func (t *tracer) loop(s *state, loop *ir.For) {
	var end *state
	var index symbol
	lo, hi := t.iterate(s, loop, func(inside *state, i symbol) { end, index = t.run(inside, loop.Body), i })
	if end != nil {
		s.written = s.written.withSwept(end.written, index, lo, hi, s.facts)
	}
	t.forget(s, loop.Body)
}

// assume adds the facts that follow if cond has that value.
func (t *tracer) assume(s *state, cond ir.Expr, holds bool) {
	op, ok := cond.(*ir.Op)
	switch {
	case !ok || len(op.Args) == 0:
	case op.Code == ir.Not:
		t.assume(s, op.Args[0], !holds)
	case op.Code == ir.And && holds, op.Code == ir.Or && !holds:
		t.assume(s, op.Args[0], holds)
		t.assume(s, op.Args[1], holds)
	case op.Args[0].Type().IsSigned() && slices.Contains([]ir.Code{ir.Lt, ir.Le, ir.Gt, ir.Ge}, op.Code):
		gap := t.eval(s, op.Args[0]).minus(t.eval(s, op.Args[1]))
		if (op.Code == ir.Lt || op.Code == ir.Le) == holds {
			gap = constant(0).minus(gap)
		}
		if (op.Code == ir.Lt || op.Code == ir.Gt) == holds {
			gap = gap.previous()
		}
		s.facts = s.facts.with(gap)
	}
}

// join returns what holds on both paths. It may change x.
func (t *tracer) join(x, y *state) *state {
	if x == nil {
		return y
	}
	if y == nil {
		return x
	}
	var differing []*ir.Var
	for v, p := range x.values {
		if y.values[v] == nil {
			delete(x.values, v) // Its scope has ended.
		} else if !p.equal(y.values[v]) {
			differing = append(differing, v)
		}
	}
	// The order of symbols decides what can be proved, so it must be the same each time.
	slices.SortFunc(differing, func(a, b *ir.Var) int { return t.order[a] - t.order[b] })
	for _, v := range differing {
		x.values[v] = t.unknown(v)
	}
	x.facts, x.written = x.facts.common(y.facts), x.written.common(y.written)
	return x
}
