package kernels

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// This part of the grammar has the values that are more than numbers. They point to each other and outlive their
// blocks and iterations, which is what the analysis of addresses has to follow.
//
// In a form, T is the function's type of number, @ an expression of it, ? a condition, % an int from 0 to 3, and
// ‹kind› a value of that kind. «kind» is a variable. No form has an effect, since Go leaves their order open.

// kinds has the forms that give each kind. The first needs no other value. No slice has fewer than four elements,
// and none is appended to in place unless its capacity is known.
var kinds = map[string][]string{
	"slice": {
		"[]T{@, 2, @, 4}", "make([]T, 4+%)", "make([]T, 4, 9)", "append(slices.Clip(‹slice›[:4]), @)", "append([]T{@}, ‹slice›[:4]...)",
		"slices.Clone(‹slice›)", "‹rows›[%&1]", "‹node›.items", "«block».cells[%:][:5]", "listOf(@, @, 3, @)", "sorted(‹slice›)",
		"choose(?, ‹slice›, ‹slice›)", "slices.Collect(counting(4+%, @))", "(*[4]T)(‹slice›)[:]",
	},
	"pointer": {"new(@)", "new(T)", "&«number»", "&‹slice›[%]", "&‹node›.value", "&«block».cells[%]", "«block».last", "&‹pairs›[%&1].second", "choose(?, ‹pointer›, ‹pointer›)"},
	"rows":    {"grid[T](2+%, 4)", "[][]T{‹slice›, ‹slice›}", "append(‹rows›[:2:2], ‹slice›)[1:]"},
	"pairs":   {"make([]pair[T], 2+%)", "[]pair[T]{{@, @}, {second: @}}", "append(‹pairs›[:2:2], ‹pairs›[0].swapped())[1:]"},
	"node":    {"ring(1+%, @)", "(&node[T]{tag: 7, value: @, items: ‹slice›, next: ‹node›})", "‹node›.next", "‹node›.pushed(@)", "new(*‹node›)"},
	"block":   {"newBlock(@)", "(block[T]{last: ‹pointer›, cells: [40]T{1: @, 39: @}})", "‹block›.reversed()", "choose(?, ‹block›, ‹block›)"},
	"function": {
		"counter(@)", "halve[T]", "‹stepper›.step", "‹node›.step", "(offset[T]{@}).step", "then(‹function›, ‹function›)",
		"[]func(T, int) T{‹function›, ‹function›}[%&1]",
	},
	"stepper": {
		"stepper[T](offset[T]{@})", "stepper[T](‹node›)", "stepper[T](stepFunc[T](‹function›))", "stepper[T](&«block»)",
		"stepper[T](wrapped[T]{3, ‹stepper›})", "stepper[T](&offset[T]{@})", "any(‹stepper›).(stepper[T])",
	},
	"complex": {"complex(float64(@), float64(@))", "(‹complex› * ‹complex›)", "(‹complex› / ‹complex›)", "(‹complex› - 2i)", "complex128(complex64(‹complex›) * complex64(‹complex›))"},
}

var kindNames = []string{"slice", "slice", "pointer", "pointer", "rows", "pairs", "node", "block", "function", "function", "stepper", "complex"}

// readings give a T.
var readings = []string{
	"‹slice›[%]", "total(‹slice›)", "T(len(‹slice›))", "(*‹pointer›)", "‹rows›[1][%]", "‹pairs›[%&1].first", "‹node›.value", "‹node›.sum(%)",
	"‹block›.cells[%]", "T(real(‹complex›))", "T(imag(‹complex›))", "T(squares[%])", "T(stairs[%][0])", "T(tables.Prime(%))", "T(tables.Apply(%, 2.5))",
	"kindOf(‹stepper›)", "choose(‹pointer› == ‹pointer›, @, 1)", "choose(‹pairs›[0] == ‹pairs›[1], @, 1)", "T(fibonacci(%+%))", "orElse(positive(@))",
}

// changes are statements. Each # is a new variable, and {} a block.
var changes = []string{
	"‹slice›[%] += @", "*‹pointer› = @", "*‹pointer›++", "«rows»[%&1] = ‹slice›", "«rows»[0], «rows»[1] = ‹slice›, ‹slice›", "«pairs»[%&1].first -= @",
	"«node».next = ‹node›", "«node».items = ‹slice›", "*«node» = *‹node›", "«block».last = ‹pointer›", "«block».cells[%] = @",
	"copy(‹slice›[%:], ‹slice›)", "clear(‹slice›[:%])", "slices.Reverse(‹slice›)", "exchange(‹pointer›, ‹pointer›)", "keep(&«slice», @)",
	"exchange(&«slice», &«slice»)",
	"for #, x := range slices.Backward(‹slice›[:4]) { *‹pointer› += x + T(#); {} }",
	"for # := range counting(%, @) { *‹pointer› -= #; {} }",
	"for # := 0; # < 3; #++ { «function» = func(x T, _ int) T { #++; return x + T(#) }; {} }",
	"if #, err := positive(@); err == nil { *‹pointer› = #; {} }",
	"if #, ok := ‹stepper›.(*node[T]); ok { #.value = @; {} }",
	"{ # := make([]T, 0, 5); for range 4 + %&1 { # = append(#, @) }; «slice» = # }",
}

// references is the grammar's state for them.
type references struct {
	// element is T, and is empty in a function that keeps to numbers.
	element   string
	referring []variable
	// nesting counts the forms that are being filled, and closures the function literals around.
	nesting, closures int
}

// fill returns a form with all its places filled.
func (g *grammar) fill(form string) string {
	g.nesting++
	defer func() { g.nesting-- }()
	var text strings.Builder
	runes := []rune(form)
	for i := 0; i < len(runes); i++ {
		switch c := runes[i]; {
		case c == '‹' || c == '«':
			end := i + slices.IndexFunc(runes[i:], func(r rune) bool { return r == '›' || r == '»' })
			if kind := string(runes[i+1 : end]); c == '«' {
				text.WriteString(g.variableOf(kind))
			} else {
				text.WriteString(g.valueOf(kind))
			}
			i = end
		case c == '@':
			text.WriteString(g.expr(g.element, 0))
		case c == '?':
			text.WriteString(g.fill("% < %"))
		case c == '%':
			text.WriteString("(" + g.expr("int", 0) + "&3)")
		case c == 'T' && (i+1 == len(runes) || !unicode.IsLetter(runes[i+1])):
			text.WriteString(g.element)
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

func (g *grammar) variableOf(kind string) string {
	if kind == "number" {
		kind = g.element
	}
	all := slices.DeleteFunc(slices.Concat(g.variables, g.referring), func(v variable) bool { return v.typ != kind || v.fixed || v.name == "s" })
	return all[g.IntN(len(all))].name
}

func (g *grammar) valueOf(kind string) string {
	switch {
	case g.nesting > 2 || g.chance(2):
		return g.variableOf(kind)
	case kind == "slice" && inputs[g.element] != "" && g.dare(6):
		return fmt.Sprintf("y%s[%s:][:4]", inputs[g.element], g.indices[0])
	}
	return g.fill(g.pick(kinds[kind]...))
}

// declareReferences starts a variable of each kind. Those that stay unused cost nothing.
func (g *grammar) declareReferences() {
	element := g.pick(inputTypes...)
	g.declare(element)
	g.element, g.nesting = element, 3
	for _, kind := range slices.Compact(slices.Clone(kindNames)) {
		g.declareReference(kind, g.fill(kinds[kind][0]))
	}
	g.nesting = 0
}

func (g *grammar) declareReference(kind, value string) {
	name := g.name()
	g.line("%s := %s\n_ = %[1]s", name, value)
	g.referring = append(g.referring, variable{name: name, typ: kind})
}

// reference writes a statement on them.
func (g *grammar) reference(depth int) {
	switch kind := g.pick(kindNames...); g.IntN(9) {
	case 0:
		g.declareReference(kind, g.valueOf(kind))
	case 1, 2, 3:
		g.line("%s = %s", g.variableOf(kind), g.fill(g.pick(kinds[kind]...)))
	case 4:
		g.callFunction()
	case 5:
		if depth > 0 && g.closures == 0 {
			g.closure(depth)
		}
	default:
		before, after, hasBlock := strings.Cut(strings.ReplaceAll(g.pick(changes...), "#", g.name()), "{} ")
		if g.line("%s", g.fill(before)); hasBlock && depth > 0 {
			g.scope(func() {
				g.statements(1, depth-1)
				g.line("if %s {", g.condition(0))
				g.leave()
				g.line("}")
			})
		}
		g.line("%s", after)
	}
}

// callFunction passes on fuel, which ends any recursion that the assignments have set up.
func (g *grammar) callFunction() {
	result := variable{name: g.name(), typ: g.element}
	g.line("%s := %s\n_ = %[1]s", result.name, g.fill("@"))
	fuel := "2"
	if g.closures > 0 {
		fuel = "fuel-1"
	}
	g.line("if %s >= 0 { %s = %s%[2]s, %[1]s) }", fuel, result.name, g.fill(g.pick("‹function›(", "‹stepper›.step(", "stepTwice(‹stepper›, ")))
	g.variables = append(g.variables, result)
}

func (g *grammar) closure(depth int) {
	loops, x := g.loops, g.name()
	g.line("%s = func(%s %s, fuel int) %[3]s {", g.variableOf("function"), x, g.element)
	g.loops, g.closures = nil, 1
	g.scope(func() {
		g.variables = append(g.variables, variable{name: x, typ: g.element})
		g.statements(1+g.IntN(3), depth-1)
		g.line("return %s\n}", g.expr(g.element, 1))
	})
	g.loops, g.closures = loops, 0
}

// revealReferences stores what each variable leads to, or what a call of it gives.
func (g *grammar) revealReferences(at string) {
	for range 3 {
		g.callFunction()
		g.reveal(at, g.variables[len(g.variables)-1].name, g.element)
	}
	for _, form := range []string{"total(«slice»)", "*«pointer»", "total(«rows»[0])", "«pairs»[1].first", "«node».sum(3)", "*«block».last", "total(«block».cells[:])"} {
		g.reveal(at, g.fill(form), g.element)
	}
}
