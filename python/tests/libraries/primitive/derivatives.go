package main

import (
	"math"
	"slices"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

type vectorParams struct {
	X xlaffi.Arg[float32]    `xla:"rank=1"`
	Y xlaffi.Result[float32] `xla:"like=X"`
}

func runningSum(_ xlaffi.Call, p vectorParams) error {
	var sum float32
	for i, x := range p.X.Data() {
		sum += x
		p.Y.Data()[i] = sum
	}
	return nil
}

func runningSumFromEnd(_ xlaffi.Call, p vectorParams) error {
	var sum float32
	for i, x := range slices.Backward(p.X.Data()) {
		sum += x
		p.Y.Data()[i] = sum
	}
	return nil
}

type weightedParams struct {
	Weight xlaffi.Arg[float32] `xla:"nograd"`
	X      xlaffi.Arg[complex64]
	Y      xlaffi.Result[complex64]
}

// turn multiplies by the weight and by i.
func turn(_ xlaffi.Call, p weightedParams) error {
	for i := range p.Y.Batch().Len() {
		p.Y.At(i)[0] = complex(0, p.Weight.At(i)[0]) * p.X.At(i)[0]
	}
	return nil
}

type scaleParams struct {
	X      xlaffi.Arg[float32]
	Y      xlaffi.Result[float32] `xla:"like=X"`
	Factor float32                `xla:"factor,default=3"`
}

func scale(_ xlaffi.Call, p scaleParams) error {
	for i, x := range p.X.Data() {
		p.Y.Data()[i] = p.Factor * x
	}
	return nil
}

type scaleBackwardParams struct {
	X, DY  xlaffi.Arg[float32]
	DX     xlaffi.Result[float32]
	Factor float32 `xla:"factor,optional"`
}

// scaleBackward notes each call.
func scaleBackward(c xlaffi.Call, p scaleBackwardParams) error {
	note(p.Factor)
	return scale(c, scaleParams{p.DY, p.DX, p.Factor})
}

type vectorBackwardParams struct {
	X, DY xlaffi.Arg[float32] `xla:"rank=1"`
	DX    xlaffi.Result[float32]
}

func one(fn func(v []float32) float32) func([]float32) []float32 {
	return func(v []float32) []float32 { return []float32{fn(v)} }
}

func init() {
	exp := one(func(v []float32) float32 { return float32(math.Exp(float64(v[0]))) })
	resultTimesLast := one(func(v []float32) float32 { return v[1] * v[2] })
	cube := one(func(v []float32) float32 { return v[0] * v[0] * v[0] })
	// The rule is the same function in both modes: 3 x^2 t.
	cubeRule := elementwise("cube_rule", "(),()->()", one(func(v []float32) float32 { return 3 * v[0] * v[0] * v[1] }),
		xlaffi.Partials(elementwise("cube_rule_partials", "(),()->(),()", func(v []float32) []float32 {
			return []float32{6 * v[0] * v[1], 3 * v[0] * v[0]}
		})))
	// a*sqrt(x), whose derivative by x is infinite at 0.
	root := func(x float32) float32 { return float32(math.Sqrt(float64(x))) }
	scaledRoot := one(func(v []float32) float32 { return v[0] * root(v[1]) })
	scaledRootForward := xlaffi.Forward(elementwise("scaled_root_forward", "(),(),(),()->()",
		one(func(v []float32) float32 { return root(v[1])*v[2] + v[0]/(2*root(v[1]))*v[3] })))
	scaledRootBackward := xlaffi.Backward(elementwise("scaled_root_backward", "(),(),()->(),()", func(v []float32) []float32 {
		return []float32{root(v[1]) * v[2], v[0] / (2 * root(v[1])) * v[2]}
	}))
	// 2x and sqrt(x).
	twiceAndRoot := func(v []float32) []float32 { return []float32{2 * v[0], root(v[0])} }
	twiceAndRootForward := xlaffi.Forward(elementwise("twice_and_root_forward", "(),()->(),()", func(v []float32) []float32 {
		return []float32{2 * v[1], v[1] / (2 * root(v[0]))}
	}))
	twiceAndRootBackward := xlaffi.Backward(elementwise("twice_and_root_backward", "(),(),()->()",
		one(func(v []float32) float32 { return 2*v[1] + v[2]/(2*root(v[0])) })))
	export.Handlers(
		elementwise("scaled_root", "(),()->()", scaledRoot, scaledRootForward, scaledRootBackward),
		elementwise("scaled_root_forward_only", "(),()->()", scaledRoot, scaledRootForward),
		elementwise("twice_and_root", "()->(),()", twiceAndRoot, twiceAndRootForward, twiceAndRootBackward),
		elementwise("twice_and_root_backward_only", "()->(),()", twiceAndRoot, twiceAndRootBackward),
		elementwise("cube", "()->()", cube, xlaffi.Forward(cubeRule), xlaffi.Backward(cubeRule)),
		elementwise("cube_forward_only", "()->()", cube, xlaffi.Forward(cubeRule)),
		elementwise("exp", "()->()", exp, xlaffi.SaveResults(),
			xlaffi.Backward(elementwise("exp_backward", "(),(),()->()", resultTimesLast))),
		// Two results: x*y, and x*sqrt(y), whose derivative by y is infinite at 0.
		elementwise("pair", "(),()->(),()", func(v []float32) []float32 {
			return []float32{v[0] * v[1], v[0] * float32(math.Sqrt(float64(v[1])))}
		}, xlaffi.Partials(elementwise("pair_partials", "(),()->(),(),(),()", func(v []float32) []float32 {
			root := float32(math.Sqrt(float64(v[1])))
			return []float32{v[1], v[0], root, v[0] / (2 * root)}
		}))),
		xlaffi.Define("running_sum", runningSum, xlaffi.Linear(xlaffi.Define("running_sum_from_end", runningSumFromEnd))),
		xlaffi.Define("turn", turn, xlaffi.Signature("(),()->()"), xlaffi.Symmetric()),
		xlaffi.Define("scale", scale, xlaffi.Batching(xlaffi.BroadcastAll),
			xlaffi.Backward(xlaffi.Define("scale_backward", scaleBackward))),
		xlaffi.Define("scale_rows", scale, xlaffi.Batching(xlaffi.BroadcastAll),
			xlaffi.Backward(xlaffi.Define("scale_row_backward", func(c xlaffi.Call, p vectorBackwardParams) error {
				return scale(c, scaleParams{p.DY, p.DX, 3})
			}))),
		xlaffi.Define("fixed_rank", runningSum, xlaffi.Batching(xlaffi.BroadcastAll)),
	)
}
