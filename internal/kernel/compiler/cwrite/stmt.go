package cwrite

import (
	"fmt"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// writer writes the body of one function.
type writer struct {
	*file
	text   strings.Builder
	depth  int
	locals namer
	vars   map[*ir.Var]string
	labels map[*ir.Label]string
	// The labels that C's break, continue and return would reach from here.
	breaks, continues, returns *ir.Label
	ending                     []string // the statements that return
	inVector                   bool
}

func (f *file) newWriter() *writer {
	return &writer{file: f, depth: 1, locals: namer{}, vars: map[*ir.Var]string{}, labels: map[*ir.Label]string{}}
}

func (w *writer) line(format string, args ...any) {
	w.text.WriteString(strings.Repeat("  ", w.depth) + fmt.Sprintf(format, args...) + "\n")
}

func (w *writer) declare(v *ir.Var) string {
	if w.vars[v] == "" {
		w.vars[v] = w.locals.take(v.Name)
	}
	return w.vars[v]
}

func (w *writer) body(body []ir.Stmt, fn *ir.Func) {
	ending := func() (lines []string) {
		if fn.Pure() {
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
	switch s := s.(type) {
	case *ir.Assign:
		switch value := w.expr(s.Value); {
		case !s.Define:
			w.line("%s = %s;", w.vars[s.Var], value)
		case s.Var.Kind == ir.Pointer:
			w.line("%s *%s = %s;", elementType(s.Var.T), w.declare(s.Var), value)
		default:
			w.line("%v %s = %s;", s.Var.T, w.declare(s.Var), value)
		}
	case *ir.Declare:
		zero := " = {0}"
		if s.Junk {
			zero = " __attribute__((aligned(64)))" // Only code for the CPU has such arrays.
		}
		w.line("%s %s[%d]%s;", elementType(s.Var.T), w.declare(s.Var), max(s.Var.Extent.(ir.Const).Bits, 1), zero)
	case *ir.Store:
		w.store(s)
	case *ir.Move:
		w.move(s)
	case *ir.Check:
		w.line("XK_CHECK(%s, %s, %d);", w.expr(s.Index), w.expr(s.Limit), s.Site)
	case *ir.Call:
		var args []string
		for _, arg := range s.Args {
			args = append(args, w.expr(arg))
		}
		for _, result := range s.Results {
			w.line("%v %s;", result.T, w.declare(result))
			args = append(args, "&"+w.vars[result])
		}
		format := "%s(%s);"
		if s.Func.CanFail {
			format, args = "if (%s(%s)) return 1;", append(args, "thread")
		}
		w.line(format, w.function(s.Func), strings.Join(args, ", "))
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

func (w *writer) store(s *ir.Store) {
	element, value := w.expr(s.Base)+"["+w.index(s.Index)+"]", w.expr(s.Value)
	if s.Atomic == "" {
		w.line("%s = %s;", element, value)
		return
	}
	name, old := string(s.Atomic), ""
	if s.Atomic == ir.Add {
		name = "add"
	}
	if s.Old != nil {
		old = fmt.Sprintf("%v %s = ", s.Old.T, w.declare(s.Old))
	}
	w.line("%sxk_atomic_%s_%v(&%s, %s);", old, name, s.Base.T, element, value)
}

func (w *writer) move(s *ir.Move) {
	to, count := w.expr(s.To), w.operand(s.Count)
	if s.From == nil {
		w.line("for (i64 k = 0; k < %s; k++) %s[%s + k] = 0;", count, to, w.operand(s.ToIndex))
		return
	}
	w.line("if (%s > 0) XK_MOVE(&%s[%s], &%s[%s], %[1]s * sizeof(%[6]s));",
		count, to, w.index(s.ToIndex), w.expr(s.From), w.index(s.FromIndex), elementType(s.To.T))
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
	if s.Note != "" {
		w.line("// %s", s.Note)
	}
	if len(s.Body) == 1 && isLoop(s.Body[0]) {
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

func isLoop(s ir.Stmt) bool {
	switch s.(type) {
	case *ir.For, *ir.Loop:
		return true
	}
	return false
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
			w.line("#pragma GCC unroll 8")
		}
		w.line("for (%v %s = %s; %[2]s < %[4]s; %[2]s++) {", counted.Var.T, w.declare(counted.Var), w.expr(counted.Lo), w.operand(counted.Hi))
		if counted.Scalar {
			w.line("  XK_SCALAR;")
		}
	} else {
		w.line("for (;;) {")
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
		return isLoop(s) && ir.Contains(*ir.Bodies(s)[0], func(e *ir.Exit) bool { return e.Label == block.Label })
	})
}
