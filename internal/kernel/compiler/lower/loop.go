package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// A loop with a constant count is written out, within these limits. Its arrays then become variables, and
// the loop around it can be vectorized as a whole.
const (
	maxUnrolledCount  = 16
	maxUnrolledWeight = 1000
	callWeight        = 100
)

// iteration emits the body of the innermost loop.
func (f *frame) iteration(body *ast.BlockStmt) {
	label := &ir.Label{Name: "continue"}
	f.targets[len(f.targets)-1].repeatLabel = label
	f.labeled(label, f.capture(func() { f.statement(body, "") }))
}

// counted emits a loop from lo to below hi. In each iteration, start declares the Go variables.
func (f *frame) counted(name string, lo, hi ir.Expr, loop ast.Stmt, body *ast.BlockStmt, start func(i ir.Expr)) {
	lo, hi = f.freeze("from", lo), f.freeze("to", hi)
	first, constantLo := lo.(ir.Const)
	last, constantHi := hi.(ir.Const)
	if count := last.Bits - first.Bits; constantLo && constantHi && count <= maxUnrolledCount && int(count)*f.weight(body) <= maxUnrolledWeight {
		for i := first.Int(); i < last.Int(); i++ {
			start(ir.Int(ir.I64, i))
			f.iteration(body)
		}
		return
	}
	i := &ir.Var{Name: name, T: ir.I64}
	if constantLo && first.Int() >= 0 {
		i.Below = hi
	}
	f.emit(&ir.For{Var: i, Lo: lo, Hi: hi, Pos: f.Position(loop.Pos()), Body: f.capture(func() {
		start(i)
		f.iteration(body)
	})})
}

// weight estimates the code that n gives.
func (f *frame) weight(n ast.Node) (weight int) {
	ast.Inspect(n, func(inner ast.Node) bool {
		switch inner := inner.(type) {
		case nil:
		case *ast.ForStmt:
			weight += 3 * f.weight(inner.Body)
		case *ast.RangeStmt:
			weight += 3 * f.weight(inner.Body)
		case *ast.CallExpr:
			if check.CalleeOf(f.Program, inner).Func != nil {
				weight += callWeight
			}
		default:
			weight++
		}
		return true
	})
	return weight
}

// exactly binds a loop's variable to a count that is in its type's range. No variable comes between them, so
// that the optimizer sees through an index of a narrower type.
func (f *frame) exactly(object types.Object, i ir.Expr) {
	s := f.shapeOf(object.Type())
	if f.usages[object] == unchanged {
		f.places[object] = place{s, []ir.Expr{ir.Narrow(s.t, i)}}
	} else {
		f.declare(object, value{ir.Narrow(s.t, i)})
	}
}

func (f *frame) rangeStatement(s *ast.RangeStmt) {
	f.begin(s.X)
	var count ir.Expr
	var elements place
	switch over := f.shapeOfExpr(s.X); {
	case over.kind == scalar:
		count = f.scalar(s.X)
		if over.t == ir.U64 {
			count = ir.New(ir.Min, count, ir.Int(ir.U64, math.MaxInt64))
		}
		count = ir.To(ir.I64, count)
	case over.kind == array && s.Value == nil:
		count = ir.Index(over.length)
	case over.kind == array && f.untouched(s.X, s.Body):
		elements, count = f.place(s.X), ir.Index(over.length)
	default:
		elements = f.store("range", over, f.value(s.X), unchanged)
		count = elements.len()
	}
	name := "i"
	if key, ok := s.Key.(*ast.Ident); ok && key.Name != "_" {
		name = key.Name
	}
	f.counted(name, ir.Index(0), count, s, s.Body, func(i ir.Expr) {
		var targets []ast.Expr
		var values []value
		f.begin(s.Key, s.Value)
		switch key, _ := s.Key.(*ast.Ident); {
		case s.Key == nil || key != nil && key.Name == "_":
		case s.Tok == token.DEFINE:
			f.exactly(f.Info.Defs[key], i)
		default:
			targets, values = append(targets, s.Key), append(values, value{ir.To(f.shapeOfExpr(s.Key).t, i)})
		}
		if s.Value != nil {
			targets, values = append(targets, s.Value), append(values, elements.index(i).read())
		}
		f.assign(targets, values)
	})
}

// untouched reports whether e names an array that body cannot change, so that a range needs no copy of it.
func (f *frame) untouched(e ast.Expr, body *ast.BlockStmt) bool {
	array := f.variable(e)
	untouched := array != nil
	ast.Inspect(f.decl.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			untouched = untouched && (f.Info.Uses[n] != array || n.Pos() < body.Pos() || n.Pos() >= body.End())
		case *ast.SliceExpr:
			_, ofSlice := f.Info.TypeOf(n.X).Underlying().(*types.Slice)
			untouched = untouched && ofSlice
		}
		return untouched
	})
	return untouched
}

func (f *frame) forStatement(s *ast.ForStmt) {
	if f.countedFor(s) {
		return
	}
	f.statement(s.Init, "")
	end := f.targets[len(f.targets)-1].breakLabel
	f.emit(&ir.Loop{Pos: f.Position(s.Pos()), Body: f.capture(func() {
		if s.Cond != nil {
			f.choose(ir.New(ir.Not, f.condition(s.Cond)), false, func() { f.emit(&ir.Exit{Label: end}) }, func() {})
		}
		f.iteration(s.Body)
		f.statement(s.Post, "")
	})})
}

// countedFor emits a loop such as "for i := a; i < b; i += c", if its count is known when it starts.
func (f *frame) countedFor(s *ast.ForStmt) bool {
	init, _ := s.Init.(*ast.AssignStmt)
	cond, _ := s.Cond.(*ast.BinaryExpr)
	if init == nil || cond == nil || init.Tok != token.DEFINE || len(init.Lhs) != 1 {
		return false
	}
	object, changes := f.variable(init.Lhs[0]), f.usagesIn(s.Body)
	t, step := f.shapeOf(object.Type()), f.stepOf(s.Post, object)
	if t.kind != scalar || !t.t.IsSigned() && (t.t == ir.U64 || !t.t.IsInteger()) || changes[object] != unchanged || f.variable(cond.X) != object {
		return false
	}
	changes[object] = assigned
	inclusive := cond.Op == token.LEQ || cond.Op == token.GEQ
	upward, downward := cond.Op == token.LSS || cond.Op == token.LEQ, cond.Op == token.GTR || cond.Op == token.GEQ
	// A narrow variable that steps over its bound can wrap. For 64 bits that would take an absurd bound.
	canWrap := t.t != ir.I64 && (inclusive || step != 1 && step != -1)
	if (step <= 0 || !upward) && (step >= 0 || !downward) || canWrap || !f.invariant(cond.Y, changes) {
		return false
	}
	first := f.freeze("from", ir.To(ir.I64, f.condition(init.Rhs[0])))
	bound := ir.To(ir.I64, f.condition(cond.Y))
	bind := func(i ir.Expr) { f.places[object] = place{t, []ir.Expr{ir.Narrow(t.t, i)}} }
	if inclusive && upward {
		bound = ir.New(ir.Add, ir.New(ir.Min, bound, ir.Index(math.MaxInt64-1)), ir.Index(1))
	} else if inclusive {
		bound = ir.New(ir.Sub, ir.New(ir.Max, bound, ir.Index(math.MinInt64+1)), ir.Index(1))
	}
	if step == 1 {
		f.counted(object.Name(), first, bound, s, s.Body, bind)
		return true
	}
	low, high := first, f.freeze("to", bound)
	if downward {
		low, high = high, low
	}
	distance := ir.To(ir.U64, ir.New(ir.Sub, ir.New(ir.Sub, high, low), ir.Index(1)))
	steps := ir.New(ir.Min, ir.New(ir.Div, distance, ir.Int(ir.U64, max(step, -step))), ir.Int(ir.U64, math.MaxInt64-1))
	count := ir.New(ir.Select, ir.New(ir.Lt, low, high), ir.New(ir.Add, ir.To(ir.I64, steps), ir.Index(1)), ir.Index(0))
	f.counted("step", ir.Index(0), count, s, s.Body, func(i ir.Expr) {
		bind(f.freeze(object.Name(), ir.New(ir.Add, first, ir.New(ir.Mul, i, ir.Int(ir.I64, step)))))
	})
	if loop, ok := f.last().(*ir.For); ok && step == -1 && loop.Pos == f.Position(s.Pos()) {
		loop.Distance = ir.New(ir.Sub, high, low)
	}
	return true
}

// stepOf returns the small constant that a statement adds to a variable, or 0.
func (f *frame) stepOf(s ast.Stmt, object types.Object) int64 {
	signs := map[token.Token]int64{token.INC: 1, token.DEC: -1, token.ADD_ASSIGN: 1, token.SUB_ASSIGN: -1}
	switch s := s.(type) {
	case *ast.IncDecStmt:
		if f.variable(s.X) == object {
			return signs[s.Tok]
		}
	case *ast.AssignStmt:
		if c := f.Info.Types[s.Rhs[0]].Value; c != nil && signs[s.Tok] != 0 && f.variable(s.Lhs[0]) == object && f.shapeOf(object.Type()).t.IsInteger() {
			if step := constantOf(ir.I64, c).Int(); step == int64(int32(step)) {
				return signs[s.Tok] * step
			}
		}
	}
	return 0
}

// invariant reports whether e reads no memory and none of the variables that change.
func (f *frame) invariant(e ast.Expr, changes map[types.Object]usage) bool {
	invariant := true
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			invariant = invariant && changes[f.Info.Uses[n]] == unchanged
		case *ast.IndexExpr:
			invariant = false
		case *ast.CallExpr:
			callee := check.CalleeOf(f.Program, n)
			converts := callee.Conversion && f.shapeOfExpr(n).kind == scalar
			invariant = invariant && (converts || callee.Native == "len" || callee.Native == "min" || callee.Native == "max")
		}
		return invariant
	})
	return invariant
}
