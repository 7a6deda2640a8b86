package lower

import (
	"go/ast"
	"math"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// native translates a call of a function that [check.CalleeOf] calls native.
func (f *frame) native(name string, call *ast.CallExpr) value {
	switch name {
	case "len":
		return value{f.place(call.Args[0]).len()}
	case "cap":
		p := f.place(call.Args[0])
		if p.kind == array {
			return value{p.len()}
		}
		return value{p.at[sliceCap]}
	case "kernel.is32":
		return value{ir.Truth(f.typeArgsOf(call, check.Callee{})[0].t == ir.F32)}
	case "kernel.AtomicAdd":
		return f.atomic(ir.Add, call)
	case "kernel.AtomicMin":
		return f.atomic(ir.Min, call)
	case "kernel.AtomicMax":
		return f.atomic(ir.Max, call)
	}
	var args value
	for _, arg := range call.Args {
		args = append(args, f.value(arg)...)
	}
	switch name {
	case "min", "max":
		result := args[0]
		for _, arg := range args[1:] {
			result = ir.New(ir.Code(name), result, arg)
		}
		return value{result}
	case "copy":
		to, from := args[:sliceCap+1], args[sliceCap+1:]
		count := f.freeze("count", ir.New(ir.Min, to[sliceLen], from[sliceLen]))
		f.move(to, from, count, call)
		return value{count}
	case "clear":
		f.move(args, nil, args[sliceLen], call)
		return nil
	case "kernel.rare":
		return args
	}
	pkg, name, _ := strings.Cut(name, ".")
	if pkg == "bits" {
		return f.bitsFunction(strings.TrimRight(name, "0123456789"), args)
	}
	return value{f.mathFunction(name, args)}
}

func (f *frame) atomic(code ir.Code, call *ast.CallExpr) value {
	element := f.place(check.AtomicElement(call)).at[0].(*ir.Load)
	old := &ir.Var{Name: "old", T: element.Type()}
	f.emit(&ir.Store{Base: element.Base, Index: element.Index, Value: f.scalar(call.Args[1]), Atomic: code, Old: old, Pos: f.Position(call.Pos())})
	f.inexact = f.inexact || code == ir.Add && old.T.IsFloat()
	return value{old}
}

// move copies count elements, or clears them if from is nil. A few are moved singly, which vectorizes.
func (f *frame) move(to, from value, count ir.Expr, call *ast.CallExpr) {
	const few = 16
	base := to[sliceBase].(*ir.Var)
	if n, ok := count.(ir.Const); ok && n.Bits <= few {
		s := &shape{kind: array, element: scalarShape(base.T), length: int(n.Bits)}
		elements := s.zero()
		if from != nil {
			elements = f.freezeAll(place{s, []ir.Expr{&ir.Load{Base: from[sliceBase].(*ir.Var), Index: from[sliceOffset]}}}.read())
		}
		f.write(place{s, []ir.Expr{&ir.Load{Base: base, Index: f.freeze("at", to[sliceOffset])}}}, elements, call.Pos())
		return
	}
	move := &ir.Move{To: base, ToIndex: to[sliceOffset], FromIndex: ir.Index(0), Count: count, Pos: f.Position(call.Pos())}
	if from != nil {
		move.From, move.FromIndex = from[sliceBase].(*ir.Var), from[sliceOffset]
	}
	f.emit(move)
}

func (f *frame) mathFunction(name string, args value) ir.Expr {
	infinity := func(sign int) ir.Expr { return ir.Float(ir.F64, math.Inf(sign)) }
	if name == "NaN" {
		return ir.Float(ir.F64, math.NaN())
	}
	x := args[0]
	switch name {
	case "Inf":
		return ir.New(ir.Select, ir.New(ir.Ge, x, ir.Index(0)), infinity(1), infinity(-1))
	case "Float32bits", "Float64bits":
		return ir.Reinterpret(x.Type().Unsigned(), x)
	case "Float32frombits":
		return ir.Reinterpret(ir.F32, x)
	case "Float64frombits":
		return ir.Reinterpret(ir.F64, x)
	case "IsNaN":
		x = f.share(narrowed(x))
		return ir.New(ir.Ne, x, x)
	case "IsInf":
		x, sign := f.share(narrowed(x)), f.share(args[1])
		is := func(order ir.Code, limit ir.Expr) ir.Expr {
			return ir.New(ir.And, ir.New(order, sign, ir.Index(0)), ir.New(ir.Eq, x, ir.To(x.Type(), limit)))
		}
		return ir.New(ir.Or, is(ir.Ge, infinity(1)), is(ir.Le, infinity(-1)))
	case "Signbit":
		x = narrowed(x)
		return ir.New(ir.Lt, ir.Reinterpret(x.Type().Signed(), x), ir.Zero(x.Type().Signed()))
	case "Min", "Max":
		// Unlike the built-in functions, these prefer an infinity to NaN.
		x, y, limit := f.share(x), f.share(args[1]), infinity(1)
		if name == "Min" {
			limit = infinity(-1)
		}
		return ir.New(ir.Select, ir.New(ir.Or, ir.New(ir.Eq, x, limit), ir.New(ir.Eq, y, limit)), limit, ir.New(ir.Code(strings.ToLower(name)), x, y))
	case "RoundToEven":
		name = "rint"
	}
	code := ir.Code(strings.ToLower(name))
	if len(args) == 1 && name != "Sqrt" {
		return ir.To(x.Type(), ir.New(code, narrowed(x)))
	}
	return ir.New(code, args...)
}

// narrowed returns the float32 that x was widened from, if it was, and else x. A float32 fills half as
// much of a vector.
func narrowed(x ir.Expr) ir.Expr {
	if widening := ir.As(x, ir.Convert); widening != nil && widening.Args[0].Type() == ir.F32 {
		return widening.Args[0]
	}
	return x
}

func (f *frame) bitsFunction(name string, args value) value {
	for i := range args {
		args[i] = f.share(args[i])
	}
	x := args[0]
	t := x.Type()
	bits := int64(t.Bits())
	// count applies one of the prelude's functions, which take 32 or 64 bits.
	count := func(code ir.Code, x ir.Expr) ir.Expr { return ir.To(ir.I64, ir.New(code, ir.To(max(t, ir.U32), x))) }
	right := func(x ir.Expr, n int64) ir.Expr { return shift(ir.Shr, x, ir.Int(ir.U64, n)) }
	switch name {
	case "OnesCount":
		return value{count("ones", x)}
	case "Len":
		return value{count("length", x)}
	case "LeadingZeros":
		return value{ir.New(ir.Sub, ir.Int(ir.I64, bits), count("length", x))}
	case "TrailingZeros":
		return value{ir.New(ir.Min, ir.Int(ir.I64, bits), count("trailing", x))}
	case "RotateLeft":
		n := ir.New(ir.And, ir.To(t, args[1]), ir.Int(t, bits-1))
		return value{ir.New(ir.Or, ir.New(ir.Shl, x, n), ir.New(ir.Shr, x, ir.New(ir.Sub, ir.Int(t, bits), n)))}
	case "Reverse", "ReverseBytes":
		return value{ir.To(t, right(ir.New(ir.Code(strings.ToLower(name)), ir.To(ir.U64, x)), 64-bits))}
	case "Mul":
		high := ir.New("mulhi", x, args[1])
		if t == ir.U32 {
			high = ir.To(t, right(ir.New(ir.Mul, ir.To(ir.U64, x), ir.To(ir.U64, args[1])), 32))
		}
		return value{high, ir.New(ir.Mul, x, args[1])}
	}
	// Add or Sub: the carry is there if either of the two steps wraps.
	code, wrapped := ir.Add, ir.Lt
	if name == "Sub" {
		code, wrapped = ir.Sub, ir.Gt
	}
	partial := f.freeze("t", ir.New(code, x, args[1]))
	result := f.freeze("t", ir.New(code, partial, args[2]))
	return value{result, ir.To(t, ir.New(ir.Or, ir.New(wrapped, partial, x), ir.New(wrapped, result, partial)))}
}
