package xlaffi_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

func compileError(t *testing.T, h *xlaffi.Handler, program string) error {
	exe, err := cpu(t).Compile(t.Context(), calling(h, program))
	if err == nil {
		require.NoError(t, exe.Close())
	}
	return err
}

func TestACallSiteWithOtherLayoutsThanTheTagsIsRefused(t *testing.T) {
	name := target()
	h := register(t, xlaffi.Overload(
		xlaffi.Define(name, func(xlaffi.Call, struct {
			X xlaffi.Arg[float64]
			Y xlaffi.Result[float64]
		}) error {
			return nil
		}),
		xlaffi.Define(name, func(xlaffi.Call, struct {
			X xlaffi.Arg[float32]    `xla:"layout=colmajor"`
			Y xlaffi.Result[float32] `xla:"layout=rowmajor"`
		}) error {
			return nil
		})))
	site := func(tensor, operand, result string) error {
		attrs := ""
		if operand != "" {
			attrs = ", operand_layouts = [dense<[" + operand + "]> : tensor<2xindex>], result_layouts = [dense<[" + result + "]> : tensor<2xindex>]"
		}
		return compileError(t, h, "!t = tensor<"+tensor+">\nfunc.func @main(%x: !t) -> !t {\n"+
			"%y = stablehlo.custom_call @TARGET(%x) {TYPED"+attrs+"} : (!t) -> !t\nreturn %y : !t\n}")
	}
	assert.ErrorContains(t, site("2x3xf32", "", ""), "operand 0 (X) is tagged with the layout {0,1}, and the call site gives it {1,0}")
	assert.ErrorContains(t, site("2x3xf32", "0, 1", "0, 1"), "result 0 (Y) is tagged with the layout {1,0}, and the call site gives it {0,1}")
	assert.NoError(t, site("2x3xf32", "0, 1", "1, 0"))
	assert.NoError(t, site("1x3xf32", "", ""), "both layouts put the elements in one order")
	assert.NoError(t, site("2x3xf64", "0, 1", "0, 1"), "this overload has no tags")

	assert.ErrorContains(t, compileError(t, h, `!t = tensor<2x3xf32>
func.func @main(%x: !t, %handle: tensor<2xui32>, %token: !stablehlo.token) -> !t {
  %y:2 = stablehlo.custom_call @TARGET(%x, %handle, %token) {TYPED, backend_config = {xlacall.handles = 1, xlacall.token = true}}
    : (!t, tensor<2xui32>, !stablehlo.token) -> (!t, !stablehlo.token)
  return %y#0 : !t
}`), "operand 0 (X) is tagged", "with hidden operands")
}

const twoCalls = `!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  %y = stablehlo.custom_call @TARGET(%x) {TYPED, has_side_effect = true} : (!t) -> !t
  %z = stablehlo.custom_call @TARGET(%x) {TYPED, has_side_effect = false} : (!t) -> !t
  return %y : !t
}`

func TestACallSiteThatHidesSideEffectsIsRefused(t *testing.T) {
	h := define(t, addOne, xlaffi.SideEffects())
	for _, program := range []string{twoCalls, strings.Replace(twoCalls, ", has_side_effect = false", "", 1)} {
		assert.ErrorContains(t, compileError(t, h, program), "(line 4) has side effects, and XLA would drop or merge it")
	}
	assert.NoError(t, compileError(t, h, strings.Replace(twoCalls, "false", "true", 1)))
	assert.NoError(t, compileError(t, define(t, addOne), twoCalls))
}

func TestOrderedCallsWithoutATokenAreRefused(t *testing.T) {
	h := define(t, addOne, xlaffi.Ordered())
	assert.ErrorContains(t, compileError(t, h, strings.Replace(twoCalls, "false", "true", 1)), "is ordered and takes no token")
}

func TestAHandlerWithNoResultsIsCalled(t *testing.T) {
	var seen []float32
	h := define(t, func(_ xlaffi.Call, p struct{ X xlaffi.Arg[float32] }) error {
		seen = append(seen, p.X.Data()...)
		return nil
	})
	apply(t, h, nil, vector[float32](t, 1, 2))
	assert.Equal(t, []float32{1, 2}, seen)
	assert.ErrorContains(t, compileError(t, h, `func.func @main(%x: tensor<2xf32>) {
  stablehlo.custom_call @TARGET(%x) {TYPED} : (tensor<2xf32>) -> ()
  return
}`), "add has_side_effect = true")
}

func TestAResultThatStaysOnOnePartitionIsNoZerosOnTheOthers(t *testing.T) {
	call := op(t, callSite(t, define(t, addOne, xlaffi.SideEffects()), nil, f32(2)), "%x")
	exe := compile(t, []byte("func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n%y = "+call+"\nreturn %y : tensor<2xf32>\n}"), pjrt.Partitions(2))
	var args [][]*pjrt.Buffer
	for _, device := range exe.Devices() {
		x, err := pjrt.FromSlice(device, []float32{1, 2}, 2)
		require.NoError(t, err)
		args = append(args, []*pjrt.Buffer{x})
	}
	results, err := exe.RunSharded(t.Context(), args)
	require.NoError(t, err)
	assert.Equal(t, []float32{2, 3}, download[float32](t, results[0][0]))
	_, err = pjrt.ToSlice[float32](t.Context(), results[1][0])
	assert.ErrorContains(t, err, "the program keeps this result on another partition")
	_, err = exe.RunSharded(t.Context(), results)
	assert.ErrorContains(t, err, "the program keeps this result on another partition")
}
