package pjrt_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

var (
	busyWork = xlaffi.NewType[func(context.Context)]("pjrt_test.BusyWork")
	busy     = xlaffi.Define("busy", func(c xlaffi.Call, _ struct {
		X xlaffi.Arg[float32]
		Y xlaffi.Result[float32]
	}) error {
		work, err := busyWork.Require(c)
		if err == nil {
			work(c.Context())
		}
		return err
	})
)

// newFullRig has as many devices as threads.
func newFullRig(t *testing.T) rig {
	client, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(max(runtime.NumCPU(), 4)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	require.NoError(t, xlaffi.Register(client, busy))
	return rig{client, t}
}

// onEveryThread calls work from a handler on each device, so that whatever needs another of the client's threads hangs.
func (r rig) onEveryThread(work func(context.Context)) {
	const n = 4096 // A smaller program would run on its caller's thread.
	exe := r.compile(fmt.Sprintf(`!t = tensor<%dxf32>
func.func @main(%%x: !t) -> !t {
  %%y = stablehlo.custom_call @busy(%%x) {api_version = 4 : i32} : (!t) -> !t
  %%z = stablehlo.add %%y, %%y : !t
  return %%z : !t
}`, n), pjrt.Replicas(len(r.Devices())))
	var args [][]*pjrt.Buffer
	for _, d := range exe.Devices() {
		args = append(args, []*pjrt.Buffer{bufferOf(r.t, d, make([]float32, n), n)})
	}
	var arrived sync.WaitGroup
	arrived.Add(len(args))
	_, err := exe.RunSharded(r.t.Context(), args, busyWork.With(func(ctx context.Context) {
		arrived.Done()
		arrived.Wait()
		work(ctx)
	}))
	require.NoError(r.t, err)
}

// columns returns the first n columns of a matrix of 3 by 3, each of which holds its index.
func (r rig) columns(element string, n int32) *pjrt.Buffer {
	return r.run(r.compile(fmt.Sprintf(`!s = tensor<3x3x%[1]s>
!d = tensor<3x?x%[1]s, #stablehlo.bounds<?, 3>>
func.func @main(%%n: tensor<i32>) -> !d {
  %%i = stablehlo.iota dim = 1 : tensor<3x3xi32>
  %%x = stablehlo.convert %%i : (tensor<3x3xi32>) -> !s
  %%d = stablehlo.set_dimension_size %%x, %%n, dim = 1 : (!s, tensor<i32>) -> !d
  return %%d : !d
}`, element)), bufferOf(r.t, r.Client, []int32{n}))[0]
}

func TestHandlersReadADynamicBuffer(t *testing.T) {
	r := newFullRig(t)
	for element, want := range map[string]*pjrt.HostArray{
		"f64": sure(pjrt.ArrayOf([]float64{0, 1, 0, 1, 0, 1}, 3, 2)).HostArray,
		"i1":  sure(pjrt.ArrayOf([]bool{false, true, false, true, false, true}, 3, 2)).HostArray,
		"i4":  sure(pjrt.HostArrayOf(dtype.S4, []byte{0, 1, 0, 1, 0, 1}, 3, 2)),
	} {
		b := r.columns(element, 2)
		r.onEveryThread(func(ctx context.Context) {
			assert.Equal(t, []int{3, 2}, sure(b.UnpaddedDims(ctx)), element)
			assert.Equal(t, []int{1}, sure(b.DynamicDims()), element)
			assert.Positive(t, sure(b.DeviceSize()), element)
			assert.NoError(t, b.Ready().Wait(ctx), element)
			assert.NoError(t, b.CopyRawToHost(ctx, make([]byte, 1), 0), element)
			assert.NoError(t, sure(b.ExternalReference(ctx)).Close(), element)

			async := sure(pjrt.NewHostArray(want.Type(), want.Dims()...))
			assert.NoError(t, sure(b.ToHostAsync(ctx, async)).Wait(ctx), element)
			for _, got := range []*pjrt.HostArray{async, sure(b.ToHost(ctx)), sure(sure(b.CopyTo(ctx, r.Devices()[1])).ToHost(ctx))} {
				assert.Equal(t, want.Shape(), got.Shape(), element)
				assert.Equal(t, want.Bytes(), got.Bytes(), element)
			}
		})
	}
}

func TestHandlersUploadEveryKindOfArray(t *testing.T) {
	r := newFullRig(t)
	for _, element := range []dtype.Type{dtype.F32, dtype.Pred, dtype.S4, dtype.U2, dtype.F4E2M1FN} {
		for _, n := range []int{0, 3, 1024} {
			array := sure(pjrt.NewHostArray(element, n, n))
			if n > 0 {
				array.Bytes()[element.Size()] = 1
			}
			for _, src := range []*pjrt.HostArray{array, sure(array.WithLayout(pjrt.ColumnMajor(2)))} {
				want := sure(src.Clone()).Bytes()
				r.onEveryThread(func(ctx context.Context) {
					b := sure(pjrt.FromHost(r.Client, src))
					assert.Equal(t, want, sure(b.ToHost(ctx)).Bytes(), src.Shape())
					assert.NoError(t, b.Close())
				})
			}
		}
	}
}
