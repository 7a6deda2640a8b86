package digest

import (
	"math"
	"reflect"
)

// Place identifies a value within a variable. The zero Place is the whole variable.
//
// The digest of a variable is the sum of those of its numbers, to which a zero adds nothing. So the generator
// need visit only what a literal spells out.
type Place uint64

// Length is the index under which a slice or a string has its length.
const Length = -1

// At returns the place of the element or field with that index.
func (p Place) At(index int) Place { return Place(mix(mix(uint64(p)+1) + uint64(index))) }

// Bits returns the digest of an integer or a bool at this place.
func (p Place) Bits(bits uint64) uint64 {
	if bits == 0 {
		return 0
	}
	return mix(uint64(p) ^ mix(bits))
}

// Float returns the digest of a float at this place.
func (p Place) Float(x float64) uint64 { return p.Bits(math.Float64bits(x)) }

// Value returns the digest of a value at this place. That of a function, a pointer or an interface holds only
// within one process.
func (p Place) Value(v reflect.Value) (sum uint64) {
	switch kind := v.Kind(); {
	case v.CanInt():
		return p.Bits(uint64(v.Int()))
	case v.CanUint():
		return p.Bits(v.Uint())
	case v.CanFloat():
		return p.Float(v.Float())
	case v.CanComplex():
		return p.At(0).Float(real(v.Complex())) + p.At(1).Float(imag(v.Complex()))
	case kind == reflect.Bool && v.Bool():
		return p.Bits(1)
	case kind == reflect.Func || kind == reflect.Pointer:
		return p.Bits(uint64(v.Pointer()))
	case kind == reflect.Interface && !v.IsNil():
		return p.At(0).Value(reflect.ValueOf(v.Elem().Type())) + p.At(1).Value(v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "_" {
				sum += p.At(i).Value(v.Field(i))
			}
		}
	case kind == reflect.Slice || kind == reflect.String:
		sum = p.At(Length).Bits(uint64(v.Len()))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			sum += p.At(i).Value(v.Index(i))
		}
	}
	return sum
}

// mix spreads each bit over the whole word, and gives no two words the same result.
func mix(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // 2⁶⁴ divided by the golden ratio
	for range 3 {
		x = (x ^ x>>32) * odd
	}
	return x ^ x>>32
}
