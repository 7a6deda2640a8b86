package calls

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestTheCallerGetsGosOwnError(t *testing.T) {
	assert.Equal(t, []float64{4, 6}, run(t, rootHandler, nil, xlaffitest.Vector(4.0, 9), xlaffitest.Scalar(2.0))[0].Data)

	// The member is numbered in the broadcast batch.
	_, err := try(t, rootHandler, nil, xlaffitest.Of([]float64{1, 4, -9, -1}, 4, 1), counting[float64](70))
	negative, ok := errors.AsType[negativeError](err)
	require.True(t, ok, err)
	assert.Equal(t, -9.0, negative.value)
	assert.ErrorContains(t, err, "kernel root: member 140: root: -9 is negative")
}

func TestTheLowestMemberIsReported(t *testing.T) {
	const n = 1 << 20
	x := slices.Repeat([]float64{-1}, n)
	clear(x[:n/2-3])
	for range 5 {
		_, err := xlaffitest.Run(t.Context(), rootHandler, xlaffitest.Config{}, xlaffitest.Vector(x...), xlaffitest.Scalar(1.0))
		assert.ErrorContains(t, err, "member 524285: root: -1 is negative")
	}
}

func TestAPanicIsAnError(t *testing.T) {
	_, err := try(t, reciprocalOfFirstHandler, nil, xlaffitest.Of([]float32{1, 2, 0}, 3, 1))
	assert.ErrorContains(t, err, "member 2: panic: it starts with zero")
	assert.ErrorContains(t, err, "failures.go:")
	assert.Equal(t, pjrt.Internal, pjrt.CodeOf(err))
	_, err = try(t, reciprocalOfFirstHandler, nil, counting[float32](3, 0))
	assert.ErrorIs(t, err, errEmpty)
}

func TestAFailedCheckNamesItsMember(t *testing.T) {
	k := make([]int32, 500)
	k[333], k[400] = 3, -1
	_, err := try(t, pickHandler, nil, xlaffitest.Vector(k...), counting[float32](3))
	assert.Regexp(t, `kernel pick: member 333: failures.go:\d+: table\[k\]: index out of range \[3\] with length 3`, err)
}

var (
	someLarge = []float32{1, 2, 3, 4, 5, 128, 6, 7, 8, 9, 256, 512}
	asBF16    = dtype.FromFloats[dtype.BFloat16, float32]
)

func TestWhatGoComputesStands(t *testing.T) {
	want := []float32{1, 2, 3, 4, 5, 100, 6, 7, 8, 9, 100, 100}
	results := run(t, accumulateHandler, nil, xlaffitest.Of(someLarge, 4, 3))
	assert.Equal(t, want, results[0].Data)
	assert.Equal(t, []int32{0, 1, 0, 2}, results[1].Data)
	assert.Equal(t, asBF16(want), run(t, accumulateHandler, nil, xlaffitest.Of(asBF16(someLarge), 4, 3))[0].Data)
	assert.Equal(t, []float32{2, 3, 4, 5, 6, 100, 7, 8, 9, 10, 100, 100}, run(t, clampHandler, nil, xlaffitest.Vector(someLarge...))[0].Data)
}

func TestGoStartsFromTheAliasedOperand(t *testing.T) {
	want, config := []float32{2, 4, 6, 8, 10, 228, 12, 14, 16, 18, 356, 612}, xlaffitest.Config{Aliases: map[int]int{0: 0}}
	results, err := xlaffitest.Run(t.Context(), accumulateHandler, config, xlaffitest.Of(someLarge, 4, 3))
	require.NoError(t, err)
	assert.Equal(t, want, results[0].Data)
	results, err = xlaffitest.Run(t.Context(), accumulateHandler, config, xlaffitest.Of(asBF16(someLarge), 4, 3))
	require.NoError(t, err)
	assert.Equal(t, asBF16(want), results[0].Data)
}

type mapParams struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

func TestALaunchNamesTheLineThatOnlyGoCanRun(t *testing.T) {
	inverts := xlaffi.Define("inverts", func(c xlaffi.Call, p mapParams) error { return launchInvert(c, p.X.Len(), p.X, p.Y) }, xlaffi.DeviceMemory())
	_, err := try(t, inverts, nil, xlaffitest.Vector[float32](1, 2, 0, 0))
	assert.Regexp(t, `kernel invert: index 2: failures.go:\d+: panic\("zero"\): a compiled launch cannot go on`, err)

	products := xlaffi.Define("products", func(c xlaffi.Call, p mapParams) error {
		return launchRunningProduct(c, p.X.Len(), p.X, p.Y)
	}, xlaffi.DeviceMemory())
	assert.Equal(t, []float32{1, 2, 6}, run(t, products, nil, counting[float32](3))[0].Data)
	_, err = try(t, products, nil, xlaffitest.Vector[float32](1, 2, 3, 0))
	assert.Regexp(t, `kernel runningProduct: index 3: failures.go:\d+: `, err)
}
