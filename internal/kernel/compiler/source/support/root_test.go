package support

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReciprocalRootKeepsItsStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var worst float64
	for range 200_000 {
		x := float32(math.Ldexp(1+random.Float64(), random.IntN(250)-125))
		got := ReciprocalRoot(x)
		worst = max(worst, math.Abs(float64(got)-1/math.Sqrt(float64(x)))/float64(math.Nextafter32(got, math.MaxFloat32)-got))
	}
	assert.LessOrEqual(t, worst, 1.5)
	infinity := float32(math.Inf(1))
	assert.Equal(t, []float32{infinity, 0}, []float32{ReciprocalRoot(0), ReciprocalRoot(infinity)})
	assert.True(t, math.IsNaN(float64(ReciprocalRoot(-1))))
}
