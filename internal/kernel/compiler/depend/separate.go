package depend

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Separate returns a loop that does what the given one does, in strips of at most so many iterations. In a strip, the
// loop independent has each iteration store its own part of each reduction in an array on the stack. Then the parts are
// combined in order. The given loop stays as it is, and shares no statement with the new ones.
func Separate(loop *ir.For, reductions []Reduction, strip int) (whole, independent *ir.For) {
	integer := func(name string) *ir.Var { return &ir.Var{Name: name, T: ir.I64} }
	number, first, end, k := integer("strip"), integer("first"), integer("end"), integer("k")
	independent = new(*loop)
	independent.Lo, independent.Hi, independent.Distance = first, end, nil
	combine := &ir.For{Var: k, Lo: ir.Index(0), Hi: ir.New(ir.Sub, end, first), Bounded: true}

	var arrays, starts, stores []ir.Stmt
	var copier ir.Copier
	for _, r := range reductions {
		parts := &ir.Var{Name: "the parts of " + r.Var.Name, T: r.Var.T, Kind: ir.Array, Extent: ir.Index(strip)}
		own := copier.Define(r.Var)
		arrays = append(arrays, &ir.Declare{Var: parts, Junk: true})
		starts = append(starts, ir.Let(own, ir.Identity(r.Code, r.Var.T)))
		stores = append(stores, &ir.Store{Base: parts, Index: ir.Exactly(ir.Sub, loop.Var, first), Value: own})
		combine.Body = append(combine.Body, r.Combine(&ir.Load{Base: parts, Index: k}))
	}
	body := copier.Body(loop.Body)
	at := 0
	if _, releases := body[0].(*ir.Release); releases { // It stays the first statement.
		at = 1
	}
	independent.Body = slices.Concat(body[:at], starts, body[at:], stores)

	size := ir.Int(ir.U64, int64(strip))
	last := ir.To(ir.U64, ir.New(ir.Sub, ir.New(ir.Sub, loop.Hi, loop.Lo), ir.Index(1)))
	strips := ir.New(ir.Select, ir.New(ir.Lt, loop.Lo, loop.Hi), ir.New(ir.Add, ir.To(ir.I64, ir.New(ir.Div, last, size)), ir.Index(1)), ir.Index(0))
	left := ir.To(ir.I64, ir.New(ir.Min, ir.To(ir.U64, ir.New(ir.Sub, loop.Hi, first)), size))
	whole = &ir.For{Var: number, Lo: ir.Index(0), Hi: strips, Bounded: true, Body: append(arrays,
		ir.Let(first, ir.New(ir.Add, loop.Lo, ir.New(ir.Mul, number, ir.Index(strip)))),
		ir.Let(end, ir.New(ir.Add, first, left)),
		independent, combine,
	)}
	*whole.Line() = *loop.Line()
	return whole, independent
}
