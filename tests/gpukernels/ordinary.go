package gpukernels

import (
	"errors"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// These kernels are Go as it is written anywhere: with structs, methods, closures, libraries and errors.

type vector struct{ x, y, z float64 }

func (v vector) minus(w vector) vector   { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) scaled(s float64) vector { return vector{s * v.x, s * v.y, s * v.z} }
func (v vector) length() float64         { return math.Sqrt(v.x*v.x + v.y*v.y + v.z*v.z) }

// spring is the force of a spring whose length at rest is 1.
//
//xlacall:kernel (3),(3)->(3) grad
func spring(at, anchor vector) vector {
	d := anchor.minus(at)
	return d.scaled(1 - 1/(d.length()+0.01))
}

type distribution interface{ at(x float64) float64 }

type (
	gaussian struct{ deviation float64 }
	gamma    struct{ shape float64 }
)

func (g gaussian) at(x float64) float64 {
	return math.Exp(-x*x/(2*g.deviation*g.deviation)) / (g.deviation * math.Sqrt(2*math.Pi))
}

func (g gamma) at(x float64) float64 {
	logGamma, _ := math.Lgamma(g.shape)
	return math.Exp((g.shape-1)*math.Log(x) - x - logGamma)
}

//xlacall:kernel ()->()
func density(x float64) float64 {
	var d distribution = gaussian{2}
	if x > 0 {
		d = gamma{1 + x}
	}
	return d.at(x)
}

var errNoRoot = errors.New("the iteration does not converge")

func newton(f, slope func(float64) float64) (float64, error) {
	x := 0.0
	for range 50 {
		step := f(x) / slope(x)
		if x -= step; math.Abs(step) < 1e-12 {
			return x, nil
		}
	}
	return 0, errNoRoot
}

//xlacall:kernel ()->()
func root(y float64) (float64, error) {
	return newton(func(x float64) float64 { return x*x*x + x - y }, func(x float64) float64 { return 3*x*x + 1 })
}

//xlacall:kernel ()->()
func hash(x uint64) uint64 {
	for _, prime := range [...]uint64{0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9} {
		high, low := bits.Mul64(x, prime)
		x = bits.RotateLeft64(high^low, 29)
	}
	return x
}

//xlacall:kernel ()->()
func escape(c complex128) (steps int32) {
	for z := c; steps < 20 && cmplx.Abs(z) < 2; z = z*z + c {
		steps++
	}
	return steps
}

// smooth stays within its row only because of its conditions.
//
//xlacall:kernel (n)->(n)
func smooth[T float32 | float64](x, y []T) {
	for i := range x {
		y[i] = x[i]
		if i > 0 {
			y[i] += x[i-1]
		}
		if i < len(x)-1 {
			y[i] += x[i+1]
		}
	}
}

// softplus is small, so that its second derivatives are too.
//
//xlacall:kernel (),()->() grad=2
func softplus(x, sharpness float32) float32 { return kernel.Log1p(kernel.Exp(sharpness*x)) / sharpness }

// median allocates, so it runs on the host.
//
//xlacall:kernel (n)->()
func median(x []float32) float32 {
	sorted := make([]float32, len(x))
	copy(sorted, x)
	slices.Sort(sorted)
	return sorted[len(x)/2]
}

// overlap runs on the host too: each of its arrays would suit a GPU's thread, but both together do not.
//
//xlacall:kernel (n),(n)->()
func overlap(x, y []int32) (shared int32) {
	var inX, inY [1500]int32
	for i := range x {
		inX[x[i]]++
		inY[y[i]]++
	}
	for i := range inX {
		shared += min(inX[i], inY[i])
	}
	return shared
}
