// Package layers has the kernels of the example in ../fit. The generator compiles them, and derives their gradients.
package layers

import "github.com/xlacall/xlacall/xlaffi/kernel"

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// The handlers of the kernels below.
var (
	Activate     = activateHandler
	CrossEntropy = crossEntropyHandler
	Descend      = descendHandler
)

// activate bends a hidden unit's input into the range from -1 to 1.
//
//xlacall:kernel ()->() grad
func activate(x float32) float32 { return x / kernel.Sqrt(1+x*x) }

// crossEntropy is the loss of one example, given a score for each class and the right class.
//
//xlacall:kernel (n),()->() grad
func crossEntropy(scores []float32, label int32) float32 {
	most := scores[0]
	for _, s := range scores {
		most = max(most, s)
	}
	var sum float32
	for _, s := range scores {
		sum += kernel.Exp(s - most)
	}
	return most + kernel.Log(sum) - scores[label]
}

// descend takes one step of gradient descent.
//
//xlacall:kernel (),()->()
func descend(weight, gradient, rate float32) float32 { return weight - rate*gradient }
