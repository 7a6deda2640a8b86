package xlaffitest

import (
	"context"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/handler"
)

// checkSums repeats each member of a rule's batch along a new axis, which must double the results with the tag "sum".
func (c *gradientCheck) checkSums(ctx context.Context, call handler.RuleCall, operands, results []Array) error {
	d, err := call.Spec.Declare(call.Operands, call.Results, call.Attrs)
	if err != nil || !slices.ContainsFunc(d.Results, func(a handler.Array) bool { return a.Sum }) {
		return err
	}
	d.Batch = slices.Concat([]int{2}, d.Batch)
	call.Operands, call.Results = slices.Clone(call.Operands), slices.Clone(call.Results)
	last := len(d.Operands) - 1
	call.Operands[last] = d.Whole(d.Operands[last])
	for i, r := range d.Results {
		if !r.Sum {
			call.Results[i] = d.Whole(r)
		}
		if r.Alias >= 0 {
			call.Operands[r.Alias] = d.Whole(r)
		}
	}
	twice, err := c.runRule(ctx, call, operands)
	if err != nil {
		return fmt.Errorf("%w: %s has the tag sum, and fails to sum over another axis: %w", ErrDeclaration, call.Spec.Name, err)
	}
	for i, r := range d.Results {
		doubled := reals(results[i])
		for k := range doubled {
			doubled[k] *= 2
		}
		if r.Sum && firstDifference(twice[i], fromReals(results[i].Shape(), doubled), false, c.tolerance) >= 0 {
			return fmt.Errorf("%w: result %d of %s has the tag sum, and two equal members do not give twice what one gives; add to it",
				ErrDeclaration, i, call.Spec.Name)
		}
	}
	return nil
}

// checkUnwanted asks a backward rule for one result at a time, which must be what it gives among all.
func (c *gradientCheck) checkUnwanted(ctx context.Context, call handler.RuleCall, operands, results []Array) error {
	d, err := call.Spec.Declare(call.Operands, call.Results, call.Attrs)
	if err != nil || !call.TakesUnwanted || len(results) == 1 {
		return err
	}
	for wanted := range results {
		only, mask := call, int64(0)
		only.Results = slices.Clone(call.Results)
		for i, r := range d.Results[:min(len(d.Results), handler.UnwantedBits)] {
			if i == wanted {
				continue
			}
			if mask |= 1 << i; r.Sum {
				only.Results[i].Dims = r.CoreDims()
			}
		}
		only.Attrs = append(slices.Clone(call.Attrs), attr.Entry{Name: handler.UnwantedAttr, Value: mask}).Sort()
		got, err := c.runRule(ctx, only, operands)
		if err == nil && firstDifference(got[wanted], results[wanted], false, c.tolerance) >= 0 {
			err = fmt.Errorf("result %d changes", wanted)
		}
		if err != nil {
			return fmt.Errorf("%w: %s with %s = %d: %w", ErrDeclaration, call.Spec.Name, handler.UnwantedAttr, mask, err)
		}
	}
	return nil
}
