package cwrite

import (
	"fmt"
	"go/token"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lanes"
)

const registerBytes = 32

// vectorTypes declares those that a laneWriter names.
func vectorTypes() (text string) {
	for t := ir.I8; t <= ir.F64; t++ {
		text += fmt.Sprintf("XK_LANES_OF(%v); ", t)
	}
	return strings.TrimSpace(text) + "\n"
}

// typeOf returns the vector of a type. A lane of a Bool is all ones or all zeros, and the vector fills a register.
func (w *laneWriter) typeOf(t ir.Type) string {
	if t == ir.Bool {
		t = map[int]ir.Type{4: ir.I64, 8: ir.I32}[w.Width]
	}
	return fmt.Sprintf("v%d%v", w.Width, t)
}

func (w *laneWriter) bytesOf(t ir.Type) int {
	if t == ir.Bool {
		return registerBytes
	}
	return t.Size() * w.Width
}

func (w *laneWriter) temporary(t ir.Type, value string) string {
	name := w.locals.take("v")
	w.line("%s %s = %s;", w.typeOf(t), name, value)
	return name
}

// named returns a variable that holds e, so that e can be used twice.
func (w *laneWriter) named(e ir.Expr) ir.Expr {
	if _, ok := e.(*ir.Var); ok || !w.Varies(e) {
		return e
	}
	v := &ir.Var{T: e.Type()}
	w.vars[v] = w.vector(e)
	w.Vary(v)
	return v
}

// vector returns e's value in all lanes, as a name or a constant. It writes what that takes.
func (w *laneWriter) vector(e ir.Expr) string {
	value := w.formula(e)
	if _, constant := e.(ir.Const); constant {
		return "(" + value + ")"
	}
	if token.IsIdentifier(value) {
		return value
	}
	return w.temporary(e.Type(), value)
}

// formula is like vector, but leaves the last operation to a caller that uses it once, and at once.
func (w *laneWriter) formula(e ir.Expr) string {
	if !w.Varies(e) {
		return w.broadcast(e.Type(), w.operand(e))
	}
	switch e := e.(type) {
	case *ir.Load:
		return w.loadLanes(e)
	case *ir.Op:
		return w.operate(ir.WithChildren(e, w.named).(*ir.Op))
	}
	return w.expr(e)
}

func (w *laneWriter) broadcast(t ir.Type, scalar string) string {
	if t == ir.Bool {
		return fmt.Sprintf("(%s){0} - (%s ? 1 : 0)", w.typeOf(t), scalar)
	}
	return fmt.Sprintf("(%v)%s - (%s){0}", t, scalar, w.typeOf(t))
}

// each returns a vector with what lane gives for each.
func (w *laneWriter) each(t ir.Type, lane func(i int) string) string {
	values := make([]string, w.Width)
	for i := range values {
		if values[i] = lane(i); t == ir.Bool {
			values[i] = "(" + values[i] + ") ? -1 : 0"
		}
	}
	return fmt.Sprintf("(%s){%s}", w.typeOf(t), strings.Join(values, ", "))
}

func (w *laneWriter) convert(to ir.Type, value string) string {
	return fmt.Sprintf("__builtin_convertvector(%s, %s)", value, w.typeOf(to))
}

func (w *laneWriter) blend(t ir.Type, mask, yes, no string) string {
	if w.bytesOf(t) == registerBytes {
		return fmt.Sprintf("(%s)XK_BLEND(%s, %s, %s)", w.typeOf(t), mask, yes, no)
	}
	bits := w.temporary(t.Signed(), w.convert(t.Signed(), mask))
	return fmt.Sprintf("(%s)((%s & (%s)%s) | (~%[2]s & (%[3]s)%[5]s))", w.typeOf(t), bits, w.typeOf(t.Signed()), yes, no)
}

// whole returns an element of interleaved memory in all lanes, as memory holds it.
func (w *laneWriter) whole(base *ir.Var, index ir.Expr) string {
	return fmt.Sprintf("*(v%d%s *)&%s", w.Width, elementType(base.T), w.element(base, index))
}

func (w *laneWriter) fromMemory(t ir.Type, stored string) string {
	if t == ir.Bool {
		return w.convert(t, "("+stored+") != 0")
	}
	return stored
}

// indices returns each lane's index, with 0 in those that do not run.
func (w *laneWriter) indices(index ir.Expr) string {
	return w.temporary(ir.I64, w.vector(index)+" & "+w.convert(ir.I64, "mask"))
}

func (w *laneWriter) loadLanes(l *ir.Load) string {
	t, rows := l.Type(), w.rows[l.Base]
	if w.Varies(l.Index) {
		at := w.indices(l.Index)
		return w.each(t, func(i int) string {
			switch {
			case w.Interleaved(l.Base):
				return fmt.Sprintf("%s[%s[%d] * %d + %[3]d]", w.expr(l.Base), at, i, w.Width)
			case rows != "":
				return fmt.Sprintf("%s[%s[%d] + xk_min_i64(%[3]d, count - 1) * %s]", rows, at, i, w.steps[l.Base])
			}
			return fmt.Sprintf("%s[%s[%d]]", w.expr(l.Base), at, i)
		})
	}
	if w.Interleaved(l.Base) {
		return w.fromMemory(t, w.whole(l.Base, l.Index))
	}
	index := w.operand(l.Index)
	own := fmt.Sprintf("*(v%d%s *)&%s[%s * %[1]d]", w.Width, elementType(t), w.vars[l.Base], index)
	value := w.locals.take("v")
	w.line("%s %s; if (%s) %[2]s = %[4]s; else %[2]s = %[5]s;", w.typeOf(t), value, w.steps[l.Base], w.fromMemory(t, own), w.broadcast(t, rows+"["+index+"]"))
	return value
}

func (w *laneWriter) storeLanes(s *ir.Store) {
	t := s.Base.T
	if t == ir.Addr { // It is the same in all lanes, and only the first has it.
		w.statement(s)
		return
	}
	value := w.vector(s.Value)
	if w.Varies(s.Index) {
		w.line("for (int lane = 0; lane < %d; lane++) if (mask[lane]) %s[%s[lane] * %[1]d + lane] = %[4]s[lane]%[5]s;",
			w.Width, w.expr(s.Base), w.vector(s.Index), value, map[bool]string{true: " & 1"}[t == ir.Bool])
		return
	}
	element := w.whole(s.Base, s.Index)
	if w.Masked[s] {
		value = w.blend(t, "mask", value, w.temporary(t, w.fromMemory(t, element)))
	}
	if t == ir.Bool {
		value = w.convert(ir.U8, value) + " & 1"
	}
	w.line("%s = %s;", element, value)
}

// operate takes an operation whose varying arguments are variables.
func (w *laneWriter) operate(op *ir.Op) string {
	t, from := op.T, op.Args[0].Type()
	if expanded := expand(op); expanded != nil {
		return w.formula(expanded)
	}
	instruction := map[ir.Code]string{ir.Sqrt: "vsqrtp%s", ir.Rint: "vroundp%s $8,", ir.Floor: "vroundp%s $9,", ir.Ceil: "vroundp%s $10,", ir.Trunc: "vroundp%s $11,"}[op.Code]
	fused := op.Code == ir.FMA || op.Code == ir.MulAdd
	if lanes.OneByOne(op) || (instruction != "" || fused) && w.bytesOf(t) > registerBytes {
		return w.each(t, func(i int) string {
			return w.expr(ir.WithChildren(op, func(arg ir.Expr) ir.Expr {
				if !w.Varies(arg) {
					return arg
				}
				lane := &ir.Var{T: arg.Type()}
				w.vars[lane] = fmt.Sprintf("%s[%d]", w.expr(arg), i)
				return lane
			}))
		})
	}
	if op.Code == ir.Shl || op.Code == ir.Shr {
		in := map[ir.Code]ir.Type{ir.Shl: t.Unsigned(), ir.Shr: t}[op.Code]
		return fmt.Sprintf("(%s)((%s)%s %s %d)", w.typeOf(t), w.typeOf(in), w.vector(op.Args[0]), op.Code.Info().Infix, op.Args[1].(ir.Const).Bits)
	}
	args := make([]string, len(op.Args))
	for i, arg := range op.Args {
		args[i] = w.vector(arg)
	}
	suffix, infix := map[ir.Type]string{ir.F32: "s", ir.F64: "d"}[t], op.Code.Info().Infix
	switch {
	case instruction != "":
		return fmt.Sprintf("XK_UNARY(%q, %s)", fmt.Sprintf(instruction, suffix), args[0])
	case fused:
		return fmt.Sprintf("XK_FUSED(%q, %s)", suffix, strings.Join(args, ", "))
	case op.Code == ir.Rsqrt:
		return fmt.Sprintf("XK_RSQRT(%d, %s)", w.Width, args[0])
	case op.Code == ir.Select:
		return w.blend(t, args[0], args[1], args[2])
	case op.Code == ir.Scale && w.bytesOf(t) == registerBytes:
		return fmt.Sprintf("(%s)((%s)(%s * %s) & (%[2]s)(%[3]s != 0))", w.typeOf(t), w.typeOf(t.Signed()), args[0], args[1])
	case op.Code == ir.Scale:
		return w.vector(ir.New(ir.Select, ir.New(ir.Eq, op.Args[0], ir.Zero(t)), ir.Zero(t), ir.New(ir.Mul, op.Args...)))
	case op.Code == ir.Convert:
		return w.convert(t, args[0])
	case op.Code == ir.Bitcast:
		return fmt.Sprintf("(%s)%s", w.typeOf(t), args[0])
	case op.Code == ir.Not:
		return "~" + args[0]
	case t == ir.Bool && w.bytesOf(from) > registerBytes:
		return fmt.Sprintf("XK_HALVES(%v, %s, %s, %s)", from, args[0], infix, args[1])
	case t == ir.Bool && from != ir.Bool:
		return w.convert(t, args[0]+" "+infix+" "+args[1])
	case t.IsInteger() && op.Code == ir.Neg:
		return fmt.Sprintf("(%s)-(%s)%s", w.typeOf(t), w.typeOf(t.Unsigned()), args[0])
	case t.IsInteger():
		return fmt.Sprintf("(%s)((%s)%s %s (%[2]s)%[5]s)", w.typeOf(t), w.typeOf(t.Unsigned()), args[0], infix, args[1])
	case op.Code == ir.Neg:
		return "-" + args[0]
	}
	return fmt.Sprintf("(%s)(%s %s %s)", w.typeOf(t), args[0], infix, args[1])
}

// expand returns an operation in terms of simpler ones, as common.h has it, or nil.
func expand(op *ir.Op) ir.Expr {
	t, x, y := op.T, op.Args[0], op.Args[len(op.Args)-1]
	bits := func(e ir.Expr) ir.Expr { return ir.Reinterpret(t.Signed(), e) }
	sign := ir.Identity(ir.Max, t.Signed())
	switch {
	case op.Code == ir.Abs:
		return ir.Reinterpret(t, ir.New(ir.And, bits(x), ir.New(ir.Not, sign)))
	case op.Code == ir.Copysign:
		return ir.Reinterpret(t, ir.New(ir.Or, ir.New(ir.And, bits(x), ir.New(ir.Not, sign)), ir.New(ir.And, bits(y), sign)))
	case op.Code == ir.Round:
		underHalf := ir.Reinterpret(t, ir.New(ir.Sub, bits(ir.Float(t, 0.5)), ir.Int(t.Signed(), 1)))
		return ir.New(ir.Trunc, ir.New(ir.Add, x, ir.Reinterpret(t, ir.New(ir.Or, bits(underHalf), ir.New(ir.And, bits(x), sign)))))
	case op.Code == ir.Min && t.IsFloat():
		return ir.Reinterpret(t, ir.New(ir.Or, bits(ir.New(ir.Select, ir.New(ir.Lt, x, y), x, y)), bits(ir.New(ir.Select, ir.New(ir.Lt, y, x), y, x))))
	case op.Code == ir.Max && t.IsFloat():
		return ir.New(ir.Neg, ir.New(ir.Min, ir.New(ir.Neg, x), ir.New(ir.Neg, y)))
	case op.Code == ir.Min:
		return ir.New(ir.Select, ir.New(ir.Lt, x, y), x, y)
	case op.Code == ir.Max:
		return ir.New(ir.Select, ir.New(ir.Gt, x, y), x, y)
	}
	return nil
}
