package team

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// hoistChecks returns checks of the first and the last iteration that stand for those of all, and the body without those.
func hoistChecks(loop *ir.For) (before, body []ir.Stmt) {
	const longest = 1 << 40 // No linear index wraps in so many iterations.
	l := linearIn(loop)
	first, last := loop.Lo, ir.New(ir.Sub, loop.Hi, ir.Index(1))
	for _, stmt := range loop.Body {
		check, ok := stmt.(*ir.Check)
		if !ok || l.slope(check.Index) >= steep || l.slope(check.Limit) != 0 {
			body = append(body, stmt)
			continue
		}
		limit := l.at(check.Limit, first)
		before = append(before, &ir.Check{Index: l.at(check.Index, first), Limit: limit}, &ir.Check{Index: l.at(check.Index, last), Limit: limit})
	}
	if before == nil {
		return nil, body
	}
	before = append(before, &ir.Check{Index: ir.New(ir.Sub, last, first), Limit: ir.Index(longest)})
	return []ir.Stmt{ir.When(ir.New(ir.Lt, first, loop.Hi), before...)}, body
}

// linear has the variables that a loop defines or changes, with the value of those that keep theirs.
type linear struct {
	index  *ir.Var
	values map[*ir.Var]ir.Expr
}

func linearIn(loop *ir.For) linear {
	l := linear{loop.Var, map[*ir.Var]ir.Expr{}}
	for stmt := range ir.Statements(loop.Body) {
		for _, v := range ir.Defined(stmt) {
			l.values[v] = nil
		}
		if a, ok := stmt.(*ir.Assign); ok {
			if l.values[a.Var] = a.Value; !a.Define {
				l.values[a.Var] = nil
			}
		}
	}
	return l
}

// at returns the value of a linear expression in one iteration.
func (l linear) at(e, i ir.Expr) ir.Expr {
	if v, _ := e.(*ir.Var); v == l.index {
		return i
	} else if l.values[v] != nil {
		return l.at(l.values[v], i)
	}
	return ir.WithChildren(e, func(child ir.Expr) ir.Expr { return l.at(child, i) })
}

// steep is the slope of what is not linear, or might wrap.
const steep = 1 << 20

// slope bounds the constant by which e changes from one iteration to the next.
func (l linear) slope(e ir.Expr) int64 {
	switch e := e.(type) {
	case *ir.Load:
		return steep
	case *ir.Var:
		switch value, varies := l.values[e]; {
		case e == l.index:
			return 1
		case value != nil:
			return l.slope(value)
		case varies:
			return steep
		}
	case *ir.Op:
		var sum int64
		for _, arg := range e.Args {
			sum = min(sum+l.slope(arg), steep)
		}
		if sum == 0 {
			return 0
		}
		from := e.Args[0].Type()
		switch {
		case !e.T.IsInteger() || !from.IsInteger() || e.T.Bits() < 64 && !e.Exact:
		case e.Code == ir.Add, e.Code == ir.Sub, e.Code == ir.Convert && (e.Exact || from.Bits() == 64 || from.IsSigned()):
			return sum
		case e.Code == ir.Mul:
			for _, arg := range e.Args {
				if c, ok := arg.(ir.Const); ok && -steep < c.Int() && c.Int() < steep {
					return min(sum*max(c.Int(), -c.Int(), 1), steep)
				}
			}
		}
		return steep
	}
	return 0
}
