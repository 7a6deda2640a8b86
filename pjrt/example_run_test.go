package pjrt_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/xlacall/xlacall/pjrt"
)

const step = `
func.func @main(%state: tensor<2xf32> {jax.buffer_donor = true}) -> tensor<2xf32> {
  %next = stablehlo.add %state, %state : tensor<2xf32>
  return %next : tensor<2xf32>
}`

// orExit keeps the examples short.
func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleExecutable_Run() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu"))
	defer client.Close()

	exe := orExit(client.Compile(ctx, []byte(step)))
	x := orExit(pjrt.FromSlice(client, []float32{1, 2}, 2))
	results := orExit(exe.Run(ctx, []*pjrt.Buffer{x}))
	fmt.Println(exe.Params(), orExit(pjrt.ToSlice[float32](ctx, results[0])))

	_, err := exe.Run(ctx, []*pjrt.Buffer{orExit(pjrt.FromSlice(client, []int32{1, 2}, 2))})
	fmt.Println(err)
	// Output:
	// [f32[2]] [2 4]
	// pjrt: run: argument 0: expected f32[2], got s32[2]
}

func ExampleDonate() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu"))
	defer client.Close()
	exe := orExit(client.Compile(ctx, []byte(step)))

	state := []*pjrt.Buffer{orExit(pjrt.FromSlice(client, []float32{1, 2}, 2))}
	for range 10 {
		state = orExit(exe.Run(ctx, state, pjrt.Donate(0)))
	}
	fmt.Println(orExit(pjrt.ToSlice[float32](ctx, state[0])))
	// Output: [1024 2048]
}

func ExampleExecutable_RunSharded() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu", pjrt.CPUDeviceCount(2)))
	defer client.Close()

	exe := orExit(client.Compile(ctx, []byte(step), pjrt.Replicas(2)))
	var args [][]*pjrt.Buffer
	for i, device := range exe.Devices() {
		shard := orExit(pjrt.FromSlice(device, []float32{float32(i), 10}, 2))
		args = append(args, []*pjrt.Buffer{shard})
	}
	for _, results := range orExit(exe.RunSharded(ctx, args)) {
		fmt.Println(results[0].Device().ID(), orExit(pjrt.ToSlice[float32](ctx, results[0])))
	}
	// Output:
	// 0 [0 20]
	// 1 [2 20]
}

func ExampleExecutable_Start() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu"))
	defer client.Close()
	exe := orExit(client.Compile(ctx, []byte(step)))
	x := orExit(pjrt.FromSlice(client, []float32{1, 2}, 2))

	execution := orExit(exe.Start(ctx, [][]*pjrt.Buffer{{x}}))
	defer execution.Close()
	select {
	case <-execution.Done():
		results := orExit(execution.Wait(ctx))
		fmt.Println(orExit(pjrt.ToSlice[float32](ctx, results[0][0])))
	case <-ctx.Done():
		fmt.Println("still running")
	}
	// Output: [2 4]
}

func ExampleClient_Deserialize() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu"))
	defer client.Close()
	cached := orExit(orExit(client.Compile(ctx, []byte(step))).Serialize())

	exe, err := client.Deserialize(ctx, cached)
	if err != nil { // Damaged, or made by another plugin or processor.
		exe = orExit(client.Compile(ctx, []byte(step)))
	}
	fmt.Println(exe.Params(), err)
	// Output: [f32[2]] <nil>
}

func ExampleMissingTargetsError() {
	ctx := context.Background()
	client := orExit(pjrt.NewClient("cpu"))
	defer client.Close()
	program := []byte(`func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
	  %y = stablehlo.custom_call @rms_norm(%x) {api_version = 4 : i32} : (tensor<4xf32>) -> tensor<4xf32>
	  return %y : tensor<4xf32>
	}`)

	_, err := client.Compile(ctx, program)
	if missing, ok := errors.AsType[*pjrt.MissingTargetsError](err); ok {
		for _, target := range missing.Targets {
			fmt.Println(target.Name, "is in", target.Provider)
		}
	}
	// Output: rms_norm is in github.com/xlacall/xlacall/handlers/rmsnorm
}

func ExampleInspect() {
	info := orExit(pjrt.Inspect([]byte(step)))
	fmt.Println(info.Params, "->", info.Results, info.Targets)
	// Output: [f32[2]] -> [f32[2]] []
}
