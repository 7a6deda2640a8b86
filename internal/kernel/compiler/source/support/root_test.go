package support

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReciprocalRootKeepsItsStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// ulps takes the distance to the next float of got's type.
	ulps := func(x, got, gap float64) float64 {
		want := new(big.Float).SetPrec(120).SetFloat64(x)
		want.Quo(big.NewFloat(1), want.Sqrt(want))
		off, _ := want.Sub(want, big.NewFloat(got)).Float64()
		return math.Abs(off) / gap
	}
	var worst float64
	for range 20_000 {
		x := math.Ldexp(1+random.Float64(), random.IntN(250)-125)
		wide, narrow := ReciprocalRoot(x), ReciprocalRoot(float32(x))
		worst = max(worst, ulps(x, wide, math.Nextafter(wide, math.Inf(1))-wide),
			ulps(float64(float32(x)), float64(narrow), float64(math.Nextafter32(narrow, math.MaxFloat32)-narrow)))
	}
	assert.LessOrEqual(t, worst, 1.5)
	assert.Equal(t, []float64{math.Inf(1), 0}, []float64{ReciprocalRoot(0.0), ReciprocalRoot(math.Inf(1))})
	assert.True(t, math.IsNaN(ReciprocalRoot(-1.0)))
}
