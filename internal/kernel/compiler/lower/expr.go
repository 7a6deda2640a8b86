package lower

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// begin starts a statement with these expressions. As Go's compiler does, it evaluates their calls and
// logical operators first, from left to right, and leaves variables and elements to be read afterwards.
func (f *frame) begin(exprs ...ast.Expr) {
	f.writes = slices.ContainsFunc(exprs, f.canWrite)
	f.hoist(exprs...)
}

func (f *frame) hoist(exprs ...ast.Expr) {
	visit := func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if !ok || f.Info.Types[e].Value != nil || f.Info.Types[e].IsType() {
			return false
		}
		var v value
		if call, ok := e.(*ast.CallExpr); ok && !check.CalleeOf(f.Program, call).Conversion {
			v = f.call(call)
		} else if binary, ok := e.(*ast.BinaryExpr); ok && (binary.Op == token.LAND || binary.Op == token.LOR) {
			v = value{f.logical(binary)}
		} else {
			return true
		}
		if f.writes {
			v = f.freezeAll(v)
		}
		f.hoisted[e] = v
		return false
	}
	for _, e := range exprs {
		if e != nil {
			ast.Inspect(e, visit)
		}
	}
}

// canWrite reports whether e makes a call that could change memory.
func (f *frame) canWrite(e ast.Expr) (can bool) {
	if e == nil {
		return false
	}
	ast.Inspect(e, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && f.Info.Types[call].Value == nil {
			callee := check.CalleeOf(f.Program, call)
			takesSlice := func(arg ast.Expr) bool { return f.shapeOfExpr(arg).has(slice) }
			can = can || callee.Native == "copy" || strings.HasPrefix(callee.Native, "kernel.Atomic") ||
				callee.Func != nil && slices.ContainsFunc(f.argumentsOf(call), takesSlice)
		}
		return !can
	})
	return can
}

func (f *frame) scalar(e ast.Expr) ir.Expr { return f.value(e)[0] }

// condition evaluates an expression that is a statement's only one.
func (f *frame) condition(e ast.Expr) ir.Expr {
	f.begin(e)
	return f.scalar(e)
}

// value returns the value of e, whose calls have been hoisted. It holds until the next assignment.
func (f *frame) value(e ast.Expr) value {
	if c := f.Info.Types[e].Value; c != nil {
		return value{constantOf(f.shapeOfExpr(e).t, c)}
	}
	if v, ok := f.hoisted[e]; ok {
		return v
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.value(e.X)
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
		return f.place(e).read()
	case *ast.SliceExpr:
		return f.slice(e)
	case *ast.CompositeLit:
		return f.literal(e)
	case *ast.CallExpr:
		return f.convert(e)
	case *ast.UnaryExpr:
		switch x := f.scalar(e.X); e.Op {
		case token.ADD:
			return value{x}
		case token.SUB:
			return value{ir.New(ir.Neg, x)}
		default:
			return value{ir.New(ir.Not, x)}
		}
	case *ast.BinaryExpr:
		if s := f.shapeOfExpr(e.X); s.kind != scalar {
			same := s.equal(f.value(e.X), f.value(e.Y))
			if e.Op == token.NEQ {
				same = ir.New(ir.Not, same)
			}
			return value{same}
		}
		return value{f.binary(e, f.scalar(e.X), f.scalar(e.Y))}
	}
	panic(fmt.Sprintf("the check let a %T pass", e))
}

func (s *shape) equal(a, b value) ir.Expr {
	var same ir.Expr = ir.True
	switch s.kind {
	case scalar:
		return ir.New(ir.Eq, a[0], b[0])
	case array:
		for i := range s.length {
			start := i * s.element.size()
			same = ir.New(ir.And, same, s.element.equal(a[start:], b[start:]))
		}
	}
	for i, field := range s.fields {
		if s.names[i] != "_" {
			same = ir.New(ir.And, same, field.equal(s.split(a)[i], s.split(b)[i]))
		}
	}
	return same
}

func (f *frame) logical(e *ast.BinaryExpr) ir.Expr {
	operand := func(e ast.Expr) ir.Expr {
		f.hoist(e)
		return f.scalar(e)
	}
	code := ir.And
	if e.Op == token.LOR {
		code = ir.Or
	}
	return f.shortCircuit(code, operand(e.X), func() ir.Expr { return operand(e.Y) })
}

// shortCircuit returns x && y or x || y. What y emits runs only if x does not decide the result.
func (f *frame) shortCircuit(code ir.Code, x ir.Expr, y func() ir.Expr) ir.Expr {
	undecided := func(x ir.Expr) ir.Expr {
		if code == ir.Or {
			return ir.New(ir.Not, x)
		}
		return x
	}
	if undecided(x) == ir.False {
		return x
	}
	var second ir.Expr
	steps := f.capture(func() { second = y() })
	if len(steps) == 0 {
		return ir.New(code, x, second)
	}
	result := f.let("t", x, true)
	f.emit(ir.When(undecided(result), append(steps, ir.Set(result, second))...))
	return result
}

func (f *frame) calls(call *ast.CallExpr, native string) bool {
	return check.CalleeOf(f.Program, call).Native == native
}

// binary applies the operator of e to the values of its operands.
func (f *frame) binary(e *ast.BinaryExpr, x, y ir.Expr) ir.Expr {
	t := x.Type()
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
		return shift(ir.Code(e.Op.String()), x, y)
	case token.QUO, token.REM:
		if t.IsInteger() {
			y = f.share(y)
			f.check(ir.Index(0), ir.To(ir.I64, y), manifest.Divide, e.OpPos, e)
		}
	case token.ADD, token.SUB:
		if fused := f.fuse(e, x, y); fused != nil {
			return fused
		}
	}
	return ir.New(ir.Code(e.Op.String()), x, y)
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
		if _, written := ast.Unparen(operand).(*ast.BinaryExpr); written && f.fast && v.Type().IsFloat() {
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

func (f *frame) convert(e *ast.CallExpr) value {
	to, arg := f.shapeOfExpr(e), e.Args[0]
	if c := f.Info.Types[arg].Value; c != nil && (to.t.IsFloat() || c.Kind() != constant.Float) {
		return value{constantOf(to.t, c)}
	}
	switch from, v := f.shapeOfExpr(arg), f.value(arg); {
	case to.kind == scalar:
		return value{ir.To(to.t, v[0])}
	case to.kind == array && from.kind == slice:
		f.check(ir.Index(to.length), ir.New(ir.Add, v[sliceLen], ir.Index(1)), manifest.SliceOrder, e.Pos(), e)
		return place{to, []ir.Expr{&ir.Load{Base: v[sliceBase].(*ir.Var), Index: v[sliceOffset]}}}.read()
	default:
		return v
	}
}

func (f *frame) literal(e *ast.CompositeLit) value {
	s := f.shapeOfExpr(e)
	parts := map[int]value{}
	next, count := 0, 0
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if element = pair.Value; s.kind == record {
				next = slices.Index(s.names, types.ExprString(pair.Key))
			} else {
				next = int(constantOf(ir.I64, f.Info.Types[pair.Key].Value).Int())
			}
		}
		parts[next] = f.value(element)
		next++
		count = max(count, next)
	}
	whole := s
	if s.kind == slice {
		whole = &shape{kind: array, element: scalarShape(s.t), length: count}
	}
	shapes := whole.fields
	if whole.kind == array {
		shapes = slices.Repeat([]*shape{whole.element}, whole.length)
	}
	var v value
	for i, part := range shapes {
		if parts[i] == nil {
			parts[i] = part.zero()
		}
		v = append(v, parts[i]...)
	}
	if s.kind == slice {
		return f.store("literal", whole, v, unchanged).asSlice()
	}
	return v
}
