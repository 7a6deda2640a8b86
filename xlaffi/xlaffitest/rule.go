package xlaffitest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt"
)

// claim is what one rule says of the derivative of the weighted sum by one real number of an operand.
type claim struct {
	rule  string
	slope func(ctx context.Context, operand, number int) (float64, error)
}

// claimOf calls a rule as JAX would.
func (c *gradientCheck) claimOf(ctx context.Context, call handler.RuleCall) (claim, error) {
	primals := c.primals(call.Kind)
	if call.Kind == handler.Forward {
		return c.forwardClaim(ctx, call, primals)
	}
	if call.Kind != handler.Partials {
		primals = append(primals, c.cotangents...)
	}
	results, err := c.runChecked(ctx, call, primals)
	if err != nil {
		return claim{}, err
	}
	gradients := map[int][]float64{}
	for j, operand := range c.inputs {
		shape := c.operands[operand].Shape()
		if call.Kind == handler.Partials {
			gradients[operand] = c.weighPartials(results, j, shape)
		} else {
			gradients[operand] = sumTo(conjugateReals(results[j]), results[j].Dims, shape)
		}
	}
	if call.Kind == handler.Transpose {
		err = c.checkLinear(call.Spec.Name, gradients)
	}
	return claim{call.Spec.Name, func(_ context.Context, operand, number int) (float64, error) { return gradients[operand][number], nil }}, err
}

// primals returns the operands that a rule takes before any tangents or cotangents.
func (c *gradientCheck) primals(kind handler.RuleKind) (primals []Array) {
	for i, operand := range c.operands {
		if kind != handler.Transpose || !slices.Contains(c.inputs, i) {
			primals = append(primals, operand)
		}
	}
	for _, result := range c.results {
		if c.site.spec.SavesResults && result.Data != (token{}) {
			primals = append(primals, result)
		}
	}
	return primals
}

// forwardClaim asks the rule for one direction at a time.
func (c *gradientCheck) forwardClaim(ctx context.Context, call handler.RuleCall, primals []Array) (claim, error) {
	const length = -0.5 // With 1, a rule that is not linear in the tangent could pass.
	withTangents := func(tangent func(operand int, values []float64)) []Array {
		operands := slices.Clone(primals)
		for _, i := range c.inputs {
			values := make([]float64, len(reals(c.operands[i])))
			tangent(i, values)
			operands = append(operands, fromReals(c.operands[i].Shape(), values))
		}
		return operands
	}
	_, err := c.runChecked(ctx, call, withTangents(func(_ int, values []float64) { c.draw(values) }))
	return claim{call.Spec.Name, func(ctx context.Context, operand, number int) (float64, error) {
		results, err := c.runRule(ctx, call, withTangents(func(i int, values []float64) {
			if i == operand {
				values[number] = length
			}
		}))
		if err != nil {
			return 0, err
		}
		var tangents []float64
		for i, result := range results {
			tangents = append(tangents, sumTo(reals(result), result.Dims, c.cotangents[i].Shape())...)
		}
		sum, _ := dot(c.weights, tangents)
		return sum / length, nil
	}}, err
}

// weighPartials returns the gradient for the input with that position among the inputs.
func (c *gradientCheck) weighPartials(partials []Array, input int, shape pjrt.Shape) []float64 {
	var whole []float64
	for r, cotangent := range c.cotangents {
		partial := partials[r*len(c.inputs)+input]
		weights, slopes := complexes(broadcastTo(cotangent, partial.Dims)), complexes(partial)
		var terms []float64
		for k, weight := range weights {
			term := weight * slopes[k]
			if terms = append(terms, real(term)); shape.Type.IsComplex() {
				terms = append(terms, -imag(term))
			}
		}
		for k := range whole {
			terms[k] += whole[k]
		}
		whole = terms
	}
	return sumTo(whole, partials[0].Dims, shape)
}

// checkLinear catches a constant term, which no slope shows: a linear function is its gradient times its operands.
func (c *gradientCheck) checkLinear(transpose string, gradients map[int][]float64) error {
	want, scale := dot(c.weights, c.center)
	var got float64
	for _, operand := range c.inputs {
		sum, magnitude := dot(gradients[operand], reals(c.operands[operand]))
		got, scale = got+sum, scale+magnitude
	}
	if math.Abs(got-want) > c.tolerance*scale {
		return fmt.Errorf("%w: the handler is not linear with the transpose %s: results times cotangents give %.6g, and operands times their cotangents %.6g",
			ErrGradient, transpose, want, got)
	}
	return nil
}

// dot also returns the sum of the terms' magnitudes.
func dot(a, b []float64) (sum, magnitude float64) {
	for i := range a {
		sum, magnitude = sum+a[i]*b[i], magnitude+math.Abs(a[i]*b[i])
	}
	return sum, magnitude
}

func (c *gradientCheck) runRule(ctx context.Context, call handler.RuleCall, operands []Array) ([]Array, error) {
	config := c.site.config
	config.Attrs, config.Results, config.Aliases, config.AllowUnwritten = call.Attrs.Map(), nil, nil, false
	for _, shape := range call.Results {
		config.Results = append(config.Results, pjrt.Shape(shape))
	}
	whole := make([]Array, len(operands))
	for i, operand := range operands {
		whole[i] = broadcastTo(operand, call.Operands[i].Dims)
	}
	return runOnce(ctx, call.Spec, config, whole)
}

// runChecked is runRule, and also makes the other calls of the rule that a host might.
func (c *gradientCheck) runChecked(ctx context.Context, call handler.RuleCall, operands []Array) ([]Array, error) {
	results, err := c.runRule(ctx, call, operands)
	if err != nil {
		return nil, err
	}
	return results, errors.Join(
		c.checkBatching(ctx, call, operands, results), c.checkSums(ctx, call, operands, results), c.checkUnwanted(ctx, call, operands, results))
}

// checkBatching tries a rule that inherits its batching on a batch of two.
func (c *gradientCheck) checkBatching(ctx context.Context, call handler.RuleCall, operands, results []Array) error {
	if call.Batching == call.Spec.Batching || slices.ContainsFunc(call.Operands, isTokenShape) {
		return nil
	}
	call.Operands, call.Results = pairsOf(call.Operands), pairsOf(call.Results)
	if last := len(operands) - 1; call.Kind != handler.Partials {
		// The second member gets another direction, which must not reach the first.
		pair := broadcastTo(operands[last], call.Operands[last].Dims)
		values := reals(pair)
		c.draw(values[len(values)/2:])
		operands = append(slices.Clone(operands[:last]), fromReals(pair.Shape(), values))
	}
	batched, err := c.runRule(ctx, call, operands)
	for i := 0; err == nil && i < len(results); i++ {
		values := reals(batched[i])
		if firstDifference(fromReals(results[i].Shape(), values[:len(values)/2]), results[i], false, c.tolerance) >= 0 {
			err = fmt.Errorf("result %d of a member depends on the rest of the batch", i)
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %s inherits its batching, and fails on a batch; if it takes none, give it Batching(Sequential): %w",
			ErrDeclaration, call.Spec.Name, err)
	}
	return nil
}

func pairsOf(shapes []handler.Shape) []handler.Shape {
	pairs := make([]handler.Shape, len(shapes))
	for i, s := range shapes {
		pairs[i] = handler.Shape{Type: s.Type, Dims: append([]int{2}, s.Dims...)}
	}
	return pairs
}
