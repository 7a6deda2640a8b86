package xlaffi_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// must keeps the examples short.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// show calls a handler on one vector and prints the result.
func show[T dtype.Element](h *xlaffi.Handler, attrs map[string]any, values []T, opts ...pjrt.RunOption) {
	ctx := context.Background()
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()

	x := must(pjrt.FromSlice(client, values, len(values)))
	results, err := xlaffi.NewEager(client, 1).Call(ctx, h, []*pjrt.Buffer{x}, attrs, opts...)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(must(pjrt.ToSlice[T](ctx, results[0])))
}

type scaleParams struct {
	X      xlaffi.Arg[float32]
	Y      xlaffi.Result[float32] `xla:"like=X"`
	Factor float32                `xla:"factor"`
}

var scale = xlaffi.Define("scale", func(_ xlaffi.Call, p scaleParams) error {
	y := p.Y.Data()
	for i, x := range p.X.Data() {
		y[i] = x * p.Factor
	}
	return nil
}, xlaffi.WritesAll()) // Without this promise, Y is cleared before each call.

const scaleProgram = `
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = stablehlo.custom_call @scale(%x) {api_version = 4 : i32, backend_config = {factor = 2.0 : f32}}
    : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
`

func Example() {
	ctx := context.Background()
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()

	if err := xlaffi.Register(client, scale); err != nil {
		log.Fatal(err)
	}
	exe := must(client.Compile(ctx, []byte(scaleProgram)))
	x := must(pjrt.FromSlice(client, []float32{1, 2, 3}, 3))
	results := must(exe.Run(ctx, []*pjrt.Buffer{x}))
	fmt.Println(must(pjrt.ToSlice[float32](ctx, results[0])))
	// Output: [2 4 6]
}

func ExampleEager() {
	ctx := context.Background()
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()
	x := must(pjrt.FromSlice(client, []float32{1, 2, 3}, 3))

	eager := xlaffi.NewEager(client, 16)
	defer eager.Close()
	results, err := eager.Call(ctx, scale, []*pjrt.Buffer{x}, map[string]any{"factor": 10.0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(pjrt.ToSlice[float32](ctx, results[0])))
	// Output: [10 20 30]
}

func ExampleHandler_CallSite() {
	site, err := scale.CallSite(xlaffi.Use{
		Operands: []pjrt.Shape{pjrt.NewShape(dtype.F32, 3)},
		Attrs:    map[string]any{"factor": 2.0},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("%y =", must(site.Op("%x")))
	// Output:
	// %y = stablehlo.custom_call @scale(%x) {api_version = 4 : i32, backend_config = {factor = 2.0 : f64}, operand_layouts = [dense<[0]> : tensor<1xindex>], result_layouts = [dense<[0]> : tensor<1xindex>]} : (tensor<3xf32>) -> (tensor<3xf32>)
}

type smallestParams struct {
	X xlaffi.Arg[float32] `xla:"rank=1"`
	Y xlaffi.Result[float32]
	K int `xla:"k,default=1"`
}

var smallest = xlaffi.Define("smallest", func(c xlaffi.Call, p smallestParams) error {
	sorted := xlaffi.Scratch[float32](c, p.X.Len())
	copy(sorted, p.X.Data())
	slices.Sort(sorted)
	copy(p.Y.Data(), sorted)
	return nil
}, xlaffi.ResultShapes(func(p smallestParams) ([]pjrt.Shape, error) {
	if p.K > p.X.Len() {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "k is %d, and the operand is %v", p.K, p.X)
	}
	return []pjrt.Shape{pjrt.NewShape(dtype.F32, p.K)}, nil
}))

func ExampleResultShapes() {
	show(smallest, map[string]any{"k": 2}, []float32{3, 1, 2})
	show(smallest, map[string]any{"k": 4}, []float32{3, 1, 2})
	// Output:
	// [1 2]
	// xlaffi: call site of smallest: k is 4, and the operand is f32[3]
}

type rootParams[T dtype.Element] struct {
	X xlaffi.Arg[T]
	Y xlaffi.Result[T] `xla:"alias=X"`
}

func cubeRoot[T float32 | float64](c xlaffi.Call, p rootParams[T]) error {
	y := p.Y.Data()
	return c.ParallelFor(len(y), 2048, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			y[i] = T(math.Cbrt(float64(y[i])))
		}
		return nil
	})
}

var cbrt = xlaffi.Overload(
	xlaffi.Define("cbrt", cubeRoot[float32]),
	xlaffi.Define("cbrt", cubeRoot[float64]),
)

func ExampleOverload() {
	show(cbrt, nil, []float32{8, 27})
	show(cbrt, nil, []float64{0.125})
	// Output:
	// [2 3]
	// [0.5]
}

type vocabularyAttrs struct {
	Known []int32 `xla:"known"`
}

type lookupParams struct {
	IDs   xlaffi.Arg[int32]
	Slots xlaffi.Result[int32] `xla:"like=IDs"`
}

var lookup = xlaffi.DefineStateful("lookup", func(a vocabularyAttrs) (map[int32]int32, error) {
	slots := map[int32]int32{}
	for i, id := range a.Known {
		slots[id] = int32(i + 1)
	}
	return slots, nil
}, func(_ xlaffi.Call, slots map[int32]int32, p lookupParams) error {
	for i, id := range p.IDs.Data() {
		p.Slots.Data()[i] = slots[id]
	}
	return nil
})

func ExampleDefineStateful() {
	show(lookup, map[string]any{"known": []int32{700, 300}}, []int32{300, 5, 700})
	// Output: [2 0 1]
}

var rateType = xlaffi.NewType[float32]("example.Rate")

var convert = xlaffi.Define("convert", func(c xlaffi.Call, p rootParams[float32]) error {
	rate, ok := rateType.Get(c)
	if !ok {
		return errors.New("no rate")
	}
	for i := range p.Y.Data() {
		p.Y.Data()[i] *= rate
	}
	return nil
})

func ExampleType() {
	show(convert, nil, []float32{10, 20}, rateType.With(1.5))
	show(convert, nil, []float32{10, 20})
	// Output:
	// [15 30]
	// pjrt: run: xlaffi: call convert: no rate
}
