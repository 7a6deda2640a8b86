package pjrt_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

// everyRead tries each way of getting at the contents of an f32[2].
func everyRead(ctx context.Context, b *pjrt.Buffer, client *pjrt.Client) []error {
	event, asyncErr := b.ToHostAsync(ctx, alignedFloats(0, 0).HostArray)
	if asyncErr == nil {
		asyncErr = event.Wait(context.Background())
	}
	return []error{
		asyncErr,
		errorOf(pjrt.ToSlice[float32](ctx, b)),
		pjrt.CopyToSlice(ctx, b, make([]float32, 2)),
		pjrt.Borrow(ctx, b, func([]float32) error { return nil }),
		errorOf(b.ToHost(ctx)),
		b.CopyRawToHost(ctx, nil, 0),
		errorOf(b.UnpaddedDims(ctx)),
		errorOf(b.ExternalReference(ctx)),
		errorOf(b.CopyTo(ctx, client)),
	}
}

func assertEveryFormHolds(t *testing.T, b *pjrt.Buffer, dims []int, want ...float32) {
	t.Helper()
	assertHolds(t, b, want...)
	into := make([]float32, len(want))
	require.NoError(t, pjrt.CopyToSlice(t.Context(), b, into))
	assert.True(t, slices.Equal(want, into))
	assert.Equal(t, io.EOF, pjrt.Borrow(t.Context(), b, func(values []float32) error {
		assert.True(t, slices.Equal(want, values))
		return io.EOF
	}))
	async := sure(pjrt.NewHostArray(dtype.F32, dims...))
	require.NoError(t, sure(b.ToHostAsync(t.Context(), async)).Wait(t.Context()))
	for _, array := range []*pjrt.HostArray{sure(b.ToHost(t.Context())), async} {
		assert.Equal(t, dims, array.Dims())
		assert.True(t, slices.Equal(want, sure(pjrt.ArrayAs[float32](array)).Data()))
		assert.True(t, len(want) == 0 || uintptr(unsafe.Pointer(&array.Bytes()[0]))%64 == 0)
	}
	assert.Equal(t, dims, sure(b.UnpaddedDims(t.Context())))
}

func TestDownloadsOfEverySize(t *testing.T) {
	byBothRoutes(t, func(t *testing.T, client *pjrt.Client) {
		for _, n := range []int{0, 1, 1023, 1024, 16383, 16384, 100_001} {
			values := make([]float32, n)
			for i := range values {
				values[i] = float32(i + 1)
			}
			b := sure(pjrt.FromSlice(client, values, n))
			assertEveryFormHolds(t, b, []int{n}, values...)
			assert.Empty(t, sure(b.DynamicDims()))
		}
	})
}

func TestAColumnMajorResultDownloadsInLogicalOrder(t *testing.T) {
	byBothRoutes(t, func(t *testing.T, client *pjrt.Client) {
		b := runText(t, client, `
func.func @main(%x: tensor<2x3xf32>) -> (tensor<2x3xf32> {mhlo.layout_mode = "{0,1}"}) {
  return %x : tensor<2x3xf32>
}`, sure(pjrt.FromSlice(client, []float32{1, 2, 3, 4, 5, 6}, 2, 3)))[0]
		require.Equal(t, "{0,1}", b.Layout().String())
		assertEveryFormHolds(t, b, []int{2, 3}, 1, 2, 3, 4, 5, 6)
		assertHolds[float32](t, sure(b.CopyTo(t.Context(), client.Devices()[1])), 1, 2, 3, 4, 5, 6)
		assertHolds[float32](t, sure(b.CopyTo(t.Context(), openCPU(t))), 1, 2, 3, 4, 5, 6)
	})
}

// firstColumns returns a function that gives the first n columns of [[1 2 3 4] [5 6 7 8]].
func firstColumns(t *testing.T, client *pjrt.Client, elem string) func(n int32) *pjrt.Buffer {
	exe := sure(client.Compile(t.Context(), fmt.Appendf(nil, `
func.func @main(%%n: tensor<i32>) -> tensor<2x?x%[1]s, #stablehlo.bounds<?, 4>> {
  %%c = stablehlo.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %%x = stablehlo.convert %%c : (tensor<2x4xi32>) -> tensor<2x4x%[1]s>
  %%y = stablehlo.set_dimension_size %%x, %%n, dim = 1 : (tensor<2x4x%[1]s>, tensor<i32>) -> tensor<2x?x%[1]s, #stablehlo.bounds<?, 4>>
  return %%y : tensor<2x?x%[1]s, #stablehlo.bounds<?, 4>>
}`, elem)))
	return func(n int32) *pjrt.Buffer {
		return sure(exe.Run(t.Context(), []*pjrt.Buffer{sure(pjrt.FromSlice(client, []int32{n}))}))[0]
	}
}

func TestDynamicDimensions(t *testing.T) {
	byBothRoutes(t, func(t *testing.T, client *pjrt.Client) {
		columns := firstColumns(t, client, "f32")
		b := columns(3)
		assert.Equal(t, "f32[2,4]", b.String())
		assert.Equal(t, []int{1}, sure(b.DynamicDims()))
		assertEveryFormHolds(t, b, []int{2, 3}, 1, 2, 3, 5, 6, 7)
		assertEveryFormHolds(t, sure(b.CopyTo(t.Context(), client.Devices()[1])), []int{2, 3}, 1, 2, 3, 5, 6, 7)
		assertEveryFormHolds(t, columns(0), []int{2, 0})
		assertHolds(t, firstColumns(t, client, "i4")(1), dtype.FromInt[dtype.Int4](1), dtype.FromInt[dtype.Int4](5))
		event := sure(b.ToHostAsync(t.Context(), sure(pjrt.NewHostArray(dtype.F32, 2, 4))))
		assertRefused(t, event.Wait(t.Context()), pjrt.InvalidArgument, "the buffer is f32[2,3], and the host array is f32[2,4]")
	})
}

// A program that sets such a size also writes past its buffer, so the test changes the size that a sound
// program stored. XLA keeps the sizes after the elements.
func TestADynamicDimensionPastItsBound(t *testing.T) {
	b := firstColumns(t, openCPU(t), "f32")(3)
	defer b.Close()
	sizes := (*[2]int32)(unsafe.Add(sure(b.Address()), 2*4*4))
	require.Equal(t, [2]int32{2, 3}, *sizes)
	sizes[1] = 5
	assertRefused(t, errorOf(b.ToHost(t.Context())), pjrt.OutOfRange, "outside its bound")
}

func TestRawRanges(t *testing.T) {
	byBothRoutes(t, func(t *testing.T, client *pjrt.Client) {
		b, got := sure(pjrt.FromSlice(client, []uint8{1, 2, 3, 4}, 4)), make([]byte, 2)
		require.NoError(t, b.CopyRawToHost(t.Context(), got, 2))
		assert.Equal(t, []byte{3, 4}, got)
		require.NoError(t, b.CopyRawToHost(t.Context(), nil, 4))
		for _, offset := range []int{-1, 3, math.MaxInt} {
			assertRefused(t, b.CopyRawToHost(t.Context(), got, offset), pjrt.OutOfRange, "the 4 bytes of u8[4]")
		}
	})
}

func TestReadsThatAreRefused(t *testing.T) {
	client := openCPU(t)
	b := sure(pjrt.FromSlice(client, []float32{1, 2}, 2))
	assertRefused(t, errorOf(pjrt.ToSlice[int32](t.Context(), b)), pjrt.InvalidArgument, "the buffer is f32[2], not s32")
	assertRefused(t, pjrt.CopyToSlice(t.Context(), b, make([]float32, 3)), pjrt.InvalidArgument, "the slice has 3")
	assertRefused(t, errorOf(b.ToHostAsync(t.Context(), alignedFloats(1).HostArray)), pjrt.InvalidArgument, "the host array is f32[1]")
	assertRefused(t, pjrt.Borrow[float32](t.Context(), b, nil), pjrt.InvalidArgument, "nil")

	check := func(ctx context.Context, b *pjrt.Buffer, code pjrt.Code, want string) {
		t.Helper()
		for _, err := range everyRead(ctx, b, openCPU(t)) {
			assertRefused(t, err, code, want)
		}
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	check(canceled, b, pjrt.Canceled, "canceled")
	check(nil, b, pjrt.InvalidArgument, "the context is nil")
	check(t.Context(), nil, pjrt.InvalidArgument, "the buffer is nil")
	check(t.Context(), &pjrt.Buffer{}, pjrt.InvalidArgument, "the buffer is nil")
	check(t.Context(), runText(t, client, `func.func @main() -> !stablehlo.token {
  %t = stablehlo.after_all : !stablehlo.token
  return %t : !stablehlo.token
}`)[0], pjrt.InvalidArgument, "token")

	other := sure(pjrt.FromSlice(client, []float32{1, 2}, 2))
	require.NoError(t, errors.Join(b.Close(), b.Close()))
	check(t.Context(), b, pjrt.FailedPrecondition, "the buffer is closed")
	for _, err := range []error{b.Ready().Err(), errorOf(b.Memory()), errorOf(b.DeviceSize()), errorOf(b.DynamicDims())} {
		assertRefused(t, err, pjrt.FailedPrecondition, "the buffer is closed")
	}
	require.NoError(t, client.Close())
	check(t.Context(), other, pjrt.FailedPrecondition, "the client is closed")
	assertRefused(t, errorOf(pjrt.FromSlice(client, []float32{1})), pjrt.FailedPrecondition, "the client is closed")
	assertRefused(t, (&pjrt.Event{}).Wait(t.Context()), pjrt.InvalidArgument, "the event is nil")
}

func TestAnExternalReferenceOutlastsCloseAndDonation(t *testing.T) {
	client := openCPU(t)
	b := sure(pjrt.FromSlice(client, []float32{1, 2}, 2))
	reference := sure(b.ExternalReference(t.Context()))
	assert.True(t, reference.IsHostMemory())
	assert.Equal(t, 8, reference.Size())
	assertHolds[float32](t, sure(doubling(t, client, 2).Run(t.Context(), []*pjrt.Buffer{b}, pjrt.Donate(0)))[0], 2, 4)
	require.NoError(t, b.Close())
	assert.Equal(t, [2]float32{1, 2}, *(*[2]float32)(sure(reference.Pointer())))
	require.NoError(t, errors.Join(reference.Close(), reference.Close()))
	assertRefused(t, errorOf(reference.Pointer()), pjrt.FailedPrecondition, "closed")
}

func TestBorrowedMemoryOutlastsEveryClose(t *testing.T) {
	client := openCPU(t)
	b := sure(pjrt.FromSlice(client, slices.Repeat([]float32{3}, 1<<18), 1<<18))
	require.NoError(t, pjrt.Borrow(t.Context(), b, func(values []float32) error {
		require.NoError(t, errors.Join(b.Close(), client.Close()))
		assert.Equal(t, float32(3), slices.Min(values))
		return nil
	}))
	assert.Zero(t, client.LiveObjects())
}

func TestReadersRaceADonation(t *testing.T) {
	const n = 4096
	client := openCPU(t)
	exe, ones := doubling(t, client, n), slices.Repeat([]float32{1}, n)
	for range 300 {
		b := sure(pjrt.FromSlice(client, ones, n))
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() {
				if reference, err := b.ExternalReference(t.Context()); err == nil {
					assert.NoError(t, reference.Close())
				}
				values, err := pjrt.ToSlice[float32](t.Context(), b)
				assert.True(t, slices.Equal(values, ones) || pjrt.CodeOf(err) == pjrt.FailedPrecondition, err)
			})
		}
		group.Go(func() { assert.NoError(t, sure(exe.Run(t.Context(), []*pjrt.Buffer{b}, pjrt.Donate(0)))[0].Close()) })
		group.Wait()
	}
	assert.Equal(t, 2, client.LiveObjects())
	runtime.KeepAlive(exe)
}

func TestClosingTheClientWithTransfersUnderWay(t *testing.T) {
	array := sure(pjrt.NewHostArray(dtype.F32, 1<<20))
	for range 10 {
		client := openCPU(t)
		b, copied, err := pjrt.FromHostAsync(client, array, pjrt.ImmutableUntilTransferCompletes)
		require.NoError(t, err)
		shared, released, err := pjrt.FromHostAsync(client, array, pjrt.ImmutableZeroCopy)
		require.NoError(t, err)
		_, pending, err := pjrt.NewTransferManager(client, array.Shape())
		require.NoError(t, err)
		sure(shared.ExternalReference(t.Context()))
		events := []*pjrt.Event{
			copied, released, pending[0].Ready(), sure(shared.CopyTo(t.Context(), client.Devices()[1])).Ready(),
			sure(b.ToHostAsync(t.Context(), sure(array.Clone()))), sure(pending[0].ToHostAsync(t.Context(), sure(array.Clone()))),
		}
		require.NoError(t, client.Close())
		for _, event := range events {
			assertHappens(t, event.Done())
		}
		assert.Eventually(t, func() bool { return client.LiveObjects() == 0 }, testenv.Patience(t), time.Millisecond)
	}
}
