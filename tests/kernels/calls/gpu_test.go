//go:build gpu

package calls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/ongpu"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func init() { alsoRun = repeatOnGPU }

// After a member that needs Go, the host does the job again, though the device has overwritten the operand.
func TestTheHostStartsFromTheAliasedOperand(t *testing.T) {
	client, err := ongpu.Client()
	require.NoError(t, err)
	require.NoError(t, xlaffi.Register(client, accumulateHandler, clampHandler))
	exe, err := client.Compile(t.Context(), []byte(`func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y:2 = stablehlo.custom_call @accumulate(%x) {api_version = 4 : i32, output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>]}
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xi32>)
  %z = stablehlo.custom_call @clamp(%y#0) {api_version = 4 : i32, output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]}
    : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}`))
	require.NoError(t, err)
	defer exe.Close()
	x, err := pjrt.FromSlice(exe.Devices()[0], []float32{1, 2, 3, 200}, 2, 2)
	require.NoError(t, err)
	results, err := exe.Run(t.Context(), []*pjrt.Buffer{x})
	require.NoError(t, err)
	got, err := pjrt.ToSlice[float32](t.Context(), results[0])
	require.NoError(t, err)
	require.Equal(t, []float32{3, 5, 7, 100}, got)
}

func TestAFastReciprocalRootIsCloseToTheCPUs(t *testing.T) {
	operands := []array{counting[float32](1000), counting[float32](1000)}
	want, err := xlaffitest.Run(t.Context(), overRootHandler, xlaffitest.Config{}, operands...)
	require.NoError(t, err)
	got, err := ongpu.Run(t.Context(), overRootHandler, nil, operands...)
	require.NoError(t, err)
	require.NoError(t, ongpu.Compare(want, got, 1e-6))
}

func TestAFastReciprocalRootKeepsItsStatedErrorOnTheGPU(t *testing.T) {
	checkReciprocalRoot(t, func(operands ...array) []float32 {
		results, err := ongpu.Run(t.Context(), overRootHandler, nil, operands...)
		require.NoError(t, err)
		roots, err := pjrt.ArrayAs[float32](results[0])
		require.NoError(t, err)
		return roots.Data()
	})
}

// repeatOnGPU requires the same results, or the same error up to a panic's stack.
func repeatOnGPU(t *testing.T, h *xlaffi.Handler, a attrs, operands, results []array, wantErr error) {
	t.Helper()
	got, err := ongpu.Run(t.Context(), h, a, operands...)
	if wantErr != nil {
		line, _, _ := strings.Cut(wantErr.Error(), "\n")
		_, cause, found := strings.Cut(line, ": kernel")
		require.True(t, found, wantErr)
		require.ErrorContains(t, err, cause)
		require.Equal(t, pjrt.CodeOf(wantErr), pjrt.CodeOf(err))
		return
	}
	require.NoError(t, err)
	require.NoError(t, ongpu.Compare(results, got, 0), "%s of %v", h.Name(), operands[0].Shape())
}
