package main

import (
	"math"
	"math/cmplx"
)

func first[A, B any](a A, _ B) A { return a }

// reals has every function of package math that has a rule, at a place where it is smooth.
//
//xlacall:kernel (),()->(n) grad
func reals(x, y float64, all []float64) {
	whole, fraction := math.Modf(x * 10)
	copy(all, []float64{
		math.Acos(x), math.Acosh(1 + y), math.Asin(x), math.Asinh(y), math.Atan(y), math.Atan2(x, -y), math.Atanh(x), math.Cbrt(-y),
		math.Cos(x), math.Cosh(y), math.Erf(x), math.Erfc(x), math.Erfinv(x), math.Erfcinv(x), math.Exp(x), math.Exp2(x), math.Expm1(x),
		first(math.Frexp(y)), math.Gamma(y), math.Gamma(-y), math.Hypot(x, y), math.J0(y), math.J1(y), math.Jn(3, y), math.Y0(y), math.Y1(y), math.Yn(2, y),
		math.Ldexp(x, 3), first(math.Lgamma(y)), math.Log(x), math.Log10(x), math.Log1p(x), math.Log2(x), math.Logb(y) + float64(math.Ilogb(y)),
		math.Mod(y*3, x), whole + fraction, math.Nextafter(x, y), math.Pow(x, y), math.Pow(-x, 3), math.Remainder(y*3, x),
		math.Sin(x), math.Sinh(y), math.Tan(x), math.Tanh(x), math.Dim(y, x),
	})
}

//xlacall:kernel (2),(2)->(n) grad
func complexes(a, b, parts []float64) {
	x, y := complex(a[0], a[1]), complex(b[0], b[1])
	for i, z := range []complex128{
		cmplx.Acos(x), cmplx.Acosh(x), cmplx.Asin(x), cmplx.Asinh(x), cmplx.Atan(x), cmplx.Atanh(x), cmplx.Cos(x), cmplx.Cosh(x), cmplx.Cot(x),
		cmplx.Exp(x), cmplx.Log(x), cmplx.Log10(x), cmplx.Pow(x, y), cmplx.Sin(x), cmplx.Sinh(x), cmplx.Sqrt(x), cmplx.Tan(x), cmplx.Tanh(x),
		x / y, complex(cmplx.Polar(x)), cmplx.Rect(a[0], a[1]), cmplx.Conj(x),
	} {
		parts[2*i], parts[2*i+1] = real(z), imag(z)
	}
}
