package safetensors

import (
	"encoding/binary"
	"math"

	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// converter returns a function that writes the elements of src to dst in another type, and refuses one that does not
// fit. Files are published with 64-bit tensors that JAX takes as 32-bit ones. For any other pair of types it returns nil.
func converter(from, to dtype.Type) func(dst, src []byte) error {
	switch {
	case from == dtype.F64 && to == dtype.F32:
		return narrowFloats
	case from.IsInteger() && to.IsInteger() && !to.IsSubByte():
		return func(dst, src []byte) error { return convertIntegers(dst, src, to, from) }
	}
	return nil
}

func narrowFloats(dst, src []byte) error {
	for i := range len(src) / 8 {
		wide := math.Float64frombits(binary.LittleEndian.Uint64(src[8*i:]))
		narrow := float32(wide)
		if math.IsInf(float64(narrow), 0) && !math.IsInf(wide, 0) {
			return errMisfit(wide, dtype.F32)
		}
		binary.LittleEndian.PutUint32(dst[4*i:], math.Float32bits(narrow))
	}
	return nil
}

func convertIntegers(dst, src []byte, to, from dtype.Type) error {
	fromSize, toSize := from.Size(), to.Size()
	for i := range len(src) / fromSize {
		var element [8]byte
		copy(element[:fromSize], src[i*fromSize:])
		value := extend(binary.LittleEndian.Uint64(element[:]), from)
		if extend(value, to) != value || int64(value) < 0 && from.IsSigned() != to.IsSigned() {
			if from.IsSigned() {
				return errMisfit(int64(value), to)
			}
			return errMisfit(value, to)
		}
		binary.LittleEndian.PutUint64(element[:], value)
		copy(dst[i*toSize:], element[:toSize])
	}
	return nil
}

// extend returns the integer of that type in the low bits of bits, in 64 bits.
func extend(bits uint64, elem dtype.Type) uint64 {
	spare := 64 - elem.Bits()
	if elem.IsSigned() {
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}

func errMisfit(value any, elem dtype.Type) error {
	return status.Invalidf("it has the value %v, which does not fit the %v that the model was exported for: "+
		"export it with a wider type, which for 64 bits needs jax_enable_x64", value, elem)
}
