package support

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// ReciprocalRoot stands for 1/Sqrt(x) under the option fast. It refines a guess from the bits of x, with products alone.
// Its error is at most 1.5 ULP.
func ReciprocalRoot[T kernel.Float](x T) T {
	single := T(1+0x1p-30) == 1
	if rare(!(x > 0x1p-120 && x < 0x1p120)) {
		return 1 / kernel.Sqrt(x)
	}
	// Halving and negating the bits does so to the exponent. The constants leave an error of at most 3.5%.
	r := T(math.Float64frombits(0x5fe6eb50c7b537a9 - math.Float64bits(float64(x))>>1))
	if single {
		r = T(math.Float32frombits(0x5f375a86 - math.Float32bits(float32(x))>>1))
	}
	if r = cubeError(x, r); !single {
		r = cubeError(x, r)
	}
	return kernel.FMA(r*0.5, kernel.FMA(-x*r, r, 1), r)
}

func cubeError[T kernel.Float](x, r T) T {
	e := kernel.FMA(-x*r, r, 1)
	return kernel.FMA(r*e, kernel.FMA(e, 0.375, 0.5), r)
}

// ReciprocalRootTangent is its rule for derivatives.
func ReciprocalRootTangent[T kernel.Float](_, y, dx T) T { return dx * (-0.5 * y * (y * y)) }
