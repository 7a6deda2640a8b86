package kernels

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	floats   = []string{"float32", "float32", "float64"}
	integers = []string{"int32", "int32", "int", "int", "uint32", "uint64", "int64", "int8", "uint8", "int16", "uint16"}
	numbers  = slices.Concat(floats, floats, integers)
	// The slices of every function, by element type. Each has an output whose name starts with y.
	inputs      = map[string]string{"float32": "a", "float64": "b", "int32": "k", "uint64": "u"}
	inputTypes  = []string{"float32", "float32", "float64", "int32", "uint64"}
	comparisons = []string{"<", "<=", ">", ">=", "==", "!="}
)

const parameters = "a, ya []float32, b, yb []float64, k, yk []int32, u, yu []uint64, s float32, w int"

// grammar writes random functions that Go accepts and that end. No expression is constant, unless it is the
// second operand of one that is not.
type grammar struct {
	*rand.Rand
	text      strings.Builder
	names     int
	variables []variable
	indices   []string // the loop variables, innermost last
	loops     []string // the labels of the loops around, innermost last
	helpers   []variable
	// inHelper holds the result type of the helper that is being written, which has no slices.
	inHelper string
	// Some functions keep to what vectorizes, so that enough loops do.
	daring bool
	// smooth says that the functions are to be differentiated. They then keep off the bits of floats.
	smooth bool
	references
}

type variable struct {
	name, typ string
	fixed     bool
}

func newGrammar(seed uint64, smooth bool) *grammar {
	g := &grammar{Rand: rand.New(rand.NewPCG(seed, 0)), smooth: smooth}
	g.line("package main\n\nimport (\n\"math\"\n\"math/bits\"\n\"slices\"\n\n\"example.com/user/tables\"")
	g.line("\"github.com/xlacall/xlacall/xlaffi\"\n\"github.com/xlacall/xlacall/xlaffi/kernel\"\n)")
	g.line("var _, _, _, _, _ = math.Abs, bits.Len, kernel.Abs[float32], slices.Clone[[]int], tables.Prime")
	return g
}

// next writes function i, with a helper.
func (g *grammar) next(i int, refers bool) (name string, single bool) {
	g.helpers, g.daring, g.references = nil, g.chance(3), references{}
	g.helper()
	name, single = fmt.Sprint("f", i), g.chance(2)
	g.function(name, single, refers)
	return name, single
}

// randomKernels calls each function from a kernel, which has derivatives if smooth is set.
func randomKernels(seed uint64, count int, smooth bool) string {
	g := newGrammar(seed, smooth)
	g.line("var _ xlaffi.Call")
	for i := range count {
		// Few of the functions with pointers suit lanes.
		name, single := g.next(i, i%2 == 1 && (smooth || i%8 == 1))
		const first = "func kernel%d(a []float32, b []float64, k []int32, u []uint64, s float32, ya []float32, yb []float64, "
		if smooth {
			g.line("//xlacall:kernel (n),(n),(n),(n),()->(n),(n) grad=2\n"+first+"w int) {", i)
			g.line("yk, yu := make([]int32, len(k)), make([]uint64, len(u))")
		} else {
			g.line("//xlacall:kernel (n),(n),(n),(n),()->(n),(n),(n),(n)\n"+first+"yk []int32, yu []uint64, w int) {", i)
		}
		g.line("for i := range %s {\n%s(i, a, ya, b, yb, k, yk, u, yu, s, w)\n}\n}", map[bool]string{true: "1", false: "w"}[single], name)
	}
	// The reference has no running program to read package variables from.
	return strings.NewReplacer("squares[", "[]float32{0, 1, 4, 9}[", "stairs[", "[][]int16{{1}, {2, 3}, {4, 5}, {7}}[").Replace(g.text.String())
}

func randomFunctions(seed uint64, count int) string {
	g := newGrammar(seed, false)
	var cases string
	for i := range count {
		name, single := g.next(i, i%2 == 1)
		cases += fmt.Sprintf("{%q, %v, %s, func(n int, %s) error { return launchF%d(xlaffi.Call{}, n, a, ya, b, yb, k, yk, u, yu, s, w) }},\n",
			name, single, name, parameters, i)
	}
	g.line("var cases = []testCase{\n%s}", cases)
	return g.text.String()
}

func (g *grammar) line(format string, args ...any) { fmt.Fprintf(&g.text, format+"\n", args...) }
func (g *grammar) chance(oneIn int) bool           { return g.IntN(oneIn) == 0 }
func (g *grammar) dare(oneIn int) bool             { return g.daring && g.chance(oneIn) }
func (g *grammar) pick(list ...string) string      { return list[g.IntN(len(list))] }

func (g *grammar) name() string {
	g.names++
	return fmt.Sprint(g.pick("v", "double", "class", "π", "signed", "threadIdx", "_x"), g.names)
}

func (g *grammar) helper() {
	h := variable{name: g.name(), typ: g.pick(numbers...)}
	g.variables, g.indices, g.inHelper = []variable{{name: "x", typ: h.typ}, {name: "register", typ: "int32"}}, nil, h.typ
	g.line("func %s(x %s, register int32) %[2]s {", h.name, h.typ)
	g.statements(2, 2)
	g.line("return %s\n}", g.expr(h.typ, 2))
	g.helpers, g.inHelper = append(g.helpers, h), ""
}

// function writes the work of one index, or with single, loops over whole slices.
func (g *grammar) function(name string, single, refers bool) {
	g.variables, g.indices = []variable{{name: "s", typ: "float32"}, {"w", "int", true}, {"i", "int", true}}, []string{"i"}
	if !g.smooth {
		g.line("//xlacall:launch")
	}
	g.line("func %s(i int, %s) {", name, parameters)
	more := 0
	if refers {
		g.declareReferences()
		more = 5
	}
	if !single {
		g.statements(1+more+g.IntN(4), 2)
		if g.store(); refers {
			g.revealReferences("i")
		}
		g.line("}")
		return
	}
	var totals []variable
	for range 1 + g.IntN(3) {
		totals = append(totals, g.declare(g.pick(numbers...)))
	}
	for range 1 + g.IntN(2) {
		i := g.name()
		header := g.pick("@ := range w", "@ := range a[:w]", "@ := 1; @ < w; @++", "@ := w - 1; @ >= 0; @--", "@ := 0; @ <= w/2; @ += 2", "@ := range int32(w)")
		g.loop(header, i, func() {
			if !g.daring && !refers {
				defer g.protect()()
			}
			g.statements(more+g.IntN(3), 2)
			for _, total := range totals {
				g.accumulate(total)
			}
			if !g.chance(3) {
				g.store()
			}
		})
	}
	if refers {
		g.revealReferences("0")
	}
	for i, total := range totals {
		g.reveal(fmt.Sprint("len(yu)-", i+1), total.name, total.typ)
	}
	g.line("}")
}

// protect keeps statements from assigning to the variables so far, until its result is called.
func (g *grammar) protect() func() {
	before := slices.Clone(g.variables)
	for i := range g.variables {
		g.variables[i].fixed = true
	}
	return func() { copy(g.variables, before) }
}

// reveal makes an element of the results depend on x.
func (g *grammar) reveal(at, x, typ string) {
	switch {
	case g.smooth:
		g.line("yb[%s] = yb[%[1]s]*0.9 + float64(%s)", at, x)
	case strings.HasPrefix(typ, "float"):
		g.line("yu[%s] = yu[%[1]s]*31 + math.Float64bits(plain(float64(%s)))", at, x)
	default:
		g.line("yu[%s] = yu[%[1]s]*31 + uint64(%s)", at, x)
	}
}

func (g *grammar) accumulate(total variable) {
	if !g.daring && g.element == "" {
		all := g.variables
		defer func() { g.variables = all }()
		g.variables = slices.DeleteFunc(slices.Clone(all), func(v variable) bool { return slices.Index(all, v) > 2 && slices.Index(all, v) < 6 })
	}
	forms := []string{"# += @", "# -= @", "# = min(#, @)", "# = max(@, #)", "if x := @; x > # { # = x }", "if x := @; # >= x { # = x }", "if ? { # += @ }", "# = @"}
	if !strings.HasPrefix(total.typ, "float") {
		forms = append(forms, "# ^= @", "# |= @", "# *= @", "if ? { #++ }")
	}
	g.line("%s", strings.NewReplacer("#", total.name, "@", g.expr(total.typ, 3), "?", g.condition(1)).Replace(g.pick(forms...)))
}

func (g *grammar) declare(typ string) variable {
	v := variable{name: g.name(), typ: typ}
	g.line("%s := %s\n_ = %[1]s", v.name, g.expr(typ, 3))
	g.variables = append(g.variables, v)
	return v
}

func (g *grammar) scope(body func()) {
	numbers, others := len(g.variables), len(g.referring)
	body()
	g.variables, g.referring = g.variables[:numbers], g.referring[:others]
}

func (g *grammar) loop(header, i string, body func()) {
	label := g.name()
	g.line("%s:\nfor %s {\nif false { continue %[1]s }\n_ = %[3]s", label, strings.ReplaceAll(header, "@", i), i)
	g.indices, g.loops = append(g.indices, "int("+i+")"), append(g.loops, label)
	g.scope(func() {
		g.variables = append(g.variables, variable{"int(" + i + ")", "int", true})
		body()
	})
	g.indices, g.loops = g.indices[:len(g.indices)-1], g.loops[:len(g.loops)-1]
	g.line("}")
}

func (g *grammar) statements(count, depth int) {
	for range count {
		g.statement(depth)
	}
}

func (g *grammar) statement(depth int) {
	block := func() { g.scope(func() { g.statements(1+g.IntN(2), depth-1) }) }
	changeable := slices.DeleteFunc(slices.Clone(g.variables), func(v variable) bool { return v.fixed || v.name == "s" })
	switch choice := g.IntN(14); {
	case g.element != "" && !g.chance(3):
		g.reference(depth)
	case choice < 3 && len(changeable) > 0:
		v, other := changeable[g.IntN(len(changeable))], changeable[g.IntN(len(changeable))]
		if v != other && g.chance(3) {
			g.line("%s, %s = %s(%[2]s), %[4]s(%[1]s)", v.name, other.name, v.typ, other.typ)
		} else {
			g.line("%s %s %s", v.name, g.pick("=", "+=", "-=", "*="), g.expr(v.typ, 2))
		}
	case choice < 5 && depth > 0:
		g.line("if %s {", g.condition(2))
		block()
		g.leave()
		if g.chance(2) {
			g.line("} else {")
			block()
		}
		g.line("}")
	case choice == 5 && depth > 0:
		g.line("switch %s & 3 {\ncase 0, 2:", g.expr("int32", 1))
		block()
		g.line("%s\ndefault:", g.pick("", "fallthrough", "if "+g.condition(0)+" { break }"))
		block()
		g.line("case 1:")
		block()
		g.line("}")
	case choice < 8 && depth > 0:
		g.innerLoop(block)
	case choice == 8 && g.inHelper == "" && (g.daring || len(g.indices) < 2):
		g.store()
	case choice == 9:
		g.aggregate()
	default:
		g.declare(g.pick(numbers...))
	}
}

func (g *grammar) innerLoop(block func()) {
	sum := g.declare(g.pick(numbers...))
	headers := []string{"@ := range 3", "@ := range 20", "@ := 0; @ < int(" + g.expr("int32", 0) + "&7); @++", "@ := 2; @*@ < 30; @++"}
	if g.inHelper == "" {
		headers = append(headers, "@ := range w & 7", "@ := range k[:5]")
	}
	g.loop(g.pick(headers...), g.name(), func() {
		block()
		g.line("%s += %s", sum.name, g.expr(sum.typ, 2))
		if g.chance(2) {
			g.line("if %s {", g.condition(1))
			g.leave()
			g.line("}")
		}
	})
}

func (g *grammar) leave() {
	switch {
	case g.chance(2):
	case len(g.loops) > 0 && !g.chance(4):
		g.line("%s %s", g.pick("break", "continue"), g.loops[max(len(g.loops)-1-g.IntN(4)/3, 0)])
	case g.inHelper != "":
		g.line("return %s", g.expr(g.inHelper, 1))
	case g.closures > 0:
		g.line("return %s", g.expr(g.element, 1))
	case g.element != "" && g.dare(2):
		g.line("%s", g.pick(`panic("it ends here")`, "_ = *(*int)(nil)"))
	default:
		g.line("return")
	}
}

// aggregate uses a struct or an array, and leaves a number that depends on it.
func (g *grammar) aggregate() {
	typ, name, result := g.pick(numbers...), g.name(), g.name()
	x := func() string { return g.expr(typ, 1) }
	switch {
	case g.chance(2):
		g.line("%s := pair[%s]{second: %s}", name, typ, x())
		g.line("%s.first += %s", name, x())
		g.line("if %s { %s = %[2]s.swapped() }", g.condition(0), name)
		g.line("%s := %s.first - %[2]s.second", result, name)
	case g.dare(2):
		g.line("%s := [4]%s{%s, 2: %s}", name, typ, x(), x())
		g.line("%s[%s&3] += %s", name, g.expr("int32", 1), x())
		g.line("copy(%s[%s], %[1]s[%[3]s])", name, g.pick("1:", ":2"), g.pick(":", "2:"))
		g.line("%s := total(%s[%s&1:])", result, name, g.expr("int", 0))
	case g.chance(2):
		g.line("%s := [...]%s{3, 1, 4, 1, 5, 9, 2, 6}[%s&7]", result, typ, g.expr("int32", 1))
	default:
		g.line("%s := [3]%s{%s, %s}", name, typ, x(), x())
		g.line("for j, x := range %s { %[1]s[2-j] += x }", name)
		g.line("%s := total(%s[:])", result, name)
	}
	g.line("_ = %s", result)
	g.variables = append(g.variables, variable{name: result, typ: typ})
}

func (g *grammar) store() {
	typ := g.pick(inputTypes...)
	element, value := "y"+inputs[typ]+"["+g.index()+"]", g.expr(typ, 3)
	switch {
	case typ == "int32" && g.chance(2):
		g.line("kernel.Atomic%s(&yk[%s], %s)", g.pick("Add", "Add", "Min", "Max"), g.index(), value)
	case g.dare(6):
		g.line("%s = bump(y%s, int(%s)) + %s", element, inputs[typ], g.index(), value)
	default:
		g.line("%s %s %s", element, g.pick("=", "=", "+="), value)
	}
}

func (g *grammar) index() string {
	i := g.indices[len(g.indices)-1-g.IntN(len(g.indices))*g.IntN(2)]
	switch {
	case g.chance(8):
		return g.pick("k["+i+"]", "uint8("+g.expr("int32", 1)+")", "k["+i+"]+1", "("+i+"+1)%w", "min("+i+", 7)", "int(a["+i+"])&63")
	case g.chance(4):
		return g.pick(i+"+1", "2*"+i, "3*"+i+"+2", "w-"+i, "w", i+"+"+g.indices[0], "5")
	case g.dare(30):
		return g.pick(i+"-1", i+"*w", g.expr("int", 1))
	}
	return i
}

func (g *grammar) condition(depth int) string {
	switch {
	case depth > 0 && g.chance(2):
		return "(" + g.condition(depth-1) + g.pick(" && ", " || ", " && !", " != ") + g.condition(depth-1) + ")"
	case g.chance(12):
		test := g.pick("math.IsNaN(@)", "math.IsInf(@, 0)", "math.IsInf(@, -1)", "math.Signbit(plain(@))")
		return strings.ReplaceAll(test, "@", "float64("+g.expr(g.pick(floats...), 1)+")")
	}
	typ := g.pick(numbers...)
	return "(" + g.expr(typ, 1) + " " + g.pick(comparisons...) + " " + g.operand(typ, 1) + ")"
}

func (g *grammar) operand(typ string, depth int) string {
	switch {
	case !g.chance(3):
		return g.expr(typ, depth)
	case strings.HasPrefix(typ, "float") && g.smooth:
		return g.pick("0.1", "2", "-1.5", "7")
	case strings.HasPrefix(typ, "float"):
		return g.pick("0.1", "2", "-1.5", "1e-30", "3e38", "7")
	case strings.HasPrefix(typ, "u"):
		return g.pick("1", "3", "8", "255")
	}
	return g.pick("1", "-1", "3", "8", "-128", "127")
}

func (g *grammar) leaf(typ string) string {
	if g.element != "" && g.nesting == 0 && g.chance(5) {
		return typ + "(" + g.fill(g.pick(readings...)) + ")"
	}
	if g.inHelper == "" && g.chance(2) {
		from := typ
		if inputs[from] == "" {
			from = g.pick(inputTypes...)
		}
		name := inputs[from]
		if g.dare(6) {
			name = "y" + name
		}
		if g.chance(15) {
			return fmt.Sprintf("%s(%s[%s:][:2][1])", typ, name, g.index())
		}
		return fmt.Sprintf("%s(%s[%s])", typ, name, g.index())
	}
	v := g.variables[max(g.IntN(len(g.variables)), g.IntN(len(g.variables)))]
	return typ + "(" + v.name + ")"
}

// expr fills a form: T is the type, @ an expression of it, # that or a constant, $ any number, and ? a condition.
func (g *grammar) expr(typ string, depth int) string {
	if depth == 0 || g.chance(6) {
		return g.leaf(typ)
	}
	forms := []string{"(@ + #)", "(@ - #)", "(@ * #)", "(@ + #)", "(- @)", "min(@, #)", "max(@, #)", "T($)", "choose(?, @, #)"}
	if strings.HasPrefix(typ, "float") {
		// gcc folds a negation into a fused multiply-add, which can change the sign of a zero. The sum keeps them apart.
		forms = append(forms, "(@ / #)", "(@ * #)", "(kernel.FMA(@, #, @) + 0)", "T(math."+g.pick("Max", "Min")+"(float64(@), float64(#)))", "kernel.Copysign(@, plain(@))",
			"kernel."+g.pick("Sqrt", "Abs", "Floor", "Ceil", "Trunc", "Round", "RoundToEven", "Exp", "Log", "Sin", "Tanh")+"(@)",
			"T(math."+g.pick("Sqrt", "Abs", "Floor", "Round")+"(float64(@)))")
	} else {
		shift := g.pick("<<", ">>")
		forms = append(forms, "(@ "+g.pick("&", "|", "^", "&^")+" #)", "(^ @)", "(@ "+shift+" "+g.pick("1", "7", "31", "33", "64")+")",
			"(@ "+shift+" (uint($) % 70))", "(@ "+g.pick("/", "%")+" "+g.pick("3", "4", "(@ | 1)")+")")
		if !g.smooth {
			forms = append(forms, "T(math.Float32bits(plain(float32($))))")
		}
		if g.dare(2) {
			forms = append(forms, "(@ "+g.pick("/", "%")+" #)", "(@ "+shift+" int8($))", "T(wide(uint64(@), uint64($)))",
				"T(bits."+g.pick("OnesCount", "Len", "LeadingZeros", "TrailingZeros", "Reverse", "ReverseBytes")+g.pick("16(uint16", "32(uint32", "64(uint64")+"(@)))",
				"T(bits.RotateLeft"+g.pick("8(uint8", "32(uint32", "64(uint64")+"(@), int($)))")
		}
	}
	for _, h := range g.helpers {
		forms = append(forms, "T("+h.name+"("+h.typ+"(@), int32($)))")
	}
	var text strings.Builder
	form := g.pick(forms...)
	for i, c := range form {
		switch {
		case c == '@':
			text.WriteString(g.expr(typ, depth-1))
		case c == '#':
			text.WriteString(g.operand(typ, depth-1))
		case c == '$':
			text.WriteString(g.expr(g.pick(numbers...), depth-1))
		case c == '?':
			text.WriteString(g.condition(0))
		case c == 'T' && i == 0:
			text.WriteString(typ)
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}
