// Package hostcheck copies the checks of an entry into the form of package lengths, if they depend only on lengths,
// scalars and the counters of loops. It takes every check to be reached, except as far as comparisons narrow a variable.
package hostcheck

import (
	"maps"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/lengths"
)

// Beyond these, the manifest or the generator's time would grow for little gain.
const mostSteps, mostCalls = 400, 200

// Entry returns the entry's checks, or "" if it has none, or one that depends on more.
func Entry(e *ir.Entry) string {
	c := new(copier)
	known := scope{e.Lo: func() int { return c.constant(0) }, e.Hi: func() int { return c.Step(lengths.Count) }}
	for i, arg := range e.Args {
		if arg.Len != nil && arg.Len.T.IsInteger() {
			known[arg.Len] = func() int { return c.fit(arg.Len.T, c.Step(lengths.Arg, i)) }
		}
	}
	if c.function(e.Body, known); c.refused || c.Len() > mostSteps {
		return ""
	}
	return c.String()
}

// scope has the variables that keep their value. A step is written only when a check needs it.
type scope map[*ir.Var]func() int

type copier struct {
	lengths.Builder
	calls   int
	refused bool
}

func (c *copier) function(body []ir.Stmt, known scope) {
	changed := ir.Changed(body)
	maps.DeleteFunc(known, func(v *ir.Var, _ func() int) bool { return slices.Contains(changed, v) })
	c.body(body, known)
}

func (c *copier) body(body []ir.Stmt, known scope) {
	if c.refused || !ir.CanFail(body) {
		return
	}
	known = maps.Clone(known)
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Assign:
			if value := c.expr(s.Value, known); value != nil && s.Define && !s.Var.Mutable {
				known[s.Var] = value
			}
		case *ir.Check:
			if check := c.step(lengths.Check, c.expr(s.Index, known), c.expr(s.Limit, known)); check == nil || ir.Fails(s) {
				c.refused = true
			} else {
				check()
			}
		case *ir.For:
			if counter := c.step(lengths.Loop, c.expr(s.Lo, known), c.expr(s.Hi, known)); counter != nil {
				known[s.Var] = counter
			}
			c.body(s.Body, known)
		case *ir.If:
			c.body(s.Then, c.given(s.Cond, true, known))
			otherwise := c.given(s.Cond, false, known)
			if c.body(s.Else, otherwise); len(s.Then) > 0 {
				if _, leaves := s.Then[len(s.Then)-1].(*ir.Exit); leaves {
					known = otherwise
				}
			}
		case *ir.Call:
			c.call(s, known)
		default:
			for _, inner := range ir.Bodies(s) {
				c.body(*inner, known)
			}
		}
	}
}

func (c *copier) call(s *ir.Call, known scope) {
	if !s.Func.CanFail {
		return
	}
	c.calls++
	c.refused = c.refused || c.calls > mostCalls || s.Func.Recursive
	params := scope{}
	for i, param := range s.Func.Params {
		if value := c.expr(s.Args[i], known); value != nil {
			params[param] = value
		}
	}
	c.function(s.Func.Body, params)
}

// given returns a copy of the scope for code that runs only if cond has that outcome. Where i < n, i is min(i, n-1).
func (c *copier) given(cond ir.Expr, outcome bool, known scope) scope {
	op, ok := cond.(*ir.Op)
	switch {
	case !ok:
	case op.Code == ir.Not:
		return c.given(op.Args[0], !outcome, known)
	case op.Code == ir.And && outcome, op.Code == ir.Or && !outcome:
		return c.given(op.Args[1], outcome, c.given(op.Args[0], outcome, known))
	}
	narrowed := maps.Clone(known)
	small, large, gap := ordered(cond, outcome)
	low, high := c.expr(small, known), c.expr(large, known)
	if low == nil || high == nil {
		return narrowed
	}
	distance := func() int { return c.constant(gap) }
	if v, ok := small.(*ir.Var); ok {
		narrowed[v] = c.step(lengths.Min, low, c.step(lengths.Sub, high, distance))
	}
	if v, ok := large.(*ir.Var); ok {
		narrowed[v] = c.step(lengths.Max, high, c.step(lengths.Add, low, distance))
	}
	return narrowed
}

// ordered says that small+gap <= large if a comparison of integers has that outcome. For anything else it returns nil.
func ordered(cond ir.Expr, outcome bool) (small, large ir.Expr, gap int) {
	op, ok := cond.(*ir.Op)
	if !ok || !slices.Contains([]ir.Code{ir.Lt, ir.Le, ir.Gt, ir.Ge}, op.Code) || !op.Args[0].Type().IsInteger() {
		return nil, nil, 0
	}
	if small, large = op.Args[0], op.Args[1]; (op.Code == ir.Gt || op.Code == ir.Ge) == outcome {
		small, large = large, small
	}
	if (op.Code == ir.Lt || op.Code == ir.Gt) == outcome {
		gap = 1
	}
	return small, large, gap
}

var operations = map[ir.Code]lengths.Op{
	ir.Add: lengths.Add, ir.Sub: lengths.Sub, ir.Mul: lengths.Mul, ir.Div: lengths.Div, ir.Rem: lengths.Rem,
	ir.Min: lengths.Min, ir.Max: lengths.Max, ir.Select: lengths.Select,
}

// expr returns nil for a value that the host cannot bound.
func (c *copier) expr(e ir.Expr, known scope) func() int {
	switch e := e.(type) {
	case ir.Const:
		if e.T.IsSigned() || e.T.IsInteger() && e.Int() >= 0 {
			return func() int { return c.constant(int(e.Int())) }
		}
	case *ir.Var:
		return known[e]
	case *ir.Op:
		if small, large, gap := ordered(e, true); gap == 1 {
			return c.step(lengths.Less, c.expr(small, known), c.expr(large, known))
		} else if small != nil {
			return c.step(lengths.Less, c.step(lengths.Sub, c.expr(small, known), c.expr(ir.Index(1), nil)), c.expr(large, known))
		}
		if value := c.integer(e, known); value != nil {
			return func() int { return c.fit(e.T, value()) }
		}
	}
	return nil
}

// integer returns the value that an operation has unless it wraps.
func (c *copier) integer(e *ir.Op, known scope) func() int {
	if !e.T.IsInteger() {
		return nil
	}
	args := make([]func() int, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.expr(arg, known)
	}
	switch e.Code {
	case ir.Convert:
		return args[0]
	case ir.Neg:
		return c.step(lengths.Sub, c.expr(ir.Index(0), nil), args[0])
	case ir.Shl, ir.Shr:
		if count, ok := e.Args[1].(ir.Const); ok && count.Bits < 63 {
			op := map[ir.Code]lengths.Op{ir.Shl: lengths.Mul, ir.Shr: lengths.Div}[e.Code]
			return c.step(op, args[0], c.expr(ir.Index(1<<count.Bits), nil))
		}
	default:
		if op, ok := operations[e.Code]; ok {
			return c.step(op, args...)
		}
	}
	return nil
}

// step returns nil if an argument is.
func (c *copier) step(op lengths.Op, args ...func() int) func() int {
	if slices.ContainsFunc(args, func(arg func() int) bool { return arg == nil }) {
		return nil
	}
	return sync.OnceValue(func() int {
		positions := make([]int, len(args))
		for i, arg := range args {
			positions[i] = arg()
		}
		return c.Step(op, positions...)
	})
}

func (c *copier) constant(n int) int { return c.Step(lengths.Const, n) }

// fit ends the proof if a value could wrap in its type.
func (c *copier) fit(t ir.Type, value int) int {
	if t == ir.I64 {
		return value
	}
	least, most := 0, int(uint64(1)<<min(t.Bits(), 63)-1)
	if t.IsSigned() {
		least, most = -most/2-1, most/2
	}
	return c.Step(lengths.Fit, value, c.constant(least), c.constant(most))
}
