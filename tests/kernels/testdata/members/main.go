// Command members runs the kernels of functions.go on batches. The harness compares each with its Go function.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

const length = 150

func batch[T float32 | float64 | int32 | uint64](members, size int, next func() T) xt.Array {
	x := make([]T, members*size)
	for i := range x {
		x[i] = next()
	}
	if size == 1 {
		return xt.Of(x, members)
	}
	return xt.Of(x, members, size)
}

func main() {
	runs, faults := 0, 0
	for _, h := range kernelHandlers() {
		for trial, members := range []int{16, 21, 19, 35} {
			r := rand.New(rand.NewPCG(uint64(trial), 0))
			float := func() float64 {
				if trial > 1 && r.IntN(200) == 0 {
					return []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1e-40, 1 << 31, -1e30}[r.IntN(7)]
				}
				return math.Round(r.NormFloat64()*300) / 100
			}
			narrow, shared := func() float32 { return float32(float()) }, []int{members, 1}[trial%2]
			_, err := xt.Run(context.Background(), h, xt.Config{Attrs: map[string]any{"w": 9 + 9*trial}},
				batch(members, length, narrow), batch(shared, length, float), batch(shared, length, func() int32 { return r.Int32N(length - 2) }),
				batch(members, length, r.Uint64), batch(members, 1, narrow))
			if runs++; err != nil && !errors.Is(err, xt.ErrForms) {
				faults++
			} else if err != nil {
				fmt.Printf("%s, trial %d: %v\n", h.Name(), trial, err)
				defer os.Exit(1)
			}
		}
	}
	if fmt.Printf("%d runs, of which %d end in an error\n", runs, faults); faults > runs*3/4 {
		panic("too few runs give results")
	}
}
