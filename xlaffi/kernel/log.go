package kernel

import "math"

// logParts returns the integer e, and f and a smaller correction c, such that
// log(x) = e·log(2) + f - c. x must be positive and finite.
func logParts[T Float](x T) (e, f, c T) {
	m, e := split(x)
	// With s = f/(2+f), log(1+f) = 2·atanh(s), and 2s = f - s·f.
	f = m - 1
	s := f / (m + 1)
	z := s * s
	return e, f, s * FMA(-2*z, atanhTail(z), f)
}

// logOrSpecial returns y, which is a logarithm of x unless x is zero, negative, infinite or NaN.
func logOrSpecial[T Float](x, y T) T {
	special := x
	if x == 0 {
		special = -infinity[T]()
	}
	if x < 0 {
		special = notANumber[T]()
	}
	if x > 0 && x < infinity[T]() {
		return y
	}
	return special
}

// Log returns the natural logarithm of x. That of zero is -Inf, and that of a negative number is NaN.
//
// Its error is at most 1 ULP in float32 and 1 in float64.
func Log[T Float](x T) T {
	e, f, c := logParts(x)
	return logOrSpecial(x, FMA(e, ln2Upper[T](), f+FMA(e, ln2Lower[T](), -c)))
}

// Log2 returns the binary logarithm of x. It is exact for a power of two.
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Log2[T Float](x T) T {
	e, f, c := logParts(x)
	return logOrSpecial(x, FMA(f-c, math.Log2E, e))
}

// Log10 returns the decimal logarithm of x. It is exact for a power of ten that T holds exactly.
//
// Its error is at most 2.5 ULP in float32 and 2 in float64.
func Log10[T Float](x T) T {
	const log10Of2, upper = math.Ln2 / math.Ln10, 0x1.344p-2
	e, f, c := logParts(x)
	return logOrSpecial(x, FMA(e, upper, FMA(f-c, math.Log10E, e*(log10Of2-upper))))
}

// Log1p returns the natural logarithm of 1 + x. Near zero, it is more accurate than Log(1 + x).
//
// Its error is at most 1.5 ULP in float32 and 1 in float64.
func Log1p[T Float](x T) T {
	u := 1 + x
	e, f, c := logParts(u)
	lost := (x - (u - 1)) / u
	y := logOrSpecial(u, FMA(e, ln2Upper[T](), f+(FMA(e, ln2Lower[T](), lost)-c)))
	if u == 1 {
		y = x
	}
	return y
}

// squareLimit is a number that can be squared, and beside which 1 is negligible.
const squareLimit = 0x1p60

// Asinh returns the inverse hyperbolic sine of x.
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Asinh[T Float](x T) T {
	a := Abs(x)
	u, offset := a+a*a/(1+Sqrt(FMA(a, a, 1))), T(0)
	if a > squareLimit {
		u, offset = a, math.Ln2
	}
	return Copysign(Log1p(u)+offset, x)
}

// Acosh returns the inverse hyperbolic cosine of x, or NaN if x is below 1.
//
// Its error is at most 2.5 ULP in float32 and 2 in float64.
func Acosh[T Float](x T) T {
	d := x - 1
	u, offset := d+Sqrt(FMA(d, d, 2*d)), T(0)
	if x > squareLimit {
		u, offset = x, math.Ln2
	}
	if x < 1 {
		offset = notANumber[T]()
	}
	return Log1p(u) + offset
}

// Atanh returns the inverse hyperbolic tangent of x. It is infinite at ±1, and NaN beyond.
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Atanh[T Float](x T) T {
	a := Abs(x)
	twice := a + a
	y := 0.5 * Log1p(twice+twice*a/(1-a))
	if a > 1 {
		y = notANumber[T]()
	}
	return Copysign(y, x)
}
