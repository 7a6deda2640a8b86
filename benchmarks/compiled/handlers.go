package compiled

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// Handlers returns each kernel compiled, under its own name, and as a plain Go handler, with plain_ before it.
//
// The plain handlers call math.Exp and sync/atomic, which are faster in Go than their like in package kernel.
func Handlers() []*xlaffi.Handler {
	return slices.Concat(kernelHandlers(), []*xlaffi.Handler{
		xlaffi.Define("histogram", histogram),
		xlaffi.Define("plain_histogram", plainHistogram),
		xlaffi.Overload(
			inRanges("plain_gelu", 1, func(p unary[float32], lo, hi int) {
				y := p.Y.Data()[lo:hi]
				for i, x := range p.X.Data()[lo:hi] {
					y[i] = plainGELU(x)
				}
			}),
			inRanges("plain_gelu", 1, func(p unary[dtype.BFloat16], lo, hi int) {
				y := p.Y.Data()[lo:hi]
				for i, x := range p.X.Data()[lo:hi] {
					y[i] = dtype.NewBFloat16(plainGELU(x.Float32()))
				}
			}),
		),
		inRanges("plain_softmax", 1024, func(p unary[float32], lo, hi int) {
			for i := lo; i < hi; i++ {
				plainSoftmax(row(p.X.Data(), p.X.Dim(1), i), row(p.Y.Data(), p.X.Dim(1), i))
			}
		}),
		inRanges("plain_layer_norm", 1024, func(p layerNormParams, lo, hi int) {
			for i := lo; i < hi; i++ {
				layerNorm(row(p.X.Data(), p.X.Dim(1), i), p.Gain.Data(), p.Bias.Data(), row(p.Y.Data(), p.X.Dim(1), i))
			}
		}),
		inRanges("plain_potential", 1024, func(p potentialParams, lo, hi int) {
			for i := lo; i < hi; i++ {
				p.Sum.Data()[i] = potential(p.X.Data()[i], p.Y.Data()[i], p.Z.Data()[i], p.Xs.Data(), p.Ys.Data(), p.Zs.Data(), p.Masses.Data())
			}
		}),
		inRanges("plain_lookup", 1, func(p binary[int32, float32], lo, hi int) {
			table, y := p.B.Data(), p.Y.Data()[lo:hi]
			for i, k := range p.A.Data()[lo:hi] {
				y[i] = lookup(k, table)
			}
		}),
		inRanges("plain_formula", 1, func(p unary[float64], lo, hi int) {
			y := p.Y.Data()[lo:hi]
			for i, x := range p.X.Data()[lo:hi] {
				y[i] = formula(x)
			}
		}),
		inRanges("plain_hash", 1, func(p unary[uint32], lo, hi int) {
			y := p.Y.Data()[lo:hi]
			for i, x := range p.X.Data()[lo:hi] {
				y[i] = hash(x)
			}
		}),
		inRanges("plain_kepler", 8, func(p binary[float64, float64], lo, hi int) {
			eccentricities, y := p.B.Data()[lo:hi], p.Y.Data()[lo:hi]
			for i, mean := range p.A.Data()[lo:hi] {
				y[i] = kepler(mean, eccentricities[i])
			}
		}),
	})
}

type unary[T dtype.Element] struct {
	X xlaffi.Arg[T]
	Y xlaffi.Result[T]
}

type binary[A, T dtype.Element] struct {
	A xlaffi.Arg[A]
	B xlaffi.Arg[T]
	Y xlaffi.Result[T]
}

type layerNormParams struct {
	X, Gain, Bias xlaffi.Arg[float32]
	Y             xlaffi.Result[float32]
}

type potentialParams struct {
	X, Y, Z, Xs, Ys, Zs, Masses xlaffi.Arg[float32]
	Sum                         xlaffi.Result[float32]
}

func (p unary[T]) members() int        { return p.X.Dim(0) }
func (p binary[A, T]) members() int    { return p.A.Dim(0) }
func (p layerNormParams) members() int { return p.X.Dim(0) }
func (p potentialParams) members() int { return p.X.Dim(0) }

// elementsPerTask is enough work to pay for waking a core.
const elementsPerTask = 1 << 14

// inRanges defines a handler that spreads its first axis over the cores. cost counts the elements of a member.
func inRanges[P interface{ members() int }](name string, cost int, run func(p P, lo, hi int)) *xlaffi.Handler {
	return xlaffi.Define(name, func(c xlaffi.Call, p P) error {
		return c.ParallelFor(p.members(), elementsPerTask/cost, func(lo, hi int) error {
			run(p, lo, hi)
			return nil
		})
	}, xlaffi.WritesAll())
}

func row(matrix []float32, width, i int) []float32 { return matrix[i*width:][:width] }

func plainGELU(x float32) float32 {
	return x / (1 + float32(math.Exp(float64(-1.5957691216057308*(x+0.044715*x*x*x)))))
}

func plainSoftmax(x, y []float32) {
	most := slices.Max(x)
	var sum float32
	for i, v := range x {
		y[i] = float32(math.Exp(float64(v - most)))
		sum += y[i]
	}
	for i := range y {
		y[i] /= sum
	}
}

type histogramParams struct {
	X    xlaffi.Arg[float32]
	Bins xlaffi.Result[int32]
}

func histogram(c xlaffi.Call, p histogramParams) error {
	return launchCount(c, p.X.Len(), p.X, p.Bins)
}

func plainHistogram(c xlaffi.Call, p histogramParams) error {
	x, bins := p.X.Data(), p.Bins.Data()
	return c.ParallelFor(len(x), elementsPerTask, func(lo, hi int) error {
		for _, v := range x[lo:hi] {
			atomic.AddInt32(&bins[int32(v*float32(len(bins)))], 1)
		}
		return nil
	})
}
