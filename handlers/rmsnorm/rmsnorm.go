package rmsnorm

import (
	"math"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// The Jacobian of rms_norm is symmetric, so one handler is its derivative in both modes.
var (
	forwardHandler = define("rms_norm", forward[float32], forward[float64], xlaffi.Signature("(n)->(n)"),
		xlaffi.Forward(backwardHandler), xlaffi.Backward(backwardHandler),
		xlaffi.Doc("Returns x / sqrt(mean(x**2) + eps), with the mean taken along the last axis."))
	backwardHandler = define("rms_norm_backward", backward[float32], backward[float64], xlaffi.Signature("(n),(n)->(n)"),
		xlaffi.Forward(tangentHandler), xlaffi.Backward(cotangentsHandler))
	tangentHandler = define("rms_norm_backward_jvp", tangent[float32], tangent[float64],
		xlaffi.Signature("(n),(n),(n),(n)->(n)"))
	cotangentsHandler = define("rms_norm_backward_vjp", cotangents[float32], cotangents[float64],
		xlaffi.Signature("(n),(n),(n)->(n),(n)"))
)

func define[P32, P64 any](name string, f32 func(xlaffi.Call, P32) error, f64 func(xlaffi.Call, P64) error, options ...xlaffi.Option) *xlaffi.Handler {
	options = append(options, xlaffi.WritesAll())
	return xlaffi.Overload(xlaffi.Define(name, f32, options...), xlaffi.Define(name, f64, options...))
}

// Handlers returns the handlers of rms_norm, rms_norm_backward, rms_norm_backward_jvp and
// rms_norm_backward_vjp, in that order.
func Handlers() []*xlaffi.Handler {
	return []*xlaffi.Handler{forwardHandler, backwardHandler, tangentHandler, cotangentsHandler}
}

// Register registers [Handlers] with t.
func Register(t pjrt.Target) error { return xlaffi.Register(t, Handlers()...) }

type forwardParams[T float] struct {
	X   xlaffi.Arg[T]
	Y   xlaffi.Result[T]
	Eps float64 `xla:"eps,default=1e-5"`
}

func forward[T float](c xlaffi.Call, p forwardParams[T]) error {
	x, y, width := p.X.Data(), p.Y.Data(), p.X.Dim(-1)
	return inParallel(c, p.Y, p.Eps, func(lo, hi int) error {
		return launchNormalize[T](xlaffi.Call{}, hi-lo, x[lo*width:], y[lo*width:], width, p.Eps)
	})
}

type backwardParams[T float] struct {
	X, DY xlaffi.Arg[T]
	DX    xlaffi.Result[T]
	Eps   float64 `xla:"eps,default=1e-5"`
}

func backward[T float](c xlaffi.Call, p backwardParams[T]) error {
	return inParallel(c, p.DX, p.Eps, func(lo, hi int) error {
		for first, rows := range p.DX.Batch().Runs(lo, hi) {
			x, dy, dx := p.X.Data()[p.X.BatchOffset(first):], p.DY.Data()[p.DY.BatchOffset(first):], p.DX.Data()[p.DX.BatchOffset(first):]
			err := launchDifferentiate[T](xlaffi.Call{}, rows, x, dy, dx, rowStep(p.X), rowStep(p.DY), p.DX.Dim(-1), p.Eps)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// rowStep returns the distance between the rows of a run.
func rowStep[T float](a xlaffi.Arg[T]) int {
	if strides := a.BatchStrides(); len(strides) > 0 {
		return strides[len(strides)-1]
	}
	return 0
}

// bytesPerTask takes about as long to normalize as another core takes to wake.
const bytesPerTask = 512 << 10

// inParallel checks eps, and calls fn with ranges of the result's rows, on several cores if there is enough work.
func inParallel[T float](c xlaffi.Call, result xlaffi.Result[T], eps float64, fn func(lo, hi int) error) error {
	if !(eps >= 0) || math.IsInf(eps, 1) {
		return pjrt.Errorf(pjrt.InvalidArgument, "attribute eps: expected a finite number of 0 or more, got %v", eps)
	}
	if result.Len() == 0 {
		return nil
	}
	rows := result.Batch().Len()
	return c.ParallelFor(rows, bytesPerTask/(result.Size()/rows), fn)
}
