// Package ir is the form that a kernel has between Go and C: structured statements on scalars. Structs,
// slices, closures and generics are gone, and every check is a statement of its own, so that no expression can fail
// or has an effect. docs/compiler.md explains it.
package ir

import "math"

// Type is the type of a scalar.
type Type uint8

// The types. Go's int and uint are I64 and U64.
const (
	Bool Type = iota
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
	// Addr is an address in memory.
	Addr
	// Raw is a byte of memory that holds several types. No value has it.
	Raw
)

// String returns the name that the type has in the generated C.
func (t Type) String() string {
	return [...]string{"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "addr", "raw"}[t]
}

// Bits returns the size in memory.
func (t Type) Bits() int { return [...]int{8, 8, 16, 32, 64, 8, 16, 32, 64, 32, 64, 64, 8}[t] }

// Size returns the size in bytes.
func (t Type) Size() int { return t.Bits() / 8 }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsInteger reports whether t is an integer of either sign.
func (t Type) IsInteger() bool { return t >= I8 && t <= U64 }

// IsSigned reports whether t is a signed integer.
func (t Type) IsSigned() bool { return t >= I8 && t <= I64 }

// Signed returns the signed integer of t's size.
func (t Type) Signed() Type {
	return [...]Type{I8, I8, I16, I32, I64, I8, I16, I32, I64, I32, I64, I64, I8}[t]
}

// Unsigned returns the unsigned integer of t's size.
func (t Type) Unsigned() Type { return t.Signed() + U8 - I8 }

// Expr is a [Const], [*Var], [*Op] or [*Load].
type Expr interface{ Type() Type }

// Const is a constant. An integer is extended to 64 bits, and a float is held as a float64.
type Const struct {
	T    Type
	Bits uint64
}

// The two booleans.
var (
	False = Const{Bool, 0}
	True  = Const{Bool, 1}
)

// Int returns v, wrapped to the integer type t.
func Int(t Type, v int64) Const {
	spare := 64 - t.Bits()
	if t.IsSigned() {
		return Const{t, uint64(v << spare >> spare)}
	}
	return Const{t, uint64(v) << spare >> spare}
}

// Index returns v as an I64.
func Index(v int) Const { return Int(I64, int64(v)) }

// Float returns v, rounded to the type t.
func Float(t Type, v float64) Const {
	if t == F32 {
		v = float64(float32(v))
	}
	return Const{t, math.Float64bits(v)}
}

// Truth returns v as a constant.
func Truth(v bool) Const {
	if v {
		return True
	}
	return False
}

// Zero returns the zero of t.
func Zero(t Type) Const { return Const{T: t} }

// Int returns the value of an integer.
func (c Const) Int() int64 { return int64(c.Bits) }

// Float returns the value of a float.
func (c Const) Float() float64 { return math.Float64frombits(c.Bits) }

// Finite reports whether c is neither an infinity nor NaN.
func (c Const) Finite() bool { return !c.T.IsFloat() || math.Abs(c.Float()) <= math.MaxFloat64 }

// Kind says what a variable holds.
type Kind uint8

// The kinds. All but Scalar can be the base of a [Load].
const (
	Scalar  Kind = iota
	Buffer       // an argument's memory
	Array        // local memory
	Table        // constant memory
	Pointer      // a part of any memory, chosen at run time
	Memory       // all memory: the index is an address
)

// Var is a variable. Names need not be unique.
type Var struct {
	Name string // as the author would write it
	T    Type   // of the elements, unless it is a Scalar
	Kind Kind
	// Mutable is false if the variable keeps the value that it is defined with.
	Mutable bool
	// Extent is the number of elements that can be reached from a base.
	Extent Expr
	// Values are the elements of a Table, or the 64-bit words of a Raw one: constants, or addresses in tables.
	// They are nil until they are known.
	Values []Expr
	// Parts names the scalars of an Array by their bytes, as in ".x", if it is one small Go value.
	Parts map[int]string
	// Shared is set for the variables that give a package variable of the Go program.
	Shared *Shared
	// Distinct says that no other Buffer shares this one's memory if either is written. Of an Array it says
	// that each element is written once, before any is read.
	Distinct bool
	// Unordered says that what is added to the variable, or to its elements, may be added in any order.
	Unordered bool
	// Below, if it is set, is known to exceed the variable, which is not negative.
	Below Expr
}

// Op is an operation.
type Op struct {
	Code Code
	T    Type
	Args []Expr
	// Exact says that the result of an integer operation or a conversion is known to be in range.
	Exact bool
}

// Load reads an element. An earlier [Check] has made sure of the index, which is an I64, or for Memory an Addr.
type Load struct {
	Base  *Var
	Index Expr
}

// Type implements Expr.
func (c Const) Type() Type { return c.T }

// Type implements Expr.
func (v *Var) Type() Type { return v.T }

// Type implements Expr.
func (o *Op) Type() Type { return o.T }

// Type implements Expr.
func (l *Load) Type() Type { return l.Base.T }

// As returns e if it is an operation with that code, and else nil.
func As(e Expr, code Code) *Op {
	if op, ok := e.(*Op); ok && op.Code == code {
		return op
	}
	return nil
}
