package cwrite

import (
	"fmt"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// layout puts the C of one Go line on one line, as far as it fits. So a profiler or a debugger shows the Go, and
// few lines need a #line.
type layout struct {
	text  strings.Builder
	depth int
	// source is the Go line of what is written next, and last that of the last line of C, which has so many columns.
	source, last ir.Line
	columns      int
}

func (l *layout) line(format string, args ...any) {
	const width = 200
	code := fmt.Sprintf(format, args...)
	if l.columns > 0 && (code == "}" || l.source == l.last && l.columns+len(code) < width) {
		l.text.WriteString(" " + code)
		l.columns += 1 + len(code)
		return
	}
	switch {
	case l.source.Number == 0:
	case l.source.File != l.last.File:
		fmt.Fprintf(&l.text, "\n#line %d %q", l.source.Number, l.source.File)
	case l.source.Number != l.last.Number+1:
		fmt.Fprintf(&l.text, "\n#line %d", l.source.Number)
	}
	const deepest = 20
	code = strings.Repeat("  ", min(l.depth, deepest)) + code
	l.text.WriteString("\n" + code)
	l.last, l.columns = l.source, len(code)
}

// open starts a function.
func (l *layout) open(head string) {
	l.line("%s {", head)
	l.depth++
}
