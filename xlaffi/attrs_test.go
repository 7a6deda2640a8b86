package xlaffi_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// receive compiles and runs a call with that backend_config, and returns the params that arrived.
func receive[P any](t *testing.T, config string) (got P, err error) {
	t.Helper()
	h := define(t, func(_ xlaffi.Call, p P) error {
		got = p
		return nil
	})
	exe, err := cpu(t).Compile(t.Context(), calling(h, `func.func @main() {
  stablehlo.custom_call @TARGET() {TYPED, has_side_effect = true, backend_config = `+config+`} : () -> ()
  return
}`))
	if err != nil {
		assert.ErrorContains(t, err, h.Name())
		assert.Equal(t, pjrt.InvalidArgument, pjrt.CodeOf(err))
		return got, err
	}
	defer exe.Close()
	run(t, exe)
	return got, nil
}

type value[T any] struct {
	V T `xla:"v"`
}

func accepts[T any](t *testing.T, literal string, want T) {
	t.Helper()
	got, err := receive[value[T]](t, "{v = "+literal+"}")
	require.NoError(t, err)
	assert.Equal(t, want, got.V)
}

func rejects[T any](t *testing.T, literal, want string) {
	t.Helper()
	_, err := receive[value[T]](t, "{v = "+literal+"}")
	assert.ErrorContains(t, err, `attribute "v": `+want)
}

func TestAttributesOfEveryKindArriveExactly(t *testing.T) {
	type inner struct {
		B int `xla:"b"`
	}
	type params struct {
		Array []int64   `xla:"array"`
		Dense []int64   `xla:"dense"`
		Splat []float32 `xla:"splat"`
		Empty []float32 `xla:"empty"`
		Flag  bool      `xla:"flag"`
		Text  string    `xla:"text"`
		Outer struct {
			A inner `xla:"a"`
		} `xla:"outer"`
	}
	got, err := receive[params](t, `{array = array<i64: 1, 2, 3>, dense = dense<[1, 2, 3]> : tensor<3xi64>,
  splat = dense<1.5> : tensor<2xf32>, empty = array<f32>, flag = true, text = "a\"b\00c", outer = {a = {b = 7}}}`)
	require.NoError(t, err)
	want := params{Array: []int64{1, 2, 3}, Dense: []int64{1, 2, 3}, Splat: []float32{1.5, 1.5}, Empty: []float32{}, Flag: true, Text: "a\"b\x00c"}
	want.Outer.A.B = 7
	assert.Equal(t, want, got, "read after the executable is closed, so these are Go's own copies")
}

func TestAttributesConvertWithinRange(t *testing.T) {
	type (
		mode  uint8
		label string
		axes  []mode
	)
	accepts(t, "3 : i64", 3)
	accepts(t, "3 : i64", int32(3))
	accepts(t, "3 : i64", uint64(3))
	accepts(t, "-128 : i64", int8(-128))
	accepts(t, "76 : ui8", mode('L'))
	accepts(t, "18446744073709551615 : ui64", uint64(math.MaxUint64))
	accepts(t, "0.5 : f64", float32(0.5))
	accepts(t, "0.5 : f32", 0.5)
	accepts(t, "-3 : i64", float32(-3))
	accepts(t, "array<i32: 1, 2>", []float64{1, 2})
	accepts(t, "0x7FF0000000000000 : f64", float32(math.Inf(1)))
	accepts(t, `"x"`, label("x"))
	accepts(t, "array<i32: 1, 2>", axes{1, 2})
	accepts(t, "array<f64: 0.25>", []float32{0.25})
	accepts(t, "array<f32>", []int{})

	rejects[uint64](t, "-1 : i64", "-1 is out of range for uint64")
	rejects[int32](t, "1099511627776 : i64", "1099511627776 is out of range for int32")
	rejects[int64](t, "9223372036854775808 : ui64", "9223372036854775808 is out of range for int64")
	rejects[uint8](t, "256 : ui32", "256 is out of range for uint8")
	rejects[float32](t, "1.0e300 : f64", "1e+300 is out of range for float32")
	rejects[float32](t, "1.0e-50 : f64", "1e-50 is too small for float32")
	rejects[[]int8](t, "array<i64: 1, 200>", "element 1: 200 is out of range for int8")
	rejects[float32](t, "true", "expected a float, got pred true")
	rejects[int](t, "3.5 : f32", "expected an integer, got f32 3.5")
	rejects[bool](t, "1 : i32", "expected a bool, got s32 1")
	rejects[int](t, `"3"`, `expected an integer, got the string "3"`)
	rejects[string](t, "{a = 1}", "expected a string, got a dictionary")
	rejects[[]int](t, "array<f32: 1.0>", "expected an array of integers, got an array of f32")
	rejects[value[int]](t, "1", "expected a dictionary, got s64 1")
	rejects[value[int]](t, "{v = 1, w = 2}", `unknown attribute "w": expected only v`)
	rejects[value[int]](t, "{}", `missing attribute "v"`)
}

func TestMissingAndUnknownAttributesFailAtCompile(t *testing.T) {
	_, err := receive[value[float32]](t, "{}")
	assert.ErrorContains(t, err, `missing attribute "v": expected a float`)
	_, err = receive[value[float32]](t, "{vv = 1.0 : f32}")
	assert.ErrorContains(t, err, `unknown attribute "vv": expected only v`)
	_, err = receive[struct{}](t, "{v = 1}")
	assert.ErrorContains(t, err, `unknown attribute "v": expected none`)
}

func TestOptionalAttributesAndDefaults(t *testing.T) {
	type tuning struct {
		Steps int `xla:"steps,default=4"`
		Seed  int `xla:"seed"`
	}
	type shared struct {
		Eps float32 `xla:"eps,default=1e-5"`
	}
	type params struct {
		shared
		Count   int    `xla:"count,optional"`
		Axes    []int  `xla:"axes,default=0,-1"`
		Text    string `xla:"text,default=a,b"`
		Verbose bool   `xla:"verbose,default=true"`
		Tuning  tuning `xla:"tuning,optional"`
		Ignored func() `xla:"-"`
	}
	got, err := receive[params](t, "{}")
	require.NoError(t, err)
	assert.Equal(t, params{shared: shared{1e-5}, Axes: []int{0, -1}, Text: "a,b", Verbose: true, Tuning: tuning{Steps: 4}}, got)

	got, err = receive[params](t, `{eps = 0.0 : f32, count = 2, axes = array<i64>, text = "", verbose = false, tuning = {seed = 9}}`)
	require.NoError(t, err)
	assert.Equal(t, params{Count: 2, Axes: []int{}, Tuning: tuning{Steps: 4, Seed: 9}}, got)
}

func TestAttrsTakesAll(t *testing.T) {
	type params struct {
		N     int          `xla:"n"`
		Inner xlaffi.Attrs `xla:"inner"`
		All   xlaffi.Attrs
	}
	got, err := receive[params](t, `{n = 3 : i32, inner = {v = 1.5 : f32}, list = array<i16: 4, 5>}`)
	require.NoError(t, err)
	all := got.All
	assert.Equal(t, []string{"inner", "list", "n"}, all.Names())
	assert.Equal(t, map[string]any{"n": int32(3), "inner": map[string]any{"v": float32(1.5)}, "list": []int16{4, 5}}, all.Map())
	assert.Equal(t, "{v = 1.5 : f32}", got.Inner.String())
	assert.True(t, all.Has("n") && !all.Has("m") && all.Len() == 3)

	n, err := xlaffi.Attr[uint8](all, "n")
	require.NoError(t, err)
	assert.Equal(t, uint8(3), n)
	inner, err := xlaffi.Attr[value[float64]](all, "inner")
	require.NoError(t, err)
	assert.Equal(t, 1.5, inner.V)
	for range 2 {
		list, err := xlaffi.Attr[[]int16](all, "list")
		require.NoError(t, err)
		assert.Equal(t, []int16{4, 5}, list)
		clear(list)
		clear(all.Map()["list"].([]int16))
	}
	_, err = xlaffi.Attr[string](all, "n")
	assert.ErrorContains(t, err, `attribute "n": expected a string`)
	_, err = xlaffi.Attr[any](all, "list")
	assert.ErrorContains(t, err, "an attribute cannot be")
	_, err = xlaffi.Attr[int](all, "m")
	assert.Equal(t, pjrt.NotFound, pjrt.CodeOf(err))
}

func TestAHandlerCannotSpoilTheNextCallsAttributesOrDims(t *testing.T) {
	type params struct {
		unary
		Nested value[[]int32] `xla:"nested"`
	}
	var lists [][]int32
	var dims [][]int
	h := define(t, func(c xlaffi.Call, p params) error {
		lists, dims = append(lists, slices.Clone(p.Nested.V)), append(dims, slices.Clone(p.X.Dims()))
		if len(lists)%2 == 1 {
			slices.Sort(p.Nested.V)
		} else {
			p.X.Dims()[0] = 99
		}
		return addOne(c, p.unary)
	})
	exe := compile(t, callSite(t, h, map[string]any{"nested": map[string]any{"v": []int32{3, 1, 2}}}, f32(2)).Program())
	for i := range 4 {
		assert.Equal(t, []float32{2, 3}, download[float32](t, run(t, exe, vector[float32](t, 1, 2))[0]))
		assert.Equal(t, []int32{3, 1, 2}, lists[i])
		assert.Equal(t, []int{2}, dims[i])
	}
}
