//go:build gpu

package gpukernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/tests/ongpu"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type array = xlaffitest.Array

func generate[T dtype.Element](element func(*rand.Rand) T, dims ...int) array {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	data, source := make([]T, size), rand.New(rand.NewPCG(uint64(size), uint64(len(dims))))
	for i := range data {
		data[i] = element(source)
	}
	return xlaffitest.Of(data, dims...)
}

func normal[T float32 | float64](dims ...int) array {
	return generate(func(r *rand.Rand) T { return T(r.NormFloat64()) }, dims...)
}

func normalHalves[T dtype.SmallFloat](dims ...int) array {
	return generate(func(r *rand.Rand) T { return dtype.FromFloat[T](r.NormFloat64()) }, dims...)
}

func below[T int8 | uint8 | int32 | uint32 | int64 | uint64](limit uint64, dims ...int) array {
	return generate(func(r *rand.Rand) T { return T(r.Uint64N(limit)) }, dims...)
}

// awkward returns a column and a row, which broadcast to every pair of the values.
func awkward[T float32 | float64]() (column, row array) {
	var values []T
	for _, v := range []float64{0, 5e-324, 1e-42, 1e-38, 0.1, 0.5, 1, 1.5, 2.5, 3, 88.5, 1e9, 1 << 31, 1e19, 3e38, 1e300, math.Inf(1), math.NaN()} {
		values = append(values, T(v), -T(v))
	}
	return xlaffitest.Of(values, len(values), 1), xlaffitest.Vector(values...)
}

// check makes a call in Go, compiled for the CPU, and on the GPU. It returns the error, which all must share.
func check(t *testing.T, h *xlaffi.Handler, tolerance float64, attrs map[string]any, operands ...array) error {
	t.Helper()
	call := fmt.Sprint(h.Name(), " of ", operands[0].Shape())
	want, wantErr := xlaffitest.Run(t.Context(), h, xlaffitest.Config{Attrs: attrs}, operands...)
	got, err := ongpu.Run(t.Context(), h, attrs, operands...)
	if wantErr != nil {
		require.Error(t, err, "%s fails on the CPU: %v", call, wantErr)
		assert.Equal(t, pjrt.CodeOf(wantErr), pjrt.CodeOf(err), "%v\n%v", wantErr, err)
		return err
	}
	require.NoError(t, err, call)
	assert.NoError(t, ongpu.Compare(want, got, tolerance), call)
	return nil
}

func same(t *testing.T, h *xlaffi.Handler, operands ...array) {
	t.Helper()
	require.NoError(t, check(t, h, 0, nil, operands...))
}

func near(t *testing.T, h *xlaffi.Handler, operands ...array) {
	t.Helper()
	require.NoError(t, check(t, h, 1e-5, nil, operands...))
}

func testFloats[T float32 | float64](t *testing.T) {
	column, row := awkward[T]()
	for _, operands := range [][]array{{column, row}, {normal[T](301), normal[T](1)}} {
		require.NoError(t, check(t, arithmeticHandler, 0, map[string]any{"shift": T(0.1)}, operands...))
		same(t, roundingHandler, operands...)
		same(t, transcendentalHandler, operands...)
	}
}

func TestFloatsHaveTheBitsThatGoGives(t *testing.T) {
	t.Run("float32", testFloats[float32])
	t.Run("float64", testFloats[float64])
}

func TestIntegers(t *testing.T) {
	x := below[uint64](math.MaxUint64, 70)
	copy(x.Data.([]uint64), []uint64{0, 1, 1 << 32, 1 << 63, math.MaxUint64})
	same(t, integersHandler, x, below[int8](256, 70))
	same(t, divideHandler, xlaffitest.Of([]int32{math.MinInt32, -7, 7}, 3, 1), xlaffitest.Vector[int32](-1, 2, -3))
	same(t, commonestHandler, below[uint8](256, 3, 100))
}

func TestEveryLengthOfTheLastGroup(t *testing.T) {
	for _, n := range []int{0, 1, 2, 3, 4, 5, 127, 129, 1030} {
		near(t, geluHandler, normal[float32](n))
		same(t, lookupHandler, below[int32](5, n), normal[float32](5))
	}
}

func TestBroadcasting(t *testing.T) {
	for _, dims := range [][2][]int{{{}, {}}, {{7}, {}}, {{5, 3}, {3}}, {{4, 1, 3}, {1, 5, 1}}, {{2, 1, 2, 3}, {3, 1, 3}}} {
		same(t, divideHandler, below[int32](1000, dims[0]...), generate(func(r *rand.Rand) int32 { return 1 + r.Int32N(9) }, dims[1]...))
		same(t, normalizeHandler, normal[float32](append(dims[0], 5)...), normal[float32](append(dims[1], 5)...))
	}
	same(t, normalizeHandler, normal[float32](3, 0), normal[float32](0))
}

func testHalves[T dtype.SmallFloat](t *testing.T) {
	column, _ := awkward[float64]()
	values := dtype.FromFloats[T](append(column.Data.([]float64), 6e-8, 65504, 1e-5))
	require.NoError(t, check(t, arithmeticHandler, 0, map[string]any{"shift": float32(0.1)}, xlaffitest.Of(values, len(values), 1), xlaffitest.Vector(values...)))
	require.NoError(t, check(t, geluHandler, 0.01, nil, normalHalves[T](35)))
	same(t, normalizeHandler, normalHalves[T](3, 1, 9), normalHalves[T](2, 9))
	require.NoError(t, check(t, softmaxHandler, 0.001, nil, normalHalves[T](2, 70)))
}

func TestHalfFloats(t *testing.T) {
	t.Run("bf16", testHalves[dtype.BFloat16])
	t.Run("f16", testHalves[dtype.Float16])
}

func TestSliceAttribute(t *testing.T) {
	for _, coefficients := range [][]float32{{}, {0.3, -2, 5}} {
		require.NoError(t, check(t, polynomialHandler, 0, map[string]any{"coefficients": coefficients}, normal[float32](9)))
	}
}

// The lengths are those for one thread, and for each size of a team.
func TestRowsOfEveryLength(t *testing.T) {
	for _, n := range []int{63, 100, 600, 2100} {
		near(t, softmaxHandler, normal[float32](2, n))
		near(t, potentialHandler, normal[float32](2, 3), normal[float32](n, 3))
		same(t, digestHandler, below[int32](1<<32, 2, n))
		same(t, digestHandler, below[uint64](math.MaxUint64, n))
		same(t, mirrorHandler, below[int32](7, 2, n), normal[float64](7))
		same(t, prefixSumsHandler, below[int32](100, 2, n))
	}
	x := normal[float32](3, 100)
	x.Data.([]float32)[40], x.Data.([]float32)[177] = float32(math.NaN()), float32(math.Inf(-1))
	near(t, softmaxHandler, x)
}

func TestAFaultIsTheFirstThatGoMeets(t *testing.T) {
	indices := func(n int, wrong map[int]int32) array {
		k := below[int32](5, n)
		for i, index := range wrong {
			k.Data.([]int32)[i] = index
		}
		return k
	}
	wrong := map[int]int32{77: -3, 78: 5, 130: math.MaxInt32, 599: math.MinInt32}
	const first = "index out of range [-3] with length 5"
	err := check(t, lookupHandler, 0, nil, indices(600, wrong), normal[float32](5))
	assert.Regexp(t, `kernel lookup: member 77: kernels\.go:\d+: table\[k\]`, err)
	assert.ErrorContains(t, err, first)
	assert.ErrorContains(t, check(t, mirrorHandler, 0, nil, indices(600, wrong), normal[float64](5)), first)
	assert.ErrorContains(t, check(t, scatterHandler, 0, nil, indices(600, wrong), normal[float32](600), normal[float32](5)), first)
	assert.ErrorContains(t, check(t, lookupHandler, 0, nil, indices(1030, nil), normal[float32](0)), "with length 0")
	assert.ErrorContains(t, check(t, dotHandler, 0, nil, below[int32](9, 2, 200), below[int32](9, 150)), "[150] with length 150")
	same(t, dotHandler, below[int32](9, 2, 150), below[int32](9, 200))
	assert.ErrorContains(t, check(t, divideHandler, 0, nil, below[int32](9, 5), xlaffitest.Vector[int32](1, 1, 1, 1, 0)), "divide by zero")
	same(t, lookupHandler, indices(9, nil), normal[float32](5))
}

func TestAFaultWritesNothingOutOfBounds(t *testing.T) {
	// XLA lays results out side by side, or nearly, so the indices cover the guards wherever they are.
	guarded := xlaffi.Define("guarded", func(c xlaffi.Call, p struct {
		At               xlaffi.Arg[int32]
		X, Start         xlaffi.Arg[float32]
		Before, Y, After xlaffi.Result[float32] `xla:"like=Start"`
	}) error {
		for _, result := range []xlaffi.Result[float32]{p.Before, p.Y, p.After} {
			require.NoError(t, launchFill(c, result.Len(), result, 1))
		}
		assert.ErrorContains(t, launchScatter(c, p.At.Len(), p.At, p.X, p.Y), "out of range")
		return nil
	}, xlaffi.DeviceMemory())
	var at []int32
	for i := range int32(2000) {
		at = append(at, 64+i, -1-i)
	}
	results, err := ongpu.Run(t.Context(), guarded, nil, xlaffitest.Vector(at...), normal[float32](len(at)), normal[float32](64))
	require.NoError(t, err)
	ones := xlaffitest.Vector(slices.Repeat([]float32{1}, 64)...)
	assert.NoError(t, ongpu.Compare([]array{ones, ones, ones}, results, 0))
}

func TestAtomics(t *testing.T) {
	same(t, summarizeHandler, below[int32](1<<32, 500), below[int32](9, 6))
	same(t, summarizeHandler, below[uint32](1<<32, 500), below[uint32](1<<32, 6))
	same(t, summarizeHandler, below[int64](math.MaxUint64, 500), below[int64](9, 6))
	same(t, summarizeHandler, below[uint64](math.MaxUint64, 500), below[uint64](math.MaxUint64, 6))
	require.NoError(t, check(t, summarizeHandler, 1e-4, nil, normal[float32](500), normal[float32](6)))
	near(t, summarizeHandler, normal[float64](500), normal[float64](6))
	near(t, scatterHandler, below[int32](20, 300), normal[float32](300), normal[float32](20))
	same(t, numberHandler, xlaffitest.Vector(make([]int32, 300)...))

	// Each bin gets two equal values, so its sum has one right answer: of zeros, subnormal numbers, or NaN.
	negativeZero, nan := float32(math.Copysign(0, -1)), float32(math.NaN())
	bins := []float32{0, negativeZero, 1e-42, nan, 1}
	same(t, summarizeHandler, xlaffitest.Vector(slices.Concat(bins, bins)...),
		xlaffitest.Vector(1e-42, negativeZero, negativeZero, negativeZero, 0, 0, 1e-42, 1, 0, 0, 0, 0, nan, nan, nan))
}

func TestOverlappingGoSlicesAreRefused(t *testing.T) {
	_, err := ongpu.Run(t.Context(), xlaffi.Define("overlapping", func(c xlaffi.Call, p struct {
		At xlaffi.Arg[int32]
		Y  xlaffi.Result[int32] `xla:"like=At"`
	}) error {
		x := make([]float32, 4)
		return launchScatter(c, 1, p.At, x[:3], x[2:])
	}, xlaffi.DeviceMemory()), nil, xlaffitest.Vector[int32](0))
	assert.ErrorContains(t, err, "the Go slices y and x overlap")
}

func TestANewSizeCostsOneLaunchAndNoCompilation(t *testing.T) {
	mockcuda.Only(t)
	near(t, geluHandler, normal[float32](8))
	modules, launches := mockcuda.Count("modules"), mockcuda.Count("cuLaunchKernel")
	near(t, geluHandler, normal[float32](3, 11))
	assert.Equal(t, modules, mockcuda.Count("modules"))
	assert.Equal(t, launches+1, mockcuda.Count("cuLaunchKernel"))
}

func TestChecksOfLengthsCostNoWait(t *testing.T) {
	mockcuda.Only(t)
	waits := func(h *xlaffi.Handler, operands ...array) int64 {
		before := mockcuda.Count("cuStreamSynchronize")
		near(t, h, operands...)
		return mockcuda.Count("cuStreamSynchronize") - before
	}
	waits(geluHandler, normal[float32](4)) // XLA may wait when it first uses the device.
	assert.Zero(t, waits(potentialHandler, normal[float32](2, 3), normal[float32](100, 3)))
	assert.Zero(t, waits(dotHandler, below[int32](9, 2, 150), below[int32](9, 150)))
	assert.Zero(t, waits(summarizeHandler, below[int32](9, 50), below[int32](9, 6)))
	assert.Zero(t, waits(smoothHandler, normal[float32](2, 9)))
	assert.EqualValues(t, 1, waits(lookupHandler, below[int32](5, 9), normal[float32](5)))
}

func TestOrdinaryGo(t *testing.T) {
	launches := mockcuda.Count("cuLaunchKernel")
	near(t, springHandler, normal[float64](5, 3), normal[float64](3))
	near(t, densityHandler, normal[float64](40))
	near(t, rootHandler, normal[float64](9))
	same(t, hashHandler, below[uint64](math.MaxUint64, 9))
	points := generate(func(r *rand.Rand) complex128 { return complex(r.Float64()-1, r.Float64()) }, 33)
	same(t, escapeHandler, points)
	if mockcuda.Active() {
		assert.Equal(t, launches+5, mockcuda.Count("cuLaunchKernel"), "each runs on the device")
	}
	assert.ErrorIs(t, check(t, rootHandler, 0, nil, xlaffitest.Vector(1, math.NaN())), errNoRoot)
}

func TestWhatAThreadHasNoRoomForRunsOnTheHost(t *testing.T) {
	launches := mockcuda.Count("cuLaunchKernel")
	same(t, medianHandler, normal[float32](3, 11))
	same(t, overlapHandler, below[int32](1<<10, 2, 300), below[int32](1<<10, 300))
	assert.Equal(t, launches, mockcuda.Count("cuLaunchKernel"))
}

func TestAnOperandOutlivesTheResultThatAliasesIt(t *testing.T) {
	client, err := ongpu.Client()
	require.NoError(t, err)
	require.NoError(t, xlaffi.Register(client, mirrorHandler))
	exe, err := client.Compile(t.Context(), []byte(`func.func @main(%at: tensor<3xi32>, %table: tensor<3xf64>) -> tensor<3xf64> {
  %y:2 = stablehlo.custom_call @mirror(%at, %table) {api_version = 4 : i32, output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 1, operand_tuple_indices = []>]}
    : (tensor<3xi32>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
  return %y#0 : tensor<3xf64>
}`))
	require.NoError(t, err)
	defer exe.Close()
	at, err := pjrt.FromSlice(exe.Devices()[0], []int32{2, 0, 1}, 3)
	require.NoError(t, err)
	table, err := pjrt.FromSlice(exe.Devices()[0], []float64{10, 20, 30}, 3)
	require.NoError(t, err)
	results, err := exe.Run(t.Context(), []*pjrt.Buffer{at, table})
	require.NoError(t, err)
	picked, err := pjrt.ToSlice[float64](t.Context(), results[0])
	require.NoError(t, err)
	assert.Equal(t, []float64{31, 10, 20}, picked)
}
