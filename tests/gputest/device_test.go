//go:build gpu

package gputest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/staging"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/dlpack"
)

// rotate moves the first element to the end. docs/accelerators.md quotes it.
var rotate = xlaffi.Define("rotate", func(c xlaffi.Call, p params) error {
	const element = 4
	rest := p.X.Size() - element
	scratch, err := c.AllocateDevice(p.X.Size(), 256)
	if err != nil {
		return err
	}
	return errors.Join(
		enqueueCopy(c, scratch, p.X.Pointer(), p.X.Size()),
		enqueueCopy(c, p.Y.Pointer(), unsafe.Add(scratch, element), rest),
		enqueueCopy(c, unsafe.Add(p.Y.Pointer(), rest), scratch, element))
}, xlaffi.DeviceMemory(), xlaffi.WritesAll())

func copyThenHook(c xlaffi.Call, p params) error {
	if err := enqueueCopy(c, p.Y.Pointer(), p.X.Pointer(), p.X.Size()); err != nil {
		return err
	}
	fn, err := hook.Require(c)
	if err != nil {
		return err
	}
	return fn(c, p)
}

var deviceHook = xlaffi.Define("device_hook", copyThenHook, xlaffi.DeviceMemory())

func TestDeviceHandler(t *testing.T) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, rotate, deviceHook))
	requireResult(t, []float32{3, 4, 1, 2}, compile(t, client, calling("rotate", "rotate")))

	_, err := run(t, compile(t, client, calling("device_hook")), hook.With(func(_ xlaffi.Call, p params) error {
		assert.False(t, p.X.IsHost() || p.Y.IsHost())
		p.Y.Data()[0] = 0
		return nil
	}))
	require.ErrorContains(t, err, "is in device memory")
}

func TestLayoutsAreCheckedAgainstTheTags(t *testing.T) {
	client := gpuClient(t)
	h := xlaffi.Define(unique("columns"), func(xlaffi.Call, struct {
		X xlaffi.Arg[float32]    `xla:"layout=colmajor"`
		Y xlaffi.Result[float32] `xla:"like=X"`
	}) error {
		return nil
	})
	require.NoError(t, xlaffi.Register(client, h))
	site, err := h.CallSite(xlaffi.Use{Operands: []pjrt.Shape{pjrt.NewShape(dtype.F32, 2, 2)}})
	require.NoError(t, err)
	compile(t, client, string(site.Program()))
	_, err = client.Compile(t.Context(), []byte(strings.ReplaceAll(calling(h.Name()), "<4x", "<2x2x")))
	require.ErrorContains(t, err, "operand 0 (X) is tagged with the layout {0,1}")
}

func TestAllocateDeviceAtEveryAlignment(t *testing.T) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, deviceHook))
	device, exe := client.AddressableDevices()[0], compile(t, client, calling("device_hook"))
	inUse := func() int64 {
		stats, err := device.MemoryStats()
		assert.NoError(t, err)
		return stats.InUse
	}
	const size = 1000
	var during int64
	requireResult(t, []float32{1, 2, 3, 4}, exe, hook.With(func(c xlaffi.Call, _ params) error {
		var starts []uintptr
		for alignment := 1; alignment <= 1<<20; alignment *= 2 {
			scratch, err := c.AllocateDevice(size, alignment)
			if err != nil {
				return err
			}
			assert.Zero(t, uintptr(scratch)%uintptr(alignment))
			starts = append(starts, uintptr(scratch))
		}
		slices.Sort(starts)
		for i := range starts[1:] {
			assert.GreaterOrEqual(t, starts[i+1]-starts[i], uintptr(size))
		}
		during = inUse()
		return nil
	}))
	require.GreaterOrEqual(t, during, int64(21*size))
	require.Less(t, inUse(), int64(size))
}

func TestDeviceBuffersAreLentWithTheirStream(t *testing.T) {
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, deviceHook))
	exe := compile(t, client, calling("device_hook"))
	requireResult(t, []float32{1, 2, 3, 1}, exe, hook.With(func(c xlaffi.Call, p params) error {
		array, errArray := dlpack.DescribeCUDA(c, p.Y.AnyBuffer)
		tensor, errTensor := dlpack.Export(c, p.X.AnyBuffer, dlpack.Options{DeviceType: dlpack.CUDA, Legacy: true})
		stream, errStream := cuda.StreamOf(array.Stream)
		if err := errors.Join(errArray, errTensor, errStream); err != nil {
			return err
		}
		assert.Equal(t, uintptr(p.Y.Pointer()), array.Data)
		lent := *(*unsafe.Pointer)(tensor.Pointer()) // A DLManagedTensor starts with the address of its data.
		tensor.Reclaim()
		return errors.Join(stream.Copy(unsafe.Add(p.Y.Pointer(), 12), lent, 4), tensor.Close())
	}))
}

// recorded returns a program with enough calls in a row for XLA to put them in a CUDA graph.
func recorded(h *xlaffi.Handler) string { return calling(slices.Repeat([]string{h.Name()}, 6)...) }

func TestGraphIsReplayedWithoutTheHandler(t *testing.T) {
	client := gpuClient(t)
	calls := map[xlaffi.Stage]int{}
	h := xlaffi.Define(unique("replayed"), func(c xlaffi.Call, p params) error {
		if calls[c.Stage()]++; c.Stage() == xlaffi.Initialize {
			_, err := offset.Require(c)
			return err
		}
		return enqueueCopy(c, p.Y.Pointer(), p.X.Pointer(), p.X.Size())
	}, xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible(), xlaffi.AtStages(xlaffi.Initialize))
	require.NoError(t, xlaffi.Register(client, h))
	exe := compile(t, client, recorded(h))
	const runs = 8
	for range runs {
		requireResult(t, []float32{1, 2, 3, 4}, exe, offset.With(1))
	}
	require.Less(t, calls[xlaffi.Execute], 6*runs)
	require.GreaterOrEqual(t, calls[xlaffi.Initialize], 6*runs)

	// These take the addresses that the graph has, so XLA must update it.
	for range 4 {
		b, err := pjrt.FromSlice(client, make([]float32, 4), 4)
		require.NoError(t, err)
		defer b.Close()
		requireResult(t, []float32{1, 2, 3, 4}, exe, offset.With(1))
	}
}

func TestFailureWhileRecordingIsNotReplayed(t *testing.T) {
	client := gpuClient(t)
	var failure error
	h := xlaffi.Define(unique("fails_once"), func(c xlaffi.Call, p params) error {
		return errors.Join(failure, enqueueCopy(c, p.Y.Pointer(), p.X.Pointer(), p.X.Size()))
	}, xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible())
	require.NoError(t, xlaffi.Register(client, h))
	exe := compile(t, client, recorded(h))
	requireResult(t, []float32{1, 2, 3, 4}, exe)
	failure = errDown
	_, err := run(t, exe)
	require.ErrorIs(t, err, errDown)
	failure = nil
	for range 3 {
		requireResult(t, []float32{1, 2, 3, 4}, exe)
	}
}

func TestWhatAGraphWouldGetWrongIsRefused(t *testing.T) {
	client := gpuClient(t)
	for phrase, fn := range map[string]func(xlaffi.Call, params) error{
		"declare the memory as one more result": func(c xlaffi.Call, _ params) error {
			_, err := c.AllocateDevice(16, 16)
			return err
		},
		`cannot read the user data "gputest.offset"`: func(c xlaffi.Call, _ params) error {
			offset.Get(c)
			return nil
		},
	} {
		h := xlaffi.Define(unique("unsafe_to_replay"), fn, xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible())
		require.NoError(t, xlaffi.Register(client, h))
		_, err := run(t, compile(t, client, recorded(h)), offset.With(1))
		require.ErrorContains(t, err, phrase)
		require.ErrorContains(t, err, "CommandBufferCompatible")
	}
}

func TestStagedHandlerStaysOutOfGraphs(t *testing.T) {
	client := gpuClient(t)
	h := xlaffi.Define(unique("claims_the_trait"), func(c xlaffi.Call, p params) error { return computeAffine(c, 1, p) }, xlaffi.CommandBufferCompatible())
	require.NoError(t, xlaffi.Register(client, h))
	exe := compile(t, client, recorded(h))
	for i := range 4 {
		b := float32(6 * i)
		requireResult(t, []float32{1 + b, 2 + b, 3 + b, 4 + b}, exe, offset.With(float32(i)))
	}
}

// peek is a call site below package xlaffi, so it runs even after a handler has failed. It notes its operand.
type peek struct {
	handler.Site
	seen chan []float32
}

func (p peek) Close() error { return nil }

func (p peek) Serve(r handler.Request) error {
	operand := r.Frame.Operands.Slice()[0]
	values := make([]float32, operand.Shape()[0])
	err := staging.Read(r, bytesOf(values...), operand.Data)
	p.seen <- values
	return err
}

// gathering returns a program in which the replicas gather what a call gives each, and pass that to another target.
func gathering(call, next string) string {
	return strings.Replace(calling(call), "return", fmt.Sprintf(`%%all = "stablehlo.all_gather"(%%x1)
  {all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<8xf32>
stablehlo.custom_call @%s(%%all) {api_version = 4 : i32, has_side_effect = true} : (tensor<8xf32>) -> ()
return`, next), 1)
}

func TestFailedReplicaGivesZerosToACollective(t *testing.T) {
	client := gpuClient(t)
	needDevices(t, client, 2)
	require.NoError(t, xlaffi.Register(client, deviceHook, asyncAffine))
	look, seen := unique("peek"), make(chan []float32, 2)
	require.NoError(t, seal.Open[registry.Target](client).Register(&handler.Spec{
		Name: look, AnyMemory: true, Instantiate: func(handler.Request) (handler.Site, error) { return peek{seen: seen}, nil },
	}))
	for _, call := range []string{"device_hook", tripled, "async_" + tripled} {
		exe := compile(t, client, gathering(call, look), pjrt.Replicas(2))
		got, err := run(t, exe, hook.With(func(xlaffi.Call, params) error { return nil }))
		require.NoError(t, err)
		require.Equal(t, [][]float32{got, got}, [][]float32{<-seen, <-seen})

		_, err = run(t, exe, hook.With(func(c xlaffi.Call, _ params) error {
			if ordinal, err := c.DeviceOrdinal(); ordinal == 0 {
				return err
			}
			return errDown
		}))
		require.ErrorIs(t, err, errDown)
		for range 2 {
			require.Equal(t, make([]float32, 4), (<-seen)[4:], call)
		}
	}
}
