//go:build gpu

package gputest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/trace"
)

var asyncAffine = xlaffi.DefineStateful("async_affine", func(a scaleAttrs) (float32, error) { return a.Scale, nil }, computeAffine, xlaffi.Async())

// bothWays runs a test on a program that triples its argument between two copies on the device.
func bothWays(t *testing.T, test func(*testing.T, *pjrt.Client, *pjrt.Executable)) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, asyncAffine))
	for name, call := range map[string]string{"inline": tripled, "async": "async_" + tripled} {
		t.Run(name, func(t *testing.T) { test(t, client, compile(t, client, calling("device_copy", call, "device_copy"))) })
	}
}

type contextKey struct{}

func TestOrdinaryHandlerRunsUnchanged(t *testing.T) {
	bothWays(t, func(t *testing.T, client *pjrt.Client, exe *pjrt.Executable) {
		requireResult(t, []float32{3, 6, 9, 12}, exe)
		requireResult(t, []float32{13, 16, 19, 22}, exe, offset.With(10))

		x, err := pjrt.FromSlice(client, make([]float32, 4), 4)
		require.NoError(t, err)
		called := false
		ctx := context.WithValue(t.Context(), contextKey{}, "mine")
		_, err = exe.Run(ctx, []*pjrt.Buffer{x}, hook.With(func(c xlaffi.Call, p params) error {
			called = true
			assert.Equal(t, "mine", c.Context().Value(contextKey{}))
			assert.True(t, p.X.IsHost() && p.Y.IsHost() && !p.X.Aliases(p.Y.AnyBuffer))
			assert.Zero(t, uintptr(p.Y.Pointer())%64)
			assert.Len(t, xlaffi.Scratch[float32](c, 8), 8)
			_, err := c.Stream()
			assert.ErrorIs(t, err, errors.ErrUnsupported)
			_, err = c.RunID()
			return err
		}))
		require.NoError(t, err)
		require.True(t, called)
	})
}

func TestFaultsOfAStagedHandler(t *testing.T) {
	bothWays(t, func(t *testing.T, client *pjrt.Client, exe *pjrt.Executable) {
		for _, c := range faults {
			_, err := run(t, exe, hook.With(func(xlaffi.Call, params) error { return c.fault() }))
			requireCode(t, err, c.code, c.phrase)
			if c.is != nil {
				require.ErrorIs(t, err, c.is)
			}
			requireResult(t, []float32{3, 6, 9, 12}, exe)
		}
		_, err := run(t, exe, hook.With(func(c xlaffi.Call, _ params) error {
			_, err := client.Compile(c.Context(), []byte(double))
			return err
		}))
		requireCode(t, err, pjrt.FailedPrecondition, "could deadlock")
	})
}

func TestCancellationStopsAtTheNextCall(t *testing.T) {
	client := gpuClient(t)
	x, err := pjrt.FromSlice(client, make([]float32, 4), 4)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int32
	exe := compile(t, client, calling(tripled, tripled))
	_, err = exe.Run(ctx, []*pjrt.Buffer{x}, hook.With(func(xlaffi.Call, params) error {
		calls.Add(1)
		cancel()
		return nil
	}))
	require.ErrorIs(t, err, context.Canceled)
	requireResult(t, []float32{9, 18, 27, 36}, exe)
	require.EqualValues(t, 1, calls.Load())
}

func TestEachDeviceStagesItsOwn(t *testing.T) {
	client := gpuClient(t)
	needDevices(t, client, 2)
	var (
		meeting  sync.WaitGroup
		ordinals [2]int
	)
	meeting.Add(2)
	exe := compile(t, client, calling("device_copy", tripled), pjrt.Replicas(2))
	requireResult(t, []float32{3, 6, 9, 12, 33, 36, 39, 42}, exe, hook.With(func(c xlaffi.Call, p params) (err error) {
		meeting.Done()
		meeting.Wait()
		ordinals[int(p.X.Data()[0])/10], err = c.DeviceOrdinal()
		return err
	}))
	require.Equal(t, [2]int{0, 1}, ordinals)
}

func TestConcurrentStagedRuns(t *testing.T) {
	client := gpuClient(t)
	var wg sync.WaitGroup
	for _, device := range client.AddressableDevices() {
		exe := compile(t, client, calling(tripled, "device_copy", tripled), pjrt.AssignDevices([][]*pjrt.Device{{device}}))
		for i := range 4 {
			wg.Go(func() {
				for j := range 10 {
					b := float32(10*i + j)
					got, err := run(t, exe, offset.With(b))
					assert.NoError(t, err)
					assert.Equal(t, []float32{9 + 4*b, 18 + 4*b, 27 + 4*b, 36 + 4*b}, got)
				}
			})
		}
	}
	wg.Wait()
}

type anyParams struct {
	Args    []xlaffi.AnyArg
	Results []xlaffi.AnyResult
}

var int4 = dtype.FromInt[dtype.Int4]

var echo = xlaffi.Define("echo", func(_ xlaffi.Call, p anyParams) error {
	for i, arg := range p.Args {
		if arg.Type() == dtype.S4 {
			values, err := xlaffi.ViewPacked[dtype.Int4](arg.AnyBuffer)
			if err != nil || values.At(4) != int4(-5) {
				return fmt.Errorf("the last 4-bit element is %v: %w", values.At(4), err)
			}
		}
		if arg.Type() != dtype.Token {
			copy(p.Results[i].Bytes(), arg.Bytes())
		}
	}
	return nil
})

func TestTokensAndArraysOfEverySize(t *testing.T) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, echo))
	const types = "tensor<0x3xf32>, tensor<5xi4>, tensor<i1>, tensor<300001xi8>"
	exe := compile(t, client, `func.func @main(%a: tensor<0x3xf32>, %b: tensor<5xi4>, %c: tensor<i1>, %d: tensor<300001xi8>) -> (`+types+`) {
  %t = stablehlo.after_all : !stablehlo.token
  %r:5 = stablehlo.custom_call @echo(%t, %a, %b, %c, %d) {api_version = 4 : i32, has_side_effect = true}
    : (!stablehlo.token, `+types+`) -> (!stablehlo.token, `+types+`)
  stablehlo.custom_call @echo() {api_version = 4 : i32, has_side_effect = true} : () -> ()
  return %r#1, %r#2, %r#3, %r#4 : `+types+`
}`)
	nibbles, large := []dtype.Int4{int4(1), int4(-2), int4(3), int4(7), int4(-5)}, make([]int8, 300001)
	for i := range large {
		large[i] = int8(i % 127)
	}
	must := func(b *pjrt.Buffer, err error) *pjrt.Buffer {
		require.NoError(t, err)
		return b
	}
	results, err := exe.Run(t.Context(), []*pjrt.Buffer{
		must(pjrt.FromSlice(client, []float32{}, 0, 3)), must(pjrt.FromSlice(client, nibbles, 5)),
		must(pjrt.FromSlice(client, []bool{true})), must(pjrt.FromSlice(client, large, len(large))),
	})
	require.NoError(t, err)
	requireElements(t, nibbles, results[1])
	requireElements(t, []bool{true}, results[2])
	requireElements(t, large, results[3])
}

func requireElements[T dtype.Element](t *testing.T, want []T, b *pjrt.Buffer) {
	t.Helper()
	got, err := pjrt.ToSlice[T](t.Context(), b)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// inPlace is the attribute of a call whose result takes over its operand's memory.
const inPlace = ", output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]"

var shared = xlaffi.NewType[*bool]("gputest.shared")

var bumpFirst = xlaffi.Define("bump_first", func(c xlaffi.Call, p struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"alias=X"`
}) error {
	report, err := shared.Require(c)
	if err == nil {
		*report = p.X.Aliases(p.Y.AnyBuffer)
		p.Y.Data()[0] += 100
	}
	return err
})

func TestAliasedResultStartsAsItsOperand(t *testing.T) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, bumpFirst))
	for _, attrs := range []string{inPlace, ""} {
		var aliased bool
		requireResult(t, []float32{101, 2, 3, 4}, compile(t, client, calling("device_copy", "bump_first"+attrs)), shared.With(&aliased))
		require.Equal(t, attrs == inPlace, aliased)
	}
}

func TestStateAndEveryStage(t *testing.T) {
	client := gpuClient(t)
	var seen []string
	note := func(c xlaffi.Call, _ closer, p params) error {
		_, hasData := offset.Get(c)
		seen = append(seen, fmt.Sprint(c.Stage(), " ", p.X.Len(), " ", hasData))
		return nil
	}
	open := func(struct{}) (closer, error) {
		return func() error { seen = append(seen, "close"); return nil }, nil
	}
	early := xlaffi.AtStages(xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize)
	for _, h := range []*xlaffi.Handler{
		xlaffi.DefineStateful(unique("staged_stages"), open, note, early),
		xlaffi.DefineStateful(unique("device_stages"), open, note, early, xlaffi.DeviceMemory()),
	} {
		require.NoError(t, xlaffi.Register(client, h))
		seen = nil
		exe := compile(t, client, calling(h.Name()))
		for range 2 {
			_, err := run(t, exe, offset.With(1))
			require.NoError(t, err)
		}
		require.NoError(t, exe.Close())
		each := []string{"prepare 0 false", "initialize 4 true", "execute 4 true"}
		require.Equal(t, slices.Concat([]string{"instantiate 0 false"}, each, each, []string{"close"}), seen, h.Name())
	}
}

var names atomic.Int32

// unique names a handler that a test defines, since registration outlasts the test.
func unique(name string) string { return fmt.Sprint(name, "_", names.Add(1)) }

func TestStagingWaitsOnceAndReusesItsMemory(t *testing.T) {
	mockcuda.Only(t)
	const calls, size = 8, 1 << 17 // No other test needs a block of this size.
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, echo))
	program := fmt.Sprintf("func.func @main(%%x0: tensor<%dxi8>) -> tensor<%[1]dxi8> {\n", size)
	for i := range calls {
		program += fmt.Sprintf("%%x%d = stablehlo.custom_call @echo(%%x%d) {api_version = 4 : i32} : (tensor<%dxi8>) -> tensor<%[3]dxi8>\n", i+1, i, size)
	}
	exe := compile(t, client, program+fmt.Sprintf("return %%x%d : tensor<%dxi8>\n}", calls, size))
	x, err := pjrt.FromSlice(client, slices.Repeat([]int8{7}, size), size)
	require.NoError(t, err)
	require.NoError(t, x.Ready().Wait(t.Context()))

	waits, eventWaits, pageable := counting("cuStreamSynchronize"), counting("cuEventSynchronize"), counting("pageable copies")
	allocations, pinned := counting("cuMemHostAlloc"), counting("pinned bytes")
	for range 3 {
		results, err := exe.Run(t.Context(), []*pjrt.Buffer{x})
		require.NoError(t, err)
		x = results[0]
	}
	require.Equal(t, []int64{3 * calls, 0, 0, 1, 2 * size}, []int64{waits(), eventWaits(), pageable(), allocations(), pinned()})
	requireElements(t, slices.Repeat([]int8{7}, size), x)

	// Another program could be executing, so the memory is freed only when that one is next initialized.
	other := compile(t, client, calling("device_copy"))
	pinned = counting("pinned bytes")
	sites := cshim.Sites()
	require.NoError(t, exe.Close())
	testenv.Await(t, func() bool { return cshim.Sites() <= sites-calls })
	require.Zero(t, pinned())
	testenv.Await(t, func() bool {
		requireResult(t, []float32{1, 2, 3, 4}, other)
		return pinned() <= -2*size
	})
}

func TestACallThatFindsNoPinnedMemoryUsesOrdinaryMemory(t *testing.T) {
	mockcuda.Only(t)
	client := gpuClient(t)
	exe := compile(t, client, calling(tripled))
	entered, proceed := make(chan struct{}), make(chan struct{})
	var first sync.WaitGroup
	first.Go(func() {
		got, err := run(t, exe, hook.With(func(xlaffi.Call, params) error {
			close(entered)
			<-proceed
			return nil
		}))
		assert.NoError(t, err)
		assert.Equal(t, []float32{3, 6, 9, 12}, got)
	})
	<-entered
	pageable := counting("pageable copies")
	requireResult(t, []float32{4, 7, 10, 13}, exe, offset.With(1), hook.With(func(_ xlaffi.Call, p params) error {
		assert.Zero(t, uintptr(p.X.Pointer())%64)
		return nil
	}))
	assert.EqualValues(t, 2, pageable())
	requireResult(t, []float32{3, 6, 9, 12}, exe)
	assert.EqualValues(t, 2, pageable(), "the next execution has a block of its own")
	close(proceed)
	first.Wait()
}

func TestStagedCallAllocatesNothing(t *testing.T) {
	client := gpuClient(t)
	allocations := func(calls int) float64 {
		exe := compile(t, client, calling(slices.Repeat([]string{tripled}, calls)...))
		return testing.AllocsPerRun(20, func() {
			_, err := run(t, exe)
			require.NoError(t, err)
		})
	}
	require.InDelta(t, allocations(1), allocations(21), 10)
}

func TestDriverErrorsFailTheCall(t *testing.T) {
	mockcuda.Only(t)
	client := gpuClient(t)
	for function, phrase := range map[string]string{
		"cuMemcpyDtoHAsync_v2": "call affine: copy the operands from the device",
		"cuStreamSynchronize":  "call affine: copy the operands from the device",
		"cuMemcpyHtoDAsync_v2": "call affine: copy the results to the device",
	} {
		exe := compile(t, client, calling(tripled, tripled))
		_, err := run(t, exe, hook.With(func(xlaffi.Call, params) error {
			mockcuda.FailNext(function)
			return nil
		}))
		requireCode(t, err, pjrt.ResourceExhausted, phrase+": "+function)
		requireResult(t, []float32{9, 18, 27, 36}, exe)
	}

	require.NoError(t, xlaffi.Register(client, echo))
	exe := compile(t, client, `func.func @main() -> tensor<9000000xi8> {
  %y = stablehlo.custom_call @echo() {api_version = 4 : i32} : () -> tensor<9000000xi8>
  return %y : tensor<9000000xi8>
}`)
	mockcuda.FailNext("cuMemHostAlloc")
	_, err := exe.Run(t.Context(), nil)
	requireCode(t, err, pjrt.ResourceExhausted, "call echo: allocate 9000000 bytes of pinned memory")
	_, err = exe.Run(t.Context(), nil)
	require.NoError(t, err)
}

func TestTraceShowsTheCopiesApart(t *testing.T) {
	recorder := trace.New()
	exe := compile(t, gpuClient(t), calling("device_copy", tripled))
	requireResult(t, []float32{3, 6, 9, 12}, exe, recorder.RunOption())

	var steps []string
	var end time.Time
	events := recorder.Events()
	for _, e := range events {
		steps = append(steps, fmt.Sprint(e.Name, " ", e.Copy, " ", e.Bytes))
		require.False(t, e.Start.Before(end), "%v overlaps the event before it", e)
		end = e.Start.Add(e.Duration)
	}
	require.Equal(t, []string{"device_copy none 0", "affine to host 16", "affine none 0", "affine to device 16"}, steps)
	work := events[2].Duration
	require.Contains(t, recorder.Stats(), trace.TargetStats{
		Target: "affine", Calls: 1, Total: work, Min: work, Max: work, Copying: events[1].Duration + events[3].Duration, CopiedBytes: 32,
	})
	var timeline bytes.Buffer
	require.NoError(t, recorder.WriteJSON(&timeline))
	require.Contains(t, timeline.String(), `"name":"affine: copy to host","cat":"copy"`)
}
