package calls

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type (
	array = xlaffitest.Array
	attrs = map[string]any
)

// alsoRun, if it is set, repeats each call somewhere else.
var alsoRun func(t *testing.T, h *xlaffi.Handler, a attrs, operands, results []array, err error)

// try calls a handler in the harness, which compares the compiled form with the Go function.
func try(t *testing.T, h *xlaffi.Handler, a attrs, operands ...array) ([]array, error) {
	t.Helper()
	results, err := xlaffitest.Run(t.Context(), h, xlaffitest.Config{Attrs: a}, operands...)
	require.NotErrorIs(t, err, xlaffitest.ErrForms)
	if alsoRun != nil {
		alsoRun(t, h, a, operands, results, err)
	}
	return results, err
}

func run(t *testing.T, h *xlaffi.Handler, a attrs, operands ...array) []array {
	t.Helper()
	results, err := try(t, h, a, operands...)
	require.NoError(t, err)
	return results
}

// counting returns 1, 2, 3 and so on.
func counting[T float32 | float64 | int32](dims ...int) array {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	data := make([]T, size)
	for i := range data {
		data[i] = T(i + 1)
	}
	return xlaffitest.Of(data, dims...)
}
