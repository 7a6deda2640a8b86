package ir

import (
	"fmt"
	"math"
	"math/bits"
)

// Code names an operation.
type Code string

// The operations. Integers wrap, a shift takes any count, and a division by zero gives junk.
const (
	Add      Code = "add"
	Sub      Code = "sub"
	Mul      Code = "mul"
	Div      Code = "div"
	Rem      Code = "rem"
	And      Code = "and"
	Or       Code = "or"
	Xor      Code = "xor"
	Shl      Code = "shl"
	Shr      Code = "shr"
	Eq       Code = "eq"
	Ne       Code = "ne"
	Lt       Code = "lt"
	Le       Code = "le"
	Gt       Code = "gt"
	Ge       Code = "ge"
	Neg      Code = "neg"
	Not      Code = "not" // of a Bool, or of each bit
	Select   Code = "select"
	Convert  Code = "convert"
	Bitcast  Code = "bitcast"
	Min      Code = "min"
	Max      Code = "max"
	MulAdd   Code = "muladd" // a*b + c, fused where that is faster
	FMA      Code = "fma"
	Sqrt     Code = "sqrt"
	Rsqrt    Code = "rsqrt" // 1/sqrt, from the processor's estimate where that is faster
	Abs      Code = "abs"
	Copysign Code = "copysign"
	Floor    Code = "floor"
	Ceil     Code = "ceil"
	Trunc    Code = "trunc"
	Round    Code = "round"
	Rint     Code = "rint"

	Ones         Code = "ones"
	Length       Code = "length"
	Trailing     Code = "trailing"
	MulHi        Code = "mulhi"
	Reverse      Code = "reverse"
	ReverseBytes Code = "reversebytes"

	Scale Code = "scale" // a tangent times a factor, which is 0 if the tangent is
	// These three stand between a function and its rule, until derivatives are taken.
	Hold    Code = "hold"    // its argument, with no derivative
	Tangent Code = "tangent" // zero, with its argument's derivative
	Join    Code = "join"    // its first argument, with the derivative of the second

	Address Code = "address" // of a base's element
	Offset  Code = "offset"  // an address plus a constant number of bytes
	Element Code = "element" // of a slice: its address, an index, the constant size of an element, and its length
	IsNil   Code = "isnil"   // of a pointer, which no other operation on addresses makes nil
	Unknown Code = "unknown" // the value of what has been refused

	Fit   Code = "fit"   // how many lanes keep start + stride*lane from 0 to below a limit
	Total Code = "total" // of an array of partial sums

	Lane    Code = "lane"
	Lanes   Code = "lanes"
	Barrier Code = "barrier"
	TeamAdd Code = "teamadd"
	TeamMin Code = "teammin"
	TeamMax Code = "teammax"
	TeamAnd Code = "teamand"
	TeamOr  Code = "teamor"
	TeamXor Code = "teamxor"
)

// Info is all that the passes know of an operation.
type Info struct {
	// Arity is the number of arguments, and Takes says whether the first may have a type.
	Arity int
	Takes func(Type) bool
	// Uniform says that all arguments have one type.
	Uniform bool
	result  func(args []Expr) Type
	// Cost is the time in additions, if it is not about that of one.
	Cost int
	// Infix is C's operator. Without one, C calls the prelude's function of the operation's name and type.
	Infix string
	// Scalar, if it is set, says why vector instructions cannot do the operation.
	Scalar string
	// Eval computes a result of type t. It is nil if more than the arguments' values matter.
	Eval func(t Type, args []Const) Const
	// Derivative is nil if that is zero wherever it exists.
	Derivative derivative
	// simplify returns a simpler form, or nil.
	simplify func(*Op) Expr
}

// Info returns the operation's row of the table.
func (c Code) Info() *Info {
	if operations[c] == nil {
		panic(fmt.Sprintf("there is no operation %q", c))
	}
	return operations[c]
}

var operations map[Code]*Info

func init() { // The table's functions use the table.
	const slow, counts = 8, "it counts bits, which vector instructions cannot do"
	integer, float := Type.IsInteger, Type.IsFloat
	number := func(t Type) bool { return t.IsInteger() || t.IsFloat() }
	logical := func(t Type) bool { return t.IsInteger() || t == Bool }
	word := func(t Type) bool { return t == U32 || t == U64 }
	is := func(wanted Type) func(Type) bool { return func(t Type) bool { return t == wanted } }
	gives := func(t Type) func([]Expr) Type { return func([]Expr) Type { return t } }
	binary := func(takes func(Type) bool, infix string, cost int, eval evaluator) *Info {
		return &Info{Arity: 2, Takes: takes, Uniform: true, Infix: infix, Cost: cost, Eval: eval, simplify: foldBinary}
	}
	comparison := func(infix string, holds func(order int) bool) *Info {
		return &Info{Arity: 2, Uniform: true, Infix: infix, result: gives(Bool), Eval: comparing(holds, infix == "!="), simplify: foldAddresses}
	}
	rounding := func(f func(float64) float64) *Info { return &Info{Arity: 1, Takes: float, Eval: onFloat(f)} }
	operations = map[Code]*Info{
		Add: binary(number, "+", 0, arithmetic(func(x, y int64) int64 { return x + y }, func(x, y float64) float64 { return x + y })),
		Sub: binary(number, "-", 0, arithmetic(func(x, y int64) int64 { return x - y }, func(x, y float64) float64 { return x - y })),
		Mul: binary(number, "*", 0, arithmetic(func(x, y int64) int64 { return x * y }, func(x, y float64) float64 { return x * y })),
		Div: binary(number, "/", slow, quotient),
		Rem: binary(integer, "%", slow, remainder),
		And: binary(logical, "&", 0, arithmetic(func(x, y int64) int64 { return x & y }, nil)),
		Or:  binary(logical, "|", 0, arithmetic(func(x, y int64) int64 { return x | y }, nil)),
		Xor: binary(logical, "^", 0, arithmetic(func(x, y int64) int64 { return x ^ y }, nil)),
		Min: binary(number, "", 0, extreme(-1)),
		Max: binary(number, "", 0, extreme(1)),
		Shl: {Arity: 2, Takes: integer, Infix: "<<", Eval: shiftLeft, simplify: foldBinary},
		Shr: {Arity: 2, Takes: integer, Infix: ">>", Eval: shiftRight, simplify: foldBinary},
		Eq:  comparison("==", func(order int) bool { return order == 0 }),
		Ne:  comparison("!=", func(order int) bool { return order != 0 }),
		Lt:  comparison("<", func(order int) bool { return order < 0 }),
		Le:  comparison("<=", func(order int) bool { return order <= 0 }),
		Gt:  comparison(">", func(order int) bool { return order > 0 }),
		Ge:  comparison(">=", func(order int) bool { return order >= 0 }),

		Neg:     {Arity: 1, Takes: number, Eval: negation},
		Not:     {Arity: 1, Takes: logical, Eval: complement, simplify: foldNot},
		Select:  {Arity: 3, Takes: is(Bool), result: func(args []Expr) Type { return args[1].Type() }, Eval: selection, simplify: foldSelect},
		Convert: {Arity: 1, Eval: conversion, simplify: foldConversion},
		Bitcast: {Arity: 1, Takes: number, Eval: func(t Type, a []Const) Const { return FromMemory(t, a[0].InMemory()) }, simplify: foldBitcast},

		MulAdd:   {Arity: 3, Takes: float, Uniform: true, Eval: fused},
		FMA:      {Arity: 3, Takes: float, Uniform: true, Eval: fused},
		Sqrt:     {Arity: 1, Takes: float, Cost: slow, Eval: onFloat(math.Sqrt)},
		Rsqrt:    {Arity: 1, Takes: is(F32), Cost: 2 * slow, Eval: onFloat(func(x float64) float64 { return 1 / float64(float32(math.Sqrt(x))) })},
		Copysign: {Arity: 2, Takes: float, Uniform: true, Eval: arithmetic(nil, math.Copysign)},
		Abs:      rounding(math.Abs),
		Floor:    rounding(math.Floor),
		Ceil:     rounding(math.Ceil),
		Trunc:    rounding(math.Trunc),
		Round:    rounding(math.Round),
		Rint:     rounding(math.RoundToEven),

		Ones:         {Arity: 1, Takes: word, Scalar: counts, Eval: counting(bits.OnesCount64)},
		Length:       {Arity: 1, Takes: word, Scalar: counts, Eval: counting(bits.Len64)},
		Trailing:     {Arity: 1, Takes: word, Scalar: counts, Eval: counting(bits.TrailingZeros64)},
		MulHi:        {Arity: 2, Takes: is(U64), Uniform: true, Scalar: "it multiplies to 128 bits, which vector instructions cannot do", Eval: highProduct},
		Reverse:      {Arity: 1, Takes: is(U64), Eval: func(t Type, a []Const) Const { return Const{t, bits.Reverse64(a[0].Bits)} }},
		ReverseBytes: {Arity: 1, Takes: is(U64), Eval: func(t Type, a []Const) Const { return Const{t, bits.ReverseBytes64(a[0].Bits)} }},

		Scale:   {Arity: 2, Takes: float, Uniform: true, Eval: scaled, simplify: foldScale},
		Hold:    {Arity: 1, Takes: float},
		Tangent: {Arity: 1, Takes: float},
		Join:    {Arity: 2, Takes: float, Uniform: true},

		Address: {Arity: 2, result: gives(Addr)},
		Offset:  {Arity: 2, Takes: is(Addr), Eval: arithmetic(func(x, y int64) int64 { return x + y }, nil), simplify: foldOffset},
		Element: {Arity: 4, Takes: is(Addr), simplify: foldElement},
		IsNil:   {Arity: 1, Takes: is(Addr), result: gives(Bool), Eval: func(_ Type, a []Const) Const { return Truth(a[0].Bits == 0) }, simplify: foldIsNil},
		Unknown: {},

		Fit:   {Arity: 3, Takes: is(I64), Uniform: true, Eval: fitting},
		Total: {Arity: 1, Takes: float},
	}
	for _, code := range []Code{Lane, Lanes, Barrier, TeamAdd, TeamMin, TeamMax, TeamAnd, TeamOr, TeamXor} {
		operations[code] = &Info{Arity: 1, Takes: number}
	}
	for code, info := range operations {
		if info.Derivative = derivatives[code]; info.result == nil {
			info.result = func(args []Expr) Type { return args[0].Type() }
		}
	}
}
