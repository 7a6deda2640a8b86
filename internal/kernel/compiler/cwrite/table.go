package cwrite

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// table returns a pointer to a table's elements, and writes it on the first call.
func (f *file) table(v *ir.Var) string {
	if f.tables[v] == "" {
		f.tables[v] = f.names.take("table_" + v.Name)
		f.writeTable(v)
	}
	return fmt.Sprintf("((%s *)%s)", elementType(v.T), f.tables[v])
}

func (f *file) writeTable(v *ir.Var) {
	// C has no literal for a float that is not finite, so such a table holds bits.
	t := v.T
	if t == ir.Raw {
		t = ir.U64
	} else if slices.ContainsFunc(v.Values, func(e ir.Expr) bool { c, ok := e.(ir.Const); return ok && !c.Finite() }) {
		t = t.Unsigned()
	}
	head := fmt.Sprintf("XK_TABLE %s %s[%d]", elementType(t), f.tables[v], max(len(v.Values), 1))
	if slices.ContainsFunc(v.Values, func(e ir.Expr) bool { return ir.As(e, ir.Address) != nil }) {
		f.tableText.WriteString(head + ";\n") // Tables may point to each other.
	}
	const width = 110
	var text []byte
	lineStart := -width
	for _, value := range v.Values {
		if len(text)-lineStart >= width {
			lineStart, text = len(text), append(text, "\n "...)
		}
		if c, ok := value.(ir.Const); ok {
			text = fmt.Appendf(text, " %s,", constant(ir.FromMemory(t, c.InMemory())))
		} else {
			link := value.(*ir.Op)
			text = fmt.Appendf(text, " (addr)(%s + %v),", f.table(link.Args[0].(*ir.Var)), link.Args[1])
		}
	}
	if text == nil {
		text = []byte("0")
	}
	fmt.Fprintf(&f.tableText, "%s = {%s};\n", head, text)
}
