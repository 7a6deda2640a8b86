package team

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// scope is what is known of the variables in one loop.
type scope struct {
	loop *ir.For
	// varying has those that the loop defines or changes, and definitions the value of those that keep theirs.
	varying     map[*ir.Var]bool
	definitions map[*ir.Var]ir.Expr
	// reads and sets count the places that do so, apart from a definition.
	reads, sets map[*ir.Var]int
}

func scopeOf(loop *ir.For) *scope {
	s := &scope{loop, map[*ir.Var]bool{loop.Var: true}, map[*ir.Var]ir.Expr{}, map[*ir.Var]int{}, map[*ir.Var]int{}}
	for stmt := range ir.Statements(loop.Body) {
		ir.VisitOperands(stmt, func(e ir.Expr) {
			if v, ok := e.(*ir.Var); ok {
				s.reads[v]++
			}
		})
		switch stmt := stmt.(type) {
		case *ir.Assign:
			if s.varying[stmt.Var] = true; stmt.Define {
				s.definitions[stmt.Var] = stmt.Value
			} else {
				s.definitions[stmt.Var] = nil
				s.sets[stmt.Var]++
			}
		case *ir.Declare:
			s.varying[stmt.Var] = true
		case *ir.For:
			s.varying[stmt.Var] = true
		case *ir.Call:
			for _, result := range stmt.Results {
				s.varying[result] = true
			}
		}
	}
	return s
}

// independent reports whether the iterations may run at once, and returns the variables that they all contribute to.
func (s *scope) independent(fast bool) (reductions []ir.Reduction, ok bool) {
	if !s.selfContained() || !s.writesApart() {
		return nil, false
	}
	for _, v := range ir.Changed(s.loop.Body) {
		code := s.reductionOf(v, fast)
		if code == "" {
			return nil, false
		}
		reductions = append(reductions, ir.Reduction{Var: v, Code: code})
	}
	return reductions, true
}

// selfContained reports whether only its own checks end an iteration early, and it changes no outer array.
func (s *scope) selfContained() bool {
	var labels []*ir.Label
	for stmt := range ir.Statements(s.loop.Body) {
		contained := true
		switch stmt := stmt.(type) {
		case *ir.Block:
			labels = append(labels, stmt.Label)
		case *ir.Exit:
			contained = slices.Contains(labels, stmt.Label)
		case *ir.Call:
			contained = !stmt.Func.CanFail
		case *ir.Store:
			contained = stmt.Base.Kind == ir.Buffer || s.varying[stmt.Base]
		case *ir.Move:
			contained = false
		}
		if !contained {
			return false
		}
	}
	return true
}

// hoistChecks returns checks of the first and the last iteration that stand for those of all, and the body without those.
func (s *scope) hoistChecks() (before, body []ir.Stmt) {
	const longest = 1 << 40 // No linear index wraps in so many iterations.
	var at func(e, i ir.Expr) ir.Expr
	at = func(e, i ir.Expr) ir.Expr {
		if v, _ := e.(*ir.Var); v == s.loop.Var {
			return i
		} else if s.definitions[v] != nil {
			return at(s.definitions[v], i)
		}
		return ir.WithChildren(e, func(child ir.Expr) ir.Expr { return at(child, i) })
	}
	first, last := s.loop.Lo, ir.New(ir.Sub, s.loop.Hi, ir.Index(1))
	for _, stmt := range s.loop.Body {
		check, ok := stmt.(*ir.Check)
		if !ok || s.linear(check.Index) == nil || s.linear(check.Limit) == nil || s.linear(check.Limit).stride != 0 {
			body = append(body, stmt)
			continue
		}
		limit := at(check.Limit, first)
		before = append(before, &ir.Check{Index: at(check.Index, first), Limit: limit}, &ir.Check{Index: at(check.Index, last), Limit: limit})
	}
	if before == nil {
		return nil, body
	}
	before = append(before, &ir.Check{Index: ir.New(ir.Sub, last, first), Limit: ir.Index(longest)})
	return []ir.Stmt{ir.When(ir.New(ir.Lt, first, s.loop.Hi), before...)}, body
}

// writesApart reports whether each iteration keeps to elements of its own in every buffer that the loop writes.
func (s *scope) writesApart() bool {
	indices, written := map[*ir.Var][]ir.Expr{}, map[*ir.Var]bool{}
	for stmt := range ir.Statements(s.loop.Body) {
		if store, ok := stmt.(*ir.Store); ok && store.Base.Kind == ir.Buffer {
			indices[store.Base], written[store.Base] = append(indices[store.Base], store.Index), true
		}
		ir.VisitOperands(stmt, func(e ir.Expr) {
			if load, ok := e.(*ir.Load); ok {
				indices[load.Base] = append(indices[load.Base], load.Index)
			}
		})
	}
	for buffer := range written {
		first := s.linear(indices[buffer][0])
		if first == nil {
			return false
		}
		least, most := first.constant, first.constant
		for _, index := range indices[buffer] {
			l := s.linear(index)
			if l == nil || l.stride != first.stride || l.rest != first.rest {
				return false
			}
			least, most = min(least, l.constant), max(most, l.constant)
		}
		if most-least >= max(first.stride, -first.stride) {
			return false
		}
	}
	return true
}

// linear is an index as stride times the loop's variable, plus a constant, plus what is the same in all iterations.
type linear struct {
	stride, constant int64
	rest             string
}

// linear returns nil for an index of another form, or with numbers so large that they might wrap.
func (s *scope) linear(e ir.Expr) (l *linear) {
	const largest = 1 << 20
	defer func() {
		if l != nil && max(l.stride, -l.stride, l.constant, -l.constant) > largest {
			l = nil
		}
	}()
	switch e := e.(type) {
	case ir.Const:
		if max(e.Int(), ^e.Int()) < largest {
			return &linear{constant: e.Int()}
		}
	case *ir.Var:
		if e == s.loop.Var {
			return &linear{stride: 1}
		} else if definition := s.definitions[e]; definition != nil {
			return s.linear(definition)
		}
	case *ir.Op:
		if l := s.combine(e); l != nil {
			return l
		}
	}
	varies := false
	ir.Visit(e, func(part ir.Expr) {
		v, _ := part.(*ir.Var)
		_, reads := part.(*ir.Load)
		varies = varies || reads || s.varying[v]
	})
	if varies {
		return nil
	}
	return &linear{rest: spell(e)}
}

func (s *scope) combine(op *ir.Op) *linear {
	if !op.T.IsInteger() || !op.Args[0].Type().IsInteger() || op.T.Bits() < 64 && !op.Exact {
		return nil
	}
	x, y := s.linear(op.Args[0]), s.linear(op.Args[len(op.Args)-1])
	switch {
	case x == nil || y == nil:
	case op.Code == ir.Convert && (op.Exact || op.Args[0].Type().Bits() == 64 || op.Args[0].Type().IsSigned()):
		return x
	case op.Code == ir.Add:
		return &linear{x.stride + y.stride, x.constant + y.constant, join(x.rest, "+", y.rest)}
	case op.Code == ir.Sub:
		return &linear{x.stride - y.stride, x.constant - y.constant, join(x.rest, "-", y.rest)}
	case op.Code == ir.Mul && x.rest == "" && y.rest == "" && (x.stride == 0 || y.stride == 0):
		return &linear{x.stride*y.constant + y.stride*x.constant, x.constant * y.constant, ""}
	}
	return nil
}

func join(x, operator, y string) string {
	if y == "" {
		return x
	}
	return "(" + x + operator + y + ")"
}

// spell returns a text that only expressions with the same parts share.
func spell(e ir.Expr) string {
	text := fmt.Sprintf("%T", e)
	switch e := e.(type) {
	case ir.Const:
		return fmt.Sprint(e.T, e)
	case *ir.Var:
		return fmt.Sprintf("%p", e)
	case *ir.Op:
		text = fmt.Sprintf("%v %v", e.Code, e.T)
	}
	for _, child := range ir.Children(e) {
		text += "(" + spell(child) + ")"
	}
	return text
}
