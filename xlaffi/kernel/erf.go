package kernel

// Erf returns the error function of x.
//
// Its error is at most 1.5 ULP in float32 and 1.5 in float64.
func Erf[T Float](x T) T {
	a := Abs(x)
	// The fourth root of erfc falls gently enough for a short polynomial, so no Exp is needed.
	root := erfcRoot(a - 1)
	square := root * root
	y := FMA(-square, square, 1)
	if a < 1 {
		y = FMA(a, erfTail(a*a), a)
	}
	if a > byWidth[T](4, 6) {
		y = 1
	}
	return Copysign(y, x)
}

// Erfc returns the complementary error function of x. For a large x, it is more accurate than
// 1 - Erf(x).
//
// Its error is at most 3.5 ULP in float32 and 3.5 in float64.
func Erfc[T Float](x T) T {
	a := Abs(x)
	// exp would magnify the rounding of a², so what that loses is added to the reduced argument.
	square := FMA(-a, a, 0)
	r, shifted := reduceExponent(square)
	r += FMA(-a, a, -square)
	factor := erfcScaled((a-3)/(a+3)) / (a + 0.5)
	y := scale(FMA(factor, expm1Reduced(r, 1, 1), factor), shifted)
	if a > byWidth[T](10.1, 27.3) {
		y = 0
	}
	if x < 0 {
		y = 2 - y
	}
	if a < 0.5 {
		y = FMA(-x, erfTail(x*x), 1-x)
	}
	return y
}
