package calls

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestAPlainKernelHasEveryOverload(t *testing.T) {
	values := []float32{1, 2, 1, 3, 4, 5}
	for _, x := range []array{
		xlaffitest.Of(values, 2, 3), xlaffitest.Of(dtype.FromFloats[dtype.BFloat16](values), 2, 3),
		xlaffitest.Of([]int64{1, 2, 1, 3, 4, 5}, 2, 3), xlaffitest.Of([]complex128{1i, 1, 1i, 0, 1, 1i}, 2, 3),
	} {
		assert.Equal(t, []int64{2, 3}, run(t, distinctHandler, nil, x)[0].Data, x.Shape())
	}
	assert.Equal(t, []int64{0, 0}, run(t, distinctHandler, nil, counting[float32](2, 0))[0].Data)
}

func TestAPlainKernelTakesEveryKindOfParameter(t *testing.T) {
	spelt := run(t, spellHandler, attrs{"width": 2}, xlaffitest.Vector[int32](7, 42))
	assert.Equal(t, []uint8("7\x0042"), spelt[0].Data)
	assert.Equal(t, []bool{false, true}, spelt[1].Data)

	shifted := run(t, plainShiftHandler, attrs{"weights": []float64{10, 1}}, xlaffitest.Of([]float64{0, 0, 0, 10, 20, 30}, 2, 3), counting[float64](2, 3))
	assert.Equal(t, []float64{14, 25, 36, 14, 25, 36}, shifted[0].Data)
	assert.Equal(t, []float64{1, 2, 3, 4, 5, 6, 11, 22, 33, 14, 25, 36}, shifted[1].Data)
}

func TestAPlainKernelFails(t *testing.T) {
	_, err := try(t, spellHandler, attrs{"width": 3}, counting[int32](5000))
	require.ErrorIs(t, err, errTooLong)
	assert.ErrorContains(t, err, "kernel spell: member 999: 1000: too many digits")

	_, err = try(t, spellHandler, attrs{"width": 3, "base": uint8(99)}, counting[int32](2))
	assert.ErrorContains(t, err, "kernel spell: member 0: panic: strconv: illegal")
	assert.ErrorContains(t, err, "plain.go:")
}

func TestAPlainKernelRunsEachMemberOnce(t *testing.T) {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, xlaffi.Register(client, kernelHandlers()...))
	eager := xlaffi.NewEager(client, 0)
	defer eager.Close()
	// The first call has not measured the function yet, and the others have.
	for _, n := range []int{100_003, 100_003, 3} {
		x, err := pjrt.FromSlice(client, slices.Repeat([]float32{1.5}, n), n)
		require.NoError(t, err)
		plainCalls.Store(0)
		results, err := eager.Call(t.Context(), countedHandler, []*pjrt.Buffer{x}, nil)
		require.NoError(t, err)
		got, err := pjrt.ToSlice[float32](t.Context(), results[0])
		require.NoError(t, err)
		assert.True(t, slices.Equal(slices.Repeat([]float32{3}, n), got))
		assert.EqualValues(t, n, plainCalls.Load())
	}
}

var plainScanHandler = xlaffi.Define("plain_scan", func(c xlaffi.Call, p struct {
	X xlaffi.Arg[int32]
	Y xlaffi.Result[int32] `xla:"like=X"`
}) error {
	return launchPlainScan(c, p.X.Len(), p.X, p.Y)
}, xlaffi.DeviceMemory())

func TestAPlainLaunchRunsInOrder(t *testing.T) {
	const n = 50_000
	sums := run(t, plainScanHandler, nil, xlaffitest.Vector(slices.Repeat([]int32{1}, n)...))[0]
	assert.True(t, slices.Equal(counting[int32](n).Data.([]int32), sums.Data.([]int32)))

	_, err := try(t, plainScanHandler, nil, xlaffitest.Vector[int32](1, 2, -3, -4))
	require.ErrorIs(t, err, negativeError{-3})
	assert.ErrorContains(t, err, "kernel plainScan: index 2: -3 is negative")
}

var plainNormsHandler = xlaffi.Define("plain_norms", func(c xlaffi.Call, p struct {
	Points xlaffi.Arg[float64]
	Norms  xlaffi.Result[float64] `xla:"like=Points"`
}) error {
	return launchPlainNorms(c, p.Points.Len()/3, p.Points, p.Norms, 2)
}, xlaffi.DeviceMemory())

func TestALaunchTakesStructsFromBuffersAndSlices(t *testing.T) {
	assert.Equal(t, []float64{10, 6, 0, 0, 0, 0}, run(t, plainNormsHandler, nil, xlaffitest.Vector[float64](3, 4, 0, 1, 2, 2))[0].Data)
	_, err := try(t, plainNormsHandler, nil, counting[float64](4))
	assert.ErrorContains(t, err, "each element of points has 3 numbers, and its buffer has 4")

	norms := make([]float64, 2)
	require.NoError(t, launchPlainNorms(xlaffi.Call{}, 2, []r3.Vec{{X: 3, Y: 4}, {Z: 1}}, norms, 1))
	assert.Equal(t, []float64{5, 1}, norms)
	assert.ErrorContains(t, launchPlainNorms(xlaffi.Call{}, 2, []r3.Vec{{}}, norms, 1), "index 1: panic: runtime error: index out of range [1] with length 1")
}
