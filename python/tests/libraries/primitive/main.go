// Command primitive is the library of the Python tests for signatures, derivative rules, ordered effects,
// objects and cancellation.
package main

import (
	"sync"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

// journal holds what handlers have noted since it was last read, in order.
var journal struct {
	sync.Mutex
	entries []float32
}

func note(entry float32) {
	journal.Lock()
	defer journal.Unlock()
	journal.entries = append(journal.entries, entry)
}

type journalParams struct {
	Count   xlaffi.Result[int32]
	Entries xlaffi.Result[float32]
}

func journalShapes(journalParams) ([]pjrt.Shape, error) {
	return []pjrt.Shape{pjrt.NewShape(dtype.S32), pjrt.NewShape(dtype.F32, 256)}, nil
}

func takeJournal(_ xlaffi.Call, p journalParams) error {
	journal.Lock()
	defer journal.Unlock()
	p.Count.Data()[0] = int32(copy(p.Entries.Data(), journal.entries))
	journal.entries = nil
	return nil
}

// numbers is the params of an element-wise handler with any number of f32 operands and results.
type numbers struct {
	In  []xlaffi.AnyArg
	Out []xlaffi.AnyResult
}

// each calls fn with the elements of each member of the batch.
func (p numbers) each(fn func(in []float32) []float32) error {
	in := make([]float32, len(p.In))
	for i := range p.Out[0].Batch().Len() {
		for j, operand := range p.In {
			data, err := xlaffi.View[float32](operand.AnyBuffer)
			if err != nil {
				return err
			}
			in[j] = data[operand.BatchOffset(i)]
		}
		for j, v := range fn(in) {
			data, err := xlaffi.View[float32](p.Out[j].AnyBuffer)
			if err != nil {
				return err
			}
			data[i] = v
		}
	}
	return nil
}

func elementwise(name, signature string, fn func(in []float32) []float32, opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define(name, func(_ xlaffi.Call, p numbers) error { return p.each(fn) },
		append(opts, xlaffi.Signature(signature))...)
}

func init() {
	export.Handlers(xlaffi.Define("take_journal", takeJournal, xlaffi.SideEffects(), xlaffi.ResultShapes(journalShapes)))
}
