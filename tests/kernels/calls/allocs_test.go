//go:build !race

// The race detector makes sync.Pool drop what it is given.

package calls

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// These poll a context that can end, allocate, and read a variable.
func TestACallAllocatesNothingInGo(t *testing.T) {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, xlaffi.Register(client, kernelHandlers()...))
	x, err := pjrt.FromSlice(client, []int64{1}, 1)
	require.NoError(t, err)

	allocations := func(target string, calls int) float64 {
		var body strings.Builder
		for i := range calls {
			fmt.Fprintf(&body, "%%v%d = stablehlo.custom_call @%s(%%v0) {api_version = 4 : i32, has_side_effect = true} : (tensor<1xi64>) -> tensor<1xi64>\n", i+1, target)
		}
		exe, err := client.Compile(t.Context(), fmt.Appendf(nil, "func.func @main(%%v0: tensor<1xi64>) -> tensor<1xi64> {\n%s return %%v%d : tensor<1xi64>\n}", &body, calls))
		require.NoError(t, err)
		defer exe.Close()
		return testing.AllocsPerRun(100, func() {
			results, err := exe.Run(t.Context(), []*pjrt.Buffer{x})
			require.NoError(t, err)
			require.NoError(t, results[0].Close())
		})
	}
	for _, target := range []string{"collatz", "sieve", "amplify"} {
		assert.Less(t, allocations(target, 50), allocations(target, 1)+25, target)
	}
}
