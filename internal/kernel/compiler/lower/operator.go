package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

var operators = map[token.Token]ir.Code{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.LSS: ir.Lt, token.LEQ: ir.Le, token.GTR: ir.Gt, token.GEQ: ir.Ge,
}

// binary applies the operator of e, which is not a test of equality, to the values of its operands.
func (f *frame) binary(e *ast.BinaryExpr, s *shape, x, y value) value {
	switch {
	case s.kind == complexNumber:
		return f.complexBinary(operators[e.Op], x, y)
	case s.kind == text && e.Op == token.ADD:
		return f.support("Join", nil, x, y)[:sliceCap]
	case s.kind == text:
		return value{ir.New(operators[e.Op], f.support("Compare", nil, x, y)[0], ir.Index(0))}
	}
	return value{f.scalarBinary(e, x[0], y[0])}
}

func (f *frame) scalarBinary(e *ast.BinaryExpr, x, y ir.Expr) ir.Expr {
	switch e.Op {
	case token.AND_NOT:
		return ir.New(ir.And, x, ir.New(ir.Not, y))
	case token.SHL, token.SHR:
		if c := f.Info.Types[e.Y].Value; c != nil {
			y = constantOf(ir.U64, c)
		} else if y.Type().IsSigned() {
			y = f.share(y)
			f.check(ir.To(ir.I64, y), ir.Int(ir.I64, math.MinInt64), manifest.Shift, e.OpPos, e)
		}
		return shift(operators[e.Op], x, y)
	case token.QUO, token.REM:
		if x.Type().IsInteger() {
			y = f.share(y)
			f.check(ir.Index(0), ir.To(ir.I64, y), manifest.Divide, e.OpPos, e)
		} else if root := ir.As(y, ir.Sqrt); root != nil && root.T == ir.F32 && f.fn.Fast {
			return ir.New(ir.Mul, x, ir.New(ir.Rsqrt, root.Args...))
		}
	case token.ADD, token.SUB:
		if fused := f.fuse(e, x, y); fused != nil {
			return fused
		}
	}
	return ir.New(operators[e.Op], x, y)
}

// shift gives the count, which is not negative, the size of x, so that both fit the same vectors.
func shift(code ir.Code, x, count ir.Expr) ir.Expr {
	t := x.Type()
	count = ir.To(count.Type().Unsigned(), count)
	if count.Type().Bits() > t.Bits() && ir.Ceiling(count) > uint64(t.Bits()) {
		count = ir.New(ir.Min, count, ir.Int(count.Type(), int64(t.Bits())))
	}
	return ir.New(code, x, ir.To(t.Unsigned(), count))
}

// fuse returns a sum or difference as a multiply-add, if the option fast allows that. As in Go, a conversion
// around the product forbids it.
func (f *frame) fuse(e *ast.BinaryExpr, x, y ir.Expr) ir.Expr {
	product := func(operand ast.Expr, v ir.Expr) *ir.Op {
		if _, written := ast.Unparen(operand).(*ast.BinaryExpr); written && f.fn.Fast && v.Type().IsFloat() {
			return ir.As(v, ir.Mul)
		}
		return nil
	}
	signed := func(v ir.Expr) ir.Expr {
		if e.Op == token.SUB {
			return ir.New(ir.Neg, v)
		}
		return v
	}
	if p := product(e.Y, y); p != nil {
		return ir.New(ir.MulAdd, signed(p.Args[0]), p.Args[1], x)
	}
	if p := product(e.X, x); p != nil {
		return ir.New(ir.MulAdd, p.Args[0], p.Args[1], signed(y))
	}
	return nil
}

func convertAll(t ir.Type, v value) (converted value) {
	for _, part := range v {
		converted = append(converted, ir.To(t, part))
	}
	return converted
}

// complexBinary multiplies and divides in float64, as Go does.
func (f *frame) complexBinary(code ir.Code, x, y value) value {
	t := x[0].Type()
	switch code {
	case ir.Div:
		return convertAll(t, f.support("Quotient", nil, convertAll(ir.F64, x), convertAll(ir.F64, y)))
	case ir.Mul:
		wide := f.basic(types.Complex128)
		x, y = f.keep(wide, convertAll(ir.F64, x)), f.keep(wide, convertAll(ir.F64, y))
		times := func(i, j int) ir.Expr { return ir.New(ir.Mul, x[i], y[j]) }
		return convertAll(t, value{ir.New(ir.Sub, times(0, 0), times(1, 1)), ir.New(ir.Add, times(0, 1), times(1, 0))})
	}
	return value{ir.New(code, x[0], y[0]), ir.New(code, x[1], y[1])}
}

func (f *frame) equality(e *ast.BinaryExpr) ir.Expr {
	same := f.same(f.operand(e.X), f.operand(e.Y))
	if e.Op == token.NEQ {
		return ir.New(ir.Not, same)
	}
	return same
}

// same compares two values, either of which may be nil or need a box to match the other.
func (f *frame) same(x, y operand) ir.Expr {
	if x.shape == nil || y.shape != nil && y.kind == boxed {
		x, y = y, x
	}
	if y.shape == nil {
		return ir.New(ir.Eq, x.value[0], ir.Zero(x.value[0].Type()))
	}
	return f.equal(x.holding(x.value), x.holding(f.assignable(y, x.shape)))
}

func (f *frame) equal(a, b place) ir.Expr {
	var same ir.Expr = ir.True
	and := func(next func() ir.Expr) { same = f.shortCircuit(ir.And, same, next) }
	switch a.kind {
	case text:
		return ir.New(ir.Eq, f.support("Compare", nil, a.read(), b.read())[0], ir.Index(0))
	case boxed:
		return f.equalBoxes(f.keep(a.shape, a.read()), f.keep(b.shape, b.read()))
	case record:
		for i, field := range a.fields {
			if field.name != "_" {
				and(func() ir.Expr { return f.equal(a.field(i), b.field(i)) })
			}
		}
	case array:
		element, x := f.sequence(a)
		_, y := f.sequence(b)
		all, i, done := f.let("t", ir.True, true), &ir.Var{Name: "i", T: ir.I64}, &ir.Label{Name: "break"}
		f.emit(&ir.Block{Label: done, Body: []ir.Stmt{&ir.For{Var: i, Lo: ir.Index(0), Hi: x[sliceLen], Bounded: true, Body: f.capture(func() {
			differ := ir.New(ir.Not, f.equal(element.item(x[sliceData], i, x[sliceLen]), element.item(y[sliceData], i, y[sliceLen])))
			f.emit(ir.When(differ, ir.Set(all, ir.False), &ir.Exit{Label: done}))
		})}}})
		return all
	default:
		for i, part := range a.read() {
			same = ir.New(ir.And, same, ir.New(ir.Eq, part, b.read()[i]))
		}
	}
	return same
}
