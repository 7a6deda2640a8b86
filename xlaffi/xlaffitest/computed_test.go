package xlaffitest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestAResultOfAComputedSize(t *testing.T) {
	type params struct {
		X xlaffi.Arg[float64]
		Y xlaffi.Result[float64]
	}
	type backwardParams struct {
		X, DY xlaffi.Arg[float64]
		DX    xlaffi.Result[float64]
	}
	backward := xlaffi.Define("gaps_backward", func(_ xlaffi.Call, p backwardParams) error {
		for i := range p.DX.Batch().Len() {
			for j, dy := range p.DY.At(i) {
				p.DX.At(i)[j] -= dy
				p.DX.At(i)[j+1] += dy
			}
		}
		return nil
	}, xlaffi.Signature("(n),(n-1)->(n)"))
	gaps := xlaffi.Define("gaps", func(_ xlaffi.Call, p params) error {
		for i := range p.Y.Batch().Len() {
			for j := range p.Y.At(i) {
				p.Y.At(i)[j] = p.X.At(i)[j+1] - p.X.At(i)[j]
			}
		}
		return nil
	}, xlaffi.Signature("(n)->(n-1)"), xlaffi.Backward(backward))

	x := xt.Of([]float64{1, 2, 4, 0, 5, 4}, 2, 3)
	out, err := xt.Run(t.Context(), gaps, xt.Config{}, x)
	require.NoError(t, err)
	assert.Equal(t, xt.Of([]float64{1, 2, 5, -1}, 2, 2), out[0])
	require.NoError(t, xt.CheckGradients(t.Context(), gaps, xt.Config{}, x))
	_, err = xt.Run(t.Context(), gaps, xt.Config{}, xt.Vector[float64]())
	assert.ErrorContains(t, err, "a size cannot be negative")
}
