// Package layers has the kernels of the example in ../fit. The generator compiles them, and derives their gradients.
package layers

import (
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// Activate, CrossEntropy and Descend are the handlers of the kernels below.
var Activate, CrossEntropy, Descend = activateHandler, crossEntropyHandler, descendHandler

// activate bends a hidden unit's input into the range from -1 to 1.
//
//xlacall:kernel ()->() options=activateOptions
func activate(x float32) float32 { return x / kernel.Sqrt(1+x*x) }

// crossEntropy is the loss of one example, given a score for each class and the right class.
//
//xlacall:kernel (n),()->() options=crossEntropyOptions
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

var (
	activateOptions     = []xlaffi.Option{xlaffi.Backward(activateBackwardHandler)}
	crossEntropyOptions = []xlaffi.Option{xlaffi.Backward(crossEntropyBackwardHandler)}
)

//xlacall:kernel (),()->()
func activateBackward(x, cotangent float32) float32 {
	return cotangent / ((1 + x*x) * kernel.Sqrt(1+x*x))
}

//xlacall:kernel (n),(),()->(n)
func crossEntropyBackward(scores []float32, label int32, cotangent float32, gradient []float32) {
	logSum := crossEntropy(scores, label) + scores[label]
	for i, s := range scores {
		gradient[i] = cotangent * kernel.Exp(s-logSum)
	}
	gradient[label] -= cotangent
}
