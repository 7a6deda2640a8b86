package dlpack_test

import (
	"errors"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/dlpack"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func versioned(tensor unsafe.Pointer) *abi.DLManagedTensorVersioned {
	return (*abi.DLManagedTensorVersioned)(tensor)
}

func callDeleter(deleter uintptr, tensor unsafe.Pointer) { cshim.CallDeleter(deleter, uintptr(tensor)) }

// withResult gives use a column-major result, and checks that no loan is left afterwards.
func withResult(t *testing.T, device *xlaffitest.Device, shape pjrt.Shape, use func(xlaffi.Call, xlaffi.AnyBuffer)) {
	t.Helper()
	h := xlaffi.Define("use", func(c xlaffi.Call, p struct {
		Y xlaffi.AnyResult `xla:"layout=colmajor"`
	}) error {
		use(c, p.Y.AnyBuffer)
		return nil
	}, xlaffi.DeviceMemory())
	_, err := xlaffitest.Run(t.Context(), h, xlaffitest.Config{Results: []pjrt.Shape{shape}, Device: device, DeviceOrdinal: 2})
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		if cshim.Loans() > 0 {
			runtime.GC()
		}
		return cshim.Loans() == 0
	}, testenv.Patience(t), time.Millisecond)
}

func mustExport(t *testing.T, c xlaffi.Call, b xlaffi.AnyBuffer, options dlpack.Options) *dlpack.Tensor {
	tensor, err := dlpack.Export(c, b, options)
	require.NoError(t, err)
	return tensor
}

var matrix = pjrt.NewShape(dtype.F32, 2, 3)

func TestBothFormsDescribeTheBuffer(t *testing.T) {
	withResult(t, nil, matrix, func(c xlaffi.Call, b xlaffi.AnyBuffer) {
		current, legacy := mustExport(t, c, b, dlpack.Options{}), mustExport(t, c, b, dlpack.Options{Legacy: true})
		v, l := versioned(current.Pointer()), (*abi.DLManagedTensor)(legacy.Pointer())
		assert.Equal(t, []any{uint32(1), uint32(1), uint64(0)}, []any{v.Major, v.Minor, v.Flags})
		for _, tensor := range []abi.DLTensor{v.Tensor, l.Tensor} {
			assert.Equal(t, []int{2, 3}, unsafe.Slice(tensor.Shape, 2))
			assert.Equal(t, []int{1, 2}, unsafe.Slice(tensor.Strides, 2))
			tensor.Shape, tensor.Strides = nil, nil
			assert.Equal(t, abi.DLTensor{Data: uintptr(b.Pointer()), DeviceType: 1, Rank: 2, Code: 2, Bits: 32, Lanes: 1}, tensor)
		}
		callDeleter(v.Deleter, current.Pointer())
		callDeleter(l.Deleter, legacy.Pointer())
		assert.NoError(t, errors.Join(current.Close(), legacy.Close()))
	})
}

func TestEveryElementTypeHasACodeOfItsOwn(t *testing.T) {
	seen := map[[2]uint8]dtype.Type{}
	for _, element := range dtype.All() {
		if element == dtype.Token {
			continue
		}
		withResult(t, nil, pjrt.NewShape(element), func(c xlaffi.Call, b xlaffi.AnyBuffer) {
			tensor := mustExport(t, c, b, dlpack.Options{})
			described := versioned(tensor.Pointer()).Tensor
			seen[[2]uint8{described.Code, described.Bits}] = element
			tensor.Reclaim()
			assert.NoError(t, tensor.Close())
		})
	}
	assert.Len(t, seen, len(dtype.All())-1)
	assert.Equal(t, []dtype.Type{dtype.BF16, dtype.S4, dtype.F8E4M3FN}, []dtype.Type{seen[[2]uint8{4, 16}], seen[[2]uint8{0, 4}], seen[[2]uint8{10, 8}]})
}

func TestLoansEndInAnyOrder(t *testing.T) {
	var kept xlaffi.AnyBuffer
	withResult(t, nil, matrix, func(c xlaffi.Call, b xlaffi.AnyBuffer) {
		kept = b
		assert.NoError(t, mustExport(t, c, b, dlpack.Options{}).Close(), "never lent")

		held := mustExport(t, c, b, dlpack.Options{})
		pointer := held.Pointer()
		assert.ErrorContains(t, held.Close(), "the consumer still holds the f32[2,3]")
		assert.NoError(t, held.Close())
		assert.Zero(t, uintptr(held.Pointer()))
		held.Reclaim()
		assert.Equal(t, 1, cshim.Loans())
		callDeleter(versioned(pointer).Deleter, pointer)

		mustExport(t, c, b, dlpack.Options{}) // Forgotten.
	})
	_, err := dlpack.Export(xlaffi.Call{}, kept, dlpack.Options{})
	require.ErrorContains(t, err, "used after its call returned")
	assert.NoError(t, (*dlpack.Tensor)(nil).Close())
}

func TestDeviceMemory(t *testing.T) {
	withResult(t, &xlaffitest.Device{}, matrix, func(c xlaffi.Call, b xlaffi.AnyBuffer) {
		_, err := dlpack.Export(c, b, dlpack.Options{})
		assert.ErrorContains(t, err, "set Options.DeviceType")
		tensor := mustExport(t, c, b, dlpack.Options{DeviceType: dlpack.ROCm})
		described := versioned(tensor.Pointer()).Tensor
		assert.Equal(t, []int32{10, 2}, []int32{described.DeviceType, described.DeviceID})
		tensor.Reclaim()
		assert.NoError(t, tensor.Close())

		array, err := dlpack.DescribeCUDA(c, b)
		stream, errStream := c.Stream()
		assert.NoError(t, errors.Join(err, errStream))
		want := dlpack.CUDAArray{Shape: []int{2, 3}, TypeStr: "<f4", Data: uintptr(b.Pointer()), Strides: []int{4, 8}, Stream: stream, Version: 3}
		assert.Equal(t, want, array)
	})
}

func TestCUDATypes(t *testing.T) {
	for element, want := range map[dtype.Type]string{
		dtype.Pred: "|b1", dtype.S8: "|i1", dtype.U64: "<u8", dtype.F16: "<f2", dtype.C128: "<c16", dtype.BF16: "", dtype.S4: "", dtype.F8E5M2: "",
	} {
		withResult(t, &xlaffitest.Device{}, pjrt.NewShape(element, 0), func(c xlaffi.Call, b xlaffi.AnyBuffer) {
			array, err := dlpack.DescribeCUDA(c, b)
			assert.Equal(t, want == "", errors.Is(err, errors.ErrUnsupported))
			assert.Equal(t, want, array.TypeStr)
			assert.Zero(t, array.Data)
		})
	}
	withResult(t, nil, matrix, func(c xlaffi.Call, b xlaffi.AnyBuffer) {
		_, err := dlpack.DescribeCUDA(c, b)
		assert.ErrorContains(t, err, "is in host memory")
	})
}
