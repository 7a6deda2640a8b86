package support

import (
	"math"
	"math/cmplx"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// The rules for derivatives of packages math, kernel and cmplx, in the form that //xlacall:derivative asks for. The code
// of those functions works on bits and takes short cuts, so its own derivative would be wrong.

// Sin and Cos need none, since they call Sincos.

//revive:disable:exported The name of each says what it is the rule of.

func StopGradientTangent[T any](_, _, _ T) (dy T) { return dy }

func AcosTangent[T kernel.Float](x, _, dx T) T  { return dx * (-1 / kernel.Sqrt((1-x)*(1+x))) }
func AcoshTangent[T kernel.Float](x, _, dx T) T { return dx / (kernel.Sqrt(x-1) * kernel.Sqrt(x+1)) }
func AsinTangent[T kernel.Float](x, _, dx T) T  { return dx / kernel.Sqrt((1-x)*(1+x)) }
func AsinhTangent[T kernel.Float](x, _, dx T) T { return dx / kernel.Hypot(x, 1) }
func AtanTangent[T kernel.Float](x, _, dx T) T  { return dx / (1 + x*x) }
func AtanhTangent[T kernel.Float](x, _, dx T) T { return dx / ((1 - x) * (1 + x)) }
func CbrtTangent[T kernel.Float](_, y, dx T) T  { return dx / (3 * y * y) }
func CoshTangent[T kernel.Float](x, _, dx T) T  { return dx * kernel.Sinh(x) }
func ErfTangent[T kernel.Float](x, _, dx T) T   { return dx * (2 / math.SqrtPi * kernel.Exp(-x*x)) }
func ErfcTangent[T kernel.Float](x, _, dx T) T  { return dx * (-2 / math.SqrtPi * kernel.Exp(-x*x)) }
func ExpTangent[T kernel.Float](_, y, dx T) T   { return dx * y }
func Exp2Tangent[T kernel.Float](_, y, dx T) T  { return dx * (y * math.Ln2) }
func Expm1Tangent[T kernel.Float](x, _, dx T) T { return dx * kernel.Exp(x) }
func LogTangent[T kernel.Float](x, _, dx T) T   { return dx / x }
func Log10Tangent[T kernel.Float](x, _, dx T) T { return dx / (x * math.Ln10) }
func Log1pTangent[T kernel.Float](x, _, dx T) T { return dx / (1 + x) }
func Log2Tangent[T kernel.Float](x, _, dx T) T  { return dx / (x * math.Ln2) }
func SinhTangent[T kernel.Float](x, _, dx T) T  { return dx * kernel.Cosh(x) }
func TanTangent[T kernel.Float](_, y, dx T) T   { return dx * (1 + y*y) }
func TanhTangent[T kernel.Float](_, y, dx T) T  { return dx * ((1 - y) * (1 + y)) }

func SincosTangent[T kernel.Float](_, sin, cos, dx T) (dsin, dcos T) { return dx * cos, dx * -sin }

func Atan2Tangent[T kernel.Float](y, x, _, dy, dx T) T { return (dy*x - dx*y) / (x*x + y*y) }

func ModTangent[T kernel.Float](x, y, rest, dx, dy T) T { return dx - dy*kernel.Round((x-rest)/y) }

func HypotTangent[T kernel.Float](x, y, length, dx, dy T) T {
	if length == 0 {
		length = 1
	}
	return dx*(x/length) + dy*(y/length)
}

func PowTangent[T kernel.Float](x, y, power, dx, dy T) T {
	byBase, base := y*(power/x), x
	size := kernel.Abs(power)
	switch ordinary := size > 1e-30 && size < 1e30; {
	case y == 2:
		byBase = 2 * x
	case rare(!ordinary || x == 0):
		if byBase = y * kernel.Pow(x, y-1); y == 0 {
			byBase = 0
		}
	}
	if x == 0 {
		base = 1
	}
	return dx*byBase + dy*(power*kernel.Log(base))
}

func ErfinvTangent(_, y, dx float64) float64  { return dx * (math.SqrtPi / 2 * math.Exp(y*y)) }
func ErfcinvTangent(_, y, dx float64) float64 { return dx * (-math.SqrtPi / 2 * math.Exp(y*y)) }
func GammaTangent(x, y, dx float64) float64   { return dx * (y * digamma(x)) }
func J0Tangent(x, _, dx float64) float64      { return dx * -math.J1(x) }
func Y0Tangent(x, _, dx float64) float64      { return dx * -math.Y1(x) }
func J1Tangent(x, y, dx float64) float64      { return JnTangent(1, x, y, dx) }
func Y1Tangent(x, y, dx float64) float64      { return YnTangent(1, x, y, dx) }
func LogbTangent(_, _, _ float64) float64     { return 0 }

func IlogbTangent(float64, int, float64) {}

func JnTangent(n int, x, _, dx float64) float64 {
	return dx * ((math.Jn(n-1, x) - math.Jn(n+1, x)) / 2)
}
func YnTangent(n int, x, _, dx float64) float64 {
	return dx * ((math.Yn(n-1, x) - math.Yn(n+1, x)) / 2)
}

func LgammaTangent(x, _ float64, _ int, dx float64) float64 { return dx * digamma(x) }

func FrexpTangent(_, _ float64, exponent int, dx float64) float64 { return scaled(dx, -exponent) }
func LdexpTangent(_ float64, exponent int, _, dx float64) float64 { return scaled(dx, exponent) }

// scaled multiplies twice, since one power of two may be out of range.
func scaled(dx float64, exponent int) float64 {
	return dx * math.Ldexp(1, exponent/2) * math.Ldexp(1, exponent-exponent/2)
}

func ModfTangent(_, _, _, dx float64) (dwhole, dfraction float64) { return 0, dx }
func NextafterTangent(_, _, _, dx, _ float64) float64             { return dx }
func Nextafter32Tangent(_, _, _, dx, _ float32) float32           { return dx }
func RemainderTangent(x, y, rest, dx, dy float64) float64         { return ModTangent(x, y, rest, dx, dy) }

// digamma has no short cut, so that its code gives its own derivative.
func digamma(x float64) (sum float64) {
	if x < 0 {
		sum, x = -math.Pi/math.Tan(math.Pi*(x-math.Round(x))), 1-x
	}
	for ; x < 16; x++ {
		sum -= 1 / x
	}
	// The asymptotic series, whose coefficients are the Bernoulli numbers B(2k) over 2k.
	r := 1 / (x * x)
	return sum + math.Log(x) - 0.5/x - r*(1.0/12-r*(1.0/120-r*(1.0/252-r*(1.0/240-r*(1.0/132-r*(691.0/32760))))))
}

func QuotientTangent(_, bottom, y, dtop, dbottom complex128) complex128 {
	return (dtop - dbottom*y) * (1 / bottom)
}

func ComplexCosTangent(x, _, dx complex128) complex128   { return dx * -cmplx.Sin(x) }
func ComplexCoshTangent(x, _, dx complex128) complex128  { return dx * cmplx.Sinh(x) }
func ComplexCotTangent(_, y, dx complex128) complex128   { return dx * -(1 + y*y) }
func ComplexExpTangent(_, y, dx complex128) complex128   { return dx * y }
func ComplexLogTangent(x, _, dx complex128) complex128   { return dx * (1 / x) }
func ComplexLog10Tangent(x, _, dx complex128) complex128 { return dx * (math.Log10E / x) }
func ComplexSinTangent(x, _, dx complex128) complex128   { return dx * cmplx.Cos(x) }
func ComplexSinhTangent(x, _, dx complex128) complex128  { return dx * cmplx.Cosh(x) }
func ComplexSqrtTangent(_, y, dx complex128) complex128  { return dx * (0.5 / y) }
func ComplexTanTangent(_, y, dx complex128) complex128   { return dx * (1 + y*y) }
func ComplexTanhTangent(_, y, dx complex128) complex128  { return dx * ((1 - y) * (1 + y)) }
func ComplexAtanTangent(x, _, dx complex128) complex128  { return dx * (1 / (1 + x*x)) }
func ComplexAtanhTangent(x, _, dx complex128) complex128 { return dx * (1 / ((1 - x) * (1 + x))) }

// These four go through the result, which keeps them on its side of a branch cut.

func ComplexAcosTangent(_, y, dx complex128) complex128  { return dx * (-1 / cmplx.Sin(y)) }
func ComplexAcoshTangent(_, y, dx complex128) complex128 { return dx * (1 / cmplx.Sinh(y)) }
func ComplexAsinTangent(_, y, dx complex128) complex128  { return dx * (1 / cmplx.Cos(y)) }
func ComplexAsinhTangent(_, y, dx complex128) complex128 { return dx * (1 / cmplx.Cosh(y)) }

func ComplexPowTangent(x, y, power, dx, dy complex128) complex128 {
	var byBase, byExponent complex128
	switch {
	case x != 0:
		byBase, byExponent = y*power/x, power*cmplx.Log(x)
	case y != 0:
		byBase = y * cmplx.Pow(x, y-1)
	}
	return dx*byBase + dy*byExponent
}
