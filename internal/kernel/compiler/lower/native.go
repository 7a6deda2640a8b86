package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

var (
	exactMath = []string{"Sqrt", "FMA", "Abs", "Copysign", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"}
	otherMath = []string{"Float32bits", "Float32frombits", "Float64bits", "Float64frombits", "Inf", "NaN", "IsNaN", "IsInf", "Signbit", "Min", "Max"}
	bitsNames = regexp.MustCompile(`^((OnesCount|LeadingZeros|TrailingZeros|Len|RotateLeft|Reverse|ReverseBytes)(8|16|32|64)?|(Add|Sub|Mul)(32|64)?)$`)
	atomics   = map[string]ir.Code{"AtomicAdd": ir.Add, "AtomicMin": ir.Min, "AtomicMax": ir.Max}
)

// special translates the calls whose arguments compiled code does not evaluate, or does not put in boxes.
func (f *frame) special(c *callee, call *ast.CallExpr) (results []value, ok bool) {
	switch name := c.FullName(); {
	case name == "fmt.Errorf" || name == source.Errorf || name == "errors.New" && !f.initializer:
		for _, arg := range call.Args {
			if f.changesMemory(arg) {
				f.hoist(arg)
			}
		}
		return []value{{opaqueError, ir.Nil}}, true
	case strings.HasPrefix(name, "fmt.Sprint"):
		f.leaveToGo(ir.True, name)
		return []value{f.text("")}, true
	case strings.HasPrefix(name, "sort.Slice") && len(call.Args) == 2 && f.shapeOfExpr(call.Args[0]).kind == slice:
		f.hoist(call.Args...)
		typed := callee{f.Support(c.Name()), []types.Type{f.shapeOfExpr(call.Args[0]).element().goType}}
		return f.invoke(typed, []value{f.value(call.Args[0]), f.valueAs(call.Args[1], f.shapeOf(c.Signature().Params().At(1).Type()))}, call.Pos()), true
	case name == "errors.Is":
		*c = callee{Func: f.Support("Is")}
	}
	return nil, false
}

// changesMemory is canWrite for a part of an error's message. To word another error changes nothing.
func (f *frame) changesMemory(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return f.canWrite(e) && (!ok || nameOf(call.Fun) == nil || nameOf(call.Fun).Name != "Error" && nameOf(call.Fun).Name != "String")
}

// isRare reports whether a condition is marked as seldom true.
func (f *frame) isRare(cond ast.Expr) bool {
	call, ok := cond.(*ast.CallExpr)
	return ok && f.pkg.Own() && types.ExprString(call.Fun) == "rare"
}

// native translates a function that is an operation of the IR, or a few.
func (f *frame) native(c callee, values []value, pos token.Pos) (results []value, ok bool) {
	args := slices.Concat(values...)
	switch path, name := c.Pkg().Path(), c.Name(); {
	case c.Signature().Recv() != nil:
	case (path == "math" || path == source.KernelPath) && slices.Contains(exactMath, name), path == "math" && slices.Contains(otherMath, name):
		return []value{{f.mathFunction(name, args)}}, true
	case path == "math" && name == "Pow" && smallPower(args[1]) > 0:
		return []value{{f.power(args[0], smallPower(args[1]))}}, true
	case path == "math/bits" && bitsNames.MatchString(name):
		for _, result := range f.bitsFunction(strings.TrimRight(name, "0123456789"), args) {
			results = append(results, value{result})
		}
		return results, true
	case name == "rare" && f.pkg.Own():
		return values, true
	case path != source.KernelPath:
	case name == "is32":
		return []value{{ir.Truth(f.shapeOfConcrete(c.typeArgs[0]).unit == ir.F32)}}, true
	case atomics[name] != "":
		old := &ir.Var{Name: "old", T: args[1].Type()}
		address := f.follow(f.shapeOfConcrete(types.NewPointer(c.typeArgs[0])).holding(args[:1])).address
		base, index := ir.Locate(old.T, address)
		f.emit(&ir.Store{Base: base, Index: index, Value: args[1], Atomic: atomics[name], Old: old, Pos: f.Position(pos)})
		f.fn.Inexact = f.fn.Inexact || name == "AtomicAdd" && old.T.IsFloat()
		return []value{{old}}, true
	}
	return nil, false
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

// smallPower returns an exponent that is a small whole constant, and else 0.
func smallPower(exponent ir.Expr) int {
	const largest = 32
	if c, ok := exponent.(ir.Const); ok && c.Float() == math.Trunc(c.Float()) && math.Abs(c.Float()) <= largest {
		return int(c.Float())
	}
	return 0
}

// power multiplies in the order of math.Pow. That differs only in rounding a subnormal result once.
func (f *frame) power(x ir.Expr, n int) (product ir.Expr) {
	f.fn.Inexact = true
	for x = f.freeze("t", x); ; x = f.freeze("t", ir.New(ir.Mul, x, x)) {
		switch {
		case n&1 == 0:
		case product == nil:
			product = x
		default:
			product = f.freeze("t", ir.New(ir.Mul, product, x))
		}
		if n >>= 1; n == 0 {
			return product
		}
	}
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
		return value{count(ir.Ones, x)}
	case "Len":
		return value{count(ir.Length, x)}
	case "LeadingZeros":
		return value{ir.New(ir.Sub, ir.Int(ir.I64, bits), count(ir.Length, x))}
	case "TrailingZeros":
		return value{ir.New(ir.Min, ir.Int(ir.I64, bits), count(ir.Trailing, x))}
	case "RotateLeft":
		n := ir.New(ir.And, ir.To(t, args[1]), ir.Int(t, bits-1))
		return value{ir.New(ir.Or, ir.New(ir.Shl, x, n), ir.New(ir.Shr, x, ir.New(ir.Sub, ir.Int(t, bits), n)))}
	case "Reverse", "ReverseBytes":
		return value{ir.To(t, right(ir.New(ir.Code(strings.ToLower(name)), ir.To(ir.U64, x)), 64-bits))}
	case "Mul":
		high := ir.New(ir.MulHi, x, args[1])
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
