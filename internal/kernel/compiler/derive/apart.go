package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// A loop whose iterations only add to sums needs no tape across them. Its way there saves nothing, so it is the
// function's own loop, and goes if nothing needs the sums. The way back does each iteration again just before its mirror.

// runsApart reports whether a loop is of that kind, and would otherwise save arrays in each iteration.
func (s *sweep) runsApart(f *frame) bool {
	plan := &segments{}
	if !f.nested || !s.isMain || len(s.loops(f.loop)) > 0 || s.leaves[f.loop] != nil || !s.findState(f.loop, plan) || len(plan.arrays) > 0 {
		return false
	}
	used := map[ir.Expr]bool{}
	for _, stmt := range slices.Backward(slices.Collect(ir.Statements(f.loop.Body))) {
		a, _ := stmt.(*ir.Assign)
		if call, ok := stmt.(*ir.Call); ok && s.involved[call.Func] {
			return false
		} else if a != nil && a.Define && !a.Var.Mutable && !used[a.Var] {
			continue
		}
		ir.VisitOperands(stmt, func(e ir.Expr) { used[e] = used[e] || a == nil || e != a.Var || !s.sums[a] })
	}
	return !slices.ContainsFunc(plan.variables, func(v *ir.Var) bool { return used[v] })
}

// unsaved returns the way there of a list whose way back needs nothing of it.
func (s *sweep) unsaved(body []ir.Stmt) []ir.Stmt {
	c := &ir.Copier{}
	var rewrite func(body []ir.Stmt) []ir.Stmt
	rewrite = func(body []ir.Stmt) (own []ir.Stmt) {
		for _, stmt := range body {
			switch old := stmt.(type) {
			case *ir.If:
				stmt = &ir.If{Cond: old.Cond, Then: rewrite(old.Then), Else: rewrite(old.Else), Rare: old.Rare}
			case *ir.For:
				loop, done := &ir.For{Var: old.Var, Lo: old.Lo, Hi: old.Hi, Pos: old.Pos, Bounded: !old.Polls, Body: rewrite(old.Body)}, &ir.Label{Name: "break"}
				if leaves := s.leaves[old]; leaves != nil {
					loop.Body = append(loop.Body, ir.When(leaves, &ir.Exit{Label: done}))
				}
				stmt = &ir.Block{Label: done, Body: []ir.Stmt{loop}}
			}
			own = append(own, stmt)
		}
		return own
	}
	return c.Body(rewrite(body))
}

// apartBack emits the way back of such a loop. mirror emits that of one iteration.
func (s *sweep) apartBack(f *frame, mirror func(b *builder, index ir.Expr)) {
	b, again := &builder{line: s.list.line}, &ir.Copier{Outer: s.value}
	back := &ir.For{Var: &ir.Var{Name: f.loop.Var.Name, T: ir.I64}, Lo: s.back(f.loop.Lo), Hi: s.back(f.loop.Hi), Pos: f.loop.Pos, Bounded: !f.loop.Polls}
	again.Bind(f.loop.Var, back.Var)
	for _, v := range ir.Changed(f.loop.Body) {
		again.Bind(v, b.variable(v.Name, ir.Zero(v.T)))
	}
	b.emit(again.Body(b.capture(func() {
		b.emit(ir.Let(f.capacity, ir.Index(1)), ir.Let(f.position, ir.Index(0)))
		f.declareColumns(b)
		s.there(b, f.loop.Body)
	}))...)
	var starts []ir.Expr
	for _, c := range f.columns {
		starts = append(starts, again.Expr(start(c.array)))
	}
	f.findColumns(b, ir.Index(1), starts)
	mirror(b, back.Var)
	back.Body = b.out
	s.list.emit(back)
}
