package xlaffitest_test

import (
	"context"
	"fmt"
	"log"
	"unsafe"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

type scaleParams struct {
	X      xlaffi.Arg[float32]
	Y      xlaffi.Result[float32] `xla:"like=X"`
	Factor float32                `xla:"factor,default=1"`
}

var scale = xlaffi.Define("scale", func(_ xlaffi.Call, p scaleParams) error {
	y := p.Y.Data()
	for i, x := range p.X.Data() {
		y[i] = x * p.Factor
	}
	return nil
})

func ExampleRun() {
	config := xlaffitest.Config{Attrs: map[string]any{"factor": 2.0}}
	out, err := xlaffitest.Run(context.Background(), scale, config, xlaffitest.Of([]float32{1, 2, 3, 4}, 2, 2))
	fmt.Println(out[0], err)
	// Output: f32[2,2] [2 4 6 8] <nil>
}

func ExampleRun_unwritten() {
	relu := xlaffi.Define("relu", func(_ xlaffi.Call, p scaleParams) error {
		for i, x := range p.X.Data() {
			if x > 0 {
				p.Y.Data()[i] = x
			}
		}
		return nil
	}, xlaffi.WritesAll())
	_, err := xlaffitest.Run(context.Background(), relu, xlaffitest.Config{}, xlaffitest.Vector[float32](1, -2, 3))
	fmt.Println(err)
	// Output: xlaffitest: run relu: unwritten result: result 0, f32[3], has junk in 1 element: [1]; with the option WritesAll a result does not start as zeros
}

type totalParams struct {
	X     xlaffi.Arg[int32]    `xla:"rank=0"`
	Total xlaffi.Result[int32] `xla:"rank=0"`
}

var runningTotal = xlaffi.DefineStateful("running_total",
	func(struct{}) (*int32, error) { return new(int32), nil },
	func(_ xlaffi.Call, total *int32, p totalParams) error {
		*total += p.X.Data()[0]
		p.Total.Data()[0] = *total
		return nil
	})

func ExampleSite() {
	ctx := context.Background()
	site, err := xlaffitest.NewSite(ctx, runningTotal, xlaffitest.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()
	for range 2 {
		fmt.Println(site.Run(ctx, []xlaffitest.Array{xlaffitest.Scalar[int32](5)}))
	}
	// Output:
	// [s32[] [5]] <nil>
	// [s32[] [10]] <nil>
}

func ExampleCheckGradients() {
	type forward struct {
		X xlaffi.Arg[float64]
		Y xlaffi.Result[float64] `xla:"like=X"`
	}
	type backward struct {
		X, DY xlaffi.Arg[float64]
		DX    xlaffi.Result[float64] `xla:"like=X"`
	}
	squareBackward := xlaffi.Define("square_backward", func(_ xlaffi.Call, p backward) error {
		for i, x := range p.X.Data() {
			p.DX.Data()[i] = 2 * x * p.DY.Data()[i]
		}
		return nil
	})
	square := xlaffi.Define("square", func(_ xlaffi.Call, p forward) error {
		for i, x := range p.X.Data() {
			p.Y.Data()[i] = x * x
		}
		return nil
	}, xlaffi.Backward(squareBackward))

	err := xlaffitest.CheckGradients(context.Background(), square, xlaffitest.Config{}, xlaffitest.Vector(1.0, 2, 3))
	fmt.Println(err)
	// Output: <nil>
}

func ExampleDevice() {
	device := &xlaffitest.Device{}
	// In production, this launches a CUDA kernel.
	launchCopy := func(stream uintptr, dst, src unsafe.Pointer, n int) error {
		return device.Launch(stream, func() error {
			from, err := xlaffitest.DeviceSlice[float32](device, src, n)
			if err != nil {
				return err
			}
			to, err := xlaffitest.DeviceSlice[float32](device, dst, n)
			copy(to, from)
			return err
		})
	}
	gpuCopy := xlaffi.Define("gpu_copy", func(c xlaffi.Call, p scaleParams) error {
		stream, err := c.Stream()
		if err != nil {
			return err
		}
		return launchCopy(stream, p.Y.Pointer(), p.X.Pointer(), p.X.Len())
	}, xlaffi.DeviceMemory())

	config := xlaffitest.Config{Device: device}
	fmt.Println(xlaffitest.Run(context.Background(), gpuCopy, config, xlaffitest.Vector[float32](1, 2)))
	// Output: [f32[2] [1 2]] <nil>
}

func ExampleConstruct() {
	totalType := xlaffi.NewType[float32]("example.Total")
	newTotal := xlaffi.DefineConstructor("new_total", totalType, func(_ xlaffi.Call, p struct{ X xlaffi.Arg[float32] }) (total float32, err error) {
		for _, x := range p.X.Data() {
			total += x
		}
		return total, nil
	})
	fmt.Println(xlaffitest.Construct[float32](context.Background(), newTotal, xlaffitest.Config{}, xlaffitest.Vector[float32](1, 2, 3)))
	// Output: 6 <nil>
}
