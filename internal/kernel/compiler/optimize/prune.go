package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// prune drops the statements whose results nothing needs, among them the stores to arrays that nothing reads.
func (o *optimizer) prune(body []ir.Stmt, results []ir.Expr) []ir.Stmt {
	// serves has the statements that are needed if a variable is.
	serves, parents := map[*ir.Var][]ir.Stmt{}, map[ir.Stmt]ir.Stmt{}
	needed, kept := map[*ir.Var]bool{}, map[ir.Stmt]bool{}
	var queue []ir.Stmt
	need := func(e ir.Expr) {
		if v, ok := e.(*ir.Var); ok && !needed[v] {
			needed[v], queue = true, append(queue, serves[v]...)
		}
	}
	for s := range ir.Statements(body) {
		for _, inner := range ir.Bodies(s) {
			for _, child := range *inner {
				parents[child] = s
			}
		}
		purposes, essential := o.purposeOf(s)
		for _, v := range purposes {
			serves[v] = append(serves[v], s)
		}
		if essential {
			queue = append(queue, s)
		}
	}
	for _, e := range results {
		ir.Visit(e, need)
	}
	for len(queue) > 0 {
		s := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; s != nil && !kept[s] {
			kept[s], queue = true, append(queue, parents[s])
			ir.VisitOperands(s, need)
		}
	}
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		if store, ok := s.(*ir.Store); ok && !needed[store.Old] {
			store.Old = nil
		}
		if !kept[s] {
			return nil
		}
		return []ir.Stmt{s}
	})
}

// purposeOf returns the variables that a statement is there for, and whether it must stay even without them.
func (o *optimizer) purposeOf(s ir.Stmt) (purposes []*ir.Var, essential bool) {
	switch s := s.(type) {
	case *ir.Assign:
		return []*ir.Var{s.Var}, false
	case *ir.Declare:
		return []*ir.Var{s.Var}, false
	case *ir.Mark:
		return []*ir.Var{s.Var}, false
	case *ir.Store:
		if array := arrayOf(s.Base, s.Index); array != nil {
			return append(ir.Defined(s), array), false
		}
	case *ir.Move:
		if array := arrayOf(s.To, s.ToIndex); array != nil {
			return []*ir.Var{array}, false
		}
	case *ir.Call:
		return s.Results, o.funcs[s.Func] == nil || !o.funcs[s.Func].quiet
	case *ir.If, *ir.Block, *ir.For:
		return nil, false
	}
	return nil, true
}

// arrayOf returns the local array that an access is known to go to, or nil.
func arrayOf(base *ir.Var, index ir.Expr) *ir.Var {
	if base = ir.BaseOf(base, index); base.Kind == ir.Array {
		return base
	}
	return nil
}
