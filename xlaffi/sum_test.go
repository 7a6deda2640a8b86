package xlaffi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

type productGradient struct {
	X, Y, DZ xlaffi.Arg[float32]
	DX, DY   xlaffi.Result[float32] `xla:"sum"`
}

func pullProduct(_ xlaffi.Call, p productGradient) error {
	for i := range p.DX.Batch().Len() {
		p.DX.At(i)[0] += p.DZ.At(i)[0] * p.Y.At(i)[0]
		p.DY.At(i)[0] += p.DZ.At(i)[0] * p.X.At(i)[0]
	}
	return nil
}

var gradientSignature = xlaffi.Signature("(),(),()->(),()")

func TestAProgramCallsARuleForTheShapesOfTheOperands(t *testing.T) {
	rule := xlaffi.Define(target(), pullProduct, gradientSignature)
	h := define(t, func(xlaffi.Call, binary) error { return nil }, xlaffi.Signature("(),()->()"), xlaffi.Backward(rule))
	require.Equal(t, rule.Name(), h.Backward().Name())

	x, y, dz := upload(t, []float32{1, 2}, 2, 1), vector[float32](t, 1, 10, 100), upload(t, []float32{1, 1, 1, 2, 2, 2}, 2, 3)
	use := xlaffi.Use{Operands: []pjrt.Shape{x.Shape(), y.Shape(), dz.Shape()}}
	whole, err := rule.CallSite(use)
	require.NoError(t, err)
	assert.Equal(t, []pjrt.Shape{f32(2, 3), f32(2, 3)}, whole.ResultShapes())

	site, err := h.Backward().CallSite(use)
	require.NoError(t, err)
	assert.Equal(t, use.Operands[:2], site.ResultShapes())
	exe := compile(t, site.Program())
	for range 2 {
		got := run(t, exe, x, y, dz)
		assert.Equal(t, []float32{111, 222}, download[float32](t, got[0]))
		assert.Equal(t, []float32{5, 5, 5}, download[float32](t, got[1]))
	}

	eager := xlaffi.NewEager(cpu(t), 0)
	defer eager.Close()
	empty := vector[float32](t)
	got, err := eager.CallWithResults(t.Context(), h.Backward(), []*pjrt.Buffer{x, empty, empty}, []pjrt.Shape{f32(), f32(0)}, nil)
	require.NoError(t, err)
	assert.Equal(t, []float32{0}, download[float32](t, got[0]), "the sum of no members")

	for _, wrong := range []pjrt.Shape{f32(2), f32(1, 2, 3)} {
		use.Results = []pjrt.Shape{wrong, f32(3)}
		_, err = h.Backward().CallSite(use)
		assert.ErrorContains(t, err, "result 0 (DX): expected batch axes that broadcast to [2 3]")
	}
	_, err = h.CallSite(xlaffi.Use{Operands: use.Operands[:2], Results: []pjrt.Shape{f32(3)}})
	assert.ErrorContains(t, err, "expected the results [f32[2,3]]", "only the tag allows a sum")
}

func TestASumOverPartitionsHasEveryShardsPart(t *testing.T) {
	h := define(t, pullProduct, gradientSignature)
	site, err := h.CallSite(xlaffi.Use{Operands: []pjrt.Shape{f32(), f32(4), f32(4)}, Results: []pjrt.Shape{f32(), f32(1)}, Partitions: 2})
	require.NoError(t, err)
	got := runOnEach(t, compile(t, site.Program()), [][]int{{}, {2}, {2}}, [][]float32{{7}, {1, 2}, {1, 1}}, [][]float32{{7}, {3, 4}, {10, 10}})
	assert.Equal(t, [][]float32{{73}, {73}}, got)
}

func TestAMissingRuleIsAnErrorWithAdvice(t *testing.T) {
	h := xlaffi.Define("h", addOne, xlaffi.Symmetric())
	assert.Same(t, h, h.Transpose())
	seal.Open[handler.Spec](h).NoRule = "say grad"
	for kind, rule := range map[string]*xlaffi.Handler{"backward": h.Backward(), "forward": xlaffi.Overload(h).Forward(), "partials": h.Partials().Backward()} {
		assert.EqualError(t, rule.Err(), "xlaffi: h has no "+kind+" handler; say grad")
	}
	assert.Error(t, (*xlaffi.Handler)(nil).Backward().Err())
}

func definitionError[P any](opts ...xlaffi.Option) error {
	return xlaffi.Define("h", func(xlaffi.Call, P) error { return nil }, opts...).Err()
}

func TestMistakesWithSums(t *testing.T) {
	elementWise := xlaffi.Signature("()->()")
	assert.ErrorContains(t, definitionError[productGradient](), "the tag sum needs the option Signature")
	assert.ErrorContains(t, definitionError[productGradient](gradientSignature, xlaffi.SaveResults(), xlaffi.Forward(xlaffi.Define("f", addOne))),
		"the tag sum excludes the option SaveResults")
	assert.ErrorContains(t, definitionError[struct {
		X xlaffi.Arg[float32] `xla:"sum"`
	}](), "sum belongs on a result")
	assert.ErrorContains(t, definitionError[struct {
		X xlaffi.Arg[float32]
		Y xlaffi.Result[float32] `xla:"sum,alias=X"`
	}](elementWise), "can have no alias")
	assert.ErrorContains(t, definitionError[struct {
		X xlaffi.Arg[bool]
		Y xlaffi.Result[bool] `xla:"sum"`
	}](elementWise), "cannot be summed")
	assert.ErrorContains(t, definitionError[struct {
		Mask int32 `xla:"xlacall.unwanted,default=0"`
	}](), "must be an int64 with default=0")
}
