package pjrt_test

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

func pendingPair(t *testing.T, dst pjrt.Placement) (*pjrt.TransferManager, *pjrt.Buffer) {
	manager, buffers, err := pjrt.NewTransferManager(dst, pjrt.NewShape(dtype.F32, 2))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, manager.Close()) })
	return manager, buffers[0]
}

func TestAPieceMayBeOverwrittenOnceWriteReturns(t *testing.T) {
	const pieces, size = 64, 1 << 16
	manager, buffers, err := pjrt.NewTransferManager(openCPU(t), pjrt.NewShape(dtype.U8, pieces*size))
	require.NoError(t, err)
	defer manager.Close()
	var want []byte
	piece := make([]byte, size)
	for i := range pieces {
		for j := range piece {
			piece[j] = byte(i + 1)
		}
		want = append(want, piece...)
		sure(manager.Write(0, i*size, piece))
		clear(piece)
	}
	assert.True(t, slices.Equal(want, contentsOf[byte](t, buffers[0])))
}

func TestPiecesComeInAnyOrder(t *testing.T) {
	client, random := openCPU(t), rand.New(rand.NewPCG(5, 6))
	want := randomArray(random, dtype.F64, 10, 50)
	manager, buffers, err := pjrt.NewTransferManager(client.Devices()[3], want.Shape(), pjrt.NewShape(dtype.S4, 3), pjrt.NewShape(dtype.F32, 0))
	require.NoError(t, err)
	assert.Equal(t, []int{4000, 2, 0}, manager.Sizes())
	assert.Same(t, client.Devices()[3], manager.Device())
	require.NoError(t, manager.AddMetadata("source", "disk"))
	require.NoError(t, manager.AddMetadata("", ""))

	write := func(piece int) {
		assert.NoError(t, sure(manager.Write(0, piece*40, want.Bytes()[piece*40:][:40])).Wait(t.Context()))
	}
	pieces := random.Perm(100)
	var group sync.WaitGroup
	for _, piece := range pieces[1:] {
		group.Go(func() { write(piece) })
	}
	group.Wait()
	assert.False(t, buffers[0].Ready().IsReady())
	write(pieces[0])
	sure(manager.Write(1, 0, []byte{0xf1, 0x02}))
	require.NoError(t, manager.Close())

	assert.Equal(t, want.Bytes(), sure(buffers[0].ToHost(t.Context())).Bytes())
	assert.Equal(t, []byte{1, 0xff, 2}, sure(buffers[1].ToHost(t.Context())).Bytes())
	assertHolds[float32](t, buffers[2])

	empty, none, err := pjrt.NewTransferManager(client)
	require.NoError(t, err)
	assert.Empty(t, none)
	assert.NoError(t, empty.Close())
}

func TestAnExecutionWaitsForTheLastPiece(t *testing.T) {
	client := openCPU(t)
	manager, b := pendingPair(t, client)
	exe := doubling(t, client, 2)

	soon, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, errorOf(exe.Run(soon, []*pjrt.Buffer{b})), context.DeadlineExceeded)
	assert.ErrorIs(t, b.Ready().Wait(soon), context.DeadlineExceeded)

	execution := sure(exe.Start(t.Context(), [][]*pjrt.Buffer{{b}}))
	sure(manager.Write(0, 0, alignedFloats(1, 2).Bytes()))
	assertHolds[float32](t, sure(execution.Wait(t.Context()))[0][0], 2, 4)
}

func TestAFailedTransferReachesItsReaders(t *testing.T) {
	client := openCPU(t)
	manager, b := pendingPair(t, client)
	sure(manager.Write(0, 0, make([]byte, 4)))
	require.NoError(t, manager.Fail(0, io.ErrUnexpectedEOF))
	errs := append(everyRead(t.Context(), b, client), b.Ready().Wait(t.Context()), errorOf(doubling(t, client, 2).Run(t.Context(), []*pjrt.Buffer{b})))
	for _, err := range errs {
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
	assertRefused(t, manager.Fail(0, io.EOF), pjrt.FailedPrecondition, "already")
	assertRefused(t, errorOf(manager.Write(0, 4, make([]byte, 4))), pjrt.FailedPrecondition, "already")
}

func TestAnUnfinishedTransferFails(t *testing.T) {
	client := openCPU(t)
	manager, b := pendingPair(t, client)
	sure(manager.Write(0, 2, make([]byte, 3)))
	require.NoError(t, manager.Close())
	assertRefused(t, errorOf(b.ToHost(t.Context())), pjrt.Aborted, "5 of the 8 bytes of f32[2] unwritten")
	assertRefused(t, errorOf(manager.Write(0, 0, nil)), pjrt.FailedPrecondition, "closed")

	_, forgotten, err := pjrt.NewTransferManager(client, b.Shape())
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return pjrt.CodeOf(forgotten[0].Ready().Err()) == pjrt.Aborted
	}, testenv.Patience(t), time.Millisecond)
}

func TestTransferManagerMisuse(t *testing.T) {
	manager, b := pendingPair(t, openCPU(t))
	data := alignedFloats(1, 2).Bytes()
	for _, index := range []int{-1, 1, 1 << 32} {
		assertRefused(t, errorOf(manager.Write(index, 0, data)), pjrt.OutOfRange, "among 1")
		assertRefused(t, manager.Fail(index, io.EOF), pjrt.OutOfRange, "among 1")
	}
	for _, offset := range []int{-1, 1, math.MaxInt} {
		assertRefused(t, errorOf(manager.Write(0, offset, data)), pjrt.OutOfRange, "its 8 bytes")
	}
	assertRefused(t, manager.Fail(0, nil), pjrt.InvalidArgument, "nil")
	assertRefused(t, errorOf((*pjrt.TransferManager)(nil).Write(0, 0, nil)), pjrt.InvalidArgument, "nil")

	sure(manager.Write(0, 4, data[4:]))
	assertRefused(t, errorOf(manager.Write(0, 1, data[:4])), pjrt.AlreadyExists, "buffer 0 (f32[2]): bytes 4 to 5")
	sure(manager.Write(0, 0, data[:4]))
	assertRefused(t, manager.Fail(0, io.EOF), pjrt.FailedPrecondition, "already")
	assertHolds[float32](t, b, 1, 2)

	manager, b = pendingPair(t, b.Device())
	require.NoError(t, b.Close())
	assert.NoError(t, sure(manager.Write(0, 0, data)).Wait(t.Context()), "a closed buffer can still be written to")
}

func TestTransferManagerWithLayouts(t *testing.T) {
	r, shapes := newRig(t), []pjrt.Shape{pjrt.NewShape(dtype.U8, 2, 3), pjrt.NewShape(dtype.U8, 2, 3)}
	manager, buffers, err := pjrt.NewTransferManagerWithLayouts(r.Client, shapes, []pjrt.Layout{{}, pjrt.ColumnMajor(2)})
	require.NoError(t, err)
	defer manager.Close()
	for i, want := range [][]uint8{{1, 2, 3, 4, 5, 6}, {1, 3, 5, 2, 4, 6}} {
		_, err := manager.Write(i, 0, []byte{1, 2, 3, 4, 5, 6})
		require.NoError(t, err)
		require.Equal(t, want, contentsOf[uint8](t, buffers[i]))
	}
	transpose := r.compile(`func.func @main(%x: tensor<2x3xui8> {mhlo.layout_mode = "{0,1}"}) -> tensor<3x2xui8> {
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xui8>) -> tensor<3x2xui8>
  return %y : tensor<3x2xui8>
}`)
	require.Equal(t, []uint8{1, 2, 3, 4, 5, 6}, contentsOf[uint8](t, r.run(transpose, buffers[1])[0]))

	packed, buffers, err := pjrt.NewTransferManagerWithLayouts(r.Client, []pjrt.Shape{pjrt.NewShape(dtype.U4, 2)}, []pjrt.Layout{pjrt.RowMajor(1)})
	require.NoError(t, err)
	defer packed.Close()
	_, err = packed.Write(0, 0, []byte{0x21})
	require.NoError(t, err)
	require.Equal(t, []dtype.Uint4{dtype.FromInt[dtype.Uint4](1), dtype.FromInt[dtype.Uint4](2)}, contentsOf[dtype.Uint4](t, buffers[0]))

	_, _, err = pjrt.NewTransferManagerWithLayouts(r.Client, shapes, []pjrt.Layout{{}})
	requireFailure(t, err, pjrt.InvalidArgument, "1 layout for 2 shapes")
	_, _, err = pjrt.NewTransferManagerWithLayouts(r.Client, shapes, []pjrt.Layout{{}, pjrt.ColumnMajor(3)})
	requireFailure(t, err, pjrt.InvalidArgument, "shape 1", "must list each")
}
