package kernel

import "math"

// The results of these functions are exact, or correctly rounded. The generator translates all but
// Mod into the processor's own instructions.

// Sqrt returns the square root of x, correctly rounded, or NaN if x is negative.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// FMA returns x*y + z, rounded once. In a compiled kernel it is one instruction, which gives the
// speed of the option fast to one expression, with the same bits on every processor.
func FMA[T Float](x, y, z T) T {
	if is32[T]() {
		return T(fma32(float32(x), float32(y), float32(z)))
	}
	return T(math.FMA(float64(x), float64(y), float64(z)))
}

// fma32 computes in float64, where the product is exact. Rounding the sum twice goes wrong only if
// the first rounding lands halfway between two float32 values, so such a sum is moved off the tie.
func fma32(x, y, z float32) float32 {
	product, addend := float64(x)*float64(y), float64(z)
	sum := product + addend
	if math.Float64bits(sum)&(1<<28-1) == 0 {
		fromAddend := sum - product
		if lost := (product - (sum - fromAddend)) + (addend - fromAddend); math.Abs(lost) > 0 {
			sum = math.Nextafter(sum, lost*math.Inf(1))
		}
	}
	return float32(sum)
}

// Abs returns the absolute value of x.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// Copysign returns the value with the magnitude of x and the sign of y.
func Copysign[T Float](x, y T) T { return T(math.Copysign(float64(x), float64(y))) }

// Floor returns the greatest integer that is not above x.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Ceil returns the least integer that is not below x.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Trunc returns x without its fraction.
func Trunc[T Float](x T) T { return T(math.Trunc(float64(x))) }

// Round returns the integer nearest to x. A tie goes away from zero.
func Round[T Float](x T) T { return T(math.Round(float64(x))) }

// RoundToEven returns the integer nearest to x. A tie goes to the even one, as in NumPy's round.
func RoundToEven[T Float](x T) T { return T(math.RoundToEven(float64(x))) }

// Mod returns the remainder of x/y, exactly, with the sign of x. It is NaN if y is zero or x is
// infinite. A compiled loop is slower where the quotient exceeds 2²³ in float32, or 2⁵² in float64.
func Mod[T Float](x, y T) T {
	a, b := Abs(x), Abs(y)
	quotient := Trunc(a / b)
	r := FMA(-quotient, b, a)
	if r < 0 {
		r += b // the division rounded up to an integer
	}
	if a < b {
		r = a
	}
	if rare(quotient > byWidth[T](0x1p23, 0x1p52)) {
		r = longRemainder(a, b)
	}
	return Copysign(r, x)
}

// longRemainder finds a modulo b, which are not negative, by binary long division.
func longRemainder[T Float](a, b T) T {
	if b == 0 || a == infinity[T]() {
		return notANumber[T]()
	}
	multiple := b
	for multiple+multiple <= a {
		multiple += multiple
	}
	for ; multiple >= b; multiple /= 2 {
		if a >= multiple {
			a -= multiple
		}
	}
	return a
}
