package team

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// reductionOf returns the one operation by which a loop's body combines v with other values, if the body does nothing
// else with v and the order makes no difference that the kernel forbids. Otherwise it returns "".
func (s *scope) reductionOf(v *ir.Var, fast bool) (code ir.Code) {
	steps := 0
	var guarded ir.Stmt
	for stmt := range ir.Statements(s.loop.Body) {
		var step ir.Code
		switch stmt := stmt.(type) {
		case *ir.If:
			// Of 0 and -0 this keeps the first, so for floats the order shows.
			if step = comparisonStep(stmt, v); step == "" || v.T.IsFloat() && !fast {
				continue
			}
			guarded = stmt.Then[0]
		case *ir.Assign:
			if stmt.Var != v || stmt == guarded {
				continue
			}
			value := stmt.Value
			// An assignment to several variables at once goes through temporaries.
			if temporary, _ := value.(*ir.Var); s.reads[temporary] == 1 && s.sets[v] == 1 {
				value = s.definitions[temporary]
			}
			step = combination(value, v)
		default:
			continue
		}
		if step == "" || code != "" && step != code {
			return ""
		}
		code, steps = step, steps+1
	}
	if s.reads[v] != steps || v.T.Bits() < 32 || v.T.IsFloat() && code == ir.Add && !fast {
		return ""
	}
	return code
}

// combination returns the operation that joins v with the other parts of e, or "".
func combination(e ir.Expr, v *ir.Var) ir.Code {
	op, ok := e.(*ir.Op)
	if !ok {
		return ""
	}
	code, places := op.Code, op.Args
	switch {
	case code == ir.Sub:
		code, places = ir.Add, op.Args[:1]
	case code == ir.MulAdd:
		code, places = ir.Add, op.Args[2:]
	case combiners[code] == "":
		return ""
	}
	for _, place := range places {
		if place == v || combination(place, v) == code {
			return code
		}
	}
	return ""
}

// comparisonStep recognizes "if x > v { v = x }" as Max, and its mirror as Min.
func comparisonStep(s *ir.If, v *ir.Var) ir.Code {
	cond, _ := s.Cond.(*ir.Op)
	if cond == nil || len(cond.Args) != 2 || len(s.Then) != 1 || len(s.Else) != 0 {
		return ""
	}
	assign, _ := s.Then[0].(*ir.Assign)
	switch {
	case assign == nil || assign.Var != v:
	case cond.Args[1] == v && ir.Same(cond.Args[0], assign.Value):
		return map[ir.Code]ir.Code{ir.Gt: ir.Max, ir.Ge: ir.Max, ir.Lt: ir.Min, ir.Le: ir.Min}[cond.Code]
	case cond.Args[0] == v && ir.Same(cond.Args[1], assign.Value):
		return map[ir.Code]ir.Code{ir.Gt: ir.Min, ir.Ge: ir.Min, ir.Lt: ir.Max, ir.Le: ir.Max}[cond.Code]
	}
	return ""
}
