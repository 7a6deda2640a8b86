package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestLogSumExp(t *testing.T) {
	// The kernel is a Go function.
	assert.InDelta(t, 1000+math.Ln2, logSumExp([]float32{1000, 1000}), 1e-4)

	// Run calls both the compiled form and the function, and fails if they differ.
	rows := xlaffitest.Of(make([]float32, 2*100), 2, 100)
	results, err := xlaffitest.Run(t.Context(), logSumExpHandler, xlaffitest.Config{}, rows)
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{math.Log(100), math.Log(100)}, results[0].Data, 1e-5)
}

func TestLogSumExpGradient(t *testing.T) {
	x, dx := []float32{0, float32(math.Log(3))}, make([]float32, 2)
	y, err := logSumExpGradient(x, dx)
	require.NoError(t, err)
	assert.InDelta(t, math.Log(4), y, 1e-6)
	assert.InDeltaSlice(t, []float32{0.25, 0.75}, dx, 1e-6)
}
