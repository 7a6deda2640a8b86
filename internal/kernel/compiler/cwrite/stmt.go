package cwrite

import (
	"fmt"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// writer writes the body of one function.
type writer struct {
	*file
	layout
	// member is the variable of an entry's loop, which a fault reports.
	member *ir.Var
	locals namer
	vars   map[*ir.Var]string
	labels map[*ir.Label]string
	// The labels that C's break, continue and return would reach from here.
	breaks, continues, returns *ir.Label
	ending                     []string // the statements that return
	inVector                   bool
	// In code whose lanes are members, each element of interleaved memory is there width times.
	interleaved func(base *ir.Var) bool
	width       int
}

func (f *file) newWriter(start ir.Line) *writer {
	return &writer{file: f, layout: layout{source: start}, locals: namer{}, vars: map[*ir.Var]string{}, labels: map[*ir.Label]string{}}
}

// failure returns the statement that ends the function after a fault.
func (w *writer) failure() string {
	if w.member == nil {
		return "return 1;"
	}
	return fmt.Sprintf("return thread->member = %s, 1;", w.vars[w.member])
}

func (w *writer) check(index, limit string, site *manifest.Site) {
	if w.member == nil {
		w.line("XK_CHECK(%s, %s, %d);", index, limit, w.site(site))
	} else {
		w.line("XK_CHECK_AT(%s, %s, %d, %s);", index, limit, w.site(site), w.vars[w.member])
	}
}

func (w *writer) declare(v *ir.Var) string {
	if w.vars[v] == "" {
		w.vars[v] = w.locals.take(v.Name)
	}
	return w.vars[v]
}

func (w *writer) body(body []ir.Stmt, fn *ir.Func) {
	ending := func() (lines []string) {
		if direct(fn) {
			return []string{"return " + w.expr(fn.Results[0]) + ";"}
		}
		for i, result := range fn.Results {
			lines = append(lines, fmt.Sprintf("*out%d = %s;", i, w.expr(result)))
		}
		return append(lines, "return 0;")
	}
	if n := len(body); n > 0 {
		if last, ok := body[n-1].(*ir.Block); ok && last.Label.Name == "return" {
			w.statements(body[:n-1])
			w.returns, w.ending, body = last.Label, ending(), last.Body
		}
	}
	w.statements(body)
	for _, line := range ending() {
		w.line("%s", line)
	}
}

func (w *writer) statements(body []ir.Stmt) {
	for _, s := range body {
		w.statement(s)
	}
}

func (w *writer) nested(body []ir.Stmt) {
	w.depth++
	w.statements(body)
	w.depth--
}

func (w *writer) statement(s ir.Stmt) {
	if outer := w.source; s.Line().Number != 0 {
		w.source = *s.Line()
		defer func() { w.source = outer }()
	}
	switch s := s.(type) {
	case *ir.Assign:
		switch value := w.expr(s.Value); {
		case !s.Define:
			w.line("%s = %s;", w.vars[s.Var], value)
		case s.Var.Kind == ir.Pointer:
			w.line("%s *%s = (%[1]s *)(%[3]s);", elementType(s.Var.T), w.declare(s.Var), value)
		default:
			w.line("%v %s = %s;", s.Var.T, w.declare(s.Var), value)
		}
	case *ir.Declare:
		w.array(s)
	case *ir.Mark:
		w.line("addr %s = thread->top;", w.declare(s.Var))
	case *ir.Release:
		w.line("thread->top = %s;", w.expr(s.Mark))
	case *ir.Store:
		w.store(s)
	case *ir.Move:
		w.move(s)
	case *ir.Check:
		w.check(w.expr(s.Index), w.expr(s.Limit), s.Site)
	case *ir.Call:
		w.callStatement(s)
	case *ir.If:
		w.branch(s, "")
	case *ir.Exit:
		for _, line := range w.exit(s.Label) {
			w.line("%s", line)
		}
	case *ir.Block:
		w.block(s)
	case *ir.For, *ir.Loop:
		w.loop(s, nil)
	}
}

func (w *writer) array(s *ir.Declare) {
	t, name := elementType(s.Var.T), w.declare(s.Var)
	if s.InArena {
		count := w.expr(s.Var.Extent)
		w.line("%s *%s = xk_%s(thread, %s, sizeof(%[1]s));", t, name, map[bool]string{false: "take", true: "reserve"}[s.Junk], count)
		w.line("if (XK_UNLIKELY(!%s)) { xk_fail(thread, %d, %s, 0); %s }", name, w.site(s.Site), count, w.failure())
		return
	}
	rest := " = {0}"
	switch {
	case s.Junk && s.Site == nil: // Vector code uses it.
		rest = " __attribute__((aligned(64)))"
	case s.Junk:
		rest = " __attribute__((aligned(8)))"
	case s.Var.T == ir.Raw:
		rest = " __attribute__((aligned(8)))" + rest
	}
	w.line("%s %s[%d]%s;", t, name, max(s.Var.Extent.(ir.Const).Bits, 1), rest)
}

func (w *writer) callStatement(s *ir.Call) {
	var args []string
	for _, arg := range s.Args {
		args = append(args, w.expr(arg))
	}
	for _, result := range s.Results {
		if !direct(s.Func) {
			w.line("%v %s;", result.T, w.declare(result))
			args = append(args, "&"+w.vars[result])
		}
	}
	if s.Func.Thread() {
		args = append(args, "thread")
	}
	switch call := fmt.Sprintf("%s(%s)", w.function(s.Func), strings.Join(args, ", ")); {
	case direct(s.Func):
		w.line("%v %s = %s;", s.Results[0].T, w.declare(s.Results[0]), call)
	case s.Func.CanFail:
		w.line("if (XK_UNLIKELY(%s)) %s", call, w.failure())
	default:
		w.line("%s;", call)
	}
}

func (w *writer) store(s *ir.Store) {
	element, value := w.element(s.Base, s.Index), w.expr(s.Value)
	if s.Atomic == "" {
		w.line("%s = %s;", element, value)
		return
	}
	old := ""
	if s.Old != nil {
		old = fmt.Sprintf("%v %s = ", s.Old.T, w.declare(s.Old))
	}
	w.line("%sxk_atomic_%s_%v(&%s, %s);", old, s.Atomic, s.Base.T, element, value)
}

func (w *writer) move(s *ir.Move) {
	to, count := w.element(s.To, s.ToIndex), w.operand(s.Count)
	if s.From == nil {
		// Either may read the memory that is cleared.
		w.line("for (i64 k = 0, n = %s, at = (i64)&%s; k < n; k++) ((%s *)at)[k] = 0;", count, to, elementType(s.To.T))
		return
	}
	w.line("if (%s > 0) xk_move(&%s, &%s, %[1]s * sizeof(%[4]s));", count, to, w.element(s.From, s.FromIndex), elementType(s.To.T))
}

func (w *writer) branch(s *ir.If, prefix string) {
	cond := w.expr(s.Cond)
	if s.Rare {
		cond = "XK_UNLIKELY(" + cond + ")"
	}
	if len(s.Then) == 1 && len(s.Else) == 0 && prefix == "" {
		if exit, ok := s.Then[0].(*ir.Exit); ok && len(w.exit(exit.Label)) == 1 {
			w.line("if (%s) %s", cond, w.exit(exit.Label)[0])
			return
		}
	}
	w.line("%sif (%s) {", prefix, cond)
	w.nested(s.Then)
	if len(s.Else) == 1 {
		if next, ok := s.Else[0].(*ir.If); ok {
			w.branch(next, "} else ")
			return
		}
	}
	if len(s.Else) > 0 {
		w.line("} else {")
		w.nested(s.Else)
	}
	w.line("}")
}

func (w *writer) exit(label *ir.Label) []string {
	switch label {
	case w.returns:
		return w.ending
	case w.breaks:
		return []string{"break;"}
	case w.continues:
		return []string{"continue;"}
	}
	if w.labels[label] == "" {
		w.labels[label] = w.locals.take(label.Name)
	}
	return []string{"goto " + w.labels[label] + ";"}
}

func (w *writer) block(s *ir.Block) {
	if s.Spread != nil && w.spread(s) {
		return
	}
	if s.Note != "" {
		w.line("/* %s */ if (XK_VECTORS)", s.Note)
	}
	if len(s.Body) == 1 && ir.IsLoop(s.Body[0]) {
		w.loop(s.Body[0], s.Label)
	} else {
		w.line("{")
		w.nested(s.Body)
		w.line("}")
	}
	w.label(s.Label)
}

func (w *writer) label(label *ir.Label) {
	if name := w.labels[label]; name != "" {
		w.line("%s:;", name)
		delete(w.labels, label) // Another copy of the block needs another name.
	}
}

func (w *writer) loop(s ir.Stmt, end *ir.Label) {
	defer func(breaks, continues *ir.Label, inVector bool) {
		w.breaks, w.continues, w.inVector = breaks, continues, inVector
	}(w.breaks, w.continues, w.inVector)
	w.breaks, w.continues = end, nil
	if counted, ok := s.(*ir.For); ok {
		if w.inVector = counted.Vector; counted.Vector {
			w.line("XK_VECTOR")
		}
		if counted.Short {
			w.line(`_Pragma("GCC unroll 8")`)
		}
		w.line("for (%v %s = %s; %[2]s < %[4]s; %[2]s++) {", counted.Var.T, w.declare(counted.Var), w.expr(counted.Lo), w.operand(counted.Hi))
		if counted.Scalar {
			w.line("XK_SCALAR();")
		}
	} else {
		w.line("for (;;) {")
	}
	if counted, ok := s.(*ir.For); ok && counted.Polls || !ok && s.(*ir.Loop).Polls {
		w.line("XK_POLL();")
	}
	body := *ir.Bodies(s)[0]
	if len(body) == 1 {
		// An inner loop would have to jump to the label, which needs the block.
		if whole, ok := body[0].(*ir.Block); ok && !leftByInnerLoop(whole) {
			w.continues, body = whole.Label, whole.Body
		}
	}
	w.nested(body)
	w.line("}")
}

func leftByInnerLoop(block *ir.Block) bool {
	return ir.Contains(block.Body, func(s ir.Stmt) bool {
		return ir.IsLoop(s) && ir.Contains(*ir.Bodies(s)[0], func(e *ir.Exit) bool { return e.Label == block.Label })
	})
}
