// Package goxla adds calls of xlacall's handlers to programs that are built in Go, with package stablehlo of GoMLX's go-xla.
// [pjrt.Client.Compile] takes what that builder's Build returns, so no Python and no text is needed.
//
// It is a module of its own, so that go-xla, which needs Go 1.27, is no dependency of xlacall.
package goxla

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/go-xla/stablehlo"
	"github.com/gomlx/go-xla/types/shapes"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// Call adds a call of the handler to fn, and returns its results. Their shapes, the layouts, the aliases and the side
// effects come from the handler's declaration, and the call is checked as in [xlaffi.Handler.CallSite]. use gives only
// attributes, and the results of a handler that does not declare them, such as a callback. For none, give an empty slice.
//
// The operands belong to fn or to a function around it. An [xlaffi.Ordered] handler is refused, since go-xla has no tokens.
func Call(fn *stablehlo.Function, h *xlaffi.Handler, use xlaffi.Use, operands ...*stablehlo.Value) ([]*stablehlo.Value, error) {
	results, err := call(fn, h, use, operands)
	if err != nil {
		return nil, fmt.Errorf("goxla: call %s: %w", h.Name(), err)
	}
	return results, nil
}

func call(fn *stablehlo.Function, h *xlaffi.Handler, use xlaffi.Use, operands []*stablehlo.Value) ([]*stablehlo.Value, error) {
	switch {
	case fn == nil || slices.Contains(operands, nil):
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "the function or an operand is nil")
	case use.Operands != nil || use.Partitions > 1:
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "expected a use with no Operands, which the values give, and no Partitions")
	}
	for i, operand := range operands {
		shape, err := fromBuilder(operand.Shape())
		if err != nil {
			return nil, fmt.Errorf("operand %d: %w", i, err)
		}
		use.Operands = append(use.Operands, shape)
	}
	site, err := h.CallSite(use)
	if err != nil {
		return nil, err
	}
	var results []shapes.Shape
	for i, result := range site.ResultShapes() {
		shape, err := toBuilder(result)
		if err != nil {
			return nil, fmt.Errorf("result %d: %w", i, err)
		}
		results = append(results, shape)
	}
	op, err := site.Op(slices.Repeat([]string{"%x"}, len(operands))...)
	if err != nil {
		return nil, pjrt.Errorf(pjrt.Unimplemented, "go-xla has no tokens: %w", err)
	}
	statement, err := addCustomCall(fn, operands, results)
	if err != nil {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "%w", err)
	}
	// The call site's attributes start with api_version, so the rest of their text can stand as its value.
	_, attributes, _ := strings.Cut(op[:strings.LastIndex(op, "} : (")], ") {api_version = ")
	statement.Attributes = map[string]any{"call_target_name": h.Name(), "api_version": verbatim(attributes)}
	return statement.Outputs, nil
}

// addCustomCall lets the builder make the statement, since only it can make values. It wants an operand and a result,
// and puts the statement in the innermost function of the operands, so a constant of fn goes with them for a moment.
func addCustomCall(fn *stablehlo.Function, operands []*stablehlo.Value, results []shapes.Shape) (*stablehlo.Statement, error) {
	for i, operand := range operands {
		if !isVisible(fn, operand) {
			return nil, fmt.Errorf("operand %d is no value of the function %q, nor of one around it", i, fn.Name)
		}
	}
	before := len(fn.Statements)
	anchor, err := fn.ConstantFromScalar(false)
	if err != nil {
		return nil, err
	}
	_, err = stablehlo.CustomCallV2("", "", append([]*stablehlo.Value{anchor}, operands...), nil, append(results, anchor.Shape()), nil)
	if fn.Statements = slices.Delete(fn.Statements, before, before+1); err != nil {
		return nil, err
	}
	statement := fn.Statements[before]
	statement.Inputs, statement.Outputs = statement.Inputs[1:], slices.Clip(statement.Outputs[:len(results)])
	return statement, nil
}

// isVisible asks a closure of fn, which may use exactly the values of fn and of the functions around it.
func isVisible(fn *stablehlo.Function, v *stablehlo.Value) bool {
	_, err := (&stablehlo.Function{Parent: fn}).UseParentValue(v)
	return err == nil
}

// verbatim is an attribute's value that the builder writes as it is.
type verbatim string

func (v verbatim) ToStableHLO() string { return string(v) }
