package kernel

import (
	"math"
	"unsafe"
)

// Float is the types that the mathematical functions take.
//
// It is not the constraint of x/exp, so that a module which imports xlaffi needs no other for its first kernel.
type Float interface{ ~float32 | ~float64 }

// The mathematical functions are written in the subset of Go that the generator translates, and
// their helpers are here. So that they vectorize, they compute every case and then choose one, and
// they convert no integer to or from a float64, which AVX2 cannot do. They stay right if more
// multiplications are fused with additions, but not if additions are reordered.

// is32 reports whether T is a float32. The generator replaces it with a constant.
func is32[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// rare returns condition. It marks a branch that is seldom taken, which the generator leaves out
// of a vectorized loop. If an element needs the branch, the loop is run again without vectors.
func rare(condition bool) bool { return condition }

// byWidth returns the constant that suits T.
func byWidth[T Float](for32 float32, for64 float64) T {
	if is32[T]() {
		return T(for32)
	}
	return T(for64)
}

func infinity[T Float]() T { return T(math.Inf(1)) }

func notANumber[T Float]() T { return T(math.NaN()) }

// atMost is min with a limit that is not NaN, which takes fewer instructions.
func atMost[T Float](x, limit T) T {
	if x > limit {
		return limit
	}
	return x
}

// atLeast is max with a limit that is not NaN.
func atLeast[T Float](x, limit T) T {
	if x < limit {
		return limit
	}
	return x
}

// shifter is so large that adding it to a number rounds that to an integer. The sum, called a
// shifted integer, holds the integer in its lowest bits, and subtracting shifter gives it as a float.
func shifter[T Float]() T { return byWidth[T](3<<22, 3<<51) }

// isOdd reports whether a shifted integer is odd.
func isOdd[T Float](shifted T) bool {
	if is32[T]() {
		return math.Float32bits(float32(shifted))&1 != 0
	}
	return math.Float64bits(float64(shifted))&1 != 0
}

// powerOfTwo returns 2ⁿ for a shifted integer n. The result must be a normal number.
func powerOfTwo[T Float](shifted T) T {
	if is32[T]() {
		return T(math.Float32frombits((math.Float32bits(float32(shifted)) + 127) << 23))
	}
	return T(math.Float64frombits((math.Float64bits(float64(shifted)) + 1023) << 52))
}

// scale returns x·2ⁿ for a shifted integer n. It multiplies twice, so n may have nearly twice the
// range of an exponent, and the result may be subnormal or infinite.
func scale[T Float](x, shifted T) T {
	if is32[T]() {
		both := math.Float32bits(float32(shifted)) + 2*127
		first := both >> 1
		return x * T(math.Float32frombits(first<<23)) * T(math.Float32frombits((both-first)<<23))
	}
	both := math.Float64bits(float64(shifted)) + 2*1023
	first := both >> 1
	return x * T(math.Float64frombits(first<<52)) * T(math.Float64frombits((both-first)<<52))
}

// split returns m between √½ and √2, and the integer e, such that x = m·2ᵉ. x must be positive and finite.
func split[T Float](x T) (m, e T) {
	bias := byWidth[T](3<<22+127, 3<<51+1023)
	if x < byWidth[T](0x1p-126, 0x1p-1022) {
		x *= 0x1p60
		bias = byWidth[T](3<<22+127+60, 3<<51+1023+60)
	}
	// Adding the distance from √½ to 1 carries into the exponent if the significand is √2 or more.
	if is32[T]() {
		const one, rootHalf, shifterBits = 0x3f800000, 0x3f3504f3, 0x4b400000
		b := math.Float32bits(float32(x)) + (one - rootHalf)
		return T(math.Float32frombits(b&(1<<23-1) + rootHalf)), T(math.Float32frombits(b>>23|shifterBits)) - bias
	}
	const one, rootHalf, shifterBits = 0x3ff0000000000000, 0x3fe6a09e667f3bcd, 0x4338000000000000
	b := math.Float64bits(float64(x)) + (one - rootHalf)
	return T(math.Float64frombits(b&(1<<52-1) + rootHalf)), T(math.Float64frombits(b>>52|shifterBits)) - bias
}

// timesSignOf returns x, negated if y has its sign bit set.
func timesSignOf[T Float](x, y T) T {
	if is32[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(x)) ^ math.Float32bits(float32(y))&(1<<31)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) ^ math.Float64bits(float64(y))&(1<<63)))
}
