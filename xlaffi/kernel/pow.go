package kernel

import "math"

// Pow returns xʸ, with the special cases of [math.Pow]. A result that T can hold is exact.
// With a constant y of 2, it compiles to one multiplication.
//
// Its error is at most 1 ULP in float32 and 1 in float64.
func Pow[T Float](x, y T) T {
	a := Abs(x)
	var p T
	if is32[T]() {
		p = T(pow32(float32(a), float32(y)))
	} else {
		p = T(pow64(float64(a), float64(y)))
	}
	if Trunc(y) == y {
		if Trunc(y/2) != y/2 {
			p = timesSignOf(p, x)
		}
	} else if x < 0 && a < infinity[T]() {
		p = notANumber[T]()
	}
	if y == 0 || x == 1 || a == 1 && Abs(y) == infinity[T]() {
		p = 1
	}
	if y == 2 {
		p = x * x
	}
	return p
}

// pow32 returns aʸ for an a that is not negative. It computes in float64, to a few bits more than
// a float32 has.
func pow32(a, y float32) float32 {
	m, e := split(a)
	s := float64(m-1) / (float64(m) + 1)
	w := float64(y) * FMA(s, log2Coarse(s*s), float64(logOrSpecial(a, e)))
	w = atLeast(atMost(w, 200), -200)
	shifted := w + shifter[float64]()
	r := w - (shifted - shifter[float64]())
	return float32(FMA(r, exp2Coarse(r), 1) * powerOfTwo(shifted))
}

// pow64 returns aʸ for an a that is not negative. The exponential multiplies the relative error of
// the logarithm by up to 745, so numbers are kept as sums of an upper and a lower part.
func pow64(a, y float64) float64 {
	logUpper, logLower := longLog(a)
	upper := FMA(y, logUpper, 0) // unlike a product, this is never fused with a later addition
	lower := FMA(y, logLower, FMA(y, logUpper, -upper))

	shifted := FMA(upper, math.Log2E, shifter[float64]())
	n := shifted - shifter[float64]()
	upper = FMA(n, -ln2Upper64, upper)
	lower = FMA(n, ln2Upper64-math.Ln2, lower)
	r := upper + lower
	rLost := upper - r + lower
	sum := 1 + r
	p := scale(sum+(1-sum+r+FMA(r*r, expTail(r), rLost*sum)), shifted)

	w := y * logOrSpecial(a, logUpper)
	if w != w {
		p = w
	}
	if w > 711 {
		p = math.Inf(1)
	}
	if w < -746 {
		p = 0
	}
	return p
}

// longLog returns log(x) to about 64 bits, as an upper part of 26 bits and the rest.
// x must be positive and finite.
func longLog(x float64) (upper, lower float64) {
	m, e := split(x)
	// log(m) = 2·atanh(f/(2+f)) = 2·atanh(s) + 2·atanh(d), where s is the first 17 bits of that
	// quotient, so that s³ is exact, and d is the small number that makes up for the other bits.
	f := m - 1
	s := leadingBits(f/(m+1), 17)
	d := FMA(-s, f, f-2*s) / FMA(-s, f, m+1)
	z := s * s
	cube := s * z
	third := leadingBits(cube*(1.0/3), 26)
	small := (cube-3*third+d*d*d)*(1.0/3) + d + cube*z*atanhFarTail(z)
	small = 2*small + e*(math.Ln2-ln2Upper64)
	large := e * ln2Upper64
	upper = leadingBits(large+2*s+2*third+small, 26)
	return upper, large - upper + 2*s + 2*third + small
}

// leadingBits rounds x towards zero to a significand of n bits.
func leadingBits(x float64, n uint64) float64 {
	return math.Float64frombits(math.Float64bits(x) &^ (1<<(53-n) - 1))
}

// Cbrt returns the cube root of x.
//
// Its error is at most 1 ULP in float32 and 1 in float64.
func Cbrt[T Float](x T) T {
	a := Abs(x)
	m, e := split(a)
	shifted := e*(1.0/3) + shifter[T]()
	u := m * powerOfTwo(e-3*(shifted-shifter[T]())+shifter[T]())
	y := cbrtGuess(u)
	if !is32[T]() {
		y = cbrtStep(y, u)
	}
	y = cbrtStep(cbrtStep(y, u), u) * powerOfTwo(shifted)
	if a > 0 && a < infinity[T]() {
		return Copysign(y, x)
	}
	return x
}

// cbrtStep doubles the correct digits of y, an estimate of the cube root of u, by Newton's method.
func cbrtStep[T Float](y, u T) T { return y - (y-u/(y*y))*(1.0/3) }

// Hypot returns Sqrt(x*x + y*y), without overflow or underflow on the way. It is +Inf if either
// argument is infinite, even if the other is NaN.
//
// Its error is at most 1.5 ULP in float32 and 1.5 in float64.
func Hypot[T Float](x, y T) T {
	a, b := Abs(x), Abs(y)
	large, small := byWidth[T](0x1p90, 0x1p600), byWidth[T](0x1p-90, 0x1p-600)
	before, after := T(1), T(1)
	if a+b > byWidth[T](0x1p50, 0x1p450) {
		before, after = small, large
	}
	if a+b < byWidth[T](0x1p-50, 0x1p-450) {
		before, after = large, small
	}
	p, q := a*before, b*before
	h := Sqrt(FMA(p, p, q*q)) * after
	if a == infinity[T]() || b == infinity[T]() {
		h = infinity[T]()
	}
	return h
}
