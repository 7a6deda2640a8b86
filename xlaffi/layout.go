package xlaffi

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Strides returns the distance, in elements, between neighbours along each axis. It never guesses: for
// two or more dimensions, the layout must come from the field's tag or from [AnyBuffer.WithLayout].
func (b AnyBuffer) Strides() ([]int, error) {
	if err := b.checkArray(); err != nil {
		return nil, fmt.Errorf("xlaffi: strides: %w", err)
	}
	layout := b.d.layout
	if b.Rank() < 2 {
		layout = pjrt.RowMajor(b.Rank()).MinorToMajor
	} else if layout == nil {
		return nil, status.Errorf(status.FailedPrecondition,
			`xlaffi: strides: %s: XLA does not tell a handler the layout; add a tag such as xla:"layout=rowmajor", or use WithLayout`, b.d.name)
	}
	strides, stride := make([]int, b.Rank()), 1
	for _, axis := range layout {
		strides[axis], stride = stride, stride*max(b.Dim(axis), 1)
	}
	return strides, nil
}

// WithLayout returns b with a layout that the caller knows from the call site, as a callback does, which
// has no tags. It moves nothing. The layout is an order of axes, and its zero value is row-major.
func (b AnyBuffer) WithLayout(layout pjrt.Layout) (AnyBuffer, error) {
	if err := b.checkArray(); err != nil {
		return AnyBuffer{}, fmt.Errorf("xlaffi: with layout: %w", err)
	}
	d, axes := *b.d, slices.Clone(layout.MinorToMajor)
	if len(axes) == 0 {
		axes = pjrt.RowMajor(b.Rank()).MinorToMajor
	}
	if len(layout.Tiles)+len(layout.ByteStrides) > 0 || !slices.Equal(slices.Sorted(slices.Values(axes)), pjrt.ColumnMajor(b.Rank()).MinorToMajor) {
		return AnyBuffer{}, status.Invalidf("xlaffi: with layout: %s: expected an order of the axes of %v, got %v", d.name, b, layout)
	}
	if d.layout != nil && !slices.Equal(d.layout, axes) {
		return AnyBuffer{}, status.Invalidf("xlaffi: with layout: %s has the layout %v, not %v", d.name, d.layout, axes)
	}
	d.layout = axes
	return AnyBuffer{&d, b.generation}, nil
}

func (b AnyBuffer) checkArray() error {
	if b.Type() == dtype.Token {
		return status.Invalidf("%s is a token", b.d.name)
	}
	return b.checkActive()
}

// taggedLayouts implements handler.Spec.Layouts. It lists none for a call that no overload takes, which fails when it runs.
func taggedLayouts(variants []*variant, operands, results []pjrt.Shape) []handler.TaggedLayout {
	for {
		if i, err := choose(variants, operands, results); err == nil {
			return append(variants[i].operands.tagged(operands), variants[i].results.tagged(results)...)
		}
		// The call may have operands that the handler does not see: handles of user data, and then a token.
		switch {
		case endsIn(operands, pjrt.NewShape(dtype.Token)) && endsIn(results, pjrt.NewShape(dtype.Token)):
			results = results[:len(results)-1]
		case !endsIn(operands, pjrt.NewShape(dtype.U32, foreign.HandleWords)):
			return nil
		}
		operands = operands[:len(operands)-1]
	}
}

func endsIn(shapes []pjrt.Shape, last pjrt.Shape) bool {
	return len(shapes) > 0 && shapes[len(shapes)-1].Equal(last)
}

func (l *bufferList) tagged(shapes []pjrt.Shape) (layouts []handler.TaggedLayout) {
	for i, shape := range shapes {
		f, _ := l.field(i)
		if axes := f.layout.forRank(len(shape.Dims)); f.layout.declared && len(axes) == len(shape.Dims) {
			layouts = append(layouts, handler.TaggedLayout{Name: l.label(i), Result: f.result, Index: i, MinorToMajor: axes})
		}
	}
	return layouts
}
