package xlaffi

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// checkSums checks the tag "sum", and the attribute that goes with it, when the handler is defined.
func (v *variant) checkSums() error {
	for _, f := range v.results.all() {
		switch {
		case !f.sum:
		case v.signature == nil:
			return fmt.Errorf("field %s: the tag sum needs the option Signature, which says what the batch is", f.name)
		case v.savesResults:
			return fmt.Errorf("field %s: the tag sum excludes the option SaveResults, since a sum does not keep each member's result", f.name)
		}
	}
	if f := v.attrs.field(handler.UnwantedAttr); f != nil && (f.typ.Size() != 8 || classOf(f.typ) != intAttr || !f.optional) {
		return fmt.Errorf("the attribute %q must be an int64 with default=0", f.name)
	}
	return nil
}

// resultBatch returns the batch axes of result i: all of them, unless the call site asks for a sum. asked may be nil.
func (v *variant) resultBatch(i int, batch []int, asked []pjrt.Shape) ([]int, error) {
	core := v.signature.Results[i]
	if f, _ := v.results.field(i); !f.sum || i >= len(asked) || len(asked[i].Dims) < len(core) {
		return batch, nil
	}
	own := batchOf(core, asked[i])
	fits := len(own) <= len(batch)
	for axis := 0; fits && axis < len(own); axis++ {
		fits = own[axis] == 1 || own[axis] == batch[len(batch)-len(own)+axis]
	}
	switch t := asked[i].Type; {
	case !fits:
		return nil, status.Invalidf("%s: expected batch axes that broadcast to %v, and then the axes %v, got %v", v.results.label(i), batch, core, asked[i])
	case (t == dtype.Pred || t.IsSubByte()) && !slices.Equal(own, batch):
		return nil, status.Invalidf("%s: elements of %v cannot be summed", v.results.label(i), t)
	}
	return own, nil
}

// gradientShapes returns the results of a call of primal's backward rule, with the shape of its operand for each sum.
func gradientShapes(primal *handler.Spec, rule *CallSite) []pjrt.Shape {
	shapes, next := rule.ResultShapes(), 0
	for i, f := range primal.Overloads[0].Operands {
		if i == len(rule.operands) || next == len(shapes) {
			break
		}
		if operand := rule.operands[i].Shape; !f.NoGrad && (operand.Type.IsFloat() || operand.Type.IsComplex()) {
			if rule.results[next].Sum {
				shapes[next] = pjrt.NewShape(shapes[next].Type, operand.Dims...)
			}
			next++
		}
	}
	return shapes
}
