// Package kernelbench times a kernel under go test -bench, with no Python. It is for tuning: it checks no result,
// and its operands have the shapes of those in make bench, but other values.
package kernelbench

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// Operand uploads an array.
type Operand func(*pjrt.Client, *rand.Rand) (*pjrt.Buffer, error)

// Attrs are the attributes of a call.
type Attrs = map[string]any

// Filled is the array whose i-th element is element(i, u), for a random u from 0 up to 1.
func Filled[T float32 | float64 | complex128](element func(i int, u float64) T, dims ...int) Operand {
	return func(client *pjrt.Client, random *rand.Rand) (*pjrt.Buffer, error) {
		size := 1
		for _, dim := range dims {
			size *= dim
		}
		data := make([]T, size)
		for i := range data {
			data[i] = element(i, random.Float64())
		}
		return pjrt.FromSlice(client, data, dims...)
	}
}

// Uniform is an array of random numbers from lo to hi.
func Uniform[T float32 | float64](lo, hi T, dims ...int) Operand {
	return Filled(func(_ int, u float64) T { return lo + (hi-lo)*T(u) }, dims...)
}

// Run times h as a sub-benchmark of its name, and then its backward rule if it has one.
func Run(b *testing.B, h *xlaffi.Handler, attrs Attrs, operands ...Operand) {
	for _, timed := range []*xlaffi.Handler{h, h.Backward()} {
		if timed != h && timed.Err() != nil {
			continue
		}
		b.Run(timed.Name(), func(b *testing.B) {
			client, err := pjrt.NewClient("cpu")
			require.NoError(b, err)
			defer client.Close()
			eager := xlaffi.NewEager(client, 0)
			defer eager.Close()
			random, buffers := rand.New(rand.NewPCG(1, 2)), make([]*pjrt.Buffer, len(operands))
			for i, upload := range operands {
				buffers[i], err = upload(client, random)
				require.NoError(b, err)
			}
			if timed != h {
				cotangents, err := eager.Call(b.Context(), h, buffers, attrs) // The results have the right shapes.
				require.NoError(b, err)
				buffers = append(buffers, cotangents...)
			}
			call := func() {
				results, err := eager.Call(b.Context(), timed, buffers, attrs)
				require.NoError(b, err)
				for _, result := range results {
					require.NoError(b, result.Close())
				}
			}
			call() // The first call compiles.
			for b.Loop() {
				call()
			}
		})
	}
}
