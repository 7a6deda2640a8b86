package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// functionValue returns a function or a method that e names but does not call.
func (f *frame) functionValue(e ast.Expr) value {
	s := f.shapeOfExpr(e)
	params, results := f.shapesOf(s.signature().Params()), f.shapesOf(s.signature().Results())
	inner := f.sibling(nameOf(e).Name, e.Pos())
	var environment ir.Expr = ir.Nil
	own := inner.param("captured", f.basic(types.UnsafePointer))[0]
	args := inner.params(params)
	var forward func() []value
	switch named := f.namedFunc(e); {
	case named != nil:
		key := f.keyOf(*named, f.fn.Fast, asValue)
		if f.funcs[key] != nil {
			return value{f.tagOfFunction(s, f.funcs[key]), ir.Nil}
		}
		f.funcs[key], forward = inner.fn, func() []value { return inner.invoke(*named, args, e.Pos()) }
	case f.isMethod(e):
		m := f.method(f.place(e.(*ast.SelectorExpr).X), f.Info.Uses[nameOf(e)], e.Pos())
		if m.receiver.kind == boxed {
			f.leaveToGo(ir.New(ir.Eq, m.receiver.value[0], ir.Index(0)), "nil pointer dereference")
		}
		environment = f.store("receiver", m.receiver.shape, m.receiver.value, usage{addressed: true}).address
		m.receiver.value = place{shape: m.receiver.shape, address: own}.read()
		forward = func() []value { return inner.invokeMethod(m, args, e.Pos()) }
	default:
		forward = func() []value {
			return inner.invokeMethod(inner.method(params[0].holding(args[0]), f.Info.Uses[nameOf(e)], e.Pos()), args[1:], e.Pos())
		}
	}
	return value{f.tagOfFunction(s, inner.finish(results, func() { inner.exit.leave(forward()) })), environment}
}

func (f *frame) literalClosure(e *ast.FuncLit) value {
	inner := f.sibling(f.fn.Name+".func", e.Pos())
	environment := f.enclose(inner, nil, e.Body)
	return value{f.tagOfFunction(f.shapeOfExpr(e), inner.goBody(f.Info.TypeOf(e).(*types.Signature), e.Body, called)), environment}
}

// enclose gives inner the variables of f that the code uses, and the extra ones. It returns their address, which
// becomes inner's first parameter. A variable that has an address is shared, and any other never changes.
func (f *frame) enclose(inner *frame, extra []*types.Var, code ...ast.Node) ir.Expr {
	captured := slices.Clone(extra)
	for _, part := range code {
		for n := range ast.Preorder(part) {
			id, _ := n.(*ast.Ident)
			if v, ok := f.Info.Uses[id].(*types.Var); ok && f.places[v].shape != nil && !slices.Contains(captured, v) {
				captured = append(captured, v)
			}
		}
	}
	own := inner.param("captured", f.basic(types.UnsafePointer))[0]
	if len(captured) == 0 {
		return ir.Nil
	}
	fields := make([]*types.Var, len(captured))
	for i, v := range captured {
		t := f.places[v].goType
		if f.places[v].address != nil {
			t = types.NewPointer(t)
		}
		fields[i] = types.NewField(token.NoPos, nil, "_", t, false)
	}
	environment := f.newPlace("captured", f.shapeOfConcrete(types.NewStruct(fields, nil)))
	for i, v := range captured {
		slot := place{shape: environment.shape, address: own}.field(i)
		if p := f.places[v]; p.address != nil {
			f.initialize(environment.field(i), value{p.address})
			inner.places[v] = place{shape: p.shape, address: inner.freeze(v.Name(), slot.read()[0])}
		} else {
			f.initialize(environment.field(i), p.parts)
			inner.places[v] = inner.store(v.Name(), p.shape, slot.read(), usage{})
		}
	}
	return environment.address
}

// iteration is what the body of a loop over a function tells the code around the loop. The body is a closure.
type iteration struct {
	// state is 0 while the loop goes on, 1 after a break, and otherwise 2 more than the index of a jump.
	state *types.Var
	jumps []func(parent *frame)
}

func (it *iteration) stop(body *frame, state int) {
	body.write(body.places[it.state], value{ir.Index(state)}, token.NoPos)
	body.leaveWith(value{ir.False})
}

// jump leaves the loop, and has the code around it go on with then.
func (it *iteration) jump(body *frame, then func(parent *frame)) {
	it.jumps = append(it.jumps, then)
	it.stop(body, len(it.jumps)+1)
}

func (f *frame) rangeOverFunction(s *ast.RangeStmt, label string) {
	over := f.shapeOfExpr(s.X)
	yield, iterator := f.shapeOfConcrete(over.signature().Params().At(0).Type()), f.keep(over, f.value(s.X))
	hidden := func(name string, s *shape) *types.Var {
		v := types.NewVar(token.NoPos, nil, name, s.goType)
		f.places[v] = f.newPlace(name, s)
		return v
	}
	it := &iteration{state: hidden("state", f.basic(types.Int))}
	var results []*types.Var
	if slices.ContainsFunc(slices.Collect(ast.Preorder(s.Body)), func(n ast.Node) bool { _, ok := n.(*ast.ReturnStmt); return ok }) {
		for _, result := range f.exit.shapes {
			results = append(results, hidden("result", result))
		}
	}
	code := []ast.Node{s.Body}
	for _, target := range []ast.Expr{s.Key, s.Value} {
		if target != nil {
			code = append(code, target)
		}
	}

	body := f.sibling(f.fn.Name+".range", s.Pos())
	environment := f.enclose(body, append(results, it.state), code...)
	var given []operand
	for _, param := range f.shapesOf(yield.signature().Params()) {
		given = append(given, operand{param, body.param("arg", param)})
	}
	body.finish([]*shape{f.basic(types.Bool)}, func() {
		body.exit.outer, body.exit.shapes = it, f.exit.shapes
		body.exit.leave = func(values []value) {
			for i, result := range results {
				body.write(body.places[result], values[i], s.Pos())
			}
			it.jump(body, func(parent *frame) {
				for i, result := range results {
					values[i] = parent.places[result].read()
				}
				parent.exit.leave(values)
			})
		}
		body.leaveToGo(ir.New(ir.Ne, body.places[it.state].read()[0], ir.Index(0)), "the function goes on after its loop has ended")
		body.targets = []*target{{name: label, leave: func() { it.stop(body, 1) }, repeat: func() { body.leaveWith(value{ir.True}) }}}
		body.rangeVariables(s, given)
		if body.statements(s.Body.List); !body.exit.returned {
			body.leaveWith(value{ir.True})
		}
	})

	args := []value{iterator, {f.tagOfFunction(yield, body.fn), environment}}
	f.emitCall(f.callDispatcher(over), []*shape{over, yield}, args, nil, f.step(s.X.Pos(), types.ExprString(s.X)))
	for i, then := range it.jumps {
		f.choose(ir.New(ir.Eq, f.places[it.state].read()[0], ir.Index(i+2)), func() { then(f) }, nil)
	}
}
