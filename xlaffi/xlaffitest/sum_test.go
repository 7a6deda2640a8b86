package xlaffitest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

// algebra computes with the elements of one overload, through complex numbers.
type algebra[T dtype.Element] struct {
	read  func(T) complex128
	write func(complex128) T
}

var (
	f64s  = algebra[float64]{func(x float64) complex128 { return complex(x, 0) }, func(z complex128) float64 { return real(z) }}
	c128s = algebra[complex128]{func(z complex128) complex128 { return z }, func(z complex128) complex128 { return z }}
	bf16s = halves[dtype.BFloat16]()
	f16s  = halves[dtype.Float16]()
)

func halves[T interface {
	dtype.Element
	dtype.SmallFloat
}]() algebra[T] {
	return algebra[T]{
		func(x T) complex128 { return complex(dtype.ToFloats[float64]([]T{x})[0], 0) },
		func(z complex128) T { return dtype.FromFloats[T]([]float64{real(z)})[0] },
	}
}

func (a algebra[T]) array(dims []int, values ...complex128) xt.Array {
	data := make([]T, len(values))
	for i, v := range values {
		data[i] = a.write(v)
	}
	return xt.Of(data, dims...)
}

type productParams[T dtype.Element] struct {
	A, B xlaffi.Arg[T]
	Y    xlaffi.Result[T]
}

func (a algebra[T]) product(opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define("product", func(_ xlaffi.Call, p productParams[T]) error {
		for i := range p.Y.Batch().Len() {
			p.Y.At(i)[0] = a.write(a.read(p.A.At(i)[0]) * a.read(p.B.At(i)[0]))
		}
		return nil
	}, append(opts, xlaffi.Signature("(),()->()"))...)
}

type pullParams[T dtype.Element] struct {
	A, B, DY xlaffi.Arg[T]
	DA, DB   xlaffi.Result[T] `xla:"sum"`
	Unwanted int64            `xla:"xlacall.unwanted,default=0"`
}

type mistake int

const (
	none mistake = iota
	assigns
	swapsBits
)

// pull is the backward rule of product. It leaves an unwanted result as junk.
func (a algebra[T]) pull(wrong mistake, opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define("pull", func(_ xlaffi.Call, p pullParams[T]) error {
		if wrong == swapsBits {
			p.Unwanted = p.Unwanted>>1 | p.Unwanted&1<<1
		}
		for bit, result := range []xlaffi.Result[T]{p.DA, p.DB} {
			if p.Unwanted>>bit&1 != 0 {
				continue
			}
			clear(result.Data())
			for i := range result.Batch().Len() {
				part := a.read(p.DY.At(i)[0]) * a.read([]xlaffi.Arg[T]{p.B, p.A}[bit].At(i)[0])
				if wrong != assigns {
					part += a.read(result.At(i)[0])
				}
				result.At(i)[0] = a.write(part)
			}
		}
		return nil
	}, append(opts, xlaffi.Signature("(),(),()->(),()"), xlaffi.WritesAll(), xlaffi.SkipsZeros())...)
}

func TestSummedRulesOfEachOverloadAreChecked(t *testing.T) {
	backward := xlaffi.Backward(xlaffi.Overload(f64s.pull(none), c128s.pull(none), bf16s.pull(none), f16s.pull(none)))
	h := xlaffi.Overload(f64s.product(backward), c128s.product(backward), bf16s.product(backward), f16s.product(backward))
	for _, array := range []func([]int, ...complex128) xt.Array{f64s.array, c128s.array, bf16s.array, f16s.array} {
		a, b := array([]int{2, 1}, 0.5+1i, -2), array([]int{3}, 1, 2-1i, 3i+0.25)
		assert.NoError(t, xt.CheckGradients(t.Context(), h, xt.Config{}, a, b), "%v", a.Shape())
	}
}

func TestMistakesWithSumsAndMasksShowWithoutBroadcasting(t *testing.T) {
	x := xt.Vector(1.0, 2)
	err := xt.CheckGradients(t.Context(), f64s.product(xlaffi.Backward(f64s.pull(assigns))), xt.Config{}, x, x)
	assert.ErrorIs(t, err, xt.ErrDeclaration)
	assert.ErrorContains(t, err, "result 0 of pull has the tag sum, and two equal members do not give twice")
	err = xt.CheckGradients(t.Context(), f64s.product(xlaffi.Backward(f64s.pull(swapsBits))), xt.Config{}, x, x)
	assert.ErrorIs(t, err, xt.ErrDeclaration)
	assert.ErrorContains(t, err, "pull with xlacall.unwanted = 2")
}

func TestRulesOfASummedRuleAreChecked(t *testing.T) {
	type v = []float64
	// None of them has the tag, or takes the mask. Each is right if k is 1.
	rules := map[string]func(k float64) xlaffi.Option{
		"forward": func(k float64) xlaffi.Option {
			return xlaffi.Forward(scalarFunc("rule", func(x v) v { return v{x[5]*x[1] + k*x[2]*x[4], x[5]*x[0] + x[2]*x[3]} },
				xlaffi.Signature("(),(),(),(),(),()->(),()")))
		},
		"backward": func(k float64) xlaffi.Option {
			return xlaffi.Backward(scalarFunc("rule", func(x v) v { return v{x[4] * x[2], k * x[3] * x[2], x[3]*x[1] + x[4]*x[0]} }))
		},
		"partials": func(k float64) xlaffi.Option {
			return xlaffi.Partials(scalarFunc("rule", func(x v) v { return v{0, k * x[2], x[1], x[2], 0, x[0]} },
				xlaffi.Signature("(),(),()->(),(),(),(),(),()")))
		},
	}
	a, b, dy := xt.Of(v{0.5, -1}, 2, 1), xt.Vector(0.3, 1, 2), xt.Of(v{1, 2, 3, 4, 5, 6}, 2, 3)
	for name, rule := range rules {
		for mask := range 3 {
			config := xt.Config{Results: []pjrt.Shape{a.Shape(), b.Shape()}, Attrs: map[string]any{"xlacall.unwanted": mask}}
			require.NoError(t, xt.CheckGradients(t.Context(), f64s.pull(none, rule(1)), config, a, b, dy), "%s %d", name, mask)
		}
		config := xt.Config{Results: []pjrt.Shape{a.Shape(), b.Shape()}}
		assert.ErrorIs(t, xt.CheckGradients(t.Context(), f64s.pull(none, rule(1.01)), config, a, b, dy), xt.ErrGradient, name)
	}
}
