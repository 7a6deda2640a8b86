package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Cost counts the operations of one member: those that happen a known number of times, and those in loops
// whose length is not known. The run time decides from it whether a call is worth other cores.
func Cost(e *ir.Entry) (fixed, looped int) { return cost(e.Loop.Body, nil) }

func cost(body []ir.Stmt, results []ir.Expr) (fixed, looped int) {
	const (
		slowOperation = 8
		atomic        = 30
		most          = 1 << 24
	)
	add := func(f, l int) { fixed, looped = min(fixed+f, most), min(looped+l, most) }
	operation := func(e ir.Expr) {
		switch op, _ := e.(*ir.Op); {
		case op != nil && op.Code == ir.Apply:
			add(cost(op.Func.Body, op.Func.Results))
		case op != nil && (op.Code == ir.Div || op.Code == ir.Rem || op.Code == "sqrt"):
			add(slowOperation, 0)
		case ir.Children(e) != nil:
			add(e.Type().Bits()/64+1, 0)
		}
	}
	for _, e := range results {
		ir.Visit(e, operation)
	}
	for _, s := range body {
		ir.VisitOperands(s, operation)
		switch s := s.(type) {
		case *ir.Call:
			add(cost(s.Func.Body, s.Func.Results))
		case *ir.Store:
			add(1, 0)
			if s.Atomic != "" {
				add(atomic, 0)
			}
		case *ir.Check:
			add(2, 0)
		case *ir.Move:
			add(0, 1)
		case *ir.Block:
			add(cost(s.Body, nil))
		case *ir.If:
			if !s.Rare {
				add(cost(s.Then, nil))
			}
			add(cost(s.Else, nil))
		case *ir.For:
			f, l := cost(s.Body, nil)
			if count, ok := ir.New(ir.Sub, s.Hi, s.Lo).(ir.Const); ok && count.Bits < most {
				add(f*int(count.Bits), l*int(count.Bits))
			} else {
				add(0, f+l*slowOperation)
			}
		case *ir.Loop:
			f, l := cost(s.Body, nil)
			add(0, f+l*slowOperation)
		}
	}
	return fixed, looped
}
