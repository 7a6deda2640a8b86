package xlaffi_test

import (
	"context"
	"fmt"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type gainParams struct {
	Gain, X xlaffi.Arg[float64]
	Y       xlaffi.Result[float64]
}

type gainBackwardParams struct {
	Gain, X, DY xlaffi.Arg[float64]
	DGain, DX   xlaffi.Result[float64] `xla:"sum"`
}

var gainBackward = xlaffi.Define("gain_backward", func(c xlaffi.Call, p gainBackwardParams) error {
	// Each range has its own elements of every member, and adds the members in their order.
	return c.ParallelFor(p.X.Dim(-1), 256, func(lo, hi int) error {
		for i := range p.DX.Batch().Len() {
			gain, x, dy, dgain, dx := p.Gain.At(i), p.X.At(i), p.DY.At(i), p.DGain.At(i), p.DX.At(i)
			for j := lo; j < hi; j++ {
				dgain[j] += dy[j] * x[j]
				dx[j] += dy[j] * gain[j]
			}
		}
		return nil
	})
}, xlaffi.Signature("(n),(n),(n)->(n),(n)"))

var gain = xlaffi.Define("gain", func(_ xlaffi.Call, p gainParams) error {
	for i := range p.Y.Batch().Len() {
		for j, x := range p.X.At(i) {
			p.Y.At(i)[j] = p.Gain.At(i)[j] * x
		}
	}
	return nil
}, xlaffi.Signature("(n),(n)->(n)"), xlaffi.Backward(gainBackward))

// The gradient of an operand that all rows share has that operand's shape.
func ExampleHandler_Backward() {
	g, x := xlaffitest.Vector(2.0, 3), xlaffitest.Of([]float64{1, 2, 10, 20}, 2, 2)
	gradients, err := xlaffitest.Run(context.Background(), gain.Backward(), xlaffitest.Config{}, g, x, xlaffitest.Vector(1.0, 1))
	fmt.Println(gradients, err)
	fmt.Println(xlaffitest.CheckGradients(context.Background(), gain, xlaffitest.Config{}, g, x))
	// Output:
	// [f64[2] [11 22] f64[2,2] [2 3 2 3]] <nil>
	// <nil>
}
