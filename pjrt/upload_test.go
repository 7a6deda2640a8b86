package pjrt_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

func TestUploadsGoWhereTheyArePlaced(t *testing.T) {
	client := openCPU(t)
	device := client.Devices()[2]
	pinned := sure(device.MemoryOfKind("pinned_host"))
	for dst, want := range map[pjrt.Placement]*pjrt.Memory{client: client.Devices()[0].DefaultMemory(), device: device.DefaultMemory(), pinned: pinned} {
		source := sure(pjrt.FromSlice(client.Devices()[1], []int32{7}))
		for _, b := range []*pjrt.Buffer{
			sure(pjrt.FromSlice(dst, []int32{7})),
			sure(pjrt.FromHost(dst, pjrt.Scalar[int32](7).HostArray)),
			sure(source.CopyTo(t.Context(), dst)),
			sure(sure(pjrt.FromSlice(openCPU(t), []int32{7})).CopyTo(t.Context(), dst)),
		} {
			require.NoError(t, source.Close())
			require.NoError(t, b.Ready().Wait(t.Context()))
			assert.Same(t, want, sure(b.Memory()))
			assert.Same(t, want.Devices()[0], b.Device())
			assertHolds[int32](t, b, 7)
		}
		assert.Same(t, want, sure(sure(pjrt.NewUninitializedBuffer(dst, pjrt.NewShape(dtype.F32, 3))).Memory()))
	}
}

func TestAnyStridesAndAnyDeviceLayout(t *testing.T) {
	requireAnyStrides(t, true, dtype.Pred, dtype.U8, dtype.BF16, dtype.F32, dtype.F64, dtype.C128)
	requireAnyStrides(t, false, dtype.S2, dtype.S4)
}

func TestPinnedPluginReordersPackedElements(t *testing.T) {
	testenv.NeedPinnedPlugin(t)
	requireAnyStrides(t, true, dtype.S2, dtype.S4)
}

// requireAnyStrides uploads random views. Half of them state a layout, which is row-major unless reorder is set.
func requireAnyStrides(t *testing.T, reorder bool, types ...dtype.Type) {
	client, random := openCPU(t), rand.New(rand.NewPCG(3, 4))
	for _, elem := range types {
		memory := randomArray(random, elem, 1<<18)
		for range 150 {
			rank, step := random.IntN(4), elem.Size()
			dims, strides := make([]int, rank), make([]int, rank)
			for _, d := range random.Perm(rank) {
				dims[d] = []int{0, 1, 2, 3, 5, 8, 16, 19}[random.IntN(8)]
				strides[d] = []int{step, step, step, -step, 2 * step, 0, step + 1}[random.IntN(7)]
				step *= max(dims[d], 1)
			}
			view := sure(memory.WithStrides(len(memory.Bytes())/2, dims, strides))
			layout, opts := pjrt.RowMajor(rank), []pjrt.BufferOption{}
			if random.IntN(2) == 0 {
				if reorder {
					layout.MinorToMajor = random.Perm(rank)
				}
				opts = append(opts, pjrt.DeviceLayout(layout))
			}
			b := sure(pjrt.FromHost(client, view, opts...))
			copied := sure(b.CopyTo(t.Context(), client.Devices()[1]))
			require.True(t, layout.Equal(b.Layout()))
			for _, b := range []*pjrt.Buffer{b, copied} {
				require.Equal(t, sure(view.Clone()).Bytes(), sure(b.ToHost(t.Context())).Bytes(), "%v, strides %v, layout %v", view, strides, layout)
				require.NoError(t, b.Close())
			}
		}
	}
}

func TestAColumnMajorParameterCanBeFed(t *testing.T) {
	client := openCPU(t)
	array := sure(pjrt.ArrayOf([]uint8{1, 2, 3, 4, 5, 6}, 2, 3))
	b := sure(pjrt.FromHost(client, array.HostArray, pjrt.DeviceLayout(pjrt.ColumnMajor(2))))
	raw := make([]byte, 6)
	require.NoError(t, b.CopyRawToHost(t.Context(), raw, 0))
	assert.Equal(t, []byte{1, 4, 2, 5, 3, 6}, raw)
	assertHolds[uint8](t, runText(t, client, `
func.func @main(%x: tensor<2x3xui8> {mhlo.layout_mode = "{0,1}"}) -> tensor<6xui8> {
  %y = stablehlo.reshape %x : (tensor<2x3xui8>) -> tensor<6xui8>
  return %y : tensor<6xui8>
}`, b)[0], 1, 2, 3, 4, 5, 6)

	blank, err := pjrt.NewUninitializedBuffer(client, array.Shape(), pjrt.DeviceLayout(pjrt.ColumnMajor(2)))
	require.NoError(t, err)
	assert.Equal(t, "{0,1}", blank.Layout().String())
}

func TestALayoutIsNeverIgnored(t *testing.T) {
	client, array := openCPU(t), sure(pjrt.NewHostArray(dtype.F32, 2, 3))
	upload := func(text string) error {
		return errorOf(pjrt.FromHost(client, array, pjrt.DeviceLayout(sure(pjrt.ParseLayout(text)))))
	}
	assertRefused(t, upload("{0}"), pjrt.InvalidArgument, "dimensions 0 to 1")
	assertRefused(t, upload("{1,0:E(4)}"), pjrt.InvalidArgument, "32 bits")
	assertRefused(t, upload("{1,0:S(1)}"), pjrt.InvalidArgument, "Memory")
	assertRefused(t, upload("{1,0:T(8,128)}"), pjrt.Unimplemented, "no buffers with the layout")
	assertRefused(t, upload("strides(4,8)"), pjrt.Unimplemented, "no buffers with the layout")
}

func TestCopyingSemantics(t *testing.T) {
	client := openCPU(t)
	for _, semantics := range []pjrt.HostBufferSemantics{pjrt.ImmutableOnlyDuringCall, pjrt.ImmutableUntilTransferCompletes} {
		array := alignedFloats(slices.Repeat([]float32{1.5}, 1<<20)...)
		b, released, err := pjrt.FromHostAsync(client, array.HostArray, semantics)
		require.NoError(t, err)
		if semantics == pjrt.ImmutableUntilTransferCompletes {
			assertHappens(t, released.Done())
		}
		require.NoError(t, released.Err())
		clear(array.Data())
		assert.False(t, slices.Contains(sure(pjrt.ToSlice[float32](t.Context(), b)), 0))
	}
}

func TestZeroCopyIsReal(t *testing.T) {
	client := openCPU(t)
	exe := doubling(t, client, 2)
	for semantics, hostAfter := range map[pjrt.HostBufferSemantics][]float32{pjrt.ImmutableZeroCopy: {1, 2}, pjrt.MutableZeroCopy: {2, 4}} {
		array := alignedFloats(1, 2)
		b, released, err := pjrt.FromHostAsync(client, array.HostArray, semantics)
		require.NoError(t, err)
		require.NoError(t, pjrt.Borrow(t.Context(), b, func(values []float32) error {
			assert.Same(t, &array.Data()[0], &values[0])
			return nil
		}))
		assertRefused(t, released.Err(), pjrt.Unavailable, "not happened yet")

		result := sure(exe.Run(t.Context(), []*pjrt.Buffer{b}, pjrt.Donate(0)))[0]
		assertHolds[float32](t, result, 2, 4)
		assert.Equal(t, hostAfter, array.Data())
		if semantics == pjrt.MutableZeroCopy {
			assert.False(t, released.IsReady(), "the result lives in the array")
		}
		require.NoError(t, result.Close())
		assertHappens(t, released.Done())
	}
}

func TestZeroCopyKeepsTheArrayForAsLongAsTheBuffer(t *testing.T) {
	client, array := openCPU(t), alignedFloats(1, 2)
	memory := weak.Make(&array.Data()[0])
	b, released, err := pjrt.FromHostAsync(client, array.HostArray, pjrt.ImmutableZeroCopy)
	require.NoError(t, err)
	runtime.GC()
	runtime.GC()
	assert.NotNil(t, memory.Value())
	assertHolds[float32](t, b, 1, 2)
	assert.Eventually(t, func() bool { // The buffer is forgotten, not closed.
		runtime.GC()
		return released.IsReady() && memory.Value() == nil
	}, testenv.Patience(t), time.Millisecond)
}

func TestZeroCopyIsNeverAHiddenCopy(t *testing.T) {
	client, base := openCPU(t), sure(pjrt.NewHostArray(dtype.F32, 4, 4))
	upload := func(array *pjrt.HostArray, semantics pjrt.HostBufferSemantics) error {
		_, _, err := pjrt.FromHostAsync(client, array, semantics)
		return err
	}
	assertRefused(t, upload(sure(base.WithStrides(4, []int{2}, []int{4})), pjrt.ImmutableZeroCopy), pjrt.InvalidArgument, "multiple of 64")
	assertRefused(t, upload(sure(base.WithLayout(pjrt.ColumnMajor(2))), pjrt.MutableZeroCopy), pjrt.InvalidArgument, "row-major")
	assertRefused(t, upload(sure(pjrt.NewHostArray(dtype.S4, 4)), pjrt.MutableZeroCopy), pjrt.InvalidArgument, "packs")
	assertRefused(t, upload(base, 9), pjrt.InvalidArgument, "9 is none of")
	assert.NoError(t, upload(sure(pjrt.NewHostArray(dtype.F32, 0)), pjrt.ImmutableZeroCopy))
}

func TestShapesThatWouldKillThePlugin(t *testing.T) {
	client, memory := openCPU(t), alignedFloats(1)
	for want, shape := range map[string]pjrt.Shape{
		"element type invalid":         {},
		"element type token":           {Type: dtype.Token},
		"element type dtype(13)":       {Type: 13},
		"f32[-1] has a negative":       pjrt.NewShape(dtype.F32, -1),
		"808] has a negative":          pjrt.NewShape(dtype.F32, math.MinInt),
		"4294967296] is too large":     pjrt.NewShape(dtype.F32, 1<<32, 1<<32),
		"c128[1152921504606846976] is": pjrt.NewShape(dtype.C128, 1<<60),
		",0] is too large":             pjrt.NewShape(dtype.F32, 1<<40, 1<<40, 0),
		"65 dimensions":                pjrt.NewShape(dtype.F32, slices.Repeat([]int{1}, 65)...),
	} {
		_, _, managerErr := pjrt.NewTransferManager(client, shape)
		for _, err := range []error{
			managerErr,
			errorOf(pjrt.NewUninitializedBuffer(client, shape)),
			errorOf(pjrt.NewBufferView(client, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&memory.Data()[0]), Size: math.MaxInt}, shape)),
			errorOf(client.DefaultLayout(shape)),
			errorOf(pjrt.NewHostArray(shape.Type, shape.Dims...)),
			errorOf(pjrt.HostArrayOf(shape.Type, nil, shape.Dims...)),
		} {
			assertRefused(t, err, pjrt.InvalidArgument, want)
		}
	}
	assertHolds[float32](t, sure(pjrt.FromSlice(client, []float32{1}, slices.Repeat([]int{1}, pjrt.MaxRank)...)), 1)

	huge := pjrt.NewShape(dtype.F32, 1<<25, 1<<25)
	_, _, err := pjrt.NewTransferManager(client, pjrt.NewShape(dtype.F32), huge)
	assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))
	assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(errorOf(pjrt.NewUninitializedBuffer(client, huge))))
	assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(errorOf(pjrt.FromHost(client, sure(memory.WithStrides(0, huge.Dims, []int{0, 0}))))))
}

func TestMissingPlacementsAndArrays(t *testing.T) {
	for _, dst := range []pjrt.Placement{nil, (*pjrt.Client)(nil), (*pjrt.Device)(nil), (*pjrt.Memory)(nil), &pjrt.Client{}, &pjrt.Device{}, &pjrt.Memory{}} {
		assertRefused(t, errorOf(pjrt.FromSlice(dst, []float32{1})), pjrt.InvalidArgument, "is nil")
	}
	client := openCPU(t)
	assertRefused(t, errorOf(pjrt.FromHost(client, nil)), pjrt.InvalidArgument, "the host array is nil")
	assertRefused(t, errorOf(pjrt.FromHost(client, &pjrt.HostArray{})), pjrt.InvalidArgument, "the host array is nil")
	assertRefused(t, errorOf(pjrt.FromSlice[float32](client, nil, 2)), pjrt.InvalidArgument, "f32[2] has 2 elements, got 0")
	assertHolds[float32](t, sure(pjrt.FromSlice[float32](client, nil, 0)))
}

func TestPredBytesMustBeZeroOrOne(t *testing.T) {
	client, array := openCPU(t), sure(pjrt.NewHostArray(dtype.Pred, 3))
	copy(array.Bytes(), []byte{1, 255, 0})
	manager, _, err := pjrt.NewTransferManager(client, array.Shape())
	require.NoError(t, err)
	for _, err := range []error{
		errorOf(pjrt.FromHost(client, array)),
		errorOf(pjrt.NewBufferView(client, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&array.Bytes()[0]), Size: 3}, array.Shape())),
		errorOf(manager.Write(0, 0, array.Bytes())),
	} {
		assertRefused(t, err, pjrt.InvalidArgument, "element 1 is the byte 255")
	}
	assertHolds(t, sure(pjrt.FromHost(client, sure(array.WithStrides(0, []int{2}, []int{2})))), true, false)
}

func TestViewOfForeignMemory(t *testing.T) {
	client, array := openCPU(t), alignedFloats(1, 2, 3)
	released := make(chan struct{})
	memory := pjrt.ForeignMemory{Pointer: unsafe.Pointer(&array.Data()[0]), Size: 12, Release: func() { close(released) }}
	shape := pjrt.NewShape(dtype.F32, 2)

	misaligned, absent := memory, memory
	misaligned.Pointer, absent.Pointer = unsafe.Add(memory.Pointer, 4), nil
	assertRefused(t, errorOf(pjrt.NewBufferView(client, misaligned, shape)), pjrt.InvalidArgument, "multiple of 64")
	assertRefused(t, errorOf(pjrt.NewBufferView(client, absent, shape)), pjrt.InvalidArgument, "pointer is nil")
	assertRefused(t, errorOf(pjrt.NewBufferView(client, memory, pjrt.NewShape(dtype.F32, 4))), pjrt.InvalidArgument, "takes 16 bytes")
	remote := openCPU(t)
	remote.TreatAsRemote()
	assertRefused(t, errorOf(pjrt.NewBufferView(remote, misaligned, shape)), pjrt.InvalidArgument, "unaligned")

	view := sure(pjrt.NewBufferView(client, memory, shape))
	reference := sure(view.ExternalReference(t.Context()))
	assert.Equal(t, memory.Pointer, sure(reference.Pointer()))
	require.NoError(t, reference.Close())
	assertHolds[float32](t, sure(doubling(t, client, 2).Run(t.Context(), []*pjrt.Buffer{view}, pjrt.Donate(0)))[0], 2, 4)
	assertHappens(t, released)
	assert.Equal(t, []float32{1, 2, 3}, array.Data())

	memory.Release = nil
	assert.NoError(t, sure(pjrt.NewBufferView(client, memory, shape)).Close())
}
