package xlaffi

import (
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/status"
)

// EachRow calls fn for each of the n rows of a batch in which package model may have joined the calls of several
// requests. The Call that fn gets has the context and the user data of that row's request.
//
// An error or a panic in fn fails only that request. EachRow leaves out the rows that are padding, and those of a
// request that has failed or whose context has ended. Return its error, which concerns the whole execution.
//
// In any other execution, such as one under JAX, fn gets c for each row, and its first error is EachRow's.
func (c Call) EachRow(n int, fn func(c Call, row int) error) error {
	each := func(c Call, start, end int) error {
		for row := start; row < end; row++ {
			if err := fn(c, row); err != nil {
				return err
			}
		}
		return nil
	}
	switch rows := c.rows(); {
	case !c.active():
		return errCallEnded
	case rows == nil:
		return each(c, 0, n)
	case n != rows.Size:
		return status.Invalidf("xlaffi: EachRow: the batch has %s, got %d", status.Count(rows.Size, "row"), n)
	default:
		return c.eachRequest(rows, each)
	}
}

// EachRequest is [Call.EachRow] for a handler that takes any arrays. It calls fn once for each request, with that
// request's rows of each array, which must have the batch as its first dimension. A scalar operand goes to all.
func (c Call) EachRequest(args []AnyArg, results []AnyResult, fn func(Call, []AnyArg, []AnyResult) error) error {
	if !c.active() {
		return errCallEnded
	}
	rows := c.rows()
	if rows == nil {
		return fn(c, args, results)
	}
	for _, a := range args {
		if err := a.checkRows(rows); err != nil && a.Rank() > 0 {
			return err
		}
	}
	for _, r := range results {
		if err := r.checkRows(rows); err != nil {
			return err
		}
	}
	return c.eachRequest(rows, func(c Call, start, end int) error {
		args, results := slices.Clone(args), slices.Clone(results)
		for i := range args {
			args[i].AnyBuffer = args[i].cut(start, end)
		}
		for i := range results {
			results[i].AnyBuffer = results[i].cut(start, end)
		}
		return fn(c, args, results)
	})
}

func (c Call) rows() *execution.Rows {
	if c.record == nil {
		return nil
	}
	return c.record.Rows
}

func (c Call) eachRequest(rows *execution.Rows, fn func(c Call, start, end int) error) error {
	site, left := c.invocation.site, execution.ErrNoRequests
	for _, r := range rows.Requests {
		if r.Record == nil {
			return fn(c, r.Start, r.End)
		}
		if err := r.Record.Admit(); err != nil {
			r.Record.Fail(err)
			continue
		}
		if c.stage == Execute && site.variants[0].sideEffects {
			r.Affected.Store(true)
		}
		own := c
		own.record = r.Record
		if err := own.serveRows(fn, r.Start, r.End); err != nil {
			_ = site.failure(r.Record, "call", err) // The record keeps it for the request.
		} else {
			left = nil
		}
	}
	return left
}

// serveRows does without execution.Guard, which would move each caller's closure to the heap, in a batch or not.
func (c Call) serveRows(fn func(c Call, start, end int) error, start, end int) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = execution.PanicError(value)
		}
	}()
	return fn(c, start, end)
}

func (b AnyBuffer) checkRows(rows *execution.Rows) error {
	switch d := b.descriptor(); {
	case b.Rank() == 0 || b.Dim(0) != rows.Size || d.layout != nil && d.layout[len(d.layout)-1] != 0:
		return status.Invalidf("%s: expected the batch of %d as the first dimension, and outermost in memory, got %v", d.name, rows.Size, b)
	case len(rows.Requests) > 1 && d.shape.Type.IsSubByte() && d.len/rows.Size*d.shape.Type.Bits()%8 != 0:
		return status.Invalidf("%s: the rows of %v share bytes, so they cannot go to different requests", d.name, b)
	}
	return nil
}

// cut returns a view of some rows of b, or b itself if it is a scalar.
func (b AnyBuffer) cut(start, end int) AnyBuffer {
	if b.Rank() == 0 {
		return b
	}
	d, rowLen := *b.d, b.Len()/b.Dim(0)
	d.shape.Dims = append([]int{end - start}, d.shape.Dims[1:]...)
	d.data, d.len, d.members = unsafe.Add(d.data, d.shape.Type.DeviceSize(start*rowLen)), (end-start)*rowLen, nil
	return AnyBuffer{&d, b.generation}
}
