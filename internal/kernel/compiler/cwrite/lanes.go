package cwrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lanes"
)

// mostTileBytes bounds the memory of one block's tiles.
const mostTileBytes = 64 << 20

// Wide is an entry's form whose lanes are members.
type Wide struct {
	*lanes.Plan
	// Summed has the results that are added to, and WritesAll says that no other's old elements matter.
	Summed    map[*ir.Var]bool
	WritesAll bool
}

// laneWriter writes one function of such a form. The C variable mask has the lanes that run.
type laneWriter struct {
	*writer
	*lanes.Form
	forms map[*lanes.Form]string
	// rows has the name of each buffer as the members have it, and steps the elements between those.
	rows, steps map[*ir.Var]string
	// gone has the masks of the lanes that wait at a label.
	gone map[*ir.Label]string
}

func (f *file) newLaneWriter(form *lanes.Form, forms map[*lanes.Form]string) *laneWriter {
	w := &laneWriter{
		writer: f.newWriter(ir.Line{File: form.Func.Pos.Filename, Number: form.Func.Pos.Line}), Form: form, forms: forms,
		rows: map[*ir.Var]string{}, steps: map[*ir.Var]string{}, gone: map[*ir.Label]string{},
	}
	w.interleaved, w.width = form.Interleaved, form.Width
	return w
}

// close ends a function, adds it to the file, and returns the name by which to call it.
func (w *laneWriter) close(name string) string {
	w.depth--
	w.line("}")
	return w.define(name, "\n#if XK_LANES == 1"+w.text.String()+"\n#endif")
}

// wide writes an entry that gives blocks of members to the lanes, and the rest to the function ordinary.
func (f *file) wide(form *Wide, name, ordinary string) {
	e, width := form.Entry, form.Width
	block, blocks := f.names.take(e.Name+"_block"), f.names.take(e.Name+"_blocks")
	block = f.block(form, block)

	w := f.newWriter(ir.Line{File: e.Pos.Filename, Number: e.Pos.Line})
	w.open(fmt.Sprintf("static __attribute__((noinline)) i64 XK(%s)(const xk_arg *args, i64 lo, i64 hi, xk_thread *thread)", blocks))
	var size ir.Expr = ir.Index(0)
	for _, arg := range e.Args {
		size = ir.New(ir.Add, size, form.tileBytes(arg))
	}
	used := usedIn(nil, []ir.Expr{size, form.Gain})
	for i, arg := range e.Args {
		w.takeArg(fmt.Sprintf("args[%d]", i), arg, used)
	}
	w.line("i64 size = %s;", w.expr(size))
	w.line("if (!%s || size > %d) return -1;", w.operand(form.Gain), mostTileBytes)
	w.line("char few[4096], *tiles = size + 32 <= sizeof few ? few : __builtin_malloc(size + 32);")
	w.line("if (!tiles) return -1;")
	w.line("u64 top = thread->top;")
	w.line("%s(args, &lo, hi, tiles + (-(u64)tiles & 31), thread);", block)
	w.line("thread->top = top;")
	w.line("if (tiles != few) __builtin_free(tiles);")
	w.line("return lo;")
	w.depth--
	w.line("}")
	f.funcText.WriteString("\n#if XK_LANES == 1" + w.text.String() + "\n#endif\n")

	fmt.Fprintf(&f.funcText, `XK_FUNC int XK(%s)(const xk_arg *args, i64 lo, i64 hi, xk_thread *thread) {
  for (i64 stop = hi; lo < hi; lo = stop, stop = hi) {
#if XK_LANES
    i64 reached = hi - lo < %d ? -1 : avx2_%s(args, lo, hi, thread);
    if (reached >= 0) lo = reached, stop = xk_min_i64(lo + %d, hi);
#endif
    if (lo < stop && XK(%s)(args, lo, stop, thread)) return 1;
  }
  return 0;
}
`, name, width/2, blocks, width, ordinary)
}

// tileBytes returns the memory that an argument's tile takes, unless that is on the stack.
func (form *Wide) tileBytes(arg ir.Arg) ir.Expr {
	always, tiled := form.Tiles[arg.Data]
	if !tiled || isSmall(arg) {
		return ir.Index(0)
	}
	bytes := ir.New(ir.Mul, ir.New(ir.Or, arg.Count, ir.Index(7)), ir.Index(arg.Data.T.Size()*form.Width))
	if bytes = ir.New(ir.Add, bytes, ir.Index(arg.Data.T.Size()*form.Width)); always {
		return bytes
	}
	return ir.New(ir.Select, ir.New(ir.Eq, arg.Step, ir.Index(0)), ir.Index(0), bytes)
}

func isSmall(arg ir.Arg) bool {
	const most = 32
	count, constant := arg.Count.(ir.Const)
	return constant && count.Bits <= most
}

// block writes the function that does one block after another, and returns its name in C. The block at *reached is not done.
func (f *file) block(form *Wide, name string) string {
	w := f.newLaneWriter(form.Main, map[*lanes.Form]string{})
	w.open(fmt.Sprintf("XK_BLOCK int XK(%s)(const xk_arg *args, i64 *reached, i64 hi, char *tiles, xk_thread *thread)", name))
	used := usedIn(form.Main.Func.Body, nil)
	for _, arg := range form.Entry.Args {
		used[arg.Len], used[arg.Step], used[arg.Data] = true, arg.Step != nil, arg.Data != nil
	}
	var loads, commits, advances []string
	for i, arg := range form.Entry.Args {
		w.takeArg(fmt.Sprintf("args[%d]", i), arg, used)
	}
	for _, arg := range form.Entry.Args {
		if arg.Count == nil {
			continue
		}
		data, t, step := arg.Data, elementType(arg.Data.T), w.operand(arg.Count)
		if arg.Step != nil {
			step = w.operand(ir.New(ir.Mul, arg.Step, ir.Index(max(arg.Parts, 1))))
		}
		w.rows[data], w.steps[data] = w.vars[data], step
		w.line("%s += *reached * %s;", w.rows[data], step)
		advances = append(advances, fmt.Sprintf("%s += %d * %s", w.rows[data], form.Width, step))
		always, tiled := form.Tiles[data]
		if !tiled {
			continue
		}
		tile := w.locals.take(data.Name + "_tile")
		if w.vars[data] = tile; isSmall(arg) {
			w.line("%s %s[%d] __attribute__((aligned(32)));", t, tile, max(int(arg.Count.(ir.Const).Bits), 1)*form.Width)
		} else {
			w.line("%s *%s = (%[1]s *)tiles; tiles += %[3]s;", t, tile, w.expr(form.tileBytes(arg)))
		}
		shape := fmt.Sprintf("%s, %s, count, %d", step, w.expr(arg.Count), form.Width)
		switch load := fmt.Sprintf("xk_load_tile_%s(%s, %s, %s);", t, tile, w.rows[data], shape); {
		case form.Summed[data]:
			loads = append(loads, fmt.Sprintf("__builtin_memset(%s, 0, %s * %d);", tile, w.operand(arg.Count), data.T.Size()*form.Width))
			commits = append(commits, fmt.Sprintf("xk_add_tile_%s(%s, %s, %s);", t, w.rows[data], tile, shape))
		case arg.Written != nil:
			if commits = append(commits, fmt.Sprintf("xk_store_tile_%s(%s, %s, %s);", t, w.rows[data], tile, shape)); !form.WritesAll {
				loads = append(loads, load)
			}
		case always:
			loads = append(loads, load)
		default:
			loads = append(loads, fmt.Sprintf("if (%s) %s", step, load))
		}
	}
	w.takeVariables(form.Entry.Variables)
	if form.Entry.Allocates {
		w.line("u64 top = thread->top;")
	}
	w.open(fmt.Sprintf("for (i64 lo = *reached; hi - lo >= %d; *reached = lo += %d, %s)", form.Width/2, form.Width, strings.Join(advances, ", ")))
	w.line("i64 count = xk_min_i64(hi - lo, %d);", form.Width)
	for _, load := range loads {
		w.line("%s", load)
	}
	w.line("%s mask = ~(%[1]s){0};", w.typeOf(ir.Bool))
	w.list(form.Main.Func.Body)
	for _, commit := range commits {
		w.line("%s", commit)
	}
	if form.Entry.Allocates {
		w.line("thread->top = top;")
	}
	w.depth--
	w.line("}")
	w.line("return 0;")
	return w.close("XK(" + name + ")")
}

func (w *laneWriter) takeVariables(variables []*ir.Shared) {
	used := usedIn(w.Func.Body, w.Func.Results)
	for _, v := range variables {
		w.takeArg(fmt.Sprintf("thread->variables[%d]", w.Variable(v)), ir.Arg{Data: v.Data, Len: v.Len, Step: v.Cap}, used)
	}
}

// typeFor returns the C type of a value.
func (w *laneWriter) typeFor(e ir.Expr) string {
	if w.Varies(e) {
		return w.typeOf(e.Type())
	}
	return e.Type().String()
}

// valueFor returns e as a vector if varies is set.
func (w *laneWriter) valueFor(varies bool, e ir.Expr) string {
	if varies {
		return w.vector(e)
	}
	return w.expr(e)
}

// function returns the name of a form, which it writes on the first call.
func (w *laneWriter) function(form *lanes.Form) string {
	if w.forms[form] != "" {
		return w.forms[form]
	}
	fn, inner := form.Func, w.newLaneWriter(form, w.forms)
	w.forms[form] = "XK(" + w.names.take(fn.Name+"_lanes") + ")"
	var params []string
	for _, p := range fn.Params {
		params = append(params, inner.typeFor(p)+" "+inner.declare(p))
	}
	for i, result := range fn.Results {
		params = append(params, fmt.Sprintf("%s *out%d", inner.typeFor(result), i))
	}
	// A call spills every vector register.
	const short = 30
	inline := map[bool]string{true: "__attribute__((always_inline)) "}[len(slices.Collect(ir.Statements(fn.Body))) <= short && len(form.Calls) == 0]
	inner.open(fmt.Sprintf("XK_FUNC %sint %s(%s, %s mask, xk_thread *thread)", inline, w.forms[form], strings.Join(params, ", "), w.typeOf(ir.Bool)))
	inner.takeVariables(fn.Variables)
	inner.list(fn.Body)
	for i, result := range fn.Results {
		inner.line("*out%d = %s;", i, inner.valueFor(inner.Varies(result), result))
	}
	inner.line("return 0;")
	w.forms[form] = inner.close(w.forms[form])
	return w.forms[form]
}

// list writes statements that some lane runs, unless they are harmless.
func (w *laneWriter) list(body []ir.Stmt) {
	for i, s := range body {
		if w.step(s); w.Leaves(s) != nil && i+1 < len(body) {
			w.guarded(body[i+1:])
			return
		}
	}
}

// guarded writes statements that no lane may run.
func (w *laneWriter) guarded(body []ir.Stmt) {
	if harmless(body) {
		w.line("{")
	} else {
		w.line("if (XK_ANY(mask)) {")
	}
	w.enclose(body)
}

func (w *laneWriter) enclose(body []ir.Stmt) {
	w.depth++
	w.list(body)
	w.depth--
	w.line("}")
}

// harmless reports whether body is short, and does nothing but compute.
func harmless(body []ir.Stmt) bool {
	const short = 12
	work := 0
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Assign, *ir.If, *ir.Block, *ir.Exit:
		case *ir.Check:
			if s.Site != nil { // Any other only costs time if it fails for nothing.
				return false
			}
		default:
			return false
		}
		ir.VisitOperands(s, func(e ir.Expr) {
			if op, ok := e.(*ir.Op); ok {
				work += max(2*op.Code.Info().Cost, 1)
			} else if _, load := e.(*ir.Load); load {
				work += short + 1
			}
		})
	}
	return work <= short
}

func (w *laneWriter) step(s ir.Stmt) {
	if outer := w.source; s.Line().Number != 0 {
		w.source = *s.Line()
		defer func() { w.source = outer }()
	}
	switch s := s.(type) {
	case *ir.Assign:
		w.assign(s)
	case *ir.Declare:
		w.interleavedArray(s)
	case *ir.Store:
		w.storeLanes(s)
	case *ir.Move:
		to, bytes := w.element(s.To, s.ToIndex), fmt.Sprintf("%s * %d", w.operand(s.Count), s.To.T.Size()*w.Width)
		if s.From == nil {
			w.line("if (%s > 0) __builtin_memset(&%s, 0, %[1]s);", bytes, to)
		} else {
			w.line("if (%s > 0) xk_move(&%s, &%s, %[1]s);", bytes, to, w.element(s.From, s.FromIndex))
		}
	case *ir.Check:
		w.giveUpIf(ir.New(ir.Ge, ir.To(ir.U64, s.Index), ir.To(ir.U64, s.Limit)))
	case *ir.Call:
		w.callLanes(s)
	case *ir.If:
		w.branchLanes(s)
	case *ir.Block:
		if w.Parting[s.Label] {
			w.gone[s.Label] = w.locals.take("gone")
			w.line("%s %s = {0};", w.typeOf(ir.Bool), w.gone[s.Label])
		}
		w.line("{")
		if w.enclose(s.Body); w.Parting[s.Label] {
			w.line("mask |= %s;", w.gone[s.Label])
		}
		w.label(s.Label)
	case *ir.Exit:
		if w.Parting[s.Label] {
			w.line("%s |= mask; mask = (%s){0};", w.gone[s.Label], w.typeOf(ir.Bool))
		} else {
			w.line("%s", w.exit(s.Label)[0])
		}
	case *ir.For, *ir.Loop:
		w.loopLanes(s)
	default:
		w.statement(s)
	}
}

func (w *laneWriter) assign(a *ir.Assign) {
	switch {
	case !w.Varies(a.Var):
		w.statement(a)
	case a.Define:
		value := w.formula(a.Value)
		w.line("%s %s = %s;", w.typeOf(a.Var.T), w.declare(a.Var), value)
	case w.Masked[a]:
		w.line("%s = %s;", w.vars[a.Var], w.blend(a.Var.T, "mask", w.vector(a.Value), w.vars[a.Var]))
	default:
		w.line("%s = %s;", w.vars[a.Var], w.formula(a.Value))
	}
}

func (w *laneWriter) interleavedArray(d *ir.Declare) {
	t, name := elementType(d.Var.T), w.declare(d.Var)
	if d.InArena {
		w.line("%s *%s = xk_%s(thread, %s, %d);", t, name, map[bool]string{false: "take", true: "reserve"}[d.Junk], w.expr(d.Var.Extent), d.Var.T.Size()*w.Width)
		w.line("if (XK_UNLIKELY(!%s)) return 1;", name)
		return
	}
	w.line("%s %s[%d] __attribute__((aligned(32)))%s;", t, name, max(int(d.Var.Extent.(ir.Const).Bits), 1)*w.Width, map[bool]string{false: " = {0}"}[d.Junk])
}

func (w *laneWriter) giveUpIf(cond ir.Expr) {
	if w.Varies(cond) {
		w.line("if (XK_UNLIKELY(XK_ANY(mask & %s))) return 1;", w.vector(cond))
	} else if cond != ir.False {
		w.line("if (XK_UNLIKELY(%s)) return 1;", w.expr(cond))
	}
}

func (w *laneWriter) callLanes(call *ir.Call) {
	form := w.Calls[call]
	if form == nil {
		w.statement(call)
		return
	}
	var args []string
	for i, arg := range call.Args {
		args = append(args, w.valueFor(form.Varies(form.Func.Params[i]), arg))
	}
	for _, result := range call.Results {
		w.line("%s %s;", w.typeFor(result), w.declare(result))
		args = append(args, "&"+w.vars[result])
	}
	w.line("if (XK_UNLIKELY(%s(%s, mask, thread))) return 1;", w.function(form), strings.Join(args, ", "))
}

func (w *laneWriter) branchLanes(s *ir.If) {
	switch {
	case s.Rare || lanes.Fails(s.Then):
		w.giveUpIf(s.Cond)
		w.line("{")
		w.enclose(s.Else)
	case !w.Varies(s.Cond):
		w.line("if (%s) {", w.expr(s.Cond))
		if w.enclose(s.Then); len(s.Else) > 0 {
			w.line("else {")
			w.enclose(s.Else)
		}
	default:
		cond := w.temporary(ir.Bool, w.formula(s.Cond))
		before := w.temporary(ir.Bool, "mask")
		w.line("mask &= %s;", cond)
		w.guarded(s.Then)
		after := "mask = " + before
		if w.Leaves(s) != nil {
			after = "mask |= " + w.temporary(ir.Bool, "mask")
		}
		if len(s.Else) > 0 || w.Leaves(s) != nil {
			w.line("mask = %s & ~%s;", before, cond)
		}
		if len(s.Else) > 0 {
			w.guarded(s.Else)
		}
		w.line("%s;", after)
	}
}

func (w *laneWriter) loopLanes(s ir.Stmt) {
	polls := false
	if loop, ok := s.(*ir.For); ok {
		const short = 4
		if len(loop.Body) <= short && !ir.Contains(loop.Body, func(s ir.Stmt) bool { _, call := s.(*ir.Call); return call || ir.Bodies(s) != nil }) {
			w.line(`_Pragma("GCC unroll 4")`)
		}
		w.line("for (i64 %s = %s; %[1]s < %[3]s; %[1]s++) {", w.declare(loop.Var), w.expr(loop.Lo), w.operand(loop.Hi))
		polls = loop.Polls
	} else {
		w.line("for (;;) {")
		polls = s.(*ir.Loop).Polls
	}
	if polls {
		w.line("XK_POLL();")
	}
	w.line("{")
	if w.enclose(*ir.Bodies(s)[0]); w.Leaves(s) != nil {
		w.line("if (!XK_ANY(mask)) break;")
	}
	w.line("}")
}
