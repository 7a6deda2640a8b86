package xlaffi_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

// manyCalls is more than twice the threads of the CPU plugin's pool, and its 32 executions per device.
var manyCalls = 2*max(runtime.NumCPU(), 4) + 32

// independentCalls returns a program that makes n calls, each with its "index", that XLA may run at once.
// It returns the first element of each result.
func independentCalls(h *xlaffi.Handler, n int) []byte {
	var body strings.Builder
	var firsts []string
	for i := range n {
		fmt.Fprintf(&body, `  %%y%[1]d = stablehlo.custom_call @TARGET() {TYPED, backend_config = {index = %[1]d}} : () -> tensor<4096xf32>
  %%s%[1]d = stablehlo.slice %%y%[1]d [0:1] : (tensor<4096xf32>) -> tensor<1xf32>
`, i)
		firsts = append(firsts, fmt.Sprintf("%%s%d", i))
	}
	return calling(h, fmt.Sprintf(`func.func @main() -> tensor<%[1]dxf32> {
%[2]s  %%all = stablehlo.concatenate %[3]s, dim = 0 : (%[4]s) -> tensor<%[1]dxf32>
  return %%all : tensor<%[1]dxf32>
}`, n, body.String(), strings.Join(firsts, ", "), strings.Join(slices.Repeat([]string{"tensor<1xf32>"}, n), ", ")))
}

type indexed struct {
	Y     xlaffi.Result[float32]
	Index int `xla:"index"`
}

func TestParallelForInMoreCallsThanXLAHasThreads(t *testing.T) {
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		h := define(t, func(c xlaffi.Call, p indexed) error {
			time.Sleep(time.Millisecond)
			var sum atomic.Int64
			err := c.ParallelFor(10, 1, func(lo, hi int) error {
				return c.ParallelFor(100*(hi-lo), 10, func(from, to int) error {
					for i := from; i < to; i++ {
						sum.Add(int64(100*lo + i + 1))
					}
					return nil
				})
			})
			p.Y.Data()[0] = float32(sum.Load())
			return err
		}, opts...)
		sums := download[float32](t, run(t, compile(t, independentCalls(h, manyCalls)))[0])
		assert.Equal(t, slices.Repeat([]float32{500500}, manyCalls), sums)
	})
}

func TestParallelForCoversEachItemOnce(t *testing.T) {
	_, exe := effect(t, func(c xlaffi.Call) error {
		for _, n := range []int{0, 1, 2, 7, 64, 1001} {
			for _, grain := range []int{-1, 0, 1, 3, 64, 5000} {
				visits := make([]int, n)
				assert.NoError(t, c.ParallelFor(n, grain, func(lo, hi int) error {
					assert.GreaterOrEqual(t, hi-lo, max(1, min(n, grain)))
					for i := lo; i < hi; i++ {
						visits[i]++
					}
					return nil
				}))
				assert.Equal(t, slices.Repeat([]int{1}, n), visits)
			}
		}
		assert.ErrorContains(t, c.ParallelFor(-1, 1, func(int, int) error { return nil }), "-1")
		assert.Error(t, c.ParallelFor(1, 1, nil))
		return c.ParallelFor(100, 1, func(lo, _ int) error {
			if lo > 0 {
				return errSentinel
			}
			return nil
		})
	})
	_, err := exe.Run(t.Context(), nil)
	assert.ErrorIs(t, err, errSentinel)
}

func TestParallelForStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var ranges atomic.Int32
	_, exe := effect(t, func(c xlaffi.Call) error {
		return c.ParallelFor(1<<20, 1, func(int, int) error {
			ranges.Add(1)
			cancel()
			return nil
		})
	})
	_, err := exe.Run(ctx, nil)
	assert.ErrorIs(t, err, context.Canceled)
	assert.LessOrEqual(t, int(ranges.Load()), runtime.GOMAXPROCS(0))
}

// barrier lets n callers pass once all have come.
func barrier(n int) func(context.Context) error {
	var arrived atomic.Int32
	open := make(chan struct{})
	return func(ctx context.Context) error {
		if int(arrived.Add(1)) == n {
			close(open)
		}
		select {
		case <-open:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestAsyncCallsOfOneProgramMayWaitForEachOther(t *testing.T) {
	meet := barrier(manyCalls)
	h := define(t, func(c xlaffi.Call, p indexed) error {
		err := meet(c.Context())
		p.Y.Data()[0] = float32(p.Index)
		return err
	}, xlaffi.Async())
	for i, got := range download[float32](t, run(t, compile(t, independentCalls(h, manyCalls)))[0]) {
		assert.EqualValues(t, i, got)
	}
}

func TestAsyncCallsOfTwoExecutionsMayWaitForEachOther(t *testing.T) {
	meet := barrier(2)
	_, exe := effect(t, func(c xlaffi.Call) error { return meet(c.Context()) }, xlaffi.Async())
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			_, err := exe.Run(t.Context(), nil)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
}

func TestEachDeviceCallsAtOnceWithItsOrdinal(t *testing.T) {
	type params struct {
		Y xlaffi.Result[int64] `xla:"rank=0"`
	}
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		meet := barrier(4)
		h := define(t, func(c xlaffi.Call, p params) error {
			waitErr := meet(c.Context())
			id, idErr := c.RunID()
			assert.EqualValues(t, 77, id)
			ordinal, err := c.DeviceOrdinal()
			p.Y.Data()[0] = int64(ordinal)
			return errors.Join(waitErr, idErr, err)
		}, opts...)
		results, err := compile(t, callSite(t, h, nil).Program(), pjrt.Replicas(4)).RunSharded(t.Context(), nil, pjrt.LaunchID(77))
		require.NoError(t, err)
		require.Len(t, results, 4)
		for ordinal, list := range results {
			assert.Equal(t, []int64{int64(ordinal)}, download[int64](t, list[0]))
		}
	})
}

// inner returns a function that maps [1,2] to [2,3] with a queued execution on the client.
func inner(t *testing.T, client *pjrt.Client) func(context.Context) ([]float32, error) {
	exe := compileOn(t, client, calling(define(t, addOne), queuedProgram))
	return func(ctx context.Context) ([]float32, error) {
		x, err := pjrt.FromSlice(client, []float32{1, 2}, 2)
		if err != nil {
			return nil, err
		}
		results, err := exe.Run(ctx, []*pjrt.Buffer{x})
		if err != nil {
			return nil, err
		}
		return pjrt.ToSlice[float32](ctx, results[0])
	}
}

func TestAHandlerThatRunsOnItsOwnClientIsRefused(t *testing.T) {
	nested := inner(t, cpu(t))
	onEveryThread(t, func(t *testing.T, name string, run func(func(xlaffi.Call) error) error) {
		for range 100 {
			err := run(func(xlaffi.Call) error {
				_, err := nested(context.Background())
				return err
			})
			require.ErrorContains(t, err, `called from handler "`+name+`"`)
			require.ErrorContains(t, err, "use a second client")
			require.Equal(t, pjrt.FailedPrecondition, pjrt.CodeOf(err))
		}
	})
}

func TestReentryOnOneCore(t *testing.T) {
	if !testenv.IsChild(t) {
		testenv.RunChild(t, "GOMAXPROCS=1")
		return
	}
	TestAHandlerThatRunsOnItsOwnClientIsRefused(t)
}

func TestAGoroutineThatAHandlerWaitsForIsRefusedToo(t *testing.T) {
	nested := inner(t, cpu(t))
	h := define(t, func(xlaffi.Call, unary) error {
		done := make(chan error)
		go func() {
			_, err := nested(context.Background())
			done <- err
		}()
		return <-done
	})
	_, err := compile(t, calling(h, queuedProgram)).Run(t.Context(), []*pjrt.Buffer{vector[float32](t, 1, 2)})
	assert.ErrorContains(t, err, "use a second client")
}

func TestAGoroutineThatAHandlerLeavesBehindMayRun(t *testing.T) {
	nested := inner(t, cpu(t))
	done := make(chan []float32)
	h := define(t, func(xlaffi.Call, unary) error {
		go func() {
			y, err := nested(context.Background())
			assert.NoError(t, err)
			done <- y
		}()
		testenv.AwaitGoroutine(t, "execution.(*Queue).Await")
		return nil
	})
	run(t, compile(t, calling(h, queuedProgram)), vector[float32](t, 1, 2))
	assert.Equal(t, []float32{2, 3}, <-done)
}

func TestManyHandlersMayRunOnASecondClient(t *testing.T) {
	nested := inner(t, newClient(t))
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		h := define(t, func(c xlaffi.Call, p indexed) error {
			y, err := nested(c.Context())
			if err == nil {
				p.Y.Data()[0] = y[1]
			}
			return err
		}, opts...)
		assert.Equal(t, slices.Repeat([]float32{3}, manyCalls), download[float32](t, run(t, compile(t, independentCalls(h, manyCalls)))[0]))
	})
}

func TestACycleThroughTwoClientsIsRefused(t *testing.T) {
	back := inner(t, cpu(t))
	middle := define(t, func(c xlaffi.Call, _ struct{}) error {
		_, err := back(c.Context())
		return err
	}, xlaffi.SideEffects())
	onSecond := compileOn(t, newClient(t), callSite(t, middle, nil).Program())
	outer := define(t, func(c xlaffi.Call, _ unary) error {
		_, err := onSecond.Run(c.Context(), nil)
		return err
	})
	_, err := compile(t, calling(outer, queuedProgram)).Run(t.Context(), []*pjrt.Buffer{vector[float32](t, 1, 2)})
	assert.ErrorContains(t, err, "could deadlock")
}

func TestAHandlerMayCloseAllThatItRunsOn(t *testing.T) {
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		client := newClient(t)
		h := define(t, func(c xlaffi.Call, p unary) error {
			assert.NoError(t, client.Close())
			runtime.GC()
			assert.Equal(t, []float32{1, 2}, p.X.Data())
			return addOne(c, p)
		}, opts...)
		x, err := pjrt.FromSlice(client, []float32{1, 2}, 2)
		require.NoError(t, err)
		results, err := compileOn(t, client, calling(h, queuedProgram)).Run(t.Context(), []*pjrt.Buffer{x})
		require.NoError(t, err)
		_, err = pjrt.ToSlice[float32](t.Context(), results[0])
		assert.ErrorContains(t, err, "client is closed")
	})
}
