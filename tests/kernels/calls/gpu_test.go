//go:build gpu

package calls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/ongpu"
	"github.com/xlacall/xlacall/xlaffi"
)

func init() { alsoRun = repeatOnGPU }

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
