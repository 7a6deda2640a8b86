package zoo

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestResultsStartAtZero(t *testing.T) {
	x := slices.Repeat([]float32{2, -1, 3}, 3000)
	want := slices.Repeat([]float32{2, 0, 3}, 3000)
	assert.Equal(t, want, run(t, addPositiveHandler, nil, xlaffitest.Of(x, 3000, 3))[0].Data)
	halves := dtype.FromFloats[dtype.BFloat16, float32]
	assert.Equal(t, halves(want), run(t, addPositiveHandler, nil, xlaffitest.Of(halves(x), 3000, 3))[0].Data)

	aliased := xlaffitest.Config{Aliases: map[int]int{0: 0}}
	results, err := xlaffitest.Run(t.Context(), addPositiveHandler, aliased, xlaffitest.Of(halves(x[:3]), 3))
	require.NoError(t, err)
	assert.Equal(t, halves([]float32{4, -1, 6}), results[0].Data)
}

type counts struct {
	X xlaffi.Arg[int32]
	Y xlaffi.Result[int32] `xla:"like=X"`
}

func TestLaunchesLoseNoUpdate(t *testing.T) {
	n := 1 << 20
	if alsoRun != nil {
		n = 1 << 10 // The mock of the GPU interprets each instruction.
	}
	ones, ramp := slices.Repeat([]int32{1}, n), make([]int32, n)
	for i := range ramp {
		ramp[i] = int32(i)
	}
	for name, c := range map[string]struct {
		launch func(c xlaffi.Call, p counts) error
		want   []int32
	}{
		"one_element": {
			func(c xlaffi.Call, p counts) error { return launchTally(c, n, p.X, p.Y) },
			append([]int32{0, int32(n)}, make([]int32, n-2)...),
		},
		"recurrence": {func(c xlaffi.Call, p counts) error { return launchRunningTotal(c, n-1, p.X, p.Y) }, ramp},
		"in_place":   {func(c xlaffi.Call, p counts) error { return launchSuccessor(c, n, p.Y, p.Y) }, ones},
	} {
		got := run(t, xlaffi.Define(name, c.launch, xlaffi.DeviceMemory()), nil, xlaffitest.Vector(ones...))[0].Data.([]int32)
		assert.True(t, slices.Equal(c.want, got), name)
	}

	shifted := xlaffi.Define("shifted", func(c xlaffi.Call, p counts) error {
		return launchSuccessor(c, n-1, p.Y.Data(), p.Y.Data()[1:])
	})
	results, err := xlaffitest.Run(t.Context(), shifted, xlaffitest.Config{}, xlaffitest.Vector(ones...))
	require.NoError(t, err)
	assert.True(t, slices.Equal(ramp, results[0].Data.([]int32)))
}

func TestAnUpdateShowsThroughAnOverlappingSlice(t *testing.T) {
	want, got := make([]int32, 40), make([]int32, 40)
	for i := range want {
		tally(i, want, want[1:])
	}
	require.NoError(t, launchTally(xlaffi.Call{}, len(got), got, got[1:]))
	assert.Equal(t, want, got)
}
