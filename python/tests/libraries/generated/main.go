// Command generated is the library of the Python tests for the derivatives that xlacall gen writes.
package main

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi/export"
)

//xlacall:kernel (n),()->() grad=2
func energy(w []float32, x float32) (sum float32) {
	for _, v := range w {
		sum += v * v * x * x * x
	}
	return sum
}

// decay takes as many steps as its data needs.
//
//xlacall:kernel (2),()->(),(),() grad
func decay(rate []float64, x float64) (last, root float64, steps int32) {
	for last = x; last > 1; steps++ {
		last *= rate[steps%2]
	}
	return last, math.Sqrt(x), steps
}

//xlacall:kernel (),()->() grad
func twist(z complex64, angle float32) complex64 { return z * z * complex(1, angle) }

//xlacall:kernel ()->()
func double(x float32) float32 { return 2 * x }

func init() { export.Handlers(kernelHandlers()...) }

func main() {}
