package pjrt_test

import (
	"context"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

// largeHookProgram has enough work for the CPU plugin to give it the device alone.
const largeHookProgram = `func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2x4096xf32>) {
  %y = stablehlo.custom_call @hook(%x) {api_version = 4 : i32} : (tensor<2xf32>) -> tensor<2xf32>
  %w = stablehlo.broadcast_in_dim %y, dims = [0] : (tensor<2xf32>) -> tensor<2x4096xf32>
  %i = stablehlo.iota dim = 1 : tensor<2x4096xf32>
  %z = stablehlo.add %w, %i : tensor<2x4096xf32>
  return %y, %z : tensor<2xf32>, tensor<2x4096xf32>
}`

func onCall(fn func()) pjrt.RunOption {
	return hookType.With(func(xlaffi.Call, []float32) error {
		fn()
		return nil
	})
}

func (r rig) start(ctx context.Context, exe *pjrt.Executable, opts ...pjrt.RunOption) *pjrt.Execution {
	r.t.Helper()
	x, err := exe.Start(ctx, r.shards(exe), opts...)
	require.NoError(r.t, err)
	return x
}

func (r rig) finish(executions ...*pjrt.Execution) {
	r.t.Helper()
	for _, x := range executions {
		_, err := x.Wait(r.t.Context())
		require.NoError(r.t, err)
	}
}

// occupy starts n runs and returns when all are in their handlers. They end at release.
func (r rig) occupy(exe *pjrt.Executable, n int) (release func()) {
	var entered sync.WaitGroup
	entered.Add(n * len(exe.Devices()))
	released := make(chan struct{})
	var running []*pjrt.Execution
	for range n {
		running = append(running, r.start(r.t.Context(), exe, onCall(func() {
			entered.Done()
			<-released
		})))
	}
	entered.Wait()
	release = sync.OnceFunc(func() {
		close(released)
		for _, x := range running {
			<-x.Done()
		}
	})
	r.t.Cleanup(release)
	return release
}

func TestARunWhoseContextEndsInTheQueueNeverStarts(t *testing.T) {
	r := newRig(t).with(hookHandler)
	tiny, large, plain := r.compile(callsProgram("hook")), r.compile(largeHookProgram), r.compile(doubleProgram)
	sharded := r.compile(hookThenSumProgram, pjrt.Replicas(4))
	loaded, err := r.Deserialize(t.Context(), sure(large.Serialize()))
	require.NoError(t, err)
	for name, ahead := range map[string]struct {
		exe *pjrt.Executable
		n   int
	}{"large": {large, 1}, "deserialized": {loaded, 1}, "sharded": {sharded, 1}, "many tiny": {tiny, 32}} {
		t.Run(name, func(t *testing.T) {
			release := r.occupy(ahead.exe, ahead.n)
			ctx, cancel := context.WithCancel(t.Context())
			var waiting []*pjrt.Execution
			for _, exe := range slices.Repeat([]*pjrt.Executable{tiny, large, plain, sharded}, 10) {
				waiting = append(waiting, r.start(ctx, exe, onCall(func() { t.Error("a run started") })))
			}
			cancel()
			for _, x := range waiting {
				_, err := x.Wait(t.Context())
				require.ErrorIs(t, err, context.Canceled)
			}
			release()
			assert.Equal(t, []float32{2, 4}, r.floats(r.run(plain, r.vector(0, 1, 2))[0]))
		})
	}
}

func TestARunThatNeverStartsDonatesNothing(t *testing.T) {
	r := newRig(t).with(hookHandler)
	exe, x := r.compile(inPlaceProgram), r.vector(0, 1, 2)
	r.occupy(r.compile(largeHookProgram), 1)
	ctx, cancel := context.WithCancel(t.Context())
	waiting := make(chan error)
	go func() {
		_, err := exe.Run(ctx, []*pjrt.Buffer{x, x}, pjrt.Donate(0))
		waiting <- err
	}()
	testenv.AwaitGoroutine(t, "execution.(*Queue).Await")
	cancel()
	require.ErrorIs(t, <-waiting, context.Canceled)
	assert.Equal(t, []float32{1, 2}, r.floats(x))
}

func TestWaitingRunsAreServedInOrder(t *testing.T) {
	r := newRig(t).with(hookHandler)
	large, sharded := r.compile(largeHookProgram), r.compile(callsProgram("hook"), pjrt.Replicas(2))
	release := r.occupy(large, 1)
	var mu sync.Mutex
	var order, want []int
	var waiting []*pjrt.Execution
	for i := range 60 {
		want = append(want, i)
		waiting = append(waiting, r.start(t.Context(), []*pjrt.Executable{large, large, sharded}[i%3], onCall(func() {
			mu.Lock()
			defer mu.Unlock()
			order = append(order, i)
		})))
	}
	release()
	r.finish(waiting...)
	assert.Equal(t, want, slices.Compact(order))
}

func TestABusyDeviceHoldsUpNoOther(t *testing.T) {
	r := newRig(t).with(hookHandler)
	r.occupy(r.compile(largeHookProgram), 1)
	portable := r.compile(largeHookProgram, pjrt.Portable())
	assert.Equal(t, []float32{1, 2}, r.floats(r.run(portable, r.vector(1, 1, 2))[0]))
}

func TestATinyRunMayWaitForALargeOneThatComesLater(t *testing.T) {
	r := newRig(t).with(hookHandler)
	release := r.occupy(r.compile(callsProgram("hook")), 3)
	r.finish(r.start(t.Context(), r.compile(largeHookProgram)))
	release()
}

func TestARunThatWaitsForAnArgumentHoldsUpNoOther(t *testing.T) {
	r := newRig(t).with(hookHandler)
	large := r.compile(largeHookProgram)
	manager, buffers, err := pjrt.NewTransferManager(r.Client, large.Params()...)
	require.NoError(t, err)
	defer manager.Close()
	first := sure(large.Start(t.Context(), [][]*pjrt.Buffer{buffers}))
	r.finish(r.start(t.Context(), large))
	sure(manager.Write(0, 0, make([]byte, 8)))
	r.finish(first)
}

func TestWaitingRunsCostNoThread(t *testing.T) {
	if !testenv.IsChild(t) { // Alone, so that the threads are this test's.
		testenv.RunChild(t, "GOMAXPROCS=2")
		return
	}
	r := newRig(t).with(hookHandler)
	large := r.compile(largeHookProgram)
	release := r.occupy(large, 1)
	var waiting []*pjrt.Execution
	for range 1000 {
		waiting = append(waiting, r.start(t.Context(), large))
	}
	release()
	r.finish(waiting...)
	assert.Less(t, pprof.Lookup("threadcreate").Count(), 40)
}

func TestTheLimitOnThreadsHoldsForTheProcess(t *testing.T) {
	if !testenv.IsChild(t) { // Alone, since it takes every thread.
		testenv.RunChild(t)
		return
	}
	const perClient = 4 * 32
	for range execution.MaxThreads / perClient {
		r := newRig(t).with(hookHandler)
		for _, d := range r.Devices() {
			r.occupy(r.compile(callsProgram("hook"), pjrt.AssignDevices([][]*pjrt.Device{{d}})), 32)
		}
	}
	r := newRig(t).with(hookHandler)
	var calls atomic.Int32
	ctx, cancel := context.WithCancel(t.Context())
	exe := r.compile(callsProgram("hook"))
	x := r.start(ctx, exe, onCall(func() { calls.Add(1) }))
	testenv.AwaitGoroutine(t, "execution.(*Queue).Await")
	cancel()
	_, err := x.Wait(t.Context())
	assert.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, calls.Load())
}

func TestACycleBetweenTwoClientsEndsWithTheContext(t *testing.T) {
	rigs := []rig{newRig(t).with(hookHandler), newRig(t).with(hookHandler)}
	exes := []*pjrt.Executable{rigs[0].compile(largeHookProgram), rigs[1].compile(largeHookProgram)}
	ctx, cancel := context.WithCancel(t.Context())
	var entered, queued sync.WaitGroup
	entered.Add(2)
	queued.Add(2)
	var outer []*pjrt.Execution
	for i, r := range rigs {
		outer = append(outer, r.start(ctx, exes[i], hookType.With(func(c xlaffi.Call, _ []float32) error {
			entered.Done()
			entered.Wait()
			inner := rigs[1-i].start(c.Context(), exes[1-i])
			queued.Done()
			_, err := inner.Wait(context.Background())
			return err
		})))
	}
	queued.Wait()
	cancel()
	for _, x := range outer {
		_, err := x.Wait(t.Context())
		assert.ErrorIs(t, err, context.Canceled)
	}
}
