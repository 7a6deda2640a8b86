// Package depend finds which elements of its buffers an entry touches. From that it proves that the indices of a
// launch keep to elements of their own, and that a kernel writes the whole of its results.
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

// access is a statement's use of some elements.
type access struct {
	span
	written bool
	by      ir.Stmt
	facts   *fact
	// defined says that the member has written these elements before.
	defined bool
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

// tracer follows all paths through one member's work.
type tracer struct {
	last symbol
	// index is the member's. Earlier symbols are the same for all members, and later ones need not be.
	index  symbol
	fixed  map[*ir.Var]polynomial
	opaque map[string]polynomial
	order  map[*ir.Var]int
	// pointed has the buffers whose addresses are taken.
	pointed []ir.Arg
	// wholes has the member's part of each result.
	wholes   map[*ir.Var]span
	exits    map[*ir.Label]*state
	accesses []access
	end      *state
}

// The symbols that all members share come first. All lie above the surrogates, which a string cannot hold.
const (
	firstShared symbol = 0x10000
	firstOwn    symbol = 0x20000
)

func trace(e *ir.Entry) *tracer {
	t := &tracer{
		last: firstOwn, index: firstOwn,
		fixed: map[*ir.Var]polynomial{}, opaque: map[string]polynomial{}, order: map[*ir.Var]int{},
		wholes: map[*ir.Var]span{}, exits: map[*ir.Label]*state{},
	}
	start := &state{values: map[*ir.Var]polynomial{}}
	for _, arg := range e.Args {
		t.fixed[arg.Len] = t.named(fmt.Sprintf("%p", arg.Len), true)
		if arg.Data != nil || arg.Dimension {
			start.facts = start.facts.with(t.fixed[arg.Len])
		}
	}
	for _, arg := range e.Args {
		if arg.Size != nil {
			t.fixed[arg.Len] = t.eval(start, arg.Size)
		}
	}
	for _, arg := range e.Args {
		isAddress := func(e ir.Expr) bool { op := ir.As(e, ir.Address); return op != nil && op.Args[0] == arg.Data }
		if ir.Mentions(e.Body, isAddress) {
			t.pointed = append(t.pointed, arg)
		}
	}
	t.fixed[e.Loop.Var], start.facts = t.index.polynomial(), start.facts.with(t.index.polynomial())
	for _, arg := range e.Args {
		if arg.Written != nil {
			length := t.eval(start, arg.Written)
			t.wholes[arg.Data] = span{arg.Data, length.times(t.index.polynomial()), length.times(t.index.polynomial().next())}
		}
	}
	t.end = t.run(start, e.Loop.Body)
	return t
}

func (t *tracer) fresh() polynomial {
	t.last++
	return t.last.polynomial()
}

// named returns the same symbol for the same key.
func (t *tracer) named(key string, shared bool) polynomial {
	if t.opaque[key] == nil {
		if next := firstShared + symbol(len(t.opaque)); shared && next < firstOwn {
			t.opaque[key] = next.polynomial()
		} else {
			t.opaque[key] = t.fresh()
		}
	}
	return t.opaque[key]
}

// apply returns a symbol for an operation that a polynomial cannot express.
func (t *tracer) apply(code ir.Code, result ir.Type, args ...polynomial) polynomial {
	varies := slices.ContainsFunc(args, func(p polynomial) bool { return p.latest() >= t.index })
	return t.named(fmt.Sprint(code, result, args), !varies)
}

func (t *tracer) eval(s *state, e ir.Expr) polynomial {
	switch e := e.(type) {
	case ir.Const:
		if p := constant(e.Int()); e.T.IsInteger() && p.tame() {
			return p
		}
		return t.named(fmt.Sprint(e.T, e), true)
	case *ir.Var:
		if p := s.values[e]; p != nil {
			return p
		}
		if p := t.fixed[e]; p != nil {
			return p
		}
	case *ir.Op:
		if e.T.IsInteger() && len(e.Args) > 0 {
			return t.operation(s, e)
		}
	}
	return t.fresh()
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
		if slices.ContainsFunc(stmt.Args, func(arg ir.Expr) bool { return arg.Type() == ir.Addr }) {
			t.touchAnything(s, stmt, false)
			t.touchAnything(s, stmt, true)
		}
		for _, result := range stmt.Results {
			t.fixed[result] = t.fresh()
		}
	case *ir.Check:
		if ir.Fails(stmt) {
			return nil
		}
		if c, ok := stmt.Limit.(ir.Const); stmt.Index != ir.Index(0) && (!ok || c.Int() > 0) { // Not a divisor or a shift.
			index := t.eval(s, stmt.Index)
			s.facts = s.facts.with(index).with(t.eval(s, stmt.Limit).minus(index).previous())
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
	case !a.Var.T.IsInteger():
	case a.Var.Mutable:
		s.values[a.Var] = t.eval(s, a.Value)
		if a.Define {
			t.order[a.Var] = len(t.order)
		}
	default:
		t.fixed[a.Var] = t.eval(s, a.Value)
	}
}

func (t *tracer) touch(s *state, by ir.Stmt, base *ir.Var, index, count ir.Expr, written bool) {
	if base.Kind == ir.Memory {
		t.touchAnything(s, by, written)
	}
	if base.Kind != ir.Buffer {
		return
	}
	lo := t.eval(s, index)
	part := span{base, lo, lo.plus(t.eval(s, count))}
	if t.note(s, by, part, written); written && t.wholes[base].buffer != nil {
		s.written = s.written.with(part)
	}
}

// touchAnything notes an access through an address, which may be in any buffer whose address is taken.
func (t *tracer) touchAnything(s *state, by ir.Stmt, written bool) {
	for _, arg := range t.pointed {
		t.note(s, by, span{arg.Data, t.fresh(), t.fresh()}, written && arg.Changed)
	}
}

func (t *tracer) note(s *state, by ir.Stmt, part span, written bool) {
	whole, isResult := t.wholes[part.buffer]
	defined := isResult && !written && (s.written.holds(whole, s.facts) || s.written.holds(part, s.facts))
	t.accesses = append(t.accesses, access{part, written, by, s.facts, defined})
}

// forget drops what is known of the variables that a loop's body changes.
func (t *tracer) forget(s *state, body []ir.Stmt) {
	for _, v := range ir.Changed(body) {
		if s.values[v] != nil {
			s.values[v] = t.fresh()
		}
	}
}

func (t *tracer) loop(s *state, loop *ir.For) {
	lo, hi := t.eval(s, loop.Lo), t.eval(s, cmp.Or(loop.Distance, loop.Hi))
	t.forget(s, loop.Body)
	before := t.last
	i, inside := t.fresh(), s.clone()
	t.fixed[loop.Var] = i
	inside.facts = inside.facts.with(hi.minus(lo).previous()).with(i.minus(lo)).with(hi.minus(i).previous())
	if inside = t.run(inside, loop.Body); inside != nil {
		s.written = s.written.withSwept(inside.written, before+1, lo, hi, s.facts)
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
		x.values[v] = t.fresh()
	}
	x.facts, x.written = x.facts.common(y.facts), x.written.common(y.written)
	return x
}
