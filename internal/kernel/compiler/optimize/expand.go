package optimize

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// afford takes so many statements from the budget, if it has them.
func (s *specializer) afford(statements int) bool {
	if s.size+statements > s.limit && statements > 0 {
		return false
	}
	s.size, s.changed = s.size+statements, true
	return true
}

func (s *specializer) unrolls(l *ir.For, lo, hi int64) bool {
	if hi <= lo {
		return true
	}
	count := uint64(hi - lo)
	return count <= maxUnrolledCount && int(count)*s.weight(l.Body) <= maxUnrolledSize && s.afford((int(count)-1)*size(l.Body))
}

// weight estimates the statements that body gives in the end, with its calls expanded as vector code has them.
func (s *specializer) weight(body []ir.Stmt) (weight int) {
	const unknownCount = 3
	for _, stmt := range body {
		inside := 0
		for _, inner := range ir.Bodies(stmt) {
			inside += s.weight(*inner)
		}
		switch stmt := stmt.(type) {
		case *ir.For, *ir.Loop:
			inside *= unknownCount
		case *ir.Call:
			if stmt.Func.Targets == nil {
				inside = s.simplify(stmt.Func).size + callWeight*len(ir.Callees(stmt.Func.Body))
			}
		}
		weight = min(weight+1+inside, 1<<20)
	}
	return weight
}

// callWeight stands for a call whose callee is not looked at.
const callWeight = 20

func (s *specializer) call(call *ir.Call) {
	callee, args := call.Func, make([]ir.Expr, len(call.Args))
	for i, arg := range call.Args {
		args[i] = s.expr(arg)
	}
	if callee.Targets != nil {
		if tag, ok := args[0].(ir.Const); ok && callee.Targets[tag.Int()] != nil {
			callee, args, s.changed = callee.Targets[tag.Int()], args[1:], true
		} else if ok { // Only its last statement, which fails, is left.
			cases := callee.Body[len(callee.Body)-1].(*ir.Block).Body
			s.step(cases[len(cases)-1])
			return
		}
	}
	chain := slices.Concat(s.chain, call.Chain)
	if callee.Targets != nil || !s.inlines(callee, args) {
		result := &ir.Call{Func: callee, Args: args, Chain: chain, Held: call.Held}
		for _, v := range call.Results {
			result.Results = append(result.Results, s.rename(v))
		}
		s.emit(result, call)
		return
	}

	for i, param := range callee.Params {
		args[i] = s.settle(param.Name, args[i], call)
	}
	s.enter(callee, chain)
	for i, param := range callee.Params {
		s.values[param] = args[i]
	}
	s.run(callee.Body)
	results := s.results(callee)
	s.activation, s.fn.Inexact = s.caller, s.fn.Inexact || callee.Inexact
	for i, v := range call.Results {
		s.values[v] = s.settle(v.Name, results[i], call)
	}
}

// inlines reports whether a call is replaced by the callee's statements. That shows which memory an address is in,
// and turns a function of constants into a constant. A function of numbers is left to the C compiler.
func (s *specializer) inlines(callee *ir.Func, args []ir.Expr) bool {
	about := s.simplify(callee)
	nested := 0
	for a := s.activation; a != nil; a = a.caller {
		if a.source == callee {
			nested++
		}
	}
	address := func(e ir.Expr) bool { return e.Type() == ir.Addr }
	variable := func(e ir.Expr) bool { _, constant := e.(ir.Const); return !constant }
	kernel := s.fn == s.entry && callee == s.kernel
	switch {
	case about.recursive || !about.done || nested > 1: // A closure may be passed on to the function that calls it.
		return false
	case callee.Rule != nil && slices.ContainsFunc(args, variable):
		return false
	case !kernel && !s.flat && about.size > tiny && !slices.ContainsFunc(args, address) && !slices.ContainsFunc(callee.Results, address) && slices.ContainsFunc(args, variable):
		return false
	case (kernel || s.callers[callee] <= 1) && !s.absorbed[callee]:
		s.absorbed[callee], s.limit = true, s.limit+about.size
	}
	return s.afford(about.size - 1)
}
