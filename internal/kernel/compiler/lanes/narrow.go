package lanes

import (
	"math"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// narrow gives 32 bits to each int that varies only in when it was set, as the index of the best so far does. Eight
// lanes of it then fit one register. A value that needs more gives the block up.
func (f *Form) narrow() {
	wide, short := map[*ir.Var]bool{}, map[*ir.Var]*ir.Var{}
	for s := range ir.Statements(f.Func.Body) {
		if a, ok := s.(*ir.Assign); ok && a.Var.T == ir.I64 && f.varying[a.Var] {
			wide[a.Var] = wide[a.Var] || f.Varies(a.Value)
		}
	}
	for v, needed := range wide {
		if !needed {
			short[v] = &ir.Var{Name: v.Name, T: ir.I32, Mutable: v.Mutable}
			f.varying[short[v]] = true
		}
	}
	for s := range ir.Statements(f.Func.Body) {
		if a, ok := s.(*ir.Assign); ok && wide[a.Var] && !a.Var.Mutable {
			if from, copied := a.Value.(*ir.Var); copied && short[from] != nil {
				short[a.Var] = &ir.Var{Name: a.Var.Name, T: ir.I32}
				f.varying[short[a.Var]] = true
			}
		}
	}
	var checks []ir.Stmt
	fit := func(e ir.Expr) ir.Expr {
		if widened := ir.As(e, ir.Convert); widened == nil || widened.Args[0].Type() != ir.I32 {
			checks = append(checks, &ir.Check{Index: ir.New(ir.Sub, e, ir.Index(math.MinInt32)), Limit: ir.Index(1 << 32)})
		}
		return ir.To(ir.I32, e)
	}
	var replace func(e ir.Expr) ir.Expr
	replace = func(e ir.Expr) ir.Expr {
		if v, ok := e.(*ir.Var); ok && short[v] != nil {
			return ir.To(ir.I64, short[v])
		}
		e = ir.WithChildren(e, replace)
		op, ok := e.(*ir.Op)
		if !ok {
			return e
		}
		fits := func(e ir.Expr) bool {
			widened := ir.As(e, ir.Convert)
			return !f.Varies(e) || widened != nil && widened.Args[0].Type() == ir.I32
		}
		if op.T == ir.Bool && op.Args[0].Type() == ir.I64 && f.Varies(op) && fits(op.Args[0]) && fits(op.Args[1]) {
			return ir.New(op.Code, fit(op.Args[0]), fit(op.Args[1]))
		}
		return ir.Fold(op)
	}
	f.Func.Body = ir.Rewrite(f.Func.Body, func(s ir.Stmt) []ir.Stmt {
		checks = nil
		for _, e := range ir.Operands(s) {
			*e = replace(*e)
		}
		if a, ok := s.(*ir.Assign); ok && short[a.Var] != nil {
			a.Var, a.Value = short[a.Var], fit(a.Value)
		}
		return append(checks, s)
	})
}
