//go:build gpu

package gputest_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

func TestXLAsKernelsSurroundAHandler(t *testing.T) {
	requireResult(t, []float32{12, 24, 36, 48}, compile(t, gpuClient(t), `func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = stablehlo.add %x, %x : tensor<4xf32>
  %b = stablehlo.custom_call @affine(%a) {api_version = 4 : i32, backend_config = {scale = 3.0 : f32}} : (tensor<4xf32>) -> tensor<4xf32>
  %c = stablehlo.add %b, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}`))
}

func TestBuffersInEachMemory(t *testing.T) {
	client := gpuClient(t)
	require.Equal(t, "cuda", client.Platform())
	want := []int32{1, 2, 3, 4, 5, 6}
	onDevice, err := pjrt.FromSlice(client, want, 2, 3)
	require.NoError(t, err)
	onCPU, err := onDevice.IsOnCPU()
	require.NoError(t, err)
	require.False(t, onCPU)
	pinned, err := onDevice.Device().MemoryOfKind("pinned_host")
	require.NoError(t, err)
	devices := client.AddressableDevices()
	for _, place := range []pjrt.Placement{pinned, devices[len(devices)-1]} {
		b, err := onDevice.CopyTo(t.Context(), place)
		require.NoError(t, err)
		require.NoError(t, pjrt.Borrow(t.Context(), b, func(values []int32) error {
			require.Equal(t, want, values)
			return nil
		}))
		raw := make([]byte, 4)
		require.NoError(t, b.CopyRawToHost(t.Context(), raw, 8))
		require.Equal(t, []byte{3, 0, 0, 0}, raw)

		reference, err := b.ExternalReference(t.Context())
		require.NoError(t, err)
		require.Equal(t, place == pinned, reference.IsHostMemory())
		if reference.IsHostMemory() {
			pointer, err := reference.Pointer()
			require.NoError(t, err)
			require.Equal(t, want, unsafe.Slice((*int32)(pointer), len(want)))
		}
		require.NoError(t, reference.Close())
	}
}

func TestMemoryStatsFollowABuffer(t *testing.T) {
	const size = 1 << 24
	device := gpuClient(t).AddressableDevices()[0]
	before, err := device.MemoryStats()
	require.NoError(t, err)
	b, err := pjrt.NewUninitializedBuffer(device, pjrt.NewShape(dtype.U8, size))
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, b.Ready().Wait(t.Context()))
	after, err := device.MemoryStats()
	require.NoError(t, err)
	require.EqualValues(t, []int64{size, 1, size}, []int64{after.InUse - before.InUse, after.Allocations - before.Allocations, after.LargestAllocation})
	require.IsNonDecreasing(t, []int64{after.InUse, after.PeakInUse, after.Pool, after.PeakPool, after.Limit})
}

func TestDMA(t *testing.T) {
	client := gpuClient(t)
	memory := make([]byte, 1<<20)
	memory[len(memory)-1] = 7
	mapping, err := client.MapDMA(memory)
	require.NoError(t, err)
	b, err := pjrt.FromSlice(client, memory, len(memory))
	require.NoError(t, err)
	back, err := pjrt.ToSlice[uint8](t.Context(), b)
	require.NoError(t, err)
	require.Equal(t, memory, back)
	_, err = client.MapDMA(memory)
	require.ErrorContains(t, err, "map memory for DMA")
	_, err = client.MapDMA(nil)
	requireCode(t, err, pjrt.InvalidArgument, "empty")
	require.NoError(t, mapping.Close())
	require.NoError(t, mapping.Close())

	t.Run("ends with its client", func(t *testing.T) {
		other := gpuClient(t)
		mapping, err := other.MapDMA(memory)
		require.NoError(t, err)
		require.NoError(t, other.Close())
		require.NoError(t, mapping.Close())
		_, err = other.MapDMA(memory)
		requireCode(t, err, pjrt.FailedPrecondition, "closed")
	})
	t.Run("ends when forgotten", func(t *testing.T) {
		_, err := client.MapDMA(memory)
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			runtime.GC()
			_, err := client.MapDMA(memory)
			return err == nil
		}, testenv.Patience(t), time.Millisecond)
	})
}

func TestStreamsOrderAnotherLibrarysWork(t *testing.T) {
	client := gpuClient(t)
	device := client.AddressableDevices()[0]
	handle, err := device.ExternalReadyStream()
	require.NoError(t, err)
	stream, err := cuda.StreamOf(handle)
	require.NoError(t, err)
	addressOf := func(values ...float32) (*pjrt.Buffer, unsafe.Pointer) {
		b, err := pjrt.FromSlice(device, values, len(values))
		require.NoError(t, err)
		reference, err := b.ExternalReference(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, reference.Close()) })
		pointer, err := reference.Pointer()
		require.NoError(t, err)
		return b, pointer
	}
	source, from := addressOf(5, 6, 7, 8)
	_, to := addressOf(0, 0, 0, 0)

	waits := counting("cuStreamWaitEvent")
	require.NoError(t, source.WaitOnStream(t.Context(), handle))
	require.True(t, waits() > 0 || !mockcuda.Active())
	require.NoError(t, stream.Copy(to, from, 16))
	view, err := pjrt.NewBufferView(device, pjrt.ForeignMemory{Pointer: to, Size: 16, Stream: handle}, source.Shape())
	require.NoError(t, err)
	got, err := pjrt.ToSlice[float32](t.Context(), view)
	require.NoError(t, err)
	require.Equal(t, []float32{5, 6, 7, 8}, got)

	require.NoError(t, view.Close())
	requireCode(t, view.WaitOnStream(t.Context(), handle), pjrt.FailedPrecondition, "closed")
	_, err = (*pjrt.Device)(nil).ExternalReadyStream()
	requireCode(t, err, pjrt.InvalidArgument, "nil")
}

func TestCompileForATopologyThenRun(t *testing.T) {
	client := gpuClient(t)
	own, err := client.Topology()
	require.NoError(t, err)
	require.Contains(t, own.Attributes(), "target_config")
	data, err := own.Serialize()
	require.NoError(t, err)
	_, err = client.Deserialize(t.Context(), data)
	requireCode(t, err, pjrt.InvalidArgument, "is a topology")
	topology, err := client.Plugin().DeserializeTopology(data)
	require.NoError(t, err)
	defer topology.Close()
	require.Len(t, topology.Devices(), len(client.Devices()))

	require.NoError(t, xlaffi.Register(topology, affine, deviceCopy))
	compiled, err := topology.Compile(t.Context(), []byte(calling("device_copy", tripled)))
	require.NoError(t, err)
	defer compiled.Close()
	data, err = compiled.Serialize()
	require.NoError(t, err)
	exe, err := client.Deserialize(t.Context(), data)
	require.NoError(t, err)
	requireResult(t, []float32{8, 11, 14, 17}, exe, offset.With(5))
}

// docs/accelerators.md quotes this function.
func profile(plugin *pjrt.Plugin, dir string, work func(), opts ...pjrt.ProfilerOption) error {
	profiler, err := plugin.StartProfiler(opts...)
	if err != nil {
		return err
	}
	defer profiler.Close()
	work()
	xspace, err := profiler.Collect()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "run.xplane.pb"), xspace, 0o644)
}

func TestProfileOfARun(t *testing.T) {
	client, dir := gpuClient(t), t.TempDir()
	exe := compile(t, client, calling(tripled))
	require.NoError(t, profile(client.Plugin(), dir, func() { requireResult(t, []float32{3, 6, 9, 12}, exe) }, pjrt.TraceDevices(!mockcuda.Active())))
	xspace, err := os.ReadFile(filepath.Join(dir, "run.xplane.pb"))
	require.NoError(t, err)
	require.Contains(t, planeNames(t, xspace), "/host:CPU")
	t.Run("has the device", func(t *testing.T) {
		if mockcuda.Active() {
			t.Skip("the mock has no CUPTI, through which XLA traces a device")
		}
		require.Contains(t, planeNames(t, xspace), "/device:GPU:0")
	})
}
