package xlaffi_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type binary struct {
	X, Y xlaffi.Arg[float32]
	Z    xlaffi.Result[float32]
}

func noop[P any](xlaffi.Call, P) error { return nil }

func TestASignatureGivesTheResults(t *testing.T) {
	type sized struct {
		X xlaffi.Arg[float32]
		Y xlaffi.Result[int32]
		K int `xla:"k,default=2"`
	}
	type untyped struct {
		X, Y xlaffi.AnyArg
		A    xlaffi.AnyResult
		B    xlaffi.AnyResult `xla:"like=Y"`
	}
	type open struct {
		X xlaffi.Arg[float32]
		Y xlaffi.Result[float32]
	}
	type inPlace struct {
		X, Y xlaffi.Arg[float32]
		Z    xlaffi.Result[float32] `xla:"alias=X"`
	}
	with := func(text string) *xlaffi.Handler { return xlaffi.Define("h", noop[binary], xlaffi.Signature(text)) }
	top := xlaffi.Define("h", noop[sized], xlaffi.Signature("(n)->(k)"))
	strided := xlaffi.Define("h", noop[sized], xlaffi.Signature("(n)->(n/k)"))
	free := xlaffi.Define("h", noop[open], xlaffi.Signature("(n)->(m)"))
	halved := xlaffi.Define("h", noop[open], xlaffi.Signature("(n)->(m)"),
		xlaffi.ResultShapes(func(p open) ([]pjrt.Shape, error) { return []pjrt.Shape{f32(p.X.Len() / 2)}, nil }))
	add := xlaffi.Define("h", noop[inPlace], xlaffi.Signature("(),()->()"))
	s32 := func(dims ...int) pjrt.Shape { return pjrt.NewShape(dtype.S32, dims...) }
	type shapes = []pjrt.Shape
	for name, test := range map[string]struct {
		h    *xlaffi.Handler
		use  xlaffi.Use
		want shapes
		err  string
	}{
		"no batch":      {h: with("(n),(n)->()"), use: xlaffi.Use{Operands: shapes{f32(3), f32(3)}}, want: shapes{f32()}},
		"broadcast":     {h: with(" (m, n), (n) -> (m) "), use: xlaffi.Use{Operands: shapes{f32(5, 1, 2, 3), f32(4, 3)}}, want: shapes{f32(5, 4, 2)}},
		"scalar":        {h: with("(),()->()"), use: xlaffi.Use{Operands: shapes{f32(), f32(2, 0)}}, want: shapes{f32(2, 0)}},
		"fixed":         {h: with("(3),(3)->(3)"), use: xlaffi.Use{Operands: shapes{f32(3), f32(2, 3)}}, want: shapes{f32(2, 3)}},
		"attribute":     {h: top, use: xlaffi.Use{Operands: shapes{f32(7, 5)}}, want: shapes{s32(7, 2)}},
		"rule":          {h: halved, use: xlaffi.Use{Operands: shapes{f32(7, 6)}}, want: shapes{f32(7, 3)}},
		"given":         {h: free, use: xlaffi.Use{Operands: shapes{f32(7, 6)}, Results: shapes{f32(7, 9)}}, want: shapes{f32(7, 9)}},
		"alias":         {h: add, use: xlaffi.Use{Operands: shapes{f32(4), f32()}}, want: shapes{f32(4)}},
		"element types": {h: xlaffi.Define("h", noop[untyped], xlaffi.Signature("(),()->(),()")), use: xlaffi.Use{Operands: shapes{f32(2), s32()}}, want: shapes{f32(2), s32(2)}},
		"sum":           {h: with("(n), (m) -> (n + m - 1)"), use: xlaffi.Use{Operands: shapes{f32(7, 5), f32(3)}}, want: shapes{f32(7, 7)}},
		"precedence":    {h: with("(n),(m)->(n/2+1,2*(n-m),n-m-1,n*m/2)"), use: xlaffi.Use{Operands: shapes{f32(7), f32(3)}}, want: shapes{f32(4, 8, 3, 10)}},
		"rounds down":   {h: with("(n),(m)->((n-m)/2+1)"), use: xlaffi.Use{Operands: shapes{f32(2), f32(3)}}, want: shapes{f32(0)}},
		"edges":         {h: with("(n+1),(n)->(n)"), use: xlaffi.Use{Operands: shapes{f32(4), f32(3)}}, want: shapes{f32(3)}},
		"stride":        {h: strided, use: xlaffi.Use{Operands: shapes{f32(7)}}, want: shapes{s32(3)}},

		"below zero":      {h: with("(n),(m)->(n-m)"), use: xlaffi.Use{Operands: shapes{f32(2), f32(3)}}, err: "the size n-m with n = 2, m = 3: it is -1, and a size cannot be negative"},
		"by zero":         {h: strided, use: xlaffi.Use{Operands: shapes{f32(7)}, Attrs: map[string]any{"k": 0}}, err: "the size n/k with n = 7, k = 0: it divides by zero"},
		"overflow":        {h: with("(n),()->(n*n*n*n)"), use: xlaffi.Use{Operands: shapes{f32(1 << 16), f32()}}, err: "it is too large"},
		"wrong edges":     {h: with("(n+1),(n)->(n)"), use: xlaffi.Use{Operands: shapes{f32(3), f32(3)}}, err: "operand 0 (X): expected an array that ends in the axes (n+1) with n+1 = 4, got f32[3]"},
		"wrong computed":  {h: strided, use: xlaffi.Use{Operands: shapes{f32(7)}, Results: shapes{s32(4)}}, err: "with n/k = 3, got s32[4]"},
		"sizes differ":    {h: with("(n),(n)->()"), use: xlaffi.Use{Operands: shapes{f32(3), f32(1)}}, err: "operand 1 (Y): expected an array that ends in the axes (n) with n = 3, as in operand 0 (X), got f32[1]"},
		"wrong fixed":     {h: with("(3),(3)->(3)"), use: xlaffi.Use{Operands: shapes{f32(3), f32(2)}}, err: "ends in the axes (3), got f32[2]"},
		"low rank":        {h: with("(n),(n)->()"), use: xlaffi.Use{Operands: shapes{f32(), f32(3)}}, err: "ends in the axes (n), got f32[]"},
		"no broadcast":    {h: with("(n),(n)->()"), use: xlaffi.Use{Operands: shapes{f32(2, 3), f32(4, 3)}}, err: "do not broadcast"},
		"wrong batch":     {h: free, use: xlaffi.Use{Operands: shapes{f32(7, 6)}, Results: shapes{f32(1, 9)}}, err: "expected the results [f32[7,9]]"},
		"undeclared":      {h: free, use: xlaffi.Use{Operands: shapes{f32(6)}}, err: "does not declare the size of m"},
		"negative size":   {h: top, use: xlaffi.Use{Operands: shapes{f32(5)}, Attrs: map[string]any{"k": -1}}, err: "expected the size of an axis, got -1"},
		"broadcast alias": {h: add, use: xlaffi.Use{Operands: shapes{f32(), f32(4)}}, err: "like operand 0 (X)"},
	} {
		t.Run(name, func(t *testing.T) {
			site, err := test.h.CallSite(test.use)
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			assert.True(t, slices.EqualFunc(test.want, site.ResultShapes(), pjrt.Shape.Equal), "got %v", site.ResultShapes())
		})
	}
}

func TestAWrongSignatureFailsTheDefinition(t *testing.T) {
	for text, want := range map[string]string{
		"":               "in parentheses",
		"(n),(n)":        "in parentheses",
		"(n)(n)->()":     "in parentheses",
		"(n m),()->()":   `got "n m"`,
		"(n,),()->()":    `got ""`,
		"(n?),()->()":    `got "n?"`,
		"(n),()->(n+)":   `got "n+"`,
		"(n),()->(-n)":   `got "-n"`,
		"(n),()->(2n)":   `got "2n"`,
		"(n),()->(n%2)":  `got "n%2"`,
		"(n),()->(2(n))": `got "2(n)"`,
		"(n),()->((n+1)": "in parentheses",
		"(n),(),->()":    "in parentheses",
		"(n),()->(m+1)":  "computes a size from m, which must be an axis of an operand or an integer attribute",
		"(2*n),()->(n)":  "computes a size from n",
		"(n)->()":        "it has 1 operand, and the params have 2 operands (X, Y)",
		"(),()->":        "it has 0 results",
	} {
		assert.ErrorContains(t, xlaffi.Define("h", noop[binary], xlaffi.Signature(text)).Err(), want, text)
	}
	type ranked struct {
		X xlaffi.Arg[float32] `xla:"rank=1"`
	}
	type transposed struct {
		X xlaffi.Arg[float32] `xla:"layout=colmajor"`
	}
	type fractional struct {
		Y xlaffi.Result[float32]
		K float32 `xla:"k"`
	}
	assert.ErrorContains(t, xlaffi.Define("h", noop[ranked], xlaffi.Signature("(n)->")).Err(), "fixes its rank")
	assert.ErrorContains(t, xlaffi.Define("h", noop[transposed], xlaffi.Signature("(n)->")).Err(), "two core axes")
	assert.ErrorContains(t, xlaffi.Define("h", noop[fractional], xlaffi.Signature("->(k)")).Err(), "must be an integer")
	assert.ErrorContains(t, xlaffi.Define("h", noop[binary], xlaffi.Signature("(),()->()"), xlaffi.Batching(xlaffi.Sequential)).Err(), "exclude each other")
}

// memberOf finds a member of a broadcast operand the slow way.
func memberOf(i int, batch, own []int) (member int) {
	stride := 1
	for back := 1; back <= len(own); back++ {
		size := batch[len(batch)-back]
		member += i % size % own[len(own)-back] * stride
		i, stride = i/size, stride*own[len(own)-back]
	}
	return member
}

func TestEveryWalkFindsTheBroadcastMember(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	numbered := func(batch []int) xt.Array {
		dims := append(slices.Clone(batch), 2)
		data := make([]float32, f32(dims...).Len())
		for i := range data {
			data[i] = float32(i / 2)
		}
		return xt.Of(data, dims...)
	}
	partOf := func(batch []int) []int {
		own := slices.Clone(batch[random.IntN(len(batch)+1):])
		for i := range own {
			if random.IntN(3) == 0 {
				own[i] = 1
			}
		}
		return own
	}
	h := xlaffi.Define("walk", func(_ xlaffi.Call, p binary) error {
		batch := p.Z.Batch()
		last, next, middle := len(batch.Dims())-1, 0, batch.Len()/3
		for _, part := range [][2]int{{0, middle}, {middle, batch.Len()}} {
			for start, n := range batch.Runs(part[0], part[1]) {
				assert.Equal(t, next, start)
				next += n
				for k := range n {
					assert.Equal(t, p.X.BatchOffset(start+k), p.X.BatchOffset(start)+k*p.X.BatchStrides()[last])
					assert.Equal(t, p.Y.BatchOffset(start+k), p.Y.BatchOffset(start)+k*p.Y.BatchStrides()[last])
					copy(p.Z.At(start+k), []float32{p.X.At(start + k)[1], p.Y.At(start + k)[0]})
				}
			}
		}
		return nil
	}, xlaffi.Signature("(2),(2)->(2)"))
	for range 300 {
		full := make([]int, random.IntN(5))
		for i := range full {
			full[i] = (1 + random.IntN(20)) % 20 % 5
		}
		x, y := partOf(full), partOf(full)
		out, err := xt.Run(t.Context(), h, xt.Config{}, numbered(x), numbered(y))
		require.NoError(t, err)
		batch, want := out[0].Dims[:len(out[0].Dims)-1], []float32{}
		for i := range f32(batch...).Len() {
			want = append(want, float32(memberOf(i, batch, x)), float32(memberOf(i, batch, y)))
		}
		require.Equal(t, want, out[0].Data, "%v with %v", x, y)
	}
}

func TestABatchIsWalkedInPlaceWithoutAllocating(t *testing.T) {
	var dims []int
	var allocations float64
	h := define(t, func(_ xlaffi.Call, p binary) error {
		dims = slices.Clone(p.Z.Batch().Dims())
		assert.Equal(t, 1, p.Y.Len())
		assert.Panics(t, func() { p.Y.At(6) })
		allocations = testing.AllocsPerRun(10, func() {
			for start, n := range p.Z.Batch().Runs(0, 6) {
				for i := start; i < start+n; i++ {
					p.Z.At(i)[0] = p.X.At(i)[0] * p.Y.At(i)[0]
				}
			}
		})
		return nil
	}, xlaffi.Signature("(),()->()"))
	z := apply(t, h, nil, upload(t, []float32{1, 2, 3, 4, 5, 6}, 2, 1, 3), upload(t, []float32{10}))[0]
	assert.Equal(t, []float32{10, 20, 30, 40, 50, 60}, download[float32](t, z))
	assert.Equal(t, []int{6}, dims)
	assert.Zero(t, allocations)
}

func TestWithoutASignatureTheBatchHasOneMember(t *testing.T) {
	h := xlaffi.Define("whole", func(_ xlaffi.Call, p unary) error {
		assert.Equal(t, 1, p.X.Batch().Len())
		copy(p.Y.At(0), p.X.At(0))
		return nil
	})
	out, err := xt.Run(t.Context(), h, xt.Config{}, xt.Vector[float32](1, 2))
	require.NoError(t, err)
	assert.Equal(t, xt.Vector[float32](1, 2), out[0])
}

func TestAChangedBatchDoesNotReachTheNextCall(t *testing.T) {
	h := define(t, func(_ xlaffi.Call, p unary) error {
		for i := range p.Y.Batch().Len() {
			p.Y.At(i)[0] = p.X.At(i)[0]
		}
		p.X.BatchStrides()[0] = 0
		return nil
	}, xlaffi.Signature("()->()"))
	exe := compile(t, callSite(t, h, nil, f32(2)).Program())
	for range 2 {
		assert.Equal(t, []float32{1, 2}, download[float32](t, run(t, exe, vector[float32](t, 1, 2))[0]))
	}
}
