package xlaffitest_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestOneUnwrittenElementIsFoundInEveryType(t *testing.T) {
	allButLast := xlaffi.Define("all_but_last", func(_ xlaffi.Call, p anyParams) error {
		y, bits := p.Y.Bytes(), (p.Y.Len()-1)*p.Y.Type().Bits()
		clear(y[:bits/8])
		y[bits/8] &^= 1<<(bits%8) - 1
		return nil
	}, xlaffi.WritesAll())
	for _, element := range arrayTypes() {
		out, err := xt.Run(t.Context(), allButLast, xt.Config{}, zerosOf(t, pjrt.NewShape(element, 5, 7)))
		require.ErrorIs(t, err, xt.ErrUnwritten, element)
		assert.ErrorContains(t, err, "has junk in 1 element: [4 6];")
		assert.Len(t, out, 1)
	}
}

func TestUnwrittenElementsHaveLogicalCoordinates(t *testing.T) {
	h := xlaffi.Define("skips", func(_ xlaffi.Call, p struct {
		Y xlaffi.Result[float64] `xla:"layout=colmajor"`
	}) error {
		clear(p.Y.Data()[2:])
		return nil
	}, xlaffi.WritesAll())
	config := xt.Config{Results: []pjrt.Shape{pjrt.NewShape(dtype.F64, 2, 3)}}
	_, err := xt.Run(t.Context(), h, config)
	require.ErrorContains(t, err, "2 elements: [0 0] [1 0];")
	config.AllowUnwritten = true
	mustRun(t, h, config)
}

func addTo[T float32 | int32 | uint8](_ xlaffi.Call, p struct {
	X xlaffi.Arg[T]
	Y xlaffi.Result[T] `xla:"like=X"`
}) error {
	p.Y.Data()[0] = 7
	p.Y.Data()[1] += p.X.Data()[1]
	return nil
}

func TestAddingToAResultIsRightUnlessTheHandlerWritesAll(t *testing.T) {
	adder := func(option xlaffi.Option) *xlaffi.Handler {
		return xlaffi.Overload(xlaffi.Define("add", addTo[float32], option), xlaffi.Define("add", addTo[int32], option), xlaffi.Define("add", addTo[uint8], option))
	}
	for _, x := range []xt.Array{xt.Vector[float32](7, 1), xt.Vector[int32](7, 1), xt.Vector[uint8](7, 1)} {
		assert.Equal(t, x, mustRun(t, adder(xlaffi.Option{}), xt.Config{}, x)[0])
		_, err := xt.Run(t.Context(), adder(xlaffi.WritesAll()), xt.Config{}, x)
		require.ErrorIs(t, err, xt.ErrUnwritten, x.Shape())
		assert.ErrorContains(t, err, "in 1 element: [1]; with the option WritesAll")
	}
}

func TestSkippedElementsAreZeroInEveryType(t *testing.T) {
	idle := xlaffi.Define("idle", func(xlaffi.Call, anyParams) error { return nil }, xlaffi.DeviceMemory())
	for _, element := range arrayTypes() {
		zeros := zerosOf(t, pjrt.NewShape(element, 5, 7))
		for _, device := range []*xt.Device{nil, {}} {
			assert.Equal(t, zeros, mustRun(t, idle, xt.Config{Device: device}, zeros)[0], element)
		}
	}
}

func TestResultsThatEqualTheJunkPass(t *testing.T) {
	// Among so many, some equal their junk.
	bytes, halves, bits := make([]uint8, 1<<12), make([]dtype.BFloat16, 1<<12), make([]dtype.Uint1, 1<<12)
	for i := range bytes {
		bytes[i], halves[i] = uint8(i), dtype.FromBits[dtype.BFloat16](0x7f82)
	}
	nans := xt.Vector(math.NaN(), math.Inf(1), math.Float64frombits(0xfff8<<48))
	for _, x := range []xt.Array{xt.Vector(bytes...), xt.Vector(halves...), xt.Vector(bits...), nans} {
		pure, effectful := 0, 0
		count := func(calls *int) func(xlaffi.Call, anyParams) error {
			return func(c xlaffi.Call, p anyParams) error {
				*calls++
				return copyBytes(c, p)
			}
		}
		mustRun(t, xlaffi.Define("pure", count(&pure), xlaffi.WritesAll()), xt.Config{}, x)
		mustRun(t, xlaffi.Define("effectful", count(&effectful), xlaffi.WritesAll(), xlaffi.SideEffects()), xt.Config{}, x)
		assert.Equal(t, 1, effectful)
		assert.Equal(t, x.Shape().Type != dtype.F64, pure == 3, "%v: only a coincidence repeats the call with other junk", x.Shape())
	}
}

func TestRandomResultsPass(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	h := xlaffi.Define("random", func(_ xlaffi.Call, p anyParams) error {
		_, err := random.Read(p.Y.Bytes())
		return err
	}, xlaffi.WritesAll())
	mustRun(t, h, xt.Config{}, zerosOf(t, pjrt.NewShape(dtype.U2, 1000)))
}

func TestJunkGivenAsAnOperandPasses(t *testing.T) {
	idle := xlaffi.Define("idle", func(xlaffi.Call, anyParams) error { return nil }, xlaffi.WritesAll())
	junk := mustRun(t, idle, xt.Config{AllowUnwritten: true}, xt.Vector(1.0, 2))
	mustRun(t, xlaffi.Define("identity", copyBytes, xlaffi.WritesAll()), xt.Config{}, junk...)
}

func TestUnwrittenResultOfAnEffectIsFoundInOneCall(t *testing.T) {
	for _, element := range arrayTypes() {
		calls := 0
		h := xlaffi.Define("idle", func(xlaffi.Call, anyParams) error {
			calls++
			return nil
		}, xlaffi.WritesAll(), xlaffi.SideEffects())
		_, err := xt.Run(t.Context(), h, xt.Config{}, zerosOf(t, pjrt.NewShape(element, 32)))
		require.ErrorIs(t, err, xt.ErrUnwritten, element)
		assert.Equal(t, 1, calls)
	}
}

type tamperParams struct {
	scaleParams
	Window struct {
		Sizes []int64 `xla:"sizes"`
	} `xla:"window"`
}

func TestForbiddenWritesAreFound(t *testing.T) {
	tests := []struct {
		tamper func(tamperParams)
		fault  error
		want   string
	}{
		{func(p tamperParams) { p.X.Data()[1] = 9 }, xt.ErrReadOnly, "operand 0, f32[2], changed in 1 element: [1]"},
		{func(p tamperParams) { p.X.Dims()[0] = 9 }, xt.ErrReadOnly, "the dims of operand 0 (X)"},
		{func(p tamperParams) { p.Y.Dims()[0] = 9 }, xt.ErrReadOnly, "the dims of result 0 (Y)"},
		{func(p tamperParams) { p.Window.Sizes[0] = 9 }, xt.ErrReadOnly, `the attribute "window.sizes"`},
		{func(p tamperParams) { *(*byte)(unsafe.Add(p.Y.Pointer(), p.Y.Size())) = 0 }, xt.ErrStrayWrite, "just outside result 0"},
		{func(p tamperParams) { *(*byte)(unsafe.Add(p.X.Pointer(), -1)) = 0 }, xt.ErrStrayWrite, "just outside operand 0"},
	}
	for _, test := range tests {
		tamper := test.tamper
		h := xlaffi.Define("tampers", func(_ xlaffi.Call, p tamperParams) error {
			p.Y.Data()[0], p.Y.Data()[1] = float32(p.Window.Sizes[0]), float32(p.X.Dim(0))
			tamper(p)
			return nil
		})
		site := mustSite(t, h, xt.Config{Attrs: map[string]any{"window": map[string]any{"sizes": []int{3}}}})
		x := []xt.Array{xt.Vector[float32](1, 2)}
		_, err := site.Run(t.Context(), x)
		require.ErrorIs(t, err, test.fault)
		require.ErrorContains(t, err, test.want)

		tamper = func(tamperParams) {}
		out, err := site.Run(t.Context(), x)
		require.NoError(t, err)
		assert.Equal(t, xt.Vector[float32](3, 2), out[0])
		assert.Equal(t, xt.Vector[float32](1, 2), x[0])
	}
}

func TestAChangedBatchIsFoundAndRestored(t *testing.T) {
	h := xlaffi.Define("tampers", func(_ xlaffi.Call, p scaleParams) error {
		for i := range p.Y.Batch().Len() {
			p.Y.At(i)[0] = p.X.At(i)[0]
		}
		p.X.BatchStrides()[0] = 0
		return nil
	}, xlaffi.Signature("()->()"))
	site, x := mustSite(t, h, xt.Config{}), []xt.Array{xt.Vector[float32](1, 2)}
	for range 2 {
		out, err := site.Run(t.Context(), x)
		require.ErrorIs(t, err, xt.ErrReadOnly)
		assert.ErrorContains(t, err, "the batch's dims or strides")
		assert.Equal(t, x, out)
	}
}

func TestKeptViewsArePoisoned(t *testing.T) {
	var kept scaleParams
	var x, y []float32
	h := xlaffi.Define("keeps", func(_ xlaffi.Call, p scaleParams) error {
		if y != nil {
			y[0] = 1
		}
		kept, x, y = p, p.X.Data(), p.Y.Data()
		copy(y, x)
		return nil
	})
	site, err := xt.NewSite(t.Context(), h, xt.Config{})
	require.NoError(t, err)
	operands := []xt.Array{xt.Scalar[float32](7)}
	out, err := site.Run(t.Context(), operands)
	require.NoError(t, err)
	assert.Equal(t, operands, out)
	assert.True(t, math.IsNaN(float64(x[0])) && math.IsNaN(float64(y[0])))
	assert.PanicsWithError(t, "operand 0 (X) is used after its call returned", func() { kept.X.Data() })

	_, err = site.Run(t.Context(), operands)
	require.ErrorIs(t, err, xt.ErrStrayWrite)
	x[0] = 1
	assert.ErrorContains(t, site.Close(), "stray write: to operand 0 of a call that had ended")
}
