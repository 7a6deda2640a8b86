package main

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/go-xla/stablehlo"
	"github.com/gomlx/go-xla/types/shapes"

	"github.com/xlacall/xlacall/examples/train/layers"
	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/interop/goxla"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// buildStep returns the program for one step of training. It takes two matrices of weights, the points and their labels.
// It reports each point's loss to the callback "loss", and gives the new weights.
func buildStep(rate float32) []byte {
	builder := stablehlo.New("step")
	fn := builder.Main()
	w1 := must(fn.Input(shapes.Make(dtypes.Float32, features, hidden)))
	w2 := must(fn.Input(shapes.Make(dtypes.Float32, hidden, classes)))
	x := must(fn.Input(shapes.Make(dtypes.Float32, points, features)))
	labels := must(fn.Input(shapes.Make(dtypes.Int32, points)))
	call := func(h *xlaffi.Handler, attrs map[string]any, operands ...*stablehlo.Value) []*stablehlo.Value {
		return must(goxla.Call(fn, h, xlaffi.Use{Attrs: attrs}, operands...))
	}

	z := product(x, 1, w1, 0)
	h := call(layers.Activate, nil, z)[0]
	scores := product(h, 1, w2, 0)
	losses := call(layers.CrossEntropy, nil, scores, labels)[0]
	must(goxla.Call(fn, callback.Handler(), xlaffi.Use{Attrs: map[string]any{"name": "loss"}, Results: []pjrt.Shape{}}, losses))

	// The gradient of the mean loss goes back the same way. A handler's Backward takes its operands and its result's gradient.
	dLosses := must(fn.ConstantFromFlatAndDimensions(slices.Repeat([]float32{1.0 / points}, points), points))
	dScores := call(layers.CrossEntropy.Backward(), nil, scores, labels, dLosses)[0]
	dZ := call(layers.Activate.Backward(), nil, z, product(dScores, 1, w2, 1))[0]

	step := map[string]any{"rate": rate}
	check(fn.Return(call(layers.Descend, step, w1, product(x, 0, dZ, 0))[0], call(layers.Descend, step, w2, product(h, 0, dScores, 0))[0]))
	return must(builder.Build())
}

// product has XLA multiply two matrices, summing over one axis of each.
func product(a *stablehlo.Value, axisOfA int, b *stablehlo.Value, axisOfB int) *stablehlo.Value {
	return must(stablehlo.DotGeneral(a, []int{axisOfA}, nil, b, []int{axisOfB}, nil).Done())
}
