package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Poll marks the loops that must notice a canceled call: those whose count the sizes of the arrays do not bound.
func Poll(p *ir.Program) {
	for _, f := range p.Funcs {
		poll(f.Body, map[*ir.Var]bool{})
	}
	for _, e := range p.Entries {
		sizes := map[*ir.Var]bool{}
		for _, arg := range e.Args {
			sizes[arg.Len] = arg.Data != nil || arg.Dimension
		}
		poll(e.Body, sizes)
	}
	p.Link()
}

func poll(body []ir.Stmt, sizes map[*ir.Var]bool) {
	const fewIterations = 1 << 24
	var modest func(e ir.Expr) bool
	modest = func(e ir.Expr) bool {
		switch e := e.(type) {
		case ir.Const:
			return -fewIterations < e.Int() && e.Int() < fewIterations
		case *ir.Var:
			return sizes[e]
		case *ir.Op:
			if e.Code == ir.Min && (modest(e.Args[0]) || modest(e.Args[1])) {
				return true
			}
			for _, arg := range e.Args {
				if e.Code == ir.Shl || !modest(arg) {
					return false
				}
			}
			return true
		}
		return false
	}
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Assign:
			sizes[s.Var] = !s.Var.Mutable && !s.Var.T.IsFloat() && modest(s.Value)
		case *ir.Loop:
			s.Polls = !s.Bounded
		case *ir.For:
			sizes[s.Var] = s.Bounded || modest(s.Lo) && modest(s.Hi)
			s.Polls = !sizes[s.Var]
		}
	}
}
