package calls

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func testTwice[T complex64 | complex128](t *testing.T) {
	column, row := xlaffitest.Of([]T{1 + 2i, 3i}, 2, 1), xlaffitest.Vector[T](1, 1i, 0)
	assert.Equal(t, []T{1 + 4i, 2 + 3i, 2 + 4i, -1 + 6i, 5i, 6i}, run(t, twiceHandler, nil, column, row)[0].Data)
}

func TestComplexOperandsAndResults(t *testing.T) {
	t.Run("complex64", testTwice[complex64])
	t.Run("complex128", testTwice[complex128])
	results := run(t, conjugateHandler, nil, xlaffitest.Of([]complex128{1 + 2i, 3 - 1i, 1i, 5 + 5i}, 2, 2))
	assert.Equal(t, []complex128{1 - 2i, 3 + 1i, -1i, 5 - 5i}, results[0].Data)
	assert.Equal(t, []complex128{4 + 1i, 5 + 6i}, results[1].Data)
}

func TestAStructIsAnOperandAndAResult(t *testing.T) {
	for _, n := range []int{0, 1, 700} {
		want := []float64{}
		for i := range n {
			want = append(want, float64(3*i+2), -float64(3*i+1), 0)
		}
		assert.Equal(t, want, run(t, crossHandler, nil, counting[float64](n, 3), xlaffitest.Vector[float64](0, 0, 1))[0].Data)
	}
	_, err := xlaffitest.Run(t.Context(), crossHandler, xlaffitest.Config{}, counting[float64](4), counting[float64](3))
	assert.ErrorContains(t, err, "f64[4]")
}

func TestArraysAreValuesAndElements(t *testing.T) {
	results := run(t, transformHandler, nil, counting[int32](2, 2, 2), counting[int32](2, 2))
	assert.Equal(t, []int32{5, 11, 11, 25, 17, 23, 39, 53}, results[0].Data)
	assert.Equal(t, []int32{1, 3, 2, 4, 5, 7, 6, 8}, results[1].Data)

	halves := xlaffitest.Of(dtype.FromFloats[dtype.BFloat16]([]float32{1, 2, 3, 4}), 2, 2)
	results = run(t, transformHandler, nil, halves, halves)
	assert.Equal(t, []float32{5, 11, 11, 25}, dtype.ToFloats[float32](results[0].Data.([]dtype.BFloat16)))
	assert.Equal(t, []float32{1, 3, 2, 4}, dtype.ToFloats[float32](results[1].Data.([]dtype.BFloat16)))
}

var projectHandler = xlaffi.Define("project", func(c xlaffi.Call, p struct {
	Points xlaffi.Arg[float64]
	Model  xlaffi.Arg[complex128]
	Plane  xlaffi.Result[complex128] `xla:"like=Model"`
}) error {
	return launchProject(c, p.Plane.Len(), p.Points, p.Plane)
}, xlaffi.DeviceMemory())

func TestALaunchTakesStructsAndComplexNumbers(t *testing.T) {
	assert.Equal(t, []complex128{1 + 2i, 4 + 5i}, run(t, projectHandler, nil, counting[float64](2, 3), xlaffitest.Vector[complex128](0, 0))[0].Data)
	plane := make([]complex128, 3)
	err := launchProject(xlaffi.Call{}, 3, []r3.Vec{{X: 1, Y: 2}, {X: 3}}, plane)
	require.ErrorContains(t, err, "index out of range [2] with length 2")
	assert.Equal(t, []complex128{1 + 2i, 3, 0}, plane)
}
