package goxla

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/go-xla/types/shapes"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// elements has the types that go-xla can write.
var elements = map[dtypes.DType]dtype.Type{
	dtypes.Bool: dtype.Pred,
	dtypes.Int2: dtype.S2, dtypes.Int4: dtype.S4, dtypes.Int8: dtype.S8, dtypes.Int16: dtype.S16, dtypes.Int32: dtype.S32, dtypes.Int64: dtype.S64,
	dtypes.Uint2: dtype.U2, dtypes.Uint4: dtype.U4, dtypes.Uint8: dtype.U8, dtypes.Uint16: dtype.U16, dtypes.Uint32: dtype.U32, dtypes.Uint64: dtype.U64,
	dtypes.Float16: dtype.F16, dtypes.BFloat16: dtype.BF16, dtypes.Float32: dtype.F32, dtypes.Float64: dtype.F64,
	dtypes.Complex64: dtype.C64, dtypes.Complex128: dtype.C128,
}

func fromBuilder(s shapes.Shape) (pjrt.Shape, error) {
	element, ok := elements[s.DType]
	if !ok || s.IsDynamic() || s.Quantization != nil {
		return pjrt.Shape{}, pjrt.Errorf(pjrt.InvalidArgument, "expected an array of a fixed shape that is not quantized, got %v", s)
	}
	return pjrt.NewShape(element, s.Dimensions...), nil
}

func toBuilder(s pjrt.Shape) (shapes.Shape, error) {
	for theirs, ours := range elements {
		if ours == s.Type {
			return shapes.Make(theirs, s.Dims...), nil
		}
	}
	return shapes.Shape{}, pjrt.Errorf(pjrt.Unimplemented, "go-xla cannot write the type %v", s.Type)
}
