package optimize

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Share calls each pure function once for the same arguments, and before a loop if those do not change in it. A C
// compiler cannot see that such a call is pure, and a derivative would save each call's results.
func Share(f *ir.Func, pure func(*ir.Func) bool) {
	s := &sharer{pure: pure, depth: map[*ir.Var]int{}, same: map[*ir.Var]ir.Expr{}}
	f.Body = s.list(f.Body, true)
}

type sharer struct {
	pure func(*ir.Func) bool
	// lists are those being written, and depth has the one in which each variable starts.
	lists []*sharedList
	depth map[*ir.Var]int
	// same has the variables that only repeat an earlier one, and the expressions of cheap ones.
	same map[*ir.Var]ir.Expr
}

type sharedList struct {
	out   []ir.Stmt
	calls []*ir.Call
	// sure says that the list runs whenever the one around it does, or that it is a loop's body.
	sure bool
}

func (s *sharer) list(body []ir.Stmt, sure bool) []ir.Stmt {
	l := &sharedList{sure: sure}
	s.lists = append(s.lists, l)
	for _, stmt := range body {
		for _, v := range ir.Defined(stmt) {
			s.depth[v] = len(s.lists) - 1
		}
		switch stmt := stmt.(type) {
		case *ir.For:
			s.depth[stmt.Var]++
		case *ir.Assign:
			if !stmt.Var.Mutable && s.size(stmt.Value) <= smallExpression {
				s.same[stmt.Var] = s.canonical(stmt.Value)
			}
		case *ir.Call:
			if s.call(stmt) {
				continue
			}
		}
		for _, inner := range ir.Bodies(stmt) {
			*inner = s.list(*inner, ir.IsLoop(stmt))
		}
		l.out = append(l.out, stmt)
	}
	s.lists = s.lists[:len(s.lists)-1]
	return l.out
}

const smallExpression = 24

// size is that of the canonical form, and large if the value may change.
func (s *sharer) size(e ir.Expr) (n int) {
	ir.Visit(s.canonical(e), func(e ir.Expr) {
		_, load := e.(*ir.Load)
		if v, ok := e.(*ir.Var); load || ok && v.Mutable {
			n += smallExpression
		}
		n++
	})
	return n
}

func (s *sharer) canonical(e ir.Expr) ir.Expr {
	if v, ok := e.(*ir.Var); ok && s.same[v] != nil {
		return s.same[v]
	}
	return ir.WithChildren(e, s.canonical)
}

// call reports whether it has put something else in the call's place.
func (s *sharer) call(call *ir.Call) bool {
	if !s.pure(call.Func) || slices.ContainsFunc(call.Args, func(arg ir.Expr) bool { return s.size(arg) > smallExpression }) {
		return false
	}
	own := &ir.Call{Func: call.Func, Results: call.Results, Chain: call.Chain, Held: call.Held}
	*own.Line() = *call.Line()
	home := 0
	for _, arg := range call.Args {
		own.Args = append(own.Args, s.canonical(arg))
		ir.Visit(own.Args[len(own.Args)-1], func(e ir.Expr) {
			if v, ok := e.(*ir.Var); ok {
				home = max(home, s.depth[v])
			}
		})
	}
	current := s.lists[len(s.lists)-1]
	for _, l := range s.lists {
		for _, earlier := range l.calls {
			if earlier.Func == own.Func && earlier.Held == own.Held && slices.EqualFunc(earlier.Args, own.Args, ir.Same) {
				for i, result := range own.Results {
					s.same[result], current.out = earlier.Results[i], append(current.out, ir.Let(result, earlier.Results[i]))
				}
				return true
			}
		}
	}
	to := len(s.lists) - 1
	for to > home && s.lists[to].sure {
		to--
	}
	if s.lists[to].calls = append(s.lists[to].calls, own); to == len(s.lists)-1 {
		return false
	}
	for _, result := range own.Results {
		s.depth[result] = to
	}
	s.lists[to].out = append(s.lists[to].out, own)
	return true
}
