package calls

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/kernels/calls/tables"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestEachMemberAllocatesAfresh(t *testing.T) {
	got := run(t, medianHandler, nil, counting[float64](3000, 5))[0].Data.([]float64)
	for i, v := range got {
		require.Equal(t, float64(5*i+3), v)
	}
	// The first is beyond what an arena keeps, and the others find memory that was used.
	assert.Equal(t, []int64{1270607, 25, 168, 25}, run(t, sieveHandler, nil, xlaffitest.Vector[int64](20_000_000, 100, 1000, 100))[0].Data)
}

func TestTooMuchMemoryIsAnError(t *testing.T) {
	_, err := try(t, sieveHandler, nil, xlaffitest.Vector[int64](10, 1<<40))
	assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))
	assert.Regexp(t, `member 1: resources.go:\d+: .*no room for 1099511627776 elements.* 1 GiB`, err)
	_, err = try(t, sieveHandler, nil, xlaffitest.Vector[int64](-1))
	assert.ErrorContains(t, err, "len out of range")
	assert.Equal(t, []int64{4}, run(t, sieveHandler, nil, xlaffitest.Vector[int64](10))[0].Data)
}

func TestRecursionHasALimit(t *testing.T) {
	assert.Equal(t, []int64{9, 61}, run(t, ackermannHandler, nil, xlaffitest.Vector[int64](2, 3), xlaffitest.Scalar[int64](3))[0].Data)
	_, err := try(t, ackermannHandler, nil, xlaffitest.Scalar[int64](1), xlaffitest.Vector[int64](1, 1<<40))
	assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))
	assert.Regexp(t, `member 1: resources.go:\d+: .*the recursion is too deep`, err)
}

// onThePlugin returns a function that calls a handler of integers on XLA's own threads.
func onThePlugin(t *testing.T, h *xlaffi.Handler) func(ctx context.Context, operands ...int64) ([]int64, error) {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	eager := xlaffi.NewEager(client, 0)
	t.Cleanup(func() { assert.NoError(t, eager.Close()); assert.NoError(t, client.Close()) })
	require.NoError(t, xlaffi.Register(client, h))
	return func(ctx context.Context, operands ...int64) ([]int64, error) {
		buffers := make([]*pjrt.Buffer, len(operands))
		for i := range operands {
			buffers[i], err = pjrt.FromSlice(client, operands[i:i+1], 1)
			require.NoError(t, err)
		}
		results, err := eager.Call(ctx, h, buffers, nil)
		if err != nil {
			return nil, err
		}
		return pjrt.ToSlice[int64](ctx, results[0])
	}
}

func TestRecursionHasALimitOnThePlugin(t *testing.T) {
	call := onThePlugin(t, ackermannHandler)
	_, err := call(t.Context(), 1, 1<<40)
	assert.ErrorContains(t, err, "the recursion is too deep")
	got, err := call(t.Context(), 1, 5000)
	require.NoError(t, err)
	assert.Equal(t, []int64{5002}, got)
}

func TestALoopForEverIsCanceled(t *testing.T) {
	call := onThePlugin(t, collatzHandler)
	for range 3 {
		got, err := call(t.Context(), 27)
		require.NoError(t, err)
		assert.Equal(t, []int64{111}, got)

		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err = call(ctx, 0)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		// The harness returns only when the handler has.
		again, cancelAgain := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err = xlaffitest.Run(again, collatzHandler, xlaffitest.Config{}, xlaffitest.Vector(make([]int64, 10_000)...))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		cancel()
		cancelAgain()
	}
	got, err := call(context.Background(), 6)
	require.NoError(t, err)
	assert.Equal(t, []int64{8}, got)
}

func TestVariablesAreReadAsTheyAreNow(t *testing.T) {
	t.Cleanup(func() { Gain = 1 })
	for _, gain := range []float64{1, 10} {
		Gain, Rows, tables.Offsets[1] = gain, [][]float64{{1, 2}, {3, 4}, {5, gain}}, gain/2
		Circle = &stop{name: "a", delays: []float64{1000}}
		Circle.next = &stop{name: string([]byte{'b'}), delays: []float64{2000 * gain}, next: Circle}
		runtime.GC()
		got := run(t, fromVariablesHandler, nil, xlaffitest.Vector[int64](0, 1, 2), xlaffitest.Scalar[int64](1))[0].Data
		assert.Equal(t, []float64{2.5*gain + 1097, 2004.5*gain + 98, gain*gain + gain/2 + 1097}, got)
	}
	Rows = nil
	_, err := try(t, fromVariablesHandler, nil, xlaffitest.Scalar[int64](0), xlaffitest.Scalar[int64](0))
	assert.ErrorContains(t, err, "index out of range [0] with length 0")
}

// A launch may compute a package variable.
var firstMedians = func() []float64 {
	y := make([]float64, 2)
	if err := launchMedians(xlaffi.Call{}, 2, []float64{3, 1, 2, 4, 9, 7}, y, 3); err != nil {
		panic(err)
	}
	return y
}()

func TestALaunchThatAllocates(t *testing.T) {
	assert.Equal(t, []float64{2, 7}, firstMedians)
	twice := xlaffi.Define("medians_twice", func(c xlaffi.Call, p struct {
		X xlaffi.Arg[float64]
		Y xlaffi.Result[float64] `xla:"like=X"`
	}) error {
		if err := launchMedians(c, 2, p.X, p.Y, 3); err != nil {
			return err
		}
		return launchMedians(c, 2, p.Y, p.Y, 2)
	}, xlaffi.DeviceMemory())
	assert.Equal(t, []float64{7, 5, 0, 0, 0, 0}, run(t, twice, nil, counting[float64](6))[0].Data)
}
