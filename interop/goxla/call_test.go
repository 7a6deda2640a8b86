package goxla_test

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/go-xla/stablehlo"
	"github.com/gomlx/go-xla/types/shapes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/interop/goxla"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scaleFirstColumn works in place, on a column-major matrix.
var scaleFirstColumn = xlaffi.Define("scale_first_column", func(_ xlaffi.Call, p struct {
	X       xlaffi.Arg[float32]    `xla:"rank=2,layout=colmajor"`
	Y       xlaffi.Result[float32] `xla:"alias=X,layout=colmajor"`
	InPlace xlaffi.Result[bool]    `xla:"rank=0"`
	Factor  float32                `xla:"factor"`
}) error {
	for i := range p.Y.Dim(0) {
		p.Y.Data()[i] *= p.Factor
	}
	p.InPlace.Data()[0] = p.Y.Aliases(p.X.AnyBuffer)
	return nil
})

func compile(t *testing.T, b *stablehlo.Builder) (*pjrt.Client, *pjrt.Executable) {
	client := must(pjrt.NewClient("cpu"))
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	require.NoError(t, xlaffi.Register(client, scaleFirstColumn, callback.Handler()))
	exe, err := client.Compile(t.Context(), must(b.Build()))
	require.NoError(t, err)
	return client, exe
}

func TestACallHasItsDeclarationsLayoutsAndAliases(t *testing.T) {
	b := stablehlo.New("test")
	main := b.Main()
	x := must(main.Input(shapes.Make(dtypes.Float32, 2, 3)))
	results, err := goxla.Call(main, scaleFirstColumn, xlaffi.Use{Attrs: map[string]any{"factor": float32(10)}}, x)
	require.NoError(t, err)
	require.NoError(t, main.Return(must(stablehlo.Add(results[0], x)), results[1]))

	client, exe := compile(t, b)
	out := must(exe.Run(t.Context(), []*pjrt.Buffer{must(pjrt.FromSlice(client, []float32{1, 2, 3, 4, 5, 6}, 2, 3))}))
	assert.Equal(t, []float32{11, 4, 6, 44, 10, 12}, must(pjrt.ToSlice[float32](t.Context(), out[0])))
	assert.Equal(t, []bool{true}, must(pjrt.ToSlice[bool](t.Context(), out[1])))
}

func TestCallsWithoutOperandsOrResultsInABranch(t *testing.T) {
	b := stablehlo.New("test")
	main := b.Main()
	outer := must(main.ConstantFromScalar(int32(7)))
	then, otherwise := main.Closure(), main.Closure()
	assert.Empty(t, must(goxla.Call(then, callback.Handler(), xlaffi.Use{Attrs: map[string]any{"name": "tell"}, Results: []pjrt.Shape{}}, outer)))
	asked := must(goxla.Call(then, callback.Handler(), xlaffi.Use{Attrs: map[string]any{"name": "ask"}, Results: []pjrt.Shape{pjrt.NewShape(dtype.S32)}}))
	require.NoError(t, then.Return(asked...))
	require.NoError(t, otherwise.Return(must(otherwise.ConstantFromScalar(int32(0)))))
	require.NoError(t, main.Return(must(stablehlo.If(must(main.Input(shapes.Make(dtypes.Bool))), then, otherwise))...))

	client, exe := compile(t, b)
	var told []int32
	for taken, want := range map[bool]int32{false: 0, true: 42} {
		out := must(exe.Run(t.Context(), []*pjrt.Buffer{must(pjrt.FromSlice(client, []bool{taken}))},
			callback.Named("tell", func(_ xlaffi.Call, p callback.Params) error {
				told = append(told, must(xlaffi.View[int32](p.Args[0].AnyBuffer))...)
				return nil
			}),
			callback.Named("ask", func(_ xlaffi.Call, p callback.Params) error {
				must(xlaffi.View[int32](p.Results[0].AnyBuffer))[0] = 42
				return nil
			})))
		assert.Equal(t, []int32{want}, must(pjrt.ToSlice[int32](t.Context(), out[0])))
	}
	assert.Equal(t, []int32{7}, told)
}

func TestAWrongCallAddsNothing(t *testing.T) {
	main := stablehlo.New("test").Main()
	vector, inner := must(main.Input(shapes.Make(dtypes.Float32, 2))), must(main.Closure().ConstantFromScalar(1))
	ordered := xlaffi.Define("ordered", func(xlaffi.Call, struct{}) error { return nil }, xlaffi.Ordered())
	factor, named := xlaffi.Use{Attrs: map[string]any{"factor": float32(1)}}, xlaffi.Use{Attrs: map[string]any{"name": "n"}, Results: []pjrt.Shape{}}
	eightBits := xlaffi.Use{Attrs: named.Attrs, Results: []pjrt.Shape{pjrt.NewShape(dtype.F8E5M2)}}
	failure := func(_ []*stablehlo.Value, err error) error { return err }
	for want, err := range map[string]error{
		"f32[2]":              failure(goxla.Call(main, scaleFirstColumn, factor, vector)),
		"has no tokens":       failure(goxla.Call(main, ordered, xlaffi.Use{})),
		"an operand is nil":   failure(goxla.Call(main, scaleFirstColumn, factor, nil)),
		"nil":                 failure(goxla.Call(main, nil, factor)),
		"with no Operands":    failure(goxla.Call(main, scaleFirstColumn, xlaffi.Use{Operands: []pjrt.Shape{}})),
		"is no value of":      failure(goxla.Call(main, callback.Handler(), named, inner)),
		"cannot write the ty": failure(goxla.Call(main, callback.Handler(), eightBits)),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, main.Statements)
}
