package gradient

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestAGradientReplacesWhatItsPlaceHeld(t *testing.T) {
	dx, dy, dScale := []float64{7, 7}, []float64{7, math.NaN()}, 7.0
	value, err := energyGradient([]float64{1, 2}, []float64{3, 4}, 10, dx, dy, &dScale)
	require.NoError(t, err)
	assert.Equal(t, []any{190.0, []float64{60, 160}, []float64{10, 40}, 19.0}, []any{value, dx, dy, dScale})

	value, err = energyGradient(nil, nil, 10, nil, nil, &dScale)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0}, []float64{value, dScale})
}

func TestAGradientMayBeNil(t *testing.T) {
	x, y, dy := []float64{1, 2}, []float64{3, 4}, make([]float64, 2)
	_, err := energyGradient(x, y, 10, nil, dy, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{10, 40}, dy)

	value, err := energyGradient(x, y, 10, nil, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, energy(x, y, 10), value)
}

func TestEqualExtremes(t *testing.T) {
	for _, c := range []struct{ x, ofMost, ofLeast []float64 }{
		{[]float64{0.5, -0.5, 0.5, 0.5, 0.5}, []float64{0.25, 0, 0.25, 0.25, 0.25}, []float64{1, 0, 0, 0, 0}},
		{[]float64{-1, 3, 1, 3}, []float64{0, 0.5, 0, 0.5}, []float64{0, 0, 0, 0}},
		{[]float64{2, math.NaN(), -0.25, 0.25}, []float64{0, 0, 0, 0}, []float64{0, 0, -0.5, 0}},
		{[]float64{math.Inf(1)}, []float64{1}, []float64{0}},
	} {
		dx := make([]float64, len(c.x))
		_, _, err := extremesGradient(c.x, dx, 1, 0)
		require.NoError(t, err)
		assert.InDeltaSlice(t, c.ofMost, dx, 0, "max shares it: %v", c.x)
		_, _, err = extremesGradient(c.x, dx, 0, 1)
		require.NoError(t, err)
		assert.InDeltaSlice(t, c.ofLeast, dx, 0, "a comparison keeps the first: %v", c.x)
	}
}

func TestResultsHaveWeights(t *testing.T) {
	t.Run("f32", testWeights[float32])
	t.Run("f64", testWeights[float64])
}

func testWeights[T float32 | float64](t *testing.T) {
	y, dx, weights := []T{7, 7}, make([]T, 2), []T{1, -1}
	var dGain T
	total, err := spreadGradient([]T{1, 2}, 3, y, 0.5, dx, &dGain, weights, 10)
	require.NoError(t, err)
	assert.Equal(t, []any{[]T{3.5, 6.5}, T(5)}, []any{y, total})
	assert.Equal(t, []any{[]T{23, 37}, T(-1)}, []any{dx, dGain})
	assert.Equal(t, []T{1, -1}, weights)
}

func TestDimensionsAndOperandsWithNoGradient(t *testing.T) {
	y, da := make([]float64, 2), make([]float64, 6)
	require.NoError(t, applyGradient([]float64{1, 0, 0, 0, 1, 1}, []float64{1, 2, 3}, y, 3, da, []float64{1, 10}))
	assert.Equal(t, []float64{1, 5}, y)
	assert.Equal(t, []float64{1, 2, 3, 10, 20, 30}, da)
}

func TestWrongLengthsAreRefused(t *testing.T) {
	f := func(n int) []float64 { return make([]float64, n) }
	second := func(_ float64, err error) error { return err }
	for message, err := range map[string]error{
		"y has 3 numbers, and its axes (n) need 2":   second(energyGradient(f(2), f(3), 1, nil, nil, nil)),
		"x has 2 numbers, and its gradient has 3":    second(energyGradient(f(2), f(2), 1, f(3), nil, nil)),
		"x has 2 numbers, and its gradient has 0":    second(energyGradient(f(2), f(2), 1, f(0), nil, nil)),
		"y has 2 numbers, and its weight has 0":      second(spreadGradient(f(2), 1, f(2), 0, nil, nil, nil, 1)),
		"y has 1 numbers, and its axes (n) need 2":   second(spreadGradient(f(2), 1, f(1), 0, nil, nil, f(1), 1)),
		"x has 3 numbers, and its axes (k) need 2":   applyGradient(f(6), f(3), f(3), 2, nil, f(3)),
		"a has 7 numbers, and its axes (m,k) need 6": applyGradient(f(7), f(3), f(2), 3, nil, f(2)),
		"y has 3 numbers, and its axes (m) need 2":   applyGradient(f(6), f(3), f(3), 3, nil, f(3)),
	} {
		assert.ErrorContains(t, err, message)
		assert.Equal(t, pjrt.InvalidArgument, pjrt.CodeOf(err), message)
	}
	assert.Error(t, applyGradient(nil, nil, f(2), -1, nil, f(2)))
}

func TestOnlyWhatIsReadMayOverlap(t *testing.T) {
	x, other := []float64{1, 2, 3, 4}, make([]float64, 2)
	second := func(_ float64, err error) error { return err }
	for name, err := range map[string]error{
		"gradient and operand": second(energyGradient(x[:2], x[:2], 1, x[1:3], nil, nil)),
		"two gradients":        second(energyGradient(x[:2], x[:2], 1, other, other, nil)),
		"number in a gradient": second(energyGradient(x[:2], x[:2], 1, other, nil, &other[1])),
		"result and operand":   second(spreadGradient(x[:2], 1, x[:2], 0, nil, nil, other, 1)),
		"result and weight":    second(spreadGradient(x[:2], 1, other, 0, nil, nil, other, 1)),
		"gradient and weight":  second(spreadGradient(x[:2], 1, x[2:], 0, other, nil, other, 1)),
	} {
		assert.ErrorContains(t, err, "shares its memory", name)
	}
	_, err := energyGradient(x[:2], x[:2], 1, x[2:], nil, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 2, 2, 8}, x)
}

func TestAKernelsFailureIsTheGradients(t *testing.T) {
	var dx float64
	_, err := rootGradient(-1, &dx)
	require.ErrorIs(t, err, errNegative)
	_, err = xt.Run(t.Context(), rootHandler.Backward(), xt.Config{}, xt.Of([]float64{4, -1}, 2), xt.Of([]float64{1, 1}, 2))
	require.ErrorIs(t, err, errNegative)
	_, err = rootGradient(4, &dx)
	require.NoError(t, err)
	assert.Equal(t, 0.25, dx)

	table, dTable := []float64{1, 2, 3}, make([]float64, 3)
	_, err = pickGradient(table, 3, dTable)
	require.ErrorContains(t, err, "index out of range [3] with length 3")
	_, err = pickGradient(table, 1, dTable)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 2, 0}, dTable)
}

func TestAStructsGradientIsAStruct(t *testing.T) {
	dPoints := make([]point, 2)
	var dOrigin point
	m, err := momentGradient([]point{{2, 3}, {4, 7}}, point{1, 2}, dPoints, &dOrigin, point{1, 10})
	require.NoError(t, err)
	assert.Equal(t, []any{point{10, 22}, []point{{12, 20}, {56, 40}}, point{-8, -60}}, []any{m, dPoints, dOrigin})
}

func TestComplexGradientsFollowJAX(t *testing.T) {
	const z, w, weight = 1 + 2i, 3 - 1i, 2 + 1i
	var dz, dw complex128
	value, err := productGradient(z, w, &dz, &dw, weight)
	require.NoError(t, err)
	assert.Equal(t, []complex128{z * z * w, weight * 2 * z * w, weight * z * z}, []complex128{value, dz, dw})

	_, err = powerGradient(z, &dz)
	require.NoError(t, err)
	assert.Equal(t, 2-4i, dz)
}

// waves returns numbers between 0.5 and 1.5 that differ from each other.
func waves(dims ...int) xt.Array {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	data := make([]float64, size)
	for i := range data {
		data[i] = 1 + math.Sin(float64(size+i))/2
	}
	return xt.Of(data, dims...)
}

func TestRulesMatchFiniteDifferences(t *testing.T) {
	half := func(values ...float32) []dtype.BFloat16 {
		var halves []dtype.BFloat16
		for _, v := range values {
			halves = append(halves, dtype.NewBFloat16(v))
		}
		return halves
	}
	zs, z := xt.Of([]complex128{1 + 2i, -1i, 0.5}, 3), xt.Of([]complex128{2 - 1i})
	rows := []xt.Array{waves(5, 3), waves(3), waves(2, 1)}
	for name, c := range map[string]struct {
		handler  *xlaffi.Handler
		attrs    map[string]any
		operands []xt.Array
		// The operands that the forward and the backward rule add, for second derivatives.
		tangents, cotangents []xt.Array
	}{
		"broadcast":       {energyHandler, nil, rows, rows, []xt.Array{waves(2, 5)}},
		"complex":         {productHandler, nil, []xt.Array{zs, z}, []xt.Array{zs, z}, []xt.Array{zs}},
		"integer result":  {largestCubeHandler, nil, rows[:1], rows[:1], []xt.Array{waves(5)}},
		"extremes":        {extremesHandler, nil, rows[:1], rows[:1], []xt.Array{waves(5), waves(5)}},
		"separate points": {misfitHandler, nil, []xt.Array{waves(6), waves(2, 9)}, []xt.Array{waves(6), waves(2, 9)}, []xt.Array{waves(2), waves(2, 9)}},
		"integer operand": {handler: pickHandler, operands: []xt.Array{waves(3), xt.Of([]int32{2, 0, 2, 2}, 4)}},
		"structs":         {handler: momentHandler, operands: []xt.Array{waves(3, 2), waves(4, 2)}},
		"nograd":          {handler: applyHandler, operands: []xt.Array{waves(2, 3), waves(4, 3)}},
		"bf16": {
			handler: spreadHandler, attrs: map[string]any{"offset": 0.5},
			operands: []xt.Array{xt.Of(half(1, -2, 0.5, 1.5), 2, 2), xt.Of(half(2))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := xt.Config{Attrs: c.attrs}
			assert.NoError(t, xt.CheckGradients(t.Context(), c.handler, config, c.operands...))
			if c.tangents != nil {
				assert.NoError(t, xt.CheckGradients(t.Context(), c.handler.Forward(), config, slices.Concat(c.operands, c.tangents)...))
				assert.NoError(t, xt.CheckGradients(t.Context(), c.handler.Backward(), config, slices.Concat(c.operands, c.cotangents)...))
			}
		})
	}
}
