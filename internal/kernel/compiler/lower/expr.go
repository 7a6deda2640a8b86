package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

// begin starts a statement with these expressions. As Go's compiler does, it evaluates their calls, slices and
// logical operators first, from left to right, and leaves variables and elements to be read afterwards.
func (f *frame) begin(exprs ...ast.Expr) {
	f.writes = slices.ContainsFunc(exprs, f.canWrite)
	f.hoist(exprs...)
}

func (f *frame) hoist(exprs ...ast.Expr) {
	visit := func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if _, literal := n.(*ast.FuncLit); !ok || literal || f.Info.Types[e].Value != nil || f.Info.Types[e].IsType() {
			return false
		}
		var values []value
		switch e := e.(type) {
		case *ast.CallExpr:
			if f.Info.Types[e.Fun].IsType() {
				return true
			}
			values = f.call(e)
		case *ast.BinaryExpr:
			if e.Op != token.LAND && e.Op != token.LOR {
				return true
			}
			values = []value{{f.logical(e)}}
		case *ast.SliceExpr:
			f.hoist(e.X, e.Low, e.High, e.Max)
			values = []value{f.slice(e)}
		default:
			return true
		}
		if f.writes && len(values) == 1 {
			values[0] = f.keep(f.shapeOfExpr(e), values[0])
		}
		f.hoisted[e] = values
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
		if call, ok := n.(*ast.CallExpr); ok && f.Info.Types[call].Value == nil && !f.Info.Types[call.Fun].IsType() {
			refers := func(arg ast.Expr) bool {
				return slices.ContainsFunc(f.shapesOfExpr(arg), func(s *shape) bool { return s.refers })
			}
			switch builtin := f.builtinOf(call); {
			case builtin != "":
				can = can || builtin == "copy" || builtin == "append"
			case f.isMethod(call.Fun):
				selector := ast.Unparen(call.Fun).(*ast.SelectorExpr)
				can = can || refers(selector.X) || source.HasPointerReceiver(f.Info.Uses[selector.Sel]) || slices.ContainsFunc(call.Args, refers)
			default:
				can = can || f.namedFunc(call.Fun) == nil || slices.ContainsFunc(call.Args, refers)
			}
		}
		return !can
	})
	return can
}

// shapesOfExpr returns one shape for each value of e.
func (f *frame) shapesOfExpr(e ast.Expr) (shapes []*shape) {
	tuple, ok := f.Info.TypeOf(e).(*types.Tuple)
	if !ok {
		return []*shape{f.shapeOfExpr(e)}
	}
	for v := range tuple.Variables() {
		shapes = append(shapes, f.shapeOf(v.Type()))
	}
	return shapes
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
		return f.shapeOfExpr(e).constant(c)
	}
	if values, ok := f.hoisted[e]; ok {
		return values[0]
	}
	if bits := f.reinterpreted(e); bits != nil {
		return value{bits}
	}
	if p, ok := f.addressable(e); ok {
		return p.read()
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.value(e.X)
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr:
		return f.functionValue(e)
	case *ast.FuncLit:
		return f.literalClosure(e)
	case *ast.CompositeLit:
		return f.literal(e)
	case *ast.CallExpr:
		return f.conversion(e)
	case *ast.TypeAssertExpr:
		v, ok := f.assert(f.keep(f.shapeOfExpr(e.X), f.value(e.X)), f.shapeOf(f.Info.TypeOf(e.Type)))
		f.leaveToGo(ir.New(ir.Not, ok), types.ExprString(e))
		return v
	case *ast.UnaryExpr:
		return f.unary(e)
	case *ast.BinaryExpr:
		if e.Op == token.EQL || e.Op == token.NEQ {
			return value{f.equality(e)}
		}
		return f.binary(e, f.shapeOfExpr(e.X), f.value(e.X), f.value(e.Y))
	}
	panic(fmt.Sprintf("%v: unexpected %T", f.Position(e.Pos()), e))
}

// operand is a value with its shape, which is nil for Go's nil.
type operand struct {
	*shape
	value
}

func (f *frame) operand(e ast.Expr) operand {
	if f.Info.Types[e].IsNil() {
		return operand{}
	}
	return operand{f.shapeOfExpr(e), f.value(e)}
}

// valueAs returns the value of e where it is assigned to something of another shape.
func (f *frame) valueAs(e ast.Expr, to *shape) value { return f.assignable(f.operand(e), to) }

func (f *frame) assignable(x operand, to *shape) value {
	switch {
	case x.shape == nil:
		return f.zero(to)
	case to.kind == boxed && x.kind != boxed:
		return f.box(x)
	}
	return x.value
}

// operands returns the values of a list of expressions, or of one that has several.
func (f *frame) operands(exprs []ast.Expr) (operands []operand) {
	if len(exprs) != 1 || len(f.shapesOfExpr(exprs[0])) == 1 {
		for _, e := range exprs {
			operands = append(operands, f.operand(e))
		}
		return operands
	}
	shapes, values := f.shapesOfExpr(exprs[0]), f.hoisted[ast.Unparen(exprs[0])]
	switch e := ast.Unparen(exprs[0]).(type) {
	case *ast.TypeAssertExpr:
		v, ok := f.assert(f.keep(f.shapeOfExpr(e.X), f.value(e.X)), shapes[0])
		values = []value{v, {ok}}
	case *ast.IndexExpr:
		f.refuseForeign(e.Pos(), f.shapeOfExpr(e.X))
	case *ast.UnaryExpr:
		f.refuseForeign(e.Pos(), f.shapeOfExpr(e.X))
	}
	if values == nil {
		values = []value{f.unknown(shapes[0]), f.unknown(shapes[1])}
	}
	for i, s := range shapes {
		operands = append(operands, operand{s, values[i]})
	}
	return operands
}

func (f *frame) unary(e *ast.UnaryExpr) (v value) {
	switch e.Op {
	case token.AND:
		return value{f.addressOf(e.X)}
	case token.ARROW:
		f.refuseForeign(e.Pos(), f.shapeOfExpr(e.X))
		return f.unknown(f.shapeOfExpr(e))
	case token.ADD:
		return f.value(e.X)
	case token.SUB:
		for _, part := range f.value(e.X) {
			v = append(v, ir.New(ir.Neg, part))
		}
		return v
	}
	return value{ir.New(ir.Not, f.scalar(e.X))}
}

func (f *frame) addressOf(e ast.Expr) ir.Expr {
	p := f.place(e)
	if _, literal := ast.Unparen(e).(*ast.CompositeLit); literal {
		return f.store(p.goTypeName(), p.shape, p.read(), usage{addressed: true}).address
	}
	return f.mustBeInMemory(p, e.Pos())
}

// mustBeInMemory returns the address of a variable. Only a package's slice has none.
func (f *frame) mustBeInMemory(p place, pos token.Pos) ir.Expr {
	if p.address == nil {
		f.refuse(pos, "the address of a package variable that is a slice", "copy the slice to a local variable")
	}
	return f.inMemory(p).address
}

func (s *shape) goTypeName() string {
	return types.TypeString(s.goType, func(*types.Package) string { return "" })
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
func (b *builder) shortCircuit(code ir.Code, x ir.Expr, y func() ir.Expr) ir.Expr {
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
	steps := b.capture(func() { second = y() })
	if len(steps) == 0 {
		return ir.New(code, x, second)
	}
	result := b.let("t", x, true)
	b.emit(ir.When(undecided(result), append(steps, ir.Set(result, second))...))
	return result
}
