package cwrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/spread"
)

const (
	// mostParts is the most ranges that a loop is split into, as in xk_divide.
	mostParts = 256
	// vectorGain is how much sooner vector code is taken to finish, and vectorPart the iterations that fill its vectors.
	vectorGain, vectorPart = 8, 64
)

// captured returns the outer variables that a spread block uses, in order. It fails if a later pass has left the block
// in a form that cannot be split.
func captured(block *ir.Block) (outer []*ir.Var, ok bool) {
	s, own := block.Spread, map[any]bool{block.Label: true}
	for stmt := range ir.Statements(block.Body) {
		ir.VisitOperands(stmt, func(e ir.Expr) {
			if v, ok := e.(*ir.Var); ok && !own[v] && v.Kind != ir.Table && v.Kind != ir.Memory {
				own[v], outer = true, append(outer, v)
			}
		})
		for _, v := range ir.Defined(stmt) {
			own[v] = true
		}
		switch stmt := stmt.(type) {
		case *ir.Block:
			own[stmt.Label] = true
		case *ir.Release:
			if mark, _ := stmt.Mark.(*ir.Var); slices.Contains(outer, mark) { // It is in another core's arena.
				return nil, false
			}
		case *ir.Exit:
			if !own[stmt.Label] {
				return nil, false
			}
		}
	}
	reduced := func(v *ir.Var) bool {
		return slices.ContainsFunc(s.Reductions, func(r ir.Reduction) bool { return r.Var == v })
	}
	ok = slices.Contains(outer, s.From) && slices.Contains(outer, s.To) &&
		!slices.ContainsFunc(ir.Changed(block.Body), func(v *ir.Var) bool { return !reduced(v) })
	return slices.DeleteFunc(outer, func(v *ir.Var) bool { return v == s.From || v == s.To || reduced(v) }), ok
}

func declaration(v *ir.Var, name string) string {
	if v.Kind == ir.Scalar {
		return v.T.String() + " " + name
	}
	return elementType(v.T) + " *" + name
}

// spread writes a block as a function of a range, and a call that splits the range if the work is large. The parts
// depend on the sizes alone, so the result does not depend on the cores. Only a light loop is also written in place,
// since each copy takes the C compiler's time. It reports whether it has written anything.
func (w *writer) spread(block *ir.Block) bool {
	outer, ok := captured(block)
	if !ok {
		return false
	}
	s := block.Spread
	name := w.names.take("loop")
	function, context := "XK("+name+")", "XK("+name+"context)"
	w.outline(block, outer, function, context)

	least, multiple := spread.LeastWork, 1
	if ir.Contains(block.Body, func(loop *ir.For) bool { return loop.Vector }) {
		least *= vectorGain
	}
	if !slices.ContainsFunc(block.Body, func(stmt ir.Stmt) bool { loop, ok := stmt.(*ir.For); return ok && loop.Lo == s.From && !loop.Vector }) {
		multiple = vectorPart
	}
	parts := make([]*ir.Var, len(s.Reductions))
	for i, r := range s.Reductions {
		parts[i] = &ir.Var{Name: "the parts of " + r.Var.Name, T: r.Var.T, Kind: ir.Array}
	}
	// call writes a call of the function, for which the first part starts from each reduction's value.
	call := func(most int, write func()) {
		w.depth++
		var fields []string
		for _, v := range slices.Concat(outer, parts) {
			w.declare(v)
			fields = append(fields, w.expr(v))
		}
		for i, r := range s.Reductions {
			w.line("%s %s[%d]; %[2]s[0] = %[4]s;", elementType(r.Var.T), w.expr(parts[i]), most, w.expr(r.Var))
		}
		w.line("%s context = {%s};", context, strings.Join(append(fields, "0"), ", "))
		write()
		w.depth--
	}
	k := &ir.Var{Name: "part", T: ir.I64}
	forOtherParts := func(stmt ir.Stmt) {
		w.line("for (i64 %s = 1; %[1]s < loop.parts; %[1]s++) {", w.declare(k))
		w.nested([]ir.Stmt{stmt})
		w.line("}")
	}
	takeFirstParts := func() {
		for i, r := range s.Reductions {
			w.statement(ir.Set(r.Var, &ir.Load{Base: parts[i], Index: ir.Index(0)}))
		}
	}
	from, to, work := w.expr(s.From), w.expr(s.To), w.operand(s.Work)
	w.line("if (XK_UNLIKELY(%s >= %d)) {", work, least)
	call(mostParts, func() {
		w.line("xk_loop loop = xk_divide(%s, &context, %s, %s, %s / %d, %d);", function, from, to, work, least, multiple)
		for i, r := range s.Reductions {
			forOtherParts(&ir.Store{Base: parts[i], Index: k, Value: ir.Identity(r.Code, r.Var.T)})
		}
		w.line("if (xk_spread(&loop, thread)) %s", w.failure())
		takeFirstParts()
		for i, r := range s.Reductions {
			forOtherParts(r.Combine(&ir.Load{Base: parts[i], Index: k}))
		}
	})
	w.line("} else {")
	if s.Light {
		w.nested([]ir.Stmt{&ir.Block{Label: block.Label, Body: block.Body}})
	} else {
		call(1, func() {
			w.line("if (XK_UNLIKELY(%s(&context, %s, %s, 0, thread))) %s", function, from, to, w.failure())
			takeFirstParts()
		})
	}
	w.line("}")
	return true
}

// outline adds the function for one part of a block to the file, after the type of what it takes from its caller.
func (w *writer) outline(block *ir.Block, outer []*ir.Var, function, context string) {
	inner, s := w.newWriter(w.source), block.Spread
	inner.vars[s.From], inner.vars[s.To] = "from", "to"
	var fields, starts, ends []string
	for _, v := range outer {
		name := inner.declare(v)
		fields, starts = append(fields, declaration(v, name)+";"), append(starts, fmt.Sprintf("%s = context->%s;", declaration(v, name), name))
	}
	for _, r := range s.Reductions {
		name := inner.declare(r.Var)
		fields = append(fields, fmt.Sprintf("%s *%s;", elementType(r.Var.T), name))
		starts = append(starts, fmt.Sprintf("%s = context->%s[part];", declaration(r.Var, name), name))
		ends = append(ends, fmt.Sprintf("context->%s[part] = %[1]s;", name))
	}
	inner.line("typedef struct { %s char end; } %s;", strings.Join(fields, " "), context)
	inner.open(fmt.Sprintf("static __attribute__((noinline)) int %s(const void *given, i64 from, i64 to, i64 part, xk_thread *thread)", function))
	inner.line("const %s *context = given;", context)
	for _, line := range starts {
		inner.line("%s", line)
	}
	inner.block(&ir.Block{Label: block.Label, Body: block.Body})
	for _, line := range ends {
		inner.line("%s", line)
	}
	w.funcText.WriteString(inner.finish(&ir.Func{Needs: ir.Needs{CanFail: true}}) + "\n")
}
