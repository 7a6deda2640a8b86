package derive

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// splitExtremes rewrites each loop that only finds the greatest or least of some floats. As it stands, each iteration
// passes a derivative to the next, which takes a tape and keeps the loop scalar. So the loop finds the extreme with no
// derivative, and a second takes that of the values which equal it. Those of min and max share it evenly, as in
// jnp.max. A comparison gives it to the one that it chose.
func splitExtremes(body []ir.Stmt, active *flow) []ir.Stmt {
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		loop, ok := s.(*ir.For)
		if !ok || len(loop.Body) == 0 {
			return []ir.Stmt{s}
		}
		steps, last := loop.Body[:len(loop.Body)-1], loop.Body[len(loop.Body)-1]
		update, value, compare := extremeStep(last)
		if update == nil || !active.of(value) || !onlyComputes(steps, update.Var) {
			return []ir.Stmt{s}
		}
		best, b := update.Var, &builder{line: *last.Line()}
		initial, found := b.let(best.Name, best), b.variable(best.Name, ir.New(ir.Hold, best))
		// again emits the loop once more, with another last step.
		again := func(finish func(i *ir.Var, value ir.Expr)) {
			c := &ir.Copier{}
			own := &ir.For{Var: c.Define(loop.Var), Lo: loop.Lo, Hi: loop.Hi, Pos: loop.Pos, Bounded: loop.Bounded}
			own.Body = b.capture(func() {
				b.emit(c.Body(steps)...)
				finish(own.Var, b.keep("value", c.Expr(value)))
			})
			b.emit(own)
		}
		again(func(_ *ir.Var, value ir.Expr) {
			if held := b.let("value", ir.New(ir.Hold, value)); compare == "" {
				b.emit(ir.Set(found, ir.New(update.Value.(*ir.Op).Code, found, held)))
			} else {
				b.emit(ir.When(ir.New(compare, held, found), ir.Set(found, held)))
			}
		})
		extreme := b.let(best.Name, found)
		ifExtreme := func(value, yes, no ir.Expr) ir.Expr { return ir.New(ir.Select, ir.New(ir.Eq, value, extreme), yes, no) }

		if compare != "" {
			place := b.variable("place", ifExtreme(initial, sub(loop.Lo, ir.Index(1)), loop.Hi))
			again(func(i *ir.Var, value ir.Expr) {
				b.emit(ir.Set(place, ir.New(ir.Min, place, ifExtreme(value, i, loop.Hi))))
			})
			c, chosen := &ir.Copier{}, b.let("place", place)
			c.Bind(loop.Var, chosen)
			b.emit(ir.When(ir.New(ir.And, ir.New(ir.Ge, chosen, loop.Lo), ir.New(ir.Lt, chosen, loop.Hi)),
				append(c.Body(steps), ir.Set(best, c.Expr(value)))...))
			return b.out
		}
		none := ir.NoChange(best.T)
		count, sum := b.variable("count", ifExtreme(initial, ir.Index(1), ir.Index(0))), b.variable("sum", ifExtreme(initial, initial, none))
		again(func(_ *ir.Var, value ir.Expr) {
			b.emit(ir.Set(count, add(count, ifExtreme(value, ir.Index(1), ir.Index(0)))), ir.Set(sum, add(sum, ifExtreme(value, value, none))))
		})
		b.emit(ir.Set(best, ir.New(ir.Join, extreme, ir.New(ir.Div, sum, ir.To(best.T, count)))))
		return b.out
	})
}

// extremeStep matches "best = max(best, value)" and "if value > best { best = value }", and the same for a minimum.
// compare is that of the second form.
func extremeStep(s ir.Stmt) (update *ir.Assign, value ir.Expr, compare ir.Code) {
	branch, _ := s.(*ir.If)
	if branch != nil && len(branch.Then) == 1 && len(branch.Else) == 0 {
		s = branch.Then[0]
	}
	update, _ = s.(*ir.Assign)
	if update == nil || update.Define || !update.Var.T.IsFloat() {
		return nil, nil, ""
	}
	op, _ := update.Value.(*ir.Op)
	if branch != nil {
		op, _ = branch.Cond.(*ir.Op)
	}
	if op == nil || len(op.Args) != 2 {
		return nil, nil, ""
	}
	best, value, code := op.Args[1], op.Args[0], op.Code
	if value == update.Var {
		best, value, code = value, best, map[ir.Code]ir.Code{ir.Gt: ir.Lt, ir.Lt: ir.Gt}[code]
	}
	switch {
	case best != update.Var || !onlyComputes([]ir.Stmt{ir.Let(&ir.Var{}, value)}, update.Var):
	case branch == nil && (op.Code == ir.Min || op.Code == ir.Max):
		return update, value, ""
	case branch != nil && (code == ir.Gt || code == ir.Lt) && ir.Same(update.Value, value):
		return update, value, code
	}
	return nil, nil, ""
}

// onlyComputes reports whether statements may run again, and do not depend on a variable.
func onlyComputes(body []ir.Stmt, without *ir.Var) bool {
	for _, s := range body {
		a, _ := s.(*ir.Assign)
		if _, check := s.(*ir.Check); !check && (a == nil || !a.Define) {
			return false
		}
	}
	return !ir.Mentions(body, func(e ir.Expr) bool { return e == without })
}
