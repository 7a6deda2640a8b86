package kernel

import (
	"math"
	"math/bits"
)

// Sin returns the sine of x, which is in radians. Every finite x is reduced accurately, but a
// compiled loop is slower where |x| exceeds 10⁵ in float32, or 10¹³ in float64.
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Sin[T Float](x T) T {
	sin, _ := Sincos(x)
	return sin
}

// Cos returns the cosine of x, which is in radians. Large arguments are slower, as in [Sin].
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Cos[T Float](x T) T {
	_, cos := Sincos(x)
	return cos
}

// Sincos returns Sin(x) and Cos(x).
func Sincos[T Float](x T) (sin, cos T) {
	r, quarters := reduceAngle(Abs(x))
	z := r * r
	sin, cos = FMA(r*z, sinTail(z), r), FMA(FMA(cosTail(z), z, -0.5), z, 1)
	if isOdd(quarters) {
		sin, cos = cos, sin
	}
	return timesSignOf(negateInLowerHalf(sin, quarters), x), negateInLowerHalf(cos, quarters+1)
}

// Tan returns the tangent of x, which is in radians. Large arguments are slower, as in [Sin].
//
// Its error is at most 3.5 ULP in float32 and 3.5 in float64.
func Tan[T Float](x T) T {
	sin, cos := Sincos(x)
	return sin / cos
}

// negateInLowerHalf returns -y if a shifted number of quarter turns is 2 or 3 modulo 4, else y.
func negateInLowerHalf[T Float](y, quarters T) T {
	if is32[T]() {
		return timesSignOf(y, T(math.Float32frombits(math.Float32bits(float32(quarters))<<30)))
	}
	return timesSignOf(y, T(math.Float64frombits(math.Float64bits(float64(quarters))<<62)))
}

// reduceAngle returns r, at most about π/4 in size, and a shifted integer n, such that r + n·π/2
// is the same angle as a. a must not be negative.
func reduceAngle[T Float](a T) (r, quarters T) {
	// π/2 is the sum of two floats and a rest.
	const (
		first32, second32 = 0x1.921fb6p0, -0x1.777a5cp-25
		first64, second64 = 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54
	)
	quarters = FMA(a, 2/math.Pi, shifter[T]())
	n := quarters - shifter[T]()
	r = FMA(n, -byWidth[T](first32, first64), a)
	r = FMA(n, -byWidth[T](second32, second64), r)
	r = FMA(n, -byWidth[T](math.Pi/2-first32-second32, math.Pi/2-first64-second64), r)
	if rare(a > byWidth[T](1e5, 1e13)) {
		wide, count := reduceLargeAngle(float64(a))
		r, quarters = T(wide), T(count)+shifter[T]()
	}
	return r, quarters
}

// reduceLargeAngle is reduceAngle for an a of 1 or more, by the method of Payne and Hanek: it
// multiplies by only those bits of 2/π that affect the fraction and the two bits above it.
func reduceLargeAngle(a float64) (r float64, quarters int32) {
	if a > math.MaxFloat64 {
		return math.NaN(), 0
	}
	significand := math.Float64bits(a)&(1<<52-1) | 1<<52
	start := math.Float64bits(a)>>52 - 1075 + 62
	i, shift := start/64, start%64
	high := twoOverPi[i]<<shift | twoOverPi[i+1]>>(64-shift)
	middle := twoOverPi[i+1]<<shift | twoOverPi[i+2]>>(64-shift)
	low := twoOverPi[i+2]<<shift | twoOverPi[i+3]>>(64-shift)

	// upper and lower are a·2/π modulo 4, with 126 bits after the point.
	fromLow, _ := bits.Mul64(significand, low)
	fromMiddle, lower := bits.Mul64(significand, middle)
	lower, carry := bits.Add64(lower, fromLow, 0)
	upper := significand*high + fromMiddle + carry
	quarters = int32((upper + 1<<61) >> 62)

	// The fraction, as a signed number, is the distance from the nearest integer.
	upper, lower = upper<<2|lower>>62, lower<<2
	first := float64(int64(upper)>>11) * 0x1p-53
	rest := float64(int64(upper&(1<<11-1)<<52|lower>>12)) * 0x1p-116
	fraction := first + rest
	lost := first - fraction + rest
	return FMA(fraction, math.Pi/2, FMA(lost, math.Pi/2, fraction*halfPiLost[float64]())), quarters
}

// twoOverPi holds the bits of 2/π, from the one that is worth 2⁶³.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
	0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
	0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
	0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}
