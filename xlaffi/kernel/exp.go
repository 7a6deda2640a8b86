package kernel

import "math"

// The upper parts of log(2) are short enough that their products with an exponent are exact.
const (
	ln2Upper32 = 0x1.62e4p-1
	ln2Upper64 = 0x1.62e42ffp-1
)

func ln2Upper[T Float]() T { return byWidth[T](ln2Upper32, ln2Upper64) }

func ln2Lower[T Float]() T {
	return byWidth[T](math.Ln2-ln2Upper32, math.Ln2-ln2Upper64)
}

// expLimit is an argument at which exp(x)/2 has overflowed.
func expLimit[T Float]() T { return byWidth[T](90, 711) }

// reduceExponent returns r, at most about log(2)/2 in size, and a shifted integer n, such that
// exp(x) = exp(r)·2ⁿ.
func reduceExponent[T Float](x T) (r, shifted T) {
	shifted = FMA(x, math.Log2E, shifter[T]())
	n := shifted - shifter[T]()
	return FMA(n, -ln2Lower[T](), FMA(n, -ln2Upper[T](), x)), shifted
}

func expReduced[T Float](r T) T { return FMA(FMA(expTail(r), r, 1), r, 1) }

// expm1Reduced returns exp(r)·s - one, where s and one are powers of two.
func expm1Reduced[T Float](r, s, one T) T { return FMA(s, FMA(r*r, expTail(r), r), s-one) }

// Exp returns eˣ.
//
// Its error is at most 1 ULP in float32 and 1 in float64.
func Exp[T Float](x T) T {
	r, shifted := reduceExponent(x)
	y := scale(expReduced(r), shifted)
	if x > expLimit[T]() {
		y = infinity[T]()
	}
	if x < byWidth[T](-104, -746) {
		y = 0
	}
	return y
}

// Exp2 returns 2ˣ. It is exact if x is an integer.
//
// Its error is at most 1 ULP in float32 and 1.5 in float64.
func Exp2[T Float](x T) T {
	shifted := x + shifter[T]()
	r := (x - (shifted - shifter[T]())) * math.Ln2
	y := scale(expReduced(r), shifted)
	if x > byWidth[T](128, 1024) {
		y = infinity[T]()
	}
	if x < byWidth[T](-150, -1075) {
		y = 0
	}
	return y
}

// Expm1 returns eˣ - 1. Near zero, it is more accurate than Exp(x) - 1.
//
// Its error is at most 2 ULP in float32 and 2.5 in float64.
func Expm1[T Float](x T) T {
	r, shifted := reduceExponent(x)
	// 2ⁿ may overflow where the result does not.
	y := 4 * expm1Reduced(r, powerOfTwo(shifted-2), 0.25)
	if Abs(x) < 0x1p-54 {
		y = x
	}
	if x > byWidth[T](89, 710) {
		y = infinity[T]()
	}
	if x < -40 {
		y = -1
	}
	return y
}

// Sinh returns the hyperbolic sine of x.
//
// Its error is at most 2.5 ULP in float32 and 3 in float64.
func Sinh[T Float](x T) T {
	a := Abs(x)
	r, shifted := reduceExponent(a)
	e := expm1Reduced(r, powerOfTwo(shifted), 1)
	y := 0.5 * (e + e/(e+1))
	if a > 20 {
		y = scale(expReduced(r), shifted-1)
	}
	if a > expLimit[T]() {
		y = infinity[T]()
	}
	return Copysign(y, x)
}

// Cosh returns the hyperbolic cosine of x.
//
// Its error is at most 1.5 ULP in float32 and 1.5 in float64.
func Cosh[T Float](x T) T {
	a := Abs(x)
	r, shifted := reduceExponent(a)
	half := scale(expReduced(r), shifted-1)
	y := half + 0.25/half
	if a > expLimit[T]() {
		y = infinity[T]()
	}
	return y
}

// Tanh returns the hyperbolic tangent of x.
//
// Its error is at most 2.5 ULP in float32 and 3 in float64.
func Tanh[T Float](x T) T {
	a := Abs(x)
	r, shifted := reduceExponent(a + a)
	e := expm1Reduced(r, powerOfTwo(shifted), 1)
	y := e / (e + 2)
	if a > 20 {
		y = 1
	}
	return Copysign(y, x)
}
