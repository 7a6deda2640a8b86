package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// meanLoss is the network again, in plain Go and float64.
func meanLoss(weights [2][]float32) (mean float64) {
	x, labels := spirals()
	for p, label := range labels {
		var scores [classes]float64
		for h := range hidden {
			z := 0.0
			for f := range features {
				z += float64(x[p*features+f]) * float64(weights[0][f*hidden+h])
			}
			for c := range classes {
				scores[c] += z / math.Sqrt(1+z*z) * float64(weights[1][h*classes+c])
			}
		}
		mean += (math.Log(math.Exp(scores[0])+math.Exp(scores[1])+math.Exp(scores[2])) - scores[label]) / points
	}
	return mean
}

func TestAStepFollowsTheGradient(t *testing.T) {
	before := firstWeights()
	var reported []float64
	after := train(before, 1, 1, func(_ int, loss float64) { reported = append(reported, loss) })
	require.Len(t, reported, 1)
	assert.InDelta(t, meanLoss(before), reported[0], 1e-5)
	for layer, weights := range before {
		for i, w := range weights {
			const h = 1.0 / 1024
			weights[i] = w + h
			above := meanLoss(before)
			weights[i] = w - h
			slope := (above - meanLoss(before)) / (2 * h)
			weights[i] = w
			assert.InDelta(t, slope, w-after[layer][i], 1e-4, "weight %d of layer %d", i, layer)
		}
	}
}

func TestTrainingSeparatesTheSpirals(t *testing.T) {
	assert.Less(t, meanLoss(train(firstWeights(), 1, 2000, func(int, float64) {})), 0.1)
}
