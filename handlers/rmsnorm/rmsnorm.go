package rmsnorm

import (
	"math"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// Handlers returns the handlers of rms_norm and its derivatives, in the order of the package's table.
func Handlers() []*xlaffi.Handler {
	// These are the rules themselves, whose results have the whole batch. Handler.Backward would sum over it.
	return []*xlaffi.Handler{
		normalizeHandler,
		xlacallRule_normalize_backward, xlacallRule_normalize_backward_jvp, xlacallRule_normalize_backward_vjp,
		xlacallRule_normalize_forward, xlacallRule_normalize_forward_jvp, xlacallRule_normalize_forward_vjp,
	}
}

// Register registers [Handlers] with t.
func Register(t pjrt.Target) error { return xlaffi.Register(t, Handlers()...) }

// normalize computes x / sqrt(mean(x**2) + eps), with the mean taken along the last axis.
//
//xlacall:kernel (n)->(n) fast grad=2 name=rms_norm default:eps=1e-5
func normalize[T float32 | float64](x, y []T, eps float64) error {
	if !(0 <= eps && eps <= math.MaxFloat64) {
		return pjrt.Errorf(pjrt.InvalidArgument, "attribute eps: expected a finite number of 0 or more, got %v", eps)
	}
	scale := T(1 / rms(x, eps))
	for i, v := range x {
		y[i] = scale * v
	}
	return nil
}

// rms returns sqrt(mean(x²) + eps).
func rms[T float32 | float64](x []T, eps float64) float64 {
	// The sums of a long row's blocks are added in float64, so that rounding does not grow with the row.
	const block = 4096
	var squares float64
	for start := 0; start < len(x); start += block {
		var sum T
		for _, v := range x[start:min(start+block, len(x))] {
			sum += v * v
		}
		squares += float64(sum)
	}
	// Outside this range, a square or its derivative may have left the range of float32.
	if mean := squares/float64(len(x)) + eps; 1e-30 <= mean && mean <= 1e30 {
		return kernel.Sqrt(mean)
	}
	// Hypot is slow, but never forms a square.
	root, weight := kernel.Sqrt(eps), 1/kernel.Sqrt(float64(len(x)))
	for _, v := range x {
		root = kernel.Hypot(root, float64(v)*weight)
	}
	return root
}
