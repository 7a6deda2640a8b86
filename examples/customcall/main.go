// Command customcall shows the three uses of a Go custom call in one program: a kernel among XLA's own
// operations, a host callback, and user data that differs between executions.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// program doubles x, has Go clip it, shows that to the host, and adds it up.
const program = `
func.func @main(%x: tensor<4xf32>) -> tensor<f32> {
  %doubled = stablehlo.add %x, %x : tensor<4xf32>
  %clipped = stablehlo.custom_call @clip(%doubled)
    {api_version = 4 : i32, backend_config = {floor = 3.0 : f32}}
    : (tensor<4xf32>) -> tensor<4xf32>
  stablehlo.custom_call @xlacall_callback(%clipped)
    {api_version = 4 : i32, has_side_effect = true, backend_config = {name = "show"}}
    : (tensor<4xf32>) -> ()
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%clipped init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}`

// ceilingType is user data: each execution brings its own value.
var ceilingType = xlaffi.NewType[float32]("example.Ceiling")

// clipParams says what a call must have. Every call is checked against it.
type clipParams struct {
	X     xlaffi.Arg[float32]
	Y     xlaffi.Result[float32] `xla:"like=X"`
	Floor float32                `xla:"floor"`
}

var clip = xlaffi.Define("clip", func(c xlaffi.Call, p clipParams) error {
	ceiling, err := ceilingType.Require(c)
	if err != nil {
		return err
	}
	y := p.Y.Data()
	for i, x := range p.X.Data() {
		y[i] = min(max(x, p.Floor), ceiling)
	}
	return nil
}, xlaffi.WritesAll()) // Without this promise, Y is cleared before each call.

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := pjrt.NewClient("cpu")
	if err != nil {
		return err
	}
	defer client.Close() // This closes its executables and buffers too.

	if err := xlaffi.Register(client, clip, callback.Handler()); err != nil {
		return err
	}
	exe, err := client.Compile(ctx, []byte(program))
	if err != nil {
		return err
	}
	x, err := pjrt.FromSlice(client, []float32{1, 2, 3, 4}, 4)
	if err != nil {
		return err
	}

	show := callback.Named("show", func(_ xlaffi.Call, p callback.Params) error {
		clipped, err := xlaffi.View[float32](p.Args[0].AnyBuffer)
		if err != nil {
			return err
		}
		fmt.Println("the callback sees", clipped)
		return nil
	})
	for _, ceiling := range []float32{5, 7} {
		results, err := exe.Run(ctx, []*pjrt.Buffer{x}, ceilingType.With(ceiling), show)
		if err != nil {
			return err
		}
		sum, err := pjrt.ToSlice[float32](ctx, results[0])
		if err != nil {
			return err
		}
		fmt.Printf("with ceiling %v the sum is %v\n", ceiling, sum[0])
	}
	return nil
}
