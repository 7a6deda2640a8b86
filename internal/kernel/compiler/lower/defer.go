package lower

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// deferral is a defer statement, which runs at most once in a call. Only returns make the deferred calls: after a
// panic, the Go function does the member again.
type deferral struct {
	// fn makes the call, given what the statement has saved. That address is nil unless the statement has run.
	fn    *ir.Func
	saved *ir.Var
	step  []ir.Step
}

// defersIn returns a function's defer statements that cannot repeat.
func defersIn(body *ast.BlockStmt) (all []*ast.DeferStmt) {
	ast.Inspect(body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.DeferStmt:
			all = append(all, n)
		case *ast.FuncLit, *ast.ForStmt, *ast.RangeStmt:
			return false
		}
		return true
	})
	if all != nil && gotos(body) != nil {
		return nil
	}
	return all
}

// withDeferrals translates a function's body so that each way out makes the deferred calls.
func (f *frame) withDeferrals(body *ast.BlockStmt) {
	statements := defersIn(body)
	if statements == nil {
		f.statements(body.List)
		return
	}
	f.deferrals = map[*ast.DeferStmt]*deferral{}
	for _, s := range statements {
		f.deferrals[s] = &deferral{saved: f.let("deferred", ir.Nil, true)}
	}
	// A deferred call can change the named results, which are then shared.
	results := make([]place, len(f.exit.named))
	for i, result := range f.exit.named {
		if results[i] = f.places[result]; !f.usages[result].shared() {
			results[i] = f.store("result", f.exit.shapes[i], f.zero(f.exit.shapes[i]), usage{assigned: true})
		}
	}
	leave, end := f.exit.leave, &ir.Label{Name: "deferred"}
	f.exit.leave = func(values []value) {
		for i, p := range results {
			f.write(p, values[i], body.Rbrace)
		}
		f.emit(&ir.Exit{Label: end})
	}
	f.labeled(end, f.capture(func() { f.statements(body.List) }))
	for _, s := range slices.Backward(statements) {
		if d := f.deferrals[s]; d.fn != nil {
			f.emit(ir.When(ir.New(ir.Not, ir.New(ir.IsNil, d.saved)), &ir.Call{Func: d.fn, Args: []ir.Expr{d.saved}, Chain: d.step}))
		}
	}
	values := make([]value, len(results))
	for i, p := range results {
		values[i] = p.read()
	}
	leave(values)
}

// deferStatement saves the function and the arguments.
func (f *frame) deferStatement(s *ast.DeferStmt) {
	d, call := f.deferrals[s], s.Call
	switch {
	case d == nil:
		f.refuse(s.Pos(), "defer in a loop", "move the loop's body into a function, or add the option plain")
		return
	case f.builtinOf(call) != "":
		f.refuse(s.Pos(), "defer with a built-in function", "defer a function literal that calls it")
		return
	}
	f.begin(append([]ast.Expr{call.Fun}, call.Args...)...)
	callee := f.shapeOfExpr(call.Fun)
	params := slices.Insert(f.shapesOf(callee.signature().Params()), 0, callee)
	values := slices.Insert(f.arguments(call, params[1:], callee.signature().Variadic()), 0, f.value(call.Fun))
	fields := make([]*types.Var, len(params))
	for i, param := range params {
		fields[i] = types.NewField(s.Pos(), nil, "_", param.goType, false)
	}
	saved, inner := f.newPlace("deferred", f.shapeOfConcrete(types.NewStruct(fields, nil))), f.sibling(f.fn.Name+".defer", s.Pos())
	given := place{shape: saved.shape, address: inner.param("deferred", f.basic(types.UnsafePointer))[0]}
	for i, v := range values {
		f.initialize(saved.field(i), v)
		values[i] = given.field(i).read()
	}
	f.emit(ir.Set(d.saved, saved.address))
	d.step = f.step(s.Pos(), types.ExprString(call.Fun))
	d.fn = inner.finish(nil, func() {
		inner.emitCall(inner.callDispatcher(callee), params, values, f.shapesOf(callee.signature().Results()), nil)
	})
}
