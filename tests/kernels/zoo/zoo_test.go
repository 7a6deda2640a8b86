package zoo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type (
	array = xlaffitest.Array
	attrs = map[string]any
)

// alsoRun, if it is set, repeats each call somewhere else.
var alsoRun func(t testing.TB, h *xlaffi.Handler, config xlaffitest.Config, operands, results []array, err error)

// try calls a handler in the harness, which compares the compiled form with the Go function.
func try(t *testing.T, h *xlaffi.Handler, a attrs, operands ...array) ([]array, error) {
	t.Helper()
	config := xlaffitest.Config{Attrs: a}
	results, err := xlaffitest.Run(t.Context(), h, config, operands...)
	if alsoRun != nil {
		alsoRun(t, h, config, operands, results, err)
	}
	return results, err
}

func run(t *testing.T, h *xlaffi.Handler, a attrs, operands ...array) []array {
	t.Helper()
	results, err := try(t, h, a, operands...)
	require.NoError(t, err)
	return results
}

// uniform returns seeded numbers from 0 to below scale.
func uniform[T float32 | float64 | int32](scale float64, dims ...int) array {
	data := make([]T, pjrt.NewShape(dtype.Pred, dims...).Len())
	r := rand.New(rand.NewPCG(uint64(len(data)), uint64(scale)))
	for i := range data {
		data[i] = T(r.Float64() * scale)
	}
	return array{Data: data, Dims: dims}
}

func TestBothFormsAgreeAtEverySize(t *testing.T) {
	f32, f64 := uniform[float32], uniform[float64]
	for _, n := range []int{0, 1, 5, 67, 1030} {
		run(t, softmaxHandler, nil, f32(9, 3, n))
		run(t, lookupHandler, nil, uniform[int32](40, n), f32(1, 40))
		run(t, lookupHandler, nil, uniform[int32](7, n), f32(1, n, 7))
		run(t, lookupOrZeroHandler, nil, uniform[int32](40, n), f32(1, 40))
		run(t, lookupOrZeroHandler, nil, uniform[int32](7, n), f32(1, n, 7))
		run(t, interpolateHandler, nil, f32(1.2, n), f32(1, 9))
		run(t, hornerHandler, attrs{"coefficients": []float32{1, -2, 3}}, f32(2, n))
		run(t, crossHandler, nil, f32(1, n, 3), f32(2, 3))
		run(t, potentialHandler, nil, f32(1, n, 3), f32(1, 21, 3))
		run(t, keplerHandler, nil, f64(6, n), f64(0.9, n))
		run(t, searchHandler, nil, f32(5, n), xlaffitest.Vector[float32](0.5, 1, 2, 2, 4))
		run(t, matmulHandler, nil, f32(1, 2, 3, 4), f32(1, 4, n))
		run(t, smoothHandler, nil, f32(1, 2, n))
		run(t, complexProductsHandler, nil, f64(1, 9, n+2), f64(2, 9, n+2))
	}
}

func TestKnownResults(t *testing.T) {
	vector := xlaffitest.Vector[float32]
	assert.Equal(t, "scaled_sum", axpyHandler.Name())
	assert.Equal(t, []float32{12, 24}, run(t, axpyHandler, nil, vector(1, 2), vector(10, 20))[0].Data)
	assert.Equal(t, []int32{-4}, run(t, axpyHandler, attrs{"alpha": -5}, xlaffitest.Vector[int32](1), xlaffitest.Scalar[int32](1))[0].Data)
	assert.Equal(t, []float32{0, 0, 1}, run(t, crossHandler, nil, vector(1, 0, 0), vector(0, 1, 0))[0].Data)
	assert.Equal(t, []float32{1, 0}, run(t, softmaxHandler, nil, vector(3, float32(math.Inf(-1))))[0].Data)
	assert.Equal(t, []int16{1, 2, 0}, run(t, headHandler, attrs{"k": 3}, xlaffitest.Vector[int16](1, 2))[0].Data)
	assert.Equal(t, []uint8{7, 0}, run(t, maskHandler, nil, xlaffitest.Vector(true, false), xlaffitest.Scalar[uint8](7))[0].Data)
	assert.Equal(t, []float64{7}, run(t, GrößeHandler, attrs{"NULL": 3}, xlaffitest.Scalar(1.0), xlaffitest.Scalar(2.0))[0].Data)

	divided := run(t, divideHandler, nil, xlaffitest.Vector[int64](7, -8, math.MinInt64, 1<<40, 9), xlaffitest.Vector[int64](2, 4, -1, 3, 3))
	assert.Equal(t, []int64{3, -2, math.MinInt64, 1 << 40 / 3, 3}, divided[0].Data)
	assert.Equal(t, []bool{false, true, true, false, true}, divided[1].Data)
}

// Both forms share the code that finds the members, so this test finds them by itself.
func TestBroadcasting(t *testing.T) {
	for _, dims := range [][2][3]int{
		{{1, 1, 5000}, {1, 1, 1}}, {{1, 900, 3}, {1, 1, 3}}, {{1, 900, 3}, {1, 900, 1}}, {{1, 9, 1}, {1, 1, 3000}},
		{{40, 1, 7}, {1, 30, 1}}, {{5, 1, 70}, {5, 6, 1}}, {{400, 1, 200}, {1, 2, 200}},
	} {
		x, y := uniform[float32](200, dims[0][:]...), uniform[float32](100, dims[1][:]...)
		halfX, halfY := array{Data: dtype.FromFloats[dtype.BFloat16](x.Data.([]float32)), Dims: x.Dims}, array{Data: dtype.FromFloats[dtype.BFloat16](y.Data.([]float32)), Dims: y.Dims}
		expect := func(xs, ys []float32) (want []float32) {
			at := func(data []float32, d [3]int, i, j, k int) float32 { return data[(i%d[0]*d[1]+j%d[1])*d[2]+k%d[2]] }
			for i := range max(dims[0][0], dims[1][0]) {
				for j := range max(dims[0][1], dims[1][1]) {
					for k := range max(dims[0][2], dims[1][2]) {
						want = append(want, axpy(at(xs, dims[0], i, j, k), at(ys, dims[1], i, j, k), 2))
					}
				}
			}
			return want
		}
		assert.True(t, slices.Equal(expect(x.Data.([]float32), y.Data.([]float32)), run(t, axpyHandler, nil, x, y)[0].Data.([]float32)), "%v", dims)
		if x.Shape().Len() < 10_000 {
			want := expect(dtype.ToFloats[float32](halfX.Data.([]dtype.BFloat16)), dtype.ToFloats[float32](halfY.Data.([]dtype.BFloat16)))
			assert.True(t, slices.Equal(dtype.FromFloats[dtype.BFloat16](want), run(t, axpyHandler, nil, halfX, halfY)[0].Data.([]dtype.BFloat16)), "bf16 %v", dims)
		}
	}
}

func TestHalvesAreRoundedOnce(t *testing.T) {
	t.Run("bf16", checkHalves[dtype.BFloat16])
	t.Run("f16", checkHalves[dtype.Float16])
}

type half interface {
	dtype.BFloat16 | dtype.Float16
	dtype.SmallFloat
}

func checkHalves[T half](t *testing.T) {
	all := make([]T, 1<<16)
	for i := range all {
		all[i] = dtype.FromBits[T](uint16(i))
	}
	got := dtype.ToFloats[float32](run(t, axpyHandler, attrs{"alpha": 1.5}, xlaffitest.Vector(all...), xlaffitest.Scalar(all[0]))[0].Data.([]T))
	want := dtype.ToFloats[float32](all)
	for i := range want {
		want[i] = axpy(want[i], 0, 1.5)
	}
	assert.True(t, slices.EqualFunc(dtype.ToFloats[float32](dtype.FromFloats[T](want)), got, func(a, b float32) bool { return a == b || math.IsNaN(float64(a)) && math.IsNaN(float64(b)) }))

	halves := func(a array) array { return array{Data: dtype.FromFloats[T](a.Data.([]float32)), Dims: a.Dims} }
	rows := halves(uniform[float32](4, 70, 50))
	sums := run(t, smoothHandler, nil, rows)[0].Data.([]T)
	last := make([]float32, 50)
	smooth(dtype.ToFloats[float32](rows.Data.([]T)[69*50:]), last)
	assert.Equal(t, dtype.FromFloats[T](last), sums[69*50:])
	table := halves(uniform[float32](1, 300))
	assert.Equal(t, []T{table.Data.([]T)[299], table.Data.([]T)[4]}, run(t, lookupHandler, nil, xlaffitest.Vector[int32](299, 4), table)[0].Data)
}

func TestFaultsNameTheirLine(t *testing.T) {
	k := uniform[int32](3, 500)
	k.Data.([]int32)[333] = 3
	_, err := try(t, lookupHandler, nil, k, xlaffitest.Vector[float32](1, 2, 3))
	assert.ErrorContains(t, err, "zoo.go:43: table[k]: index out of range [3] with length 3")
	_, err = try(t, interpolateHandler, nil, uniform[float32](1, 100), uniform[float32](1, 0))
	assert.ErrorContains(t, err, "zoo.go:49: table[k]: index out of range [-2] with length 0")
	_, err = try(t, divideHandler, nil, xlaffitest.Vector[int64](1, 2, 3, 4, 5), xlaffitest.Vector[int64](1, 1, 1, 0, 1))
	assert.ErrorContains(t, err, "zoo.go:144: x / y: integer divide by zero")
}

func TestTheLanguage(t *testing.T) {
	for _, n := range []int{1, 40} {
		whole := run(t, thereAndBackHandler, nil, xlaffitest.Vector(slices.Repeat([]float32{-0.5}, n)...))
		assert.Zero(t, math.Float32bits(whole[0].Data.([]float32)[0]))
	}
	for _, n := range []int{6, 7, 40} {
		run(t, cornersHandler, nil, uniform[int32](9, 30, n))
	}
}

func TestAnAliasedResult(t *testing.T) {
	results, err := xlaffitest.Run(t.Context(), smoothHandler, xlaffitest.Config{Aliases: map[int]int{0: 0}}, xlaffitest.Vector[float32](3, 6, 9))
	require.NoError(t, err)
	assert.Equal(t, []float32{3, 6, 5}, results[0].Data)
}

func TestOptionsGiveDerivatives(t *testing.T) {
	require.NoError(t, xlaffitest.CheckGradients(t.Context(), cubeHandler, xlaffitest.Config{}, uniform[float64](2, 9)))
}

type binsParams struct {
	X    xlaffi.Arg[float32]
	Bins xlaffi.Result[int32]
	Size int `xla:"size"`
}

var bins = xlaffi.Define("bins", func(c xlaffi.Call, p binsParams) error {
	if err := launchZero[int32](c, p.Bins.Len(), p.Bins); err != nil {
		return err
	}
	return launchHistogram(c, p.X.Len(), p.X, p.Bins, 1)
}, xlaffi.DeviceMemory(), xlaffi.ResultShapes(func(p binsParams) ([]pjrt.Shape, error) {
	return []pjrt.Shape{pjrt.NewShape(dtype.S32, p.Size)}, nil
}))

func TestLaunchesWithAtomics(t *testing.T) {
	for _, size := range []int{10, 20_000} {
		x, want := uniform[float32](float64(size-1), 50_000), make([]int32, size)
		for _, v := range x.Data.([]float32) {
			want[int(v)]++
		}
		assert.True(t, slices.Equal(want, run(t, bins, attrs{"size": size}, x)[0].Data.([]int32)))
	}
	_, err := try(t, bins, attrs{"size": 3}, uniform[float32](4, 100))
	assert.ErrorContains(t, err, "index out of range [3] with length 3")
}

func TestLaunchOnGoSlices(t *testing.T) {
	positive, count := make([]float32, 3), []int32{0}
	require.NoError(t, launchCompact(xlaffi.Call{}, 4, []float32{1, -2, 3, 0}, positive, count))
	assert.Equal(t, []float32{1, 3, 0}, positive)
	assert.ErrorContains(t, launchCompact(xlaffi.Call{}, -1, positive, positive, count), "expected a count of 0 or more")

	// One angle takes the scalar path, after its block's vector code has run.
	angle, speed := uniform[float64](3, 600).Data.([]float64), make([]float64, 600)
	angle[300] = 1e200
	wantAngle, wantSpeed := slices.Clone(angle), slices.Clone(speed)
	for i := range angle {
		swing(i, wantAngle, wantSpeed, 0.25)
	}
	require.NoError(t, launchSwing(xlaffi.Call{}, len(angle), angle, speed, 0.25))
	assert.InDeltaSlice(t, wantSpeed, speed, 1e-15)
	assert.InDeltaSlice(t, wantAngle, angle, 1e-15)
}

func TestOnTheRealPlugin(t *testing.T) {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, xlaffi.Register(client, kernelHandlers()...))
	eager := xlaffi.NewEager(client, 0)
	defer eager.Close()
	x, err := pjrt.FromSlice(client, []float32{0, 1, 2}, 3)
	require.NoError(t, err)
	results, err := eager.Call(t.Context(), hornerHandler, []*pjrt.Buffer{x}, attrs{"coefficients": []float32{1, 0, -1}})
	require.NoError(t, err)
	got, err := pjrt.ToSlice[float32](t.Context(), results[0])
	require.NoError(t, err)
	assert.Equal(t, []float32{-1, 0, 3}, got)
}
