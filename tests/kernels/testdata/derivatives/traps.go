package main

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//xlacall:kernel (),()->() grad
func edges(x, y float64) float64 {
	unused := math.Sqrt(y) * math.Inf(1) * x
	if x > 5 {
		return unused
	}
	lgamma, _ := math.Lgamma(x + 1) // Its code returns a constant at 1.
	return math.Abs(x) + 10*max(x, y) + 100*math.Pow(y, 2) + 1000*math.Pow(y, 0) + lgamma + x*kernel.StopGradient(x+7)
}

// bisect's own derivative is zero.
//
//xlacall:derivative bisectTangent
func bisect(square float64) float64 {
	lo, hi := 0.0, 16.0
	for range 60 {
		if middle := (lo + hi) / 2; middle*middle < square {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

func bisectTangent(_, root, dsquare float64) float64 { return dsquare / (2 * root) }

// substitute solves a lower triangular system in place. Its rule calls it.
//
//xlacall:derivative substituteTangent
func substitute(a, x []float64) {
	for i := range x {
		for j := range i {
			x[i] -= a[i*len(x)+j] * x[j]
		}
		x[i] /= a[i*len(x)+i]
	}
}

func substituteTangent(a, x, da, dx []float64) {
	for i := range x {
		for j := range i + 1 {
			dx[i] -= da[i*len(x)+j] * x[j]
		}
	}
	substitute(a, dx)
}

//xlacall:kernel (n,n),(n)->(n) grad
func solved(a, b, x []float64) {
	for i := range x {
		x[i] = bisect(b[i])
	}
	substitute(a, x)
}

// relax takes many steps, with a state of two slices that change places.
//
//xlacall:kernel (n),()->() grad
func relax(start []float64, rate float64, steps int) (sum float64) {
	now, next := make([]float64, len(start)), make([]float64, len(start))
	copy(now, start)
	for range steps {
		for i, v := range now {
			next[i] = v + rate/float64(steps)*(now[(i+1)%len(now)]*v-v)
		}
		now, next = next, now
	}
	for _, v := range now {
		sum += v
	}
	return sum
}

// decay ends when its data say so.
//
//xlacall:kernel (),()->() grad
func decay(x, rate float64, steps int) float64 {
	for count := 0.0; count < float64(steps); count++ {
		x -= rate / float64(steps) * x * x
	}
	return x
}
