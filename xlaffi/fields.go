package xlaffi

import (
	"unsafe"

	"github.com/xlacall/xlacall/pjrt/dtype"
)

// role is what a field's type says of the buffer that it takes.
type role struct {
	result  bool
	element dtype.Type // Invalid takes any array
	packed  bool
}

// Each field type starts with an empty array of its own kind, so that none converts to another.
type (
	operandMark[T any] [0]*T
	resultMark[T any]  [0]*T
)

// Arg is an operand with elements of type T.
type Arg[T dtype.Element] struct {
	_ operandMark[T]
	AnyBuffer
}

// Data returns the elements, which must not be written. The slice is valid until the handler returns.
// Data panics for device memory and after the call.
func (a Arg[T]) Data() []T {
	d := a.hostMemory()
	return unsafe.Slice((*T)(d.data), d.len)
}

// Result is a result with elements of type T.
type Result[T dtype.Element] struct {
	_ resultMark[T]
	AnyBuffer
}

// Data returns the elements. They start at zero, unless the result is an alias of an operand or the handler has
// the option [WritesAll]. The slice is valid until the handler returns. Data panics for device memory and after
// the call.
func (r Result[T]) Data() []T {
	d := r.hostMemory()
	return unsafe.Slice((*T)(d.data), d.len)
}

// PackedArg is an operand with elements of 1, 2 or 4 bits.
type PackedArg[T dtype.SubByte] struct {
	_ operandMark[dtype.Packed[T]]
	AnyBuffer
}

// Data returns the elements, on the terms of [Arg.Data].
func (a PackedArg[T]) Data() dtype.Packed[T] { return mustViewPacked[T](a.AnyBuffer) }

// PackedResult is a result with elements of 1, 2 or 4 bits.
type PackedResult[T dtype.SubByte] struct {
	_ resultMark[dtype.Packed[T]]
	AnyBuffer
}

// Data returns the elements, on the terms of [Result.Data].
func (r PackedResult[T]) Data() dtype.Packed[T] { return mustViewPacked[T](r.AnyBuffer) }

func mustViewPacked[T dtype.SubByte](b AnyBuffer) dtype.Packed[T] {
	packed, err := ViewPacked[T](b)
	if err != nil {
		panic(err)
	}
	return packed
}

// AnyArg is an operand of any element type.
//
// A field of type []AnyArg takes all remaining operands, tokens included. The next call reuses that slice.
type AnyArg struct {
	_ operandMark[any]
	AnyBuffer
}

// AnyResult is a result of any element type.
//
// A field of type []AnyResult takes all remaining results, tokens included. The next call reuses that slice.
type AnyResult struct {
	_ resultMark[any]
	AnyBuffer
}

// TokenArg is a token operand. A token has no data: it orders the calls that pass it on.
type TokenArg struct{ _ operandMark[TokenArg] }

// TokenResult is a token result.
type TokenResult struct{ _ resultMark[TokenResult] }

type hasRole interface{ role() role }

func (Arg[T]) role() role          { return role{element: dtype.Of[T]()} }
func (Result[T]) role() role       { return role{result: true, element: dtype.Of[T]()} }
func (PackedArg[T]) role() role    { return role{element: dtype.Of[T](), packed: true} }
func (PackedResult[T]) role() role { return role{result: true, element: dtype.Of[T](), packed: true} }
func (AnyArg) role() role          { return role{} }
func (AnyResult) role() role       { return role{result: true} }
func (TokenArg) role() role        { return role{element: dtype.Token} }
func (TokenResult) role() role     { return role{result: true, element: dtype.Token} }
