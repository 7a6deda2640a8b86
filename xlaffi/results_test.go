package xlaffi_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// In a loop, XLA gives each call the memory that the one before it wrote.
const threeTimes = `
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %sum = %x) : tensor<i32>, tensor<2x3xf32>
  cond {
    %three = stablehlo.constant dense<3> : tensor<i32>
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %y = stablehlo.custom_call @TARGET(%sum) {TYPED} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %more = stablehlo.add %sum, %y : tensor<2x3xf32>
    stablehlo.return %next, %more : tensor<i32>, tensor<2x3xf32>
  }
  return %r#1 : tensor<2x3xf32>
}`

func addPositives(_ xlaffi.Call, p unary) error {
	for i, x := range p.X.Data() {
		if x > 0 {
			p.Y.Data()[i] += x
		}
	}
	return nil
}

func TestResultsStartAtZero(t *testing.T) {
	noState := func(struct{}) (int, error) { return 0, nil }
	overloaded, rule := target(), xlaffi.Define(target(), addPositives)
	define(t, addOne, xlaffi.Partials(rule))
	for name, h := range map[string]*xlaffi.Handler{
		"plain":    define(t, addPositives),
		"async":    define(t, addPositives, xlaffi.Async()),
		"batched":  define(t, addPositives, xlaffi.Signature("(n)->(n)")),
		"device":   define(t, addPositives, xlaffi.DeviceMemory()),
		"rule":     rule,
		"stateful": register(t, xlaffi.DefineStateful(target(), noState, func(c xlaffi.Call, _ int, p unary) error { return addPositives(c, p) })),
		"beside an overload that writes all": register(t, xlaffi.Overload(
			xlaffi.Define(overloaded, func(xlaffi.Call, struct{}) error { return nil }, xlaffi.WritesAll()),
			xlaffi.Define(overloaded, addPositives))),
	} {
		exe := compile(t, calling(h, threeTimes))
		for range 2 {
			results := run(t, exe, upload(t, []float32{1, -2, 3, -4, 5, 6}, 2, 3))
			assert.Equal(t, []float32{8, -2, 24, -4, 40, 48}, download[float32](t, results[0]), name)
		}
	}
}

func TestEveryKindOfResultStartsAtZero(t *testing.T) {
	shapes := []pjrt.Shape{
		pjrt.NewShape(dtype.S4, 5), pjrt.NewShape(dtype.Pred, 3), pjrt.NewShape(dtype.C128), f32(0), pjrt.NewShape(dtype.Token), f32(1 << 12),
	}
	h := define(t, func(_ xlaffi.Call, p struct{ Results []xlaffi.AnyResult }) error {
		for _, result := range p.Results {
			memory := result.Bytes()
			if slices.ContainsFunc(memory, func(b byte) bool { return b != 0 }) {
				return fmt.Errorf("%v does not start at zero", result)
			}
			copy(memory, slices.Repeat([]byte{1}, len(memory)))
		}
		return nil
	})
	site, err := h.CallSite(xlaffi.Use{Results: shapes})
	require.NoError(t, err)
	exe := compile(t, site.Program())
	for range 20 { // The allocator hands freed results out again.
		for _, result := range run(t, exe) {
			require.NoError(t, result.Close())
		}
	}
}

func TestWritesAllSkipsTheClearing(t *testing.T) {
	var before []float32
	h := define(t, func(c xlaffi.Call, p unary) error {
		before = slices.Clone(p.Y.Data())
		return addOne(c, p)
	}, xlaffi.WritesAll())
	run(t, compile(t, calling(h, threeTimes)), upload(t, make([]float32, 6), 2, 3))
	assert.Equal(t, slices.Repeat([]float32{2}, 6), before, "what the second call wrote")
}

// The call site gives the second operand's memory to the first result.
const aliasedByHand = `
!t = tensor<2xf32>
func.func @main(%x: !t, %w: !t) -> (!t, !t) {
  %r:2 = stablehlo.custom_call @TARGET(%x, %w) {TYPED, output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 1, operand_tuple_indices = []>]} : (!t, !t) -> (!t, !t)
  return %r#0, %r#1 : !t, !t
}`

func TestAnUndeclaredAliasKeepsItsOperand(t *testing.T) {
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		h := define(t, func(_ xlaffi.Call, p struct {
			X, W xlaffi.Arg[float32]
			A, B xlaffi.Result[float32]
		}) error {
			p.B.Data()[0] += p.W.Data()[0]
			p.A.Data()[0] += p.X.Data()[0]
			return nil
		}, opts...)
		exe := compile(t, calling(h, aliasedByHand))
		for range 3 {
			results := run(t, exe, vector[float32](t, 1, 2), vector[float32](t, 10, 20))
			assert.Equal(t, []float32{11, 20}, download[float32](t, results[0]))
			assert.Equal(t, []float32{10, 0}, download[float32](t, results[1]))
		}
	})
}

func TestAnAliasOfAnotherOperandThanDeclaredIsRefused(t *testing.T) {
	h := define(t, func(xlaffi.Call, struct {
		X, W xlaffi.Arg[float32]
		A    xlaffi.Result[float32] `xla:"alias=X"`
		B    xlaffi.Result[float32]
	}) error {
		return nil
	})
	exe := compile(t, calling(h, aliasedByHand))
	for range 2 {
		_, err := exe.Run(t.Context(), []*pjrt.Buffer{vector[float32](t, 1, 2), vector[float32](t, 10, 20)})
		assert.ErrorContains(t, err, "result 0 (A) is declared as an alias of operand 0 (X), and the call site has it overwrite operand 1 (W)")
	}
}
