package xlaffi_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type dotParams struct {
	X, Y xlaffi.Arg[float32]
	Dot  xlaffi.Result[float32]
}

var dot = xlaffi.Define("dot", func(_ xlaffi.Call, p dotParams) error {
	for i := range p.Dot.Batch().Len() {
		x, y := p.X.At(i), p.Y.At(i)
		var sum float32
		for j := range x {
			sum += x[j] * y[j]
		}
		p.Dot.At(i)[0] = sum
	}
	return nil
}, xlaffi.Signature("(n),(n)->()"), xlaffi.WritesAll())

func ExampleSignature() {
	rows := xlaffitest.Of([]float32{1, 2, 3, 4, 5, 6}, 3, 2)
	fmt.Println(must(xlaffitest.Run(context.Background(), dot, xlaffitest.Config{}, rows, xlaffitest.Vector[float32](10, 1))))
	// Output: [f32[3] [12 34 56]]
}

func ExampleBatch_Runs() {
	type params struct {
		X, Y xlaffi.Arg[float32]
		Sum  xlaffi.Result[float32]
	}
	add := xlaffi.Define("add", func(c xlaffi.Call, p params) error {
		batch := p.Sum.Batch()
		last := len(batch.Dims()) - 1
		xStep, yStep := p.X.BatchStrides()[last], p.Y.BatchStrides()[last]
		return c.ParallelFor(batch.Len(), 1<<15, func(lo, hi int) error {
			for start, n := range batch.Runs(lo, hi) {
				x, y := p.X.Data()[p.X.BatchOffset(start):], p.Y.Data()[p.Y.BatchOffset(start):]
				sum := p.Sum.Data()[start : start+n]
				for k := range sum {
					sum[k] = x[k*xStep] + y[k*yStep]
				}
			}
			return nil
		})
	}, xlaffi.Signature("(),()->()"), xlaffi.WritesAll())

	column, row := xlaffitest.Of([]float32{10, 20}, 2, 1), xlaffitest.Vector[float32](1, 2, 3)
	fmt.Println(must(xlaffitest.Run(context.Background(), add, xlaffitest.Config{}, column, row)))
	// Output: [f32[2,3] [11 12 13 21 22 23]]
}

type tanhSlopeParams struct {
	X, Y  xlaffi.Arg[float64]
	Slope xlaffi.Result[float64]
}

var tanhSlope = xlaffi.Define("tanh_slope", func(_ xlaffi.Call, p tanhSlopeParams) error {
	for i := range p.Slope.Batch().Len() {
		y := p.Y.At(i)[0]
		p.Slope.At(i)[0] = 1 - y*y
	}
	return nil
}, xlaffi.Signature("(),()->()"), xlaffi.WritesAll())

type tanhParams struct {
	X xlaffi.Arg[float64]
	Y xlaffi.Result[float64]
}

var tanh = xlaffi.Define("tanh", func(_ xlaffi.Call, p tanhParams) error {
	for i, x := range p.X.Data() {
		p.Y.Data()[i] = math.Tanh(x)
	}
	return nil
}, xlaffi.Signature("()->()"), xlaffi.Partials(tanhSlope), xlaffi.SaveResults(), xlaffi.WritesAll())

func ExamplePartials() {
	fmt.Println(xlaffitest.CheckGradients(context.Background(), tanh, xlaffitest.Config{}, xlaffitest.Vector(-1, 0, 0.5)))
	// Output: <nil>
}

func ExampleLinear() {
	type params struct {
		X xlaffi.Arg[float64]
		Y xlaffi.Result[float64]
	}
	rows := xlaffi.Signature("(n)->(n)")
	sumFromEnd := xlaffi.Define("cumsum_transpose", func(_ xlaffi.Call, p params) error {
		for i := range p.Y.Batch().Len() {
			y, sum := p.Y.At(i), 0.0
			for j, x := range slices.Backward(p.X.At(i)) {
				sum += x
				y[j] = sum
			}
		}
		return nil
	}, rows)
	cumsum := xlaffi.Define("cumsum", func(_ xlaffi.Call, p params) error {
		for i := range p.Y.Batch().Len() {
			y, sum := p.Y.At(i), 0.0
			for j, x := range p.X.At(i) {
				sum += x
				y[j] = sum
			}
		}
		return nil
	}, rows, xlaffi.Linear(sumFromEnd))
	fmt.Println(xlaffitest.CheckGradients(context.Background(), cumsum, xlaffitest.Config{}, xlaffitest.Vector(1.0, 2, 3)))
	// Output: <nil>
}

var edgesType = xlaffi.NewType[[]float64]("example.Edges")

type edgesParams struct {
	Edges xlaffi.Arg[float64] `xla:"rank=1" doc:"the edges of the bins, in any order"`
}

var newEdges = xlaffi.DefineConstructor("new_edges", edgesType, func(_ xlaffi.Call, p edgesParams) ([]float64, error) {
	return slices.Sorted(slices.Values(p.Edges.Data())), nil // A copy, since the operand is XLA's.
}, xlaffi.Doc("Sorts the edges once, for any number of calls of bin."))

type binParams struct {
	X   xlaffi.Arg[float64]
	Bin xlaffi.Result[int32]
}

var bin = xlaffi.Define("bin", func(c xlaffi.Call, p binParams) error {
	edges, err := edgesType.Require(c)
	if err != nil {
		return err
	}
	for i, x := range p.X.Data() {
		at, _ := slices.BinarySearch(edges, x)
		p.Bin.Data()[i] = int32(at)
	}
	return nil
}, xlaffi.Signature("()->()"))

// In Python this is edges = lib.new_edges(values), and then lib.bin(edges, x).
func ExampleDefineConstructor() {
	ctx := context.Background()
	edges := must(xlaffitest.Construct[[]float64](ctx, newEdges, xlaffitest.Config{}, xlaffitest.Vector(10.0, 0, 5)))
	config := xlaffitest.Config{Options: []pjrt.RunOption{edgesType.With(edges)}}
	fmt.Println(must(xlaffitest.Run(ctx, bin, config, xlaffitest.Vector(-1.0, 7))))
	// Output: [s32[2] [0 2]]
}

func ExampleType_PerRun() {
	edges := edgesType.PerRun(
		func() ([]float64, error) { return []float64{0}, nil },
		func([]float64) { fmt.Println("released") })
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()
	x := must(pjrt.FromSlice(client, []float64{-1, 1}, 2))
	results := must(xlaffi.NewEager(client, 1).Call(context.Background(), bin, []*pjrt.Buffer{x}, nil, edges))
	fmt.Println(must(pjrt.ToSlice[int32](context.Background(), results[0])))
	// Output:
	// released
	// [0 1]
}

var say = xlaffi.Define("say", func(_ xlaffi.Call, p struct {
	Text string `xla:"text"`
}) error {
	fmt.Println(p.Text)
	return nil
}, xlaffi.Ordered())

func ExampleCallSite_OrderedOp() {
	saying := func(text, token string) string {
		return must(must(say.CallSite(xlaffi.Use{Attrs: map[string]any{"text": text}})).OrderedOp(token))
	}
	program := `func.func @main() {
  %start = stablehlo.create_token : !stablehlo.token
  %first = ` + saying("one", "%start") + `
  %second = ` + saying("two", "%first") + `
  return
}`
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()
	if err := xlaffi.Register(client, say); err != nil {
		log.Fatal(err)
	}
	must(must(client.Compile(context.Background(), []byte(program))).Run(context.Background(), nil))
	// Output:
	// one
	// two
}

var head = xlaffi.Define("head", func(_ xlaffi.Call, p struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32]
}) error {
	copy(p.Y.Data(), p.X.Data())
	return nil
})

func ExampleEager_CallWithResults() {
	ctx, client := context.Background(), must(pjrt.NewClient("cpu"))
	defer client.Close()
	args := []*pjrt.Buffer{must(pjrt.FromSlice(client, []float32{1, 2, 3}, 3))}
	results := must(xlaffi.NewEager(client, 1).CallWithResults(ctx, head, args, []pjrt.Shape{pjrt.NewShape(dtype.F32, 2)}, nil))
	fmt.Println(must(pjrt.ToSlice[float32](ctx, results[0])))
	// Output: [1 2]
}
