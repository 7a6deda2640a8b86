package program_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/programtest"
)

func TestNamesInDataAreNoOperations(t *testing.T) {
	for name, text := range programtest.Lookalikes() {
		p := read(t, text)
		require.Equal(t, []hlo.Shape{{Type: dtype.F32}}, p.Params, name)
		require.Equal(t, program.Program{HasSignature: true, Params: p.Params, Results: p.Params}, outline(p), name)
	}
}

func TestCallsAreFoundInEveryRegion(t *testing.T) {
	p := read(t, `#callees = [@listed]
func.func @main() {
  %0 = stablehlo.while(%i = %x) : tensor<f32> attributes {note = 1} cond { stablehlo.custom_call @a() : () -> () } do {
    %1 = sdy.manual_computation(%i) in_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%j: tensor<f32>) {
      "stablehlo.custom_call"() {"call_target_name" = "b", called_computations = #callees} : () -> ()
      %2:2 = "func.call"() <{callee = @generic}> : () -> (tensor<f32>, tensor<f32>)
      stablehlo.composite "my.op" {decomposition = @"de\63omposed"} : () -> ()
    }
  }
}
func.func private @listed() { stablehlo.custom_call @c() : () -> () }
func.func private @generic() { mhlo.custom_call @d() {api_version = #mhlo<custom_call_api_version API_VERSION_TYPED_FFI>} : () -> () }
func.func private @decomposed() { stablehlo.custom_call @e() : () -> () }
func.func private @a() { stablehlo.custom_call @unreached() : () -> () }`)
	require.Equal(t, []string{"a", "b", "c", "d", "e"}, p.Targets())
	require.Equal(t, program.Call{Target: "d", Typed: true, Line: 12}, p.Calls[3])
}

func TestTypesBehindAliases(t *testing.T) {
	p := read(t, `!part = f64
!element = complex<!part>
#bounds = #stablehlo.type_extensions<bounds = [?, 4]>
#columns = {mhlo.layout_mode = "{0,1}"}
"func.func"() ({ "func.return"() : () -> () }) {sym_name = "main", res_attrs = [#columns],
  function_type = (tensor<0 x ? x !element, #bounds>) -> tensor<2x3xi1>} : () -> ()`)
	require.Equal(t, []hlo.Shape{{Type: dtype.C128, Dims: []int{0, 4}, Dynamic: []bool{false, true}}}, p.Params)
	require.Equal(t, []hlo.Shape{{Type: dtype.Pred, Dims: []int{2, 3}, MinorToMajor: []int{0, 1}}}, p.Results)
}

// repeated returns about 4 MiB of a line, which may use the line's number.
func repeated(line string) string {
	var b strings.Builder
	for i := 0; b.Len() < 4<<20; i++ {
		b.WriteString(strings.ReplaceAll(line, "N", fmt.Sprint(i)) + "\n")
	}
	return b.String()
}

var largePrograms = map[string]func() string{
	"operations": func() string { return inMain(repeated("%vN = stablehlo.add %v0, %v0 : tensor<4x4xf32> loc(#locN)")) },
	"locations":  func() string { return inMain("") + repeated(`#locN = loc("model.py":N:4)`) },
	"constant":   func() string { return inMain("%0 = stablehlo.constant dense<[" + repeated("[N.5, 1.0],") + "]>") },
	"calls": func() string {
		return inMain(repeated("%vN = call @f(%v0) : (tensor<f32>) -> tensor<f32>")) + "func.func private @f() { return }"
	},
	"custom calls": func() string {
		return inMain(repeated("%vN = stablehlo.custom_call @f(%v0) {api_version = 4 : i32} : (tensor<f32>) -> tensor<f32>"))
	},
}

// All that is allocated bounds the peak, and does not depend on when the collector runs.
func TestScanAllocatesLessThanTheText(t *testing.T) {
	for name, build := range largePrograms {
		text := []byte(build())
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.True(t, read(t, text).HasSignature, name)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(text)), name)
	}
}

// endingContext ends once it has been asked so many times.
type endingContext struct {
	context.Context
	questions int
}

func (c *endingContext) Err() error {
	if c.questions--; c.questions < 0 {
		return context.Canceled
	}
	return nil
}

func TestScanStopsWhereverItsContextEnds(t *testing.T) {
	text := []byte(largePrograms["operations"]())
	whole := &endingContext{t.Context(), len(text)}
	_, err := program.Read(whole, text, "cpu")
	require.NoError(t, err)
	questions := len(text) - whole.questions
	require.Greater(t, questions, len(text)>>16)
	for _, n := range []int{0, questions / 2, questions - 1} {
		ctx := &endingContext{t.Context(), n}
		_, err := program.Read(ctx, text, "cpu")
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, -1, ctx.questions, "the scan went on")
	}
}

func BenchmarkRead(b *testing.B) {
	for name, build := range largePrograms {
		b.Run(name, func(b *testing.B) {
			text := []byte(build())
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := program.Read(b.Context(), text, "cpu"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
