package main

import (
	"math"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

type powerParams[T float32 | float64] struct {
	X xlaffi.Arg[T]
	N xlaffi.Arg[int32]
	Y xlaffi.Result[T]
}

func power[T float32 | float64]() *xlaffi.Handler {
	return xlaffi.Define("power", func(_ xlaffi.Call, p powerParams[T]) error {
		for i := range p.Y.Batch().Len() {
			p.Y.At(i)[0] = T(math.Pow(float64(p.X.At(i)[0]), float64(p.N.At(i)[0])))
		}
		return nil
	}, xlaffi.Signature("(),()->()"))
}

type successorParams struct {
	N    xlaffi.Arg[int32]
	Next xlaffi.Result[int32]
}

func successor(_ xlaffi.Call, p successorParams) error {
	for i, n := range p.N.Data() {
		p.Next.Data()[i] = n + 1
	}
	return nil
}

type pickParams struct {
	Index xlaffi.Arg[int32]
	Table xlaffi.Arg[float32] `xla:"nograd"`
	Value xlaffi.Result[float32]
}

// pick notes the size of its batch, and fails for an index that is out of range.
func pick(_ xlaffi.Call, p pickParams) error {
	note(float32(p.Value.Len()))
	for i := range p.Value.Batch().Len() {
		index, table := int(p.Index.At(i)[0]), p.Table.At(i)
		if index < 0 || index >= len(table) {
			return pjrt.Errorf(pjrt.OutOfRange, "the table has no element %d", index)
		}
		p.Value.At(i)[0] = table[index]
	}
	return nil
}

var successorHandler = xlaffi.Define("successor", successor, xlaffi.Signature("()->()"))

func init() {
	export.Handlers(
		xlaffi.Overload(power[float32](), power[float64]()),
		successorHandler,
		xlaffi.Define("pick", pick, xlaffi.Signature("(),(m)->()")),
	)
}
