package support

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// ReciprocalRoot stands for 1/Sqrt(x) under the option fast. It refines a guess from the bits of x, with products alone.
// Its error is at most 1.5 ULP. In float64 that takes longer than the root and the quotient.
func ReciprocalRoot(x float32) float32 {
	if ordinary := x > 0x1p-120 && x < 0x1p120; rare(!ordinary) {
		return 1 / kernel.Sqrt(x)
	}
	// Halving and negating the bits does so to the exponent. The constant leaves an error of at most 3.5%.
	r := math.Float32frombits(0x5f375a86 - math.Float32bits(x)>>1)
	e := kernel.FMA(-x*r, r, 1)
	r = kernel.FMA(r*e, kernel.FMA(e, 0.375, 0.5), r)
	return kernel.FMA(r*0.5, kernel.FMA(-x*r, r, 1), r)
}

// ReciprocalRootTangent is its rule for derivatives.
func ReciprocalRootTangent(_, y, dx float32) float32 { return dx * (-0.5 * y * (y * y)) }
