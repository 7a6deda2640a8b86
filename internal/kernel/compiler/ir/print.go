package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns the program as text, for people to read. It is the same each time.
func (p *Program) String() string {
	var text strings.Builder
	for _, f := range p.Funcs {
		w := newPrinter(&text)
		w.line("func %s(%s) {", f.Name, w.definitions(f.Params))
		w.nested(f.Body)
		w.line("  return %s\n}", w.list(f.Results))
	}
	for _, e := range p.Entries {
		w := newPrinter(&text)
		w.line("entry %s {", e.Name)
		w.nested(e.Body)
		w.line("}")
	}
	return text.String()
}

type printer struct {
	text  *strings.Builder
	depth int
	names map[any]string
	taken map[string]int
}

func newPrinter(text *strings.Builder) *printer {
	return &printer{text: text, names: map[any]string{}, taken: map[string]int{}}
}

func (w *printer) line(format string, args ...any) {
	w.text.WriteString(strings.Repeat("  ", w.depth) + strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// name tells apart the variables and labels that share a name.
func (w *printer) name(owner any, name string) string {
	if w.names[owner] == "" {
		if w.taken[name]++; w.taken[name] > 1 {
			name += "#" + strconv.Itoa(w.taken[name])
		}
		w.names[owner] = name
	}
	return w.names[owner]
}

func (w *printer) definitions(vars []*Var) string {
	texts := make([]string, len(vars))
	for i, v := range vars {
		texts[i] = w.expr(v) + " " + v.T.String()
	}
	return strings.Join(texts, ", ")
}

func (w *printer) list(exprs []Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = w.expr(e)
	}
	return strings.Join(texts, ", ")
}

func (w *printer) expr(e Expr) string {
	switch e := e.(type) {
	case Const:
		return e.String()
	case *Var:
		if e.Kind == Memory {
			return "*" + e.T.String()
		}
		return w.name(e, e.Name)
	case *Load:
		return w.expr(e.Base) + "[" + w.expr(e.Index) + "]"
	}
	op := e.(*Op)
	switch infix := op.Code.Info().Infix; {
	case infix != "":
		return "(" + w.expr(op.Args[0]) + " " + infix + " " + w.expr(op.Args[1]) + ")"
	case op.Code == Convert:
		return op.T.String() + "(" + w.list(op.Args) + ")"
	}
	return string(op.Code) + "(" + w.list(op.Args) + ")"
}

// String returns the constant as Go would write it.
func (c Const) String() string {
	switch {
	case c.T == Bool:
		return strconv.FormatBool(c == True)
	case c == Nil:
		return "nil"
	case c.T.IsFloat():
		return strconv.FormatFloat(c.Float(), 'g', -1, c.T.Bits())
	case c.T.IsSigned():
		return strconv.FormatInt(c.Int(), 10)
	}
	return strconv.FormatUint(c.Bits, 10)
}

func (w *printer) nested(body []Stmt) {
	w.depth++
	for _, s := range body {
		w.statement(s)
	}
	w.depth--
}

func when(cond bool, text string) string {
	if cond {
		return text
	}
	return ""
}

func (w *printer) statement(s Stmt) {
	switch s := s.(type) {
	case *Assign:
		if value := w.expr(s.Value); s.Define {
			w.line("%s %s = %s", map[bool]string{false: "let", true: "var"}[s.Var.Mutable], w.definitions([]*Var{s.Var}), value)
		} else {
			w.line("%s = %s", w.expr(s.Var), value)
		}
	case *Declare:
		w.line("array %s [%s]%v%s%s", w.expr(s.Var), w.expr(s.Var.Extent), s.Var.T, when(s.Junk, " junk"), when(s.InArena, " in the arena"))
	case *Mark:
		w.line("mark %s", w.expr(s.Var))
	case *Release:
		w.line("release %s", w.expr(s.Mark))
	case *Store:
		w.line("%s%s %s= %s", when(s.Old != nil, w.definitions(Defined(s))+" = "), w.expr(&Load{s.Base, s.Index}),
			when(s.Atomic != "", "atomic "+string(s.Atomic)), w.expr(s.Value))
	case *Move:
		from := "zeros"
		if s.From != nil {
			from = w.expr(&Load{s.From, s.FromIndex})
		}
		w.line("move %s from %s to %s", w.expr(s.Count), from, w.expr(&Load{s.To, s.ToIndex}))
	case *Check:
		if Fails(s) {
			w.line("fail")
		} else {
			w.line("check %s < %s", w.expr(s.Index), w.expr(s.Limit))
		}
	case *Refusal:
		w.line("refuse %q", *s.Cause)
	case *Call:
		w.line("%scall %s(%s)", when(len(s.Results) > 0, "let "+w.definitions(s.Results)+" = "), s.Func.Name, w.list(s.Args))
	case *Exit:
		w.line("exit %s", w.name(s.Label, s.Label.Name))
	case *If:
		w.line("if %s%s {", when(s.Rare, "rarely "), w.expr(s.Cond))
		if w.nested(s.Then); len(s.Else) > 0 {
			w.line("} else {")
			w.nested(s.Else)
		}
	case *Block:
		w.line("block %s%s {", w.name(s.Label, s.Label.Name), when(s.Spread != nil, ", on all cores"))
		w.nested(s.Body)
	case *Loop:
		w.line("loop%s {", when(s.Polls, ", polling"))
		w.nested(s.Body)
	case *For:
		w.line("for %s from %s to %s%s%s {", w.expr(s.Var), w.expr(s.Lo), w.expr(s.Hi), when(s.Vector, ", in vectors"), when(s.Polls, ", polling"))
		w.nested(s.Body)
	}
	if Bodies(s) != nil {
		w.line("}")
	}
}
