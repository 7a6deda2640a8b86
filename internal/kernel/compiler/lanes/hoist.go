package lanes

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// hoistChecks moves the checks of regular indices out of a counted loop: they pass if those of both ends do. If the loop
// would have ended before a check that fails, the block is only given up for nothing.
func hoistChecks(s ir.Stmt) (result []ir.Stmt) {
	loop, ok := s.(*ir.For)
	if !ok || ir.Contains(loop.Body, ir.IsLoop) || ir.Contains[*ir.Exit](loop.Body, nil) {
		return []ir.Stmt{s}
	}
	own, values := map[*ir.Var]bool{}, map[*ir.Var]ir.Expr{}
	for inner := range ir.Statements(loop.Body) {
		for _, v := range ir.Defined(inner) {
			own[v] = true
		}
	}
	// degree is 0 for what is the same in all iterations, 1 for what moves in even steps, and otherwise more.
	var degree func(e ir.Expr) int
	degree = func(e ir.Expr) int {
		v, _ := e.(*ir.Var)
		switch op, _ := e.(*ir.Op); {
		case v == loop.Var:
			return 1
		case values[v] != nil:
			return degree(values[v])
		case v != nil && !own[v] && !v.Mutable, v == nil && ir.Children(e) == nil:
			return 0
		case op != nil && (op.Code == ir.Add || op.Code == ir.Sub):
			return max(degree(op.Args[0]), degree(op.Args[1]))
		case op != nil && op.Code == ir.Mul:
			return degree(op.Args[0]) + degree(op.Args[1])
		}
		return 2
	}
	at := func(e, i ir.Expr) ir.Expr {
		c := &ir.Copier{}
		c.Outer = func(v *ir.Var) ir.Expr {
			if values[v] != nil {
				return c.Expr(values[v])
			}
			return v
		}
		c.Bind(loop.Var, i)
		return c.Expr(e)
	}
	// With few iterations and small steps, an index cannot wrap and come back into range.
	const small = 1 << 30
	checks := []ir.Stmt{&ir.Check{Index: ir.New(ir.Sub, loop.Hi, loop.Lo), Limit: ir.Index(small)}}
	const longest = 16
	loop.Body = slices.DeleteFunc(loop.Body, func(s ir.Stmt) bool {
		if a, ok := s.(*ir.Assign); ok && !a.Var.Mutable && a.Var.T == ir.I64 && len(values) < longest && degree(a.Value) < 2 {
			values[a.Var] = a.Value
		}
		check, ok := s.(*ir.Check)
		if !ok || degree(check.Index) > 1 || degree(check.Limit) > 0 || ir.Fails(s) {
			return false
		}
		limit, step := at(check.Limit, loop.Lo), ir.New(ir.Sub, at(check.Index, ir.Index(1)), at(check.Index, ir.Index(0)))
		checks = append(checks, &ir.Check{Index: ir.New(ir.Add, step, ir.Index(small)), Limit: ir.Index(2 * small)},
			&ir.Check{Index: at(check.Index, loop.Lo), Limit: limit}, &ir.Check{Index: at(check.Index, ir.New(ir.Sub, loop.Hi, ir.Index(1))), Limit: limit})
		return true
	})
	if len(checks) == 1 {
		return []ir.Stmt{s}
	}
	return []ir.Stmt{ir.When(ir.New(ir.Lt, loop.Lo, loop.Hi), checks...), s}
}
