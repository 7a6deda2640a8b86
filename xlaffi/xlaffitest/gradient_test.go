package xlaffitest_test

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/rmsnorm"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type unary[T dtype.Element] struct {
	X xlaffi.Arg[T]
	Y xlaffi.Result[T] `xla:"like=X"`
}

type unaryBackward[T dtype.Element] struct {
	X, DY xlaffi.Arg[T]
	DX    xlaffi.Result[T]
}

func elementwise[T dtype.Element](f func(T) T, backward func(x, dy T) T) *xlaffi.Handler {
	return xlaffi.Define("f", func(_ xlaffi.Call, p unary[T]) error {
		for i, x := range p.X.Data() {
			p.Y.Data()[i] = f(x)
		}
		return nil
	}, xlaffi.Backward(xlaffi.Define("df", func(_ xlaffi.Call, p unaryBackward[T]) error {
		for i, x := range p.X.Data() {
			p.DX.Data()[i] = backward(x, p.DY.Data()[i])
		}
		return nil
	})))
}

type curve struct {
	f, slope func(float64) float64
	x        []float64
}

func checkCurve[T dtype.Element](t *testing.T, c curve, from func(float64) T, to func(T) float64) {
	var x []T
	for _, v := range c.x {
		x = append(x, from(v))
	}
	for _, factor := range []float64{1, 2, 0.5, -1, 0, math.NaN()} {
		h := elementwise(func(x T) T { return from(c.f(to(x))) }, func(x, dy T) T { return from(factor * c.slope(to(x)) * to(dy)) })
		if err := xt.CheckGradients(t.Context(), h, xt.Config{}, xt.Vector(x...)); factor == 1 {
			assert.NoError(t, err, dtype.Of[T]())
		} else {
			assert.ErrorIs(t, err, xt.ErrGradient, "%v times %v", dtype.Of[T](), factor)
		}
	}
}

func TestGradientsOfCurves(t *testing.T) {
	for name, c := range map[string]curve{
		"square": {func(x float64) float64 { return x * x }, func(x float64) float64 { return 2 * x }, []float64{1, 2, 3, 0}},
		"sine":   {math.Sin, math.Cos, []float64{0, 1e-9, 1, math.Pi / 2, -3}},
		"log":    {math.Log, func(x float64) float64 { return 1 / x }, []float64{1e-3, 0.5, 1, 1000}},
		"relu":   {func(x float64) float64 { return max(x, 0) }, func(x float64) float64 { return max(0, math.Copysign(1, x)) }, []float64{-1, 0, 1e-3, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			checkCurve(t, c, func(x float64) float64 { return x }, func(x float64) float64 { return x })
			checkCurve(t, c, func(x float64) float32 { return float32(x) }, func(x float32) float64 { return float64(x) })
			checkCurve(t, c, dtype.FromFloat[dtype.Float16], dtype.Float16.Float64)
			checkCurve(t, c, dtype.FromFloat[dtype.BFloat16], dtype.BFloat16.Float64)
		})
	}
}

func TestComplexCotangentsAreNotConjugated(t *testing.T) {
	x := xt.Vector(1+2i, -0.5i)
	right := elementwise(cmplx.Exp, func(x, dy complex128) complex128 { return dy * cmplx.Exp(x) })
	require.NoError(t, xt.CheckGradients(t.Context(), right, xt.Config{}, x))
	wrong := elementwise(cmplx.Exp, func(x, dy complex128) complex128 { return dy * cmplx.Conj(cmplx.Exp(x)) })
	assert.ErrorContains(t, xt.CheckGradients(t.Context(), wrong, xt.Config{}, x), "at element [0] of operand 0 (real part), df gives")
}

// weightedSum has an integer operand between two float ones, and an integer result before the float one.
func weightedSum(lastFactor float32) *xlaffi.Handler {
	type operands struct {
		X     xlaffi.Arg[float32]
		Shift xlaffi.Arg[int32]
		W     xlaffi.Arg[float32]
		Gain  float32 `xla:"gain"`
	}
	backward := xlaffi.Define("sum_backward", func(_ xlaffi.Call, p struct {
		operands
		DSum   xlaffi.Arg[float32]
		DX, DW xlaffi.Result[float32]
	}) error {
		d := p.DSum.Data()[0] * p.Gain
		for i, x := range p.X.Data() {
			p.DX.Data()[i], p.DW.Data()[i] = d*p.W.Data()[i], d*(x+float32(p.Shift.Data()[0]))
		}
		p.DW.Data()[p.W.Len()-1] *= lastFactor
		return nil
	})
	return xlaffi.Define("sum", func(_ xlaffi.Call, p struct {
		operands
		Count xlaffi.Result[int32]   `xla:"rank=0"`
		Sum   xlaffi.Result[float32] `xla:"rank=0"`
	}) error {
		var sum float32
		for i, x := range p.X.Data() {
			sum += p.Gain * p.W.Data()[i] * (x + float32(p.Shift.Data()[0]))
		}
		p.Count.Data()[0], p.Sum.Data()[0] = int32(p.X.Len()), sum
		return nil
	}, xlaffi.Backward(backward))
}

func TestGradientsOfAReduction(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		x, w := make([]float32, 200), make([]float32, 200)
		for i := range x {
			x[i], w[i] = random.Float32(), float32(random.NormFloat64())
		}
		config := xt.Config{Attrs: map[string]any{"gain": 3.0}, GradientSamples: 16}
		operands := []xt.Array{xt.Of(x, 20, 10), xt.Scalar[int32](1), xt.Of(w, 20, 10)}
		require.NoError(t, xt.CheckGradients(t.Context(), weightedSum(1), config, operands...))
		require.ErrorContains(t, xt.CheckGradients(t.Context(), weightedSum(1.1), config, operands...), "at element [19 9] of operand 2")
		config.GradientTolerance = 0.2
		require.NoError(t, xt.CheckGradients(t.Context(), weightedSum(1.1), config, operands...))
	}
}

func TestGradientsThatCannotBeChecked(t *testing.T) {
	swamped := elementwise(func(x float32) float32 { return x + 1e9 }, func(_, dy float32) float32 { return 2 * dy })
	assert.ErrorContains(t, xt.CheckGradients(t.Context(), swamped, xt.Config{}, xt.Scalar[float32](1)), "too noisy")
	assert.ErrorContains(t, xt.CheckGradients(t.Context(), scale, xt.Config{}), "give it the option xlaffi.Backward")

	type f8 = dtype.Float8E5M2
	coarse := elementwise(func(x f8) f8 { return x }, func(_, dy f8) f8 { return dy })
	assert.ErrorIs(t, xt.CheckGradients(t.Context(), coarse, xt.Config{}, xt.Scalar(f8{})), errors.ErrUnsupported)
}

// A small step in one element of a long row moves the others by less than their rounding.
func TestGradientsWithWeakCoupling(t *testing.T) {
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		x := make([]float32, 3*300)
		for i := range x {
			x[i] = float32(random.NormFloat64())
		}
		config := xt.Config{Attrs: map[string]any{"eps": 1e-5}, GradientSamples: 64}
		assert.NoError(t, xt.CheckGradients(t.Context(), rmsnorm.Handlers()[0], config, xt.Of(x, 3, 300)), "seed %d", seed)
	}
}
