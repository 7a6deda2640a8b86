package cwrite

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

func (w *writer) expr(e ir.Expr) string {
	text, _ := w.format(e)
	return text
}

// operand returns e in parentheses, unless it binds as tightly as a cast.
func (w *writer) operand(e ir.Expr) string {
	text, tight := w.format(e)
	if tight {
		return text
	}
	return "(" + text + ")"
}

// index returns an I64 that is known not to be negative, so that its sign needs no cast.
func (w *writer) index(e ir.Expr) string {
	if op, ok := e.(*ir.Op); ok && wraps(op) {
		return w.unsigned(op)
	}
	return w.expr(e)
}

func (w *writer) element(base *ir.Var, index ir.Expr) string {
	if base.Kind == ir.Memory {
		return fmt.Sprintf("(*(%s *)%s)", elementType(base.T), w.operand(index))
	}
	if w.interleaved != nil && w.interleaved(base) {
		return fmt.Sprintf("%s[%s * %d]", w.expr(base), w.operand(index), w.width)
	}
	return w.expr(base) + "[" + w.index(index) + "]"
}

func (w *writer) format(e ir.Expr) (text string, tight bool) {
	switch e := e.(type) {
	case ir.Const:
		text = constant(e)
		return text, text[0] != '-'
	case *ir.Var:
		if e.Kind == ir.Table {
			return w.table(e), true
		}
		return w.vars[e], true
	case *ir.Load:
		if text = w.element(e.Base, e.Index); e.Type() == ir.Bool {
			return text + " != 0", false
		}
		return text, true
	}
	return w.operation(e.(*ir.Op))
}

func constant(c ir.Const) string {
	switch {
	case c.T == ir.Bool:
		return strconv.FormatBool(c == ir.True)
	case !c.Finite() && c.T == ir.F32:
		return fmt.Sprintf("xk_frombits_f32(%#xu)", math.Float32bits(float32(c.Float())))
	case !c.Finite():
		return fmt.Sprintf("xk_frombits_f64(%#xull)", c.Bits)
	case c.T.IsFloat():
		text := strconv.FormatFloat(c.Float(), 'g', -1, c.T.Bits())
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		if c.T == ir.F32 {
			text += "f"
		}
		return text
	case c.T == ir.U32 || c.T == ir.U64 || c.T == ir.Addr:
		text := strconv.FormatUint(c.Bits, 10)
		if c.Bits > math.MaxUint16 {
			text = fmt.Sprintf("%#x", c.Bits)
		}
		return text + map[ir.Type]string{ir.U32: "u", ir.U64: "ull", ir.Addr: "ull"}[c.T]
	case c.Int() == math.MinInt64:
		return "(-9223372036854775807ll - 1)"
	case c.Int() == math.MinInt32 && c.T == ir.I32:
		return "(-2147483647 - 1)"
	}
	return strconv.FormatInt(c.Int(), 10)
}

// wraps reports whether op can overflow a type that C computes in with a sign.
func wraps(op *ir.Op) bool {
	if !op.T.IsInteger() || op.Exact || op.T == ir.U32 || op.T == ir.U64 {
		return false
	}
	count, constantCount := op.Args[len(op.Args)-1].(ir.Const)
	return op.Code == ir.Add || op.Code == ir.Sub || op.Code == ir.Mul || op.Code == ir.Neg ||
		op.Code == ir.Shl && constantCount && count.Bits < uint64(op.T.Bits())
}

// unsigned returns an operation that wraps, computed without a sign.
func (w *writer) unsigned(op *ir.Op) string {
	args := make([]string, len(op.Args))
	for i, arg := range op.Args {
		c, isConstant := arg.(ir.Const)
		switch inner, _ := arg.(*ir.Op); {
		case inner != nil && wraps(inner):
			args[i] = "(" + w.unsigned(inner) + ")"
		case i > 0 && isConstant && c.Bits <= math.MaxInt32:
			args[i] = strconv.FormatUint(c.Bits, 10)
		default:
			args[i] = fmt.Sprintf("(%v)%s", max(op.T.Unsigned(), ir.U32), w.operand(arg))
		}
	}
	if op.Code == ir.Neg {
		return "0 - " + args[0]
	}
	return strings.Join(args, " "+op.Code.Info().Infix+" ")
}

func (w *writer) operation(op *ir.Op) (text string, tight bool) {
	if wraps(op) {
		return fmt.Sprintf("(%v)(%s)", op.T, w.unsigned(op)), true
	}
	switch op.Code {
	case ir.Convert:
		return w.conversion(op.T, op.Args[0]), true
	case ir.Bitcast:
		return w.bitcast(op.T, op.Args[0]), true
	case ir.Select:
		return fmt.Sprintf("%s ? %s : %s", w.operand(op.Args[0]), w.operand(op.Args[1]), w.operand(op.Args[2])), false
	case ir.Address:
		return w.advance("(addr)"+w.operand(op.Args[0]), op.Args[1], int64(op.Args[0].Type().Size()))
	case ir.Offset:
		return w.advance(w.operand(op.Args[0]), op.Args[1], 1)
	case ir.Element:
		return w.advance(w.operand(op.Args[0]), op.Args[1], op.Args[2].(ir.Const).Int())
	case ir.IsNil:
		return w.operand(op.Args[0]) + " == 0", false
	case ir.Mul:
		if op.T.IsFloat() {
			return "XK_ROUND(" + w.infix("*", op.Args) + ")", true
		}
	case ir.Neg:
		return "-" + w.operand(op.Args[0]), false
	case ir.Not:
		if op.T == ir.Bool {
			return "!" + w.operand(op.Args[0]), false
		}
		return fmt.Sprintf("(%v)~%s", op.T, w.operand(op.Args[0])), true
	case ir.Min, ir.Max:
		return w.extreme(op), true
	case ir.Shl, ir.Shr:
		if count, ok := op.Args[1].(ir.Const); ok && count.Bits < uint64(op.T.Bits()) {
			return fmt.Sprintf("(%v)%s %s %d", op.T, w.operand(op.Args[0]), op.Code.Info().Infix, count.Bits), false
		}
		return w.helper(op.Code, op.Args...), true
	case ir.Div, ir.Rem:
		if divisor, ok := op.Args[1].(ir.Const); op.T.IsInteger() && (!ok || divisor.Int() <= 0) {
			return w.helper(op.Code, op.Args...), true
		}
	case ir.And, ir.Or:
		// Vectors want no branch.
		if op.T == ir.Bool && !w.inVector {
			return w.infix(strings.Repeat(op.Code.Info().Infix, 2), op.Args), false
		}
	}
	if operator := op.Code.Info().Infix; operator != "" {
		return w.infix(operator, op.Args), false
	}
	return w.helper(op.Code, op.Args...), true
}

func (w *writer) advance(address string, count ir.Expr, size int64) (text string, tight bool) {
	if count == ir.Index(0) {
		return address, true
	}
	return fmt.Sprintf("%s + (u64)%s * %d", address, w.operand(count), size*int64(max(w.width, 1))), false
}

func (w *writer) infix(operator string, args []ir.Expr) string {
	return w.operand(args[0]) + " " + operator + " " + w.operand(args[1])
}

func (w *writer) call(name string, args ...ir.Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = w.expr(arg)
	}
	return name + "(" + strings.Join(texts, ", ") + ")"
}

// helper calls the prelude's function for the type of the first argument.
func (w *writer) helper(name ir.Code, args ...ir.Expr) string {
	return w.call(fmt.Sprintf("xk_%s_%v", name, args[0].Type()), args...)
}

func (w *writer) extreme(op *ir.Op) string {
	for i, arg := range op.Args {
		if bound, ok := arg.(ir.Const); ok && op.T.IsFloat() && bound.Finite() && bound.Bits != 1<<63 {
			return w.helper(map[ir.Code]ir.Code{ir.Min: "atmost", ir.Max: "atleast"}[op.Code], op.Args[1-i], bound)
		}
	}
	return w.helper(op.Code, op.Args...)
}

func (w *writer) conversion(t ir.Type, x ir.Expr) string {
	if !x.Type().IsFloat() || t.IsFloat() {
		return fmt.Sprintf("(%v)%s", t, w.operand(x))
	}
	// On amd64, Go converts to a type that the processor has, and keeps the low bits.
	through := ir.I32
	switch t {
	case ir.I64, ir.U32:
		through = ir.I64
	case ir.U64:
		through = ir.U64
	}
	text := w.helper(ir.Code(through.String()), x)
	if through == t {
		return text
	}
	return fmt.Sprintf("(%v)%s", t, text)
}

func (w *writer) bitcast(t ir.Type, x ir.Expr) string {
	switch {
	case t.IsFloat():
		return w.call("xk_frombits_"+t.String(), x)
	case !x.Type().IsFloat():
		return w.conversion(t, x)
	case t.IsSigned():
		return fmt.Sprintf("(%v)%s", t, w.helper("bits", x))
	}
	return w.helper("bits", x)
}
