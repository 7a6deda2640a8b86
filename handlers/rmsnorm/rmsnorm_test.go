package rmsnorm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/xlacall/xlacall/handlers/rmsnorm"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

var forward, backward = rmsnorm.Handlers()[0], rmsnorm.Handlers()[1]

type float interface{ float32 | float64 }

func newEager(t *testing.T) (*pjrt.Client, *xlaffi.Eager) {
	t.Helper()
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client, xlaffi.NewEager(client, 0)
}

// call runs h on the plugin with elements of type T.
func call[T float](t *testing.T, h *xlaffi.Handler, eps float64, dims []int, operands ...[]float64) ([]float64, error) {
	t.Helper()
	client, eager := newEager(t)
	var args []*pjrt.Buffer
	for _, operand := range operands {
		arg, err := pjrt.FromSlice(client, convert[T](operand), dims...)
		require.NoError(t, err)
		args = append(args, arg)
	}
	results, err := eager.Call(t.Context(), h, args, map[string]any{"eps": eps})
	if err != nil {
		return nil, err
	}
	data, err := pjrt.ToSlice[T](t.Context(), results[0])
	return convert[float64](data), err
}

func convert[To, From float](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

func random(seed uint64, dims ...int) []float64 {
	n := 1
	for _, d := range dims {
		n *= d
	}
	rng, x := rand.New(rand.NewPCG(seed, 1)), make([]float64, n)
	for i := range x {
		x[i] = float64(float32(rng.NormFloat64()))
	}
	return x
}

func definition(x []float64, width int, eps float64) []float64 {
	y := slices.Clone(x)
	for row := range slices.Chunk(y, max(width, 1)) {
		floats.Scale(1/math.Sqrt(floats.Dot(row, row)/float64(width)+eps), row)
	}
	return y
}

func assertClose(t *testing.T, want, got []float64, tolerance float64) {
	t.Helper()
	require.Len(t, got, len(want))
	assert.False(t, floats.HasNaN(got))
	assert.LessOrEqual(t, floats.Distance(want, got, math.Inf(1)), tolerance)
}

func TestForwardMatchesTheDefinition(t *testing.T) {
	// The last two are large enough to run in parallel.
	for _, dims := range [][]int{{1}, {7}, {3, 1}, {2, 3, 75}, {0, 4}, {4, 0}, {301, 1027}, {2, 300_001}} {
		t.Run(fmt.Sprint(dims), func(t *testing.T) {
			x := random(1, dims...)
			want := definition(x, dims[len(dims)-1], 0.25)
			got, err := call[float32](t, forward, 0.25, dims, x)
			require.NoError(t, err)
			assertClose(t, want, got, 2e-6)
			got, err = call[float64](t, forward, 0.25, dims, x)
			require.NoError(t, err)
			assertClose(t, want, got, 1e-12)
		})
	}
}

func TestBackwardMatchesFiniteDifferences(t *testing.T) {
	for _, dims := range [][]int{{1}, {5}, {2, 2, 75}} {
		t.Run(fmt.Sprint(dims), func(t *testing.T) {
			x, dy := random(1, dims...), random(2, dims...)
			loss := func(x []float64) float64 { return floats.Dot(dy, definition(x, dims[len(dims)-1], 0.25)) }
			want := fd.Gradient(nil, loss, x, &fd.Settings{Formula: fd.Central})
			got, err := call[float32](t, backward, 0.25, dims, x, dy)
			require.NoError(t, err)
			assertClose(t, want, got, 2e-6)
			got, err = call[float64](t, backward, 0.25, dims, x, dy)
			require.NoError(t, err)
			assertClose(t, want, got, 1e-8)
		})
	}
}

// The harness also finds a result that is left unwritten, a write out of bounds and a changed operand.
func TestGradientsPassTheHarness(t *testing.T) {
	x, config := random(1, 3, 75), xlaffitest.Config{Attrs: map[string]any{"eps": 0.25}}
	assert.NoError(t, xlaffitest.CheckGradients(t.Context(), forward, config, xlaffitest.Of(x, 3, 75)))
	assert.NoError(t, xlaffitest.CheckGradients(t.Context(), forward, config, xlaffitest.Of(convert[float32](x), 3, 75)))
}

func TestSecondDerivativesPassTheHarness(t *testing.T) {
	x, dy, config := random(1, 3, 9), random(2, 3, 9), xlaffitest.Config{Attrs: map[string]any{"eps": 0.25}}
	assert.NoError(t, xlaffitest.CheckGradients(t.Context(), backward, config, xlaffitest.Of(x, 3, 9), xlaffitest.Of(dy, 3, 9)))
	assert.NoError(t, xlaffitest.CheckGradients(t.Context(), backward, config,
		xlaffitest.Of(convert[float32](x), 3, 9), xlaffitest.Of(convert[float32](dy), 3, 9)))
}

func TestOperandsBroadcast(t *testing.T) {
	x, dy := random(1, 2, 1, 5), random(2, 3, 5)
	wholeX := slices.Concat(slices.Repeat(x[:5], 3), slices.Repeat(x[5:], 3))
	want, err := xlaffitest.Run(t.Context(), backward, xlaffitest.Config{}, xlaffitest.Of(wholeX, 2, 3, 5), xlaffitest.Of(slices.Repeat(dy, 2), 2, 3, 5))
	require.NoError(t, err)
	got, err := xlaffitest.Run(t.Context(), backward, xlaffitest.Config{}, xlaffitest.Of(x, 2, 1, 5), xlaffitest.Of(dy, 3, 5))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAResultMayShareAnOperandsMemory(t *testing.T) {
	x, dy := xlaffitest.Of(random(1, 3, 75), 3, 75), xlaffitest.Of(random(2, 3, 75), 3, 75)
	for h, operands := range map[*xlaffi.Handler][]xlaffitest.Array{
		forward: {x}, backward: {x, dy}, rmsnorm.Handlers()[2]: {x, dy, dy, x}, rmsnorm.Handlers()[3]: {x, dy, dy},
	} {
		want, err := xlaffitest.Run(t.Context(), h, xlaffitest.Config{}, operands...)
		require.NoError(t, err)
		for i := range operands {
			got, err := xlaffitest.Run(t.Context(), h, xlaffitest.Config{Aliases: map[int]int{0: i}}, operands...)
			require.NoError(t, err)
			assert.Equal(t, want, got, "%s in operand %d", h.Name(), i)
		}
	}
}

func TestSquaresMayOverflowAndUnderflow(t *testing.T) {
	t.Run("f32", func(t *testing.T) { testScales[float32](t, 2e-6, 0x1p100, 0x1p-100, 0x1p-70) })
	t.Run("f64", func(t *testing.T) { testScales[float64](t, 1e-13, 0x1p900, 0x1p-900, 0x1p-530) })
}

// With no eps, scaling x leaves y alone and divides dx.
func testScales[T float](t *testing.T, tolerance float64, scales ...float64) {
	dims := []int{2, 75}
	x, dy := random(1, dims...), random(2, dims...)
	wantDX, err := call[float64](t, backward, 0, dims, x, dy)
	require.NoError(t, err)
	for _, scale := range scales {
		scaled := floats.ScaleTo(make([]float64, len(x)), scale, x)
		y, err := call[T](t, forward, 0, dims, scaled)
		require.NoError(t, err)
		assertClose(t, definition(x, 75, 0), y, tolerance)
		dx, err := call[T](t, backward, 0, dims, scaled, dy)
		require.NoError(t, err)
		floats.Scale(scale, dx)
		assertClose(t, wantDX, dx, tolerance)
	}
}

func TestNaNStaysInItsRow(t *testing.T) {
	y, err := call[float32](t, forward, 0, []int{2, 2}, []float64{1, math.NaN(), 3, -3})
	require.NoError(t, err)
	assert.Equal(t, "[NaN NaN 1.0 -1.0]", fmt.Sprintf("%.1f", y))
}

func TestBadCallsAreRefused(t *testing.T) {
	for _, eps := range []float64{-1, math.NaN(), math.Inf(1)} {
		_, err := call[float32](t, forward, eps, []int{1}, []float64{1})
		assert.ErrorContains(t, err, "attribute eps")
		assert.Equal(t, pjrt.InvalidArgument, pjrt.CodeOf(err))
		_, err = call[float64](t, backward, eps, []int{1}, []float64{1}, []float64{1})
		assert.ErrorContains(t, err, "attribute eps")
	}
	_, err := call[float32](t, forward, 0, nil, []float64{1})
	assert.ErrorContains(t, err, "ends in the axes (n), got f32[]")

	_, err = backward.CallSite(xlaffi.Use{Operands: []pjrt.Shape{pjrt.NewShape(dtype.F32, 2, 3), pjrt.NewShape(dtype.F32, 3, 2)}})
	assert.ErrorContains(t, err, "with n = 3")
}

// Exported programs hold these targets' names and the order of their operands, and may have a result for each row of
// a broadcast operand.
func TestStoredProgramsRun(t *testing.T) {
	const program = `
!row = tensor<5xf64>
!rows = tensor<2x5xf64>
func.func @main(%x: !row, %g: !rows, %v: !rows, %w: !rows) -> (!rows, !rows, !rows, !rows) {
  %b = stablehlo.custom_call @rms_norm_backward(%x, %g) {api_version = 4 : i32} : (!row, !rows) -> !rows
  %t = stablehlo.custom_call @rms_norm_backward_jvp(%x, %g, %v, %w) {api_version = 4 : i32} : (!row, !rows, !rows, !rows) -> !rows
  %c:2 = stablehlo.custom_call @rms_norm_backward_vjp(%x, %g, %v) {api_version = 4 : i32} : (!row, !rows, !rows) -> (!rows, !rows)
  return %b, %t, %c#0, %c#1 : !rows, !rows, !rows, !rows
}`
	client, _ := newEager(t)
	require.NoError(t, rmsnorm.Register(client))
	exe, err := client.Compile(t.Context(), []byte(program))
	require.NoError(t, err)
	x, g, v, w := random(1, 5), random(2, 2, 5), random(3, 2, 5), random(4, 2, 5)
	results, err := exe.Run(t.Context(), []*pjrt.Buffer{
		must(pjrt.FromSlice(client, x, 5)), must(pjrt.FromSlice(client, g, 2, 5)),
		must(pjrt.FromSlice(client, v, 2, 5)), must(pjrt.FromSlice(client, w, 2, 5)),
	})
	require.NoError(t, err)

	mean := func(a, b []float64) float64 { return floats.Dot(a, b) / 5 }
	u, r := definition(x, 5, 1e-5), 1/math.Sqrt(mean(x, x)+1e-5)
	var want [4][]float64
	for start := 0; start < len(g); start += 5 {
		g, v, w := g[start:][:5], v[start:][:5], w[start:][:5]
		for i := range u {
			slope := func(d []float64) float64 { return r * (d[i] - mean(u, d)*u[i]) }
			curvature := -r * r * (mean(u, v)*g[i] + mean(u, g)*v[i] + (mean(g, v)-3*mean(u, g)*mean(u, v))*u[i])
			for k, value := range []float64{slope(g), curvature + slope(w), curvature, slope(v)} {
				want[k] = append(want[k], value)
			}
		}
	}
	for k, result := range results {
		assertClose(t, want[k], must(pjrt.ToSlice[float64](t.Context(), result)), 1e-12)
	}
}
