package calls

import (
	"errors"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// Kernels whose small calls stay in C.

//xlacall:kernel ()->()
func scale(x, by float32) float32 { return x * by }

//xlacall:kernel (),()->() fast
func overRoot(x, y float32) float32 { return x / kernel.Sqrt(y) }

// tally adds to its result, which must start as zeros.
//
//xlacall:kernel (n)->(n)
func tally(x, y []float32, weights []float32) {
	for i, v := range x {
		y[i] += v + weights[i%len(weights)]
	}
}

var errNegative = errors.New("it is negative")

//xlacall:kernel ()->()
func countDown(x float32) (float32, error) {
	if x < 0 {
		return 0, errNegative
	}
	return x - 1, nil
}

//xlacall:kernel (n)->(n)
func reverse(x, y []float32) {
	own := make([]float32, len(x))
	for i, v := range x {
		own[len(x)-1-i] = v
	}
	copy(y, own)
}

var increments = [2]float32{1, 2}

//xlacall:kernel ()->()
func increment(x float32) float32 { return x + increments[int(x)&1] }

//xlacall:kernel ()->() default:up=0 default:dn=0
func nudge(x, up, dn float32) float32 { return x + up - dn }

//xlacall:kernel (n)->(n)
func mirror(x, y []float32) {
	for i, v := range x {
		y[len(x)-1-i] = v
	}
}
