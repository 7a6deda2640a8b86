package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestTheSolutionSatisfiesTheEquation(t *testing.T) {
	for _, e := range []float64{0, 0.3, 0.99, math.Nextafter(1, 0)} {
		for _, mean := range []float64{0, 1e-9, 1, math.Pi, -2, 40} {
			anomaly := solve(mean, e)
			assert.InDelta(t, mean, anomaly-e*math.Sin(anomaly), 1e-13, "e = %v", e)
		}
	}
	assert.True(t, math.IsNaN(solve(math.Inf(1), 0.5)))
}

// The Python tests check the second derivatives, under JAX.
func TestTheRuleMatchesFiniteDifferences(t *testing.T) {
	mean, e := xlaffitest.Of([]float64{0, 0.3, 2, -7}, 4), xlaffitest.Of([]float64{0.1, 0.8}, 2, 1)
	assert.NoError(t, xlaffitest.CheckGradients(t.Context(), keplerHandler, xlaffitest.Config{}, mean, e))
}

func TestAnOpenOrbitIsRefused(t *testing.T) {
	_, err := keplerGradient(1, 1.5, nil, nil)
	assert.ErrorContains(t, err, "expected an eccentricity in [0, 1), got 1.5")
}
