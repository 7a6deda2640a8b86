package xlaffitest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

const defaultGradientSamples = 256

// CheckGradients compares each derivative rule of h with finite differences of h at the operands, for seeded
// random cotangents. The rules are those of [xlaffi.Backward], [xlaffi.Forward], [xlaffi.Partials], [xlaffi.Linear]
// and [xlaffi.Symmetric]. To check second derivatives, call it on [xlaffi.Handler.Backward] or another rule too. It
// calls h at least five times for each number that it tries. It also tries a rule's tag "sum" and its attribute
// "xlacall.unwanted", whatever the operands' shapes.
//
// A mismatch is an [ErrGradient], and so is an operand for which the differences are too noisy to show one.
// Where h has a kink, any slope between the two sides passes. Complex cotangents follow JAX: they are not
// conjugated. Floats of 8 bits or fewer are an [errors.ErrUnsupported] error.
func CheckGradients(ctx context.Context, h *xlaffi.Handler, config Config, operands ...Array) (err error) {
	site, err := NewSite(ctx, h, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Close()) }()
	c := &gradientCheck{site: site, operands: operands, random: rand.New(rand.NewPCG(1, 2))}
	return site.during("check the gradients of", c.run(ctx))
}

// gradientCheck differentiates the sum of the results, weighted by their cotangents.
type gradientCheck struct {
	site              *Site
	operands, results []Array
	inputs            []int // the operands that have a derivative
	cotangents        []Array
	random            *rand.Rand

	weights, center     []float64 // for each real number of the results
	roundoff, tolerance float64
}

func (c *gradientCheck) run(ctx context.Context) error {
	config := c.site.config
	switch {
	case c.site.spec.Rules == handler.Rules{}:
		return pjrt.Errorf(pjrt.FailedPrecondition, "the handler has no derivative rule; %s", cmp.Or(c.site.spec.NoRule, "give it the option xlaffi.Backward, or another"))
	case !(config.GradientTolerance >= 0) || config.GradientSamples < 0:
		return pjrt.Errorf(pjrt.InvalidArgument, "expected a tolerance and samples of 0 or more, got %v and %d", config.GradientTolerance, config.GradientSamples)
	}
	if err := c.evaluate(ctx); err != nil {
		return err
	}
	var claims []claim
	for _, call := range c.site.derived.Calls {
		if call.Err != nil {
			return fmt.Errorf("%w: %w", ErrDeclaration, call.Err)
		}
		claimed, err := c.claimOf(ctx, call)
		if err != nil {
			return err
		}
		claims = append(claims, claimed)
	}
	var errs []error
	for _, operand := range c.inputs {
		errs = append(errs, c.checkOperand(ctx, operand, claims))
	}
	return errors.Join(errs...)
}

// evaluate calls the handler, and sets up the weighted sum of its results.
func (c *gradientCheck) evaluate(ctx context.Context) (err error) {
	if c.results, err = c.site.Run(ctx, c.operands); err != nil {
		return err
	}
	if len(c.site.derived.Calls) == 0 {
		return pjrt.Errorf(pjrt.InvalidArgument, "the call needs a floating-point operand that has a derivative, and a floating-point result")
	}
	outputs := inexact(c.results)
	compared := slices.Clone(outputs)
	for i, operand := range c.site.declared.Operands {
		if operand.Differentiable {
			c.inputs, compared = append(c.inputs, i), append(compared, c.operands[i])
		}
	}
	for _, a := range compared {
		roundoff, ok := roundoffs[a.Shape().Type]
		if !ok {
			return pjrt.Errorf(pjrt.Unimplemented, "%v is too coarse for finite differences", a.Shape().Type)
		}
		c.roundoff = max(c.roundoff, roundoff)
	}
	c.center, c.tolerance = allReals(outputs), cmp.Or(c.site.config.GradientTolerance, math.Cbrt(c.roundoff))
	for i, output := range c.results {
		if !isInexact(output) {
			continue
		}
		values := reals(output)
		if !c.site.unwanted(i) {
			c.draw(values)
		}
		cotangent := fromReals(output.Shape(), values)
		c.cotangents, c.weights = append(c.cotangents, cotangent), append(c.weights, conjugateReals(cotangent)...)
	}
	return nil
}

// draw stays away from zero, which would hide a term.
func (c *gradientCheck) draw(values []float64) {
	for i := range values {
		values[i] = math.Copysign(0.5+c.random.Float64(), c.random.NormFloat64())
	}
}

func (c *gradientCheck) checkOperand(ctx context.Context, operand int, claims []claim) error {
	x := reals(c.operands[operand])
	typical := meanMagnitude(x)
	resolved, allZero := false, true
	for _, i := range c.sample(len(x)) {
		p := &partial{gradientCheck: c, operand: operand, x: x, i: i}
		found, err := p.slope(ctx, typical)
		if err != nil {
			return fmt.Errorf("near %s: %w", c.describe(operand, i), err)
		}
		for _, claim := range claims {
			claimed, err := claim.slope(ctx, operand, i)
			if err != nil {
				return err
			}
			if !c.agrees(claimed, found) {
				found = p.recheck(ctx, found)
			}
			if !c.agrees(claimed, found) {
				return fmt.Errorf("%w: at %s, %s gives %.6g, and finite differences give %.6g ± %.2g",
					ErrGradient, c.describe(operand, i), claim.rule, claimed, found.value, found.uncertainty)
			}
			allZero = allZero && claimed == 0 && !math.IsInf(found.uncertainty, 0)
		}
		resolved = resolved || found.uncertainty < math.Abs(found.value)/4
	}
	if !resolved && !allZero {
		return fmt.Errorf("%w: for operand %d, finite differences are too noisy to tell; try f64, or other operands", ErrGradient, operand)
	}
	return nil
}

func (c *gradientCheck) agrees(claimed float64, found estimate) bool {
	return math.Abs(claimed-found.value) <= c.tolerance*math.Abs(found.value)+found.uncertainty
}

// sample keeps both ends, where loops go wrong most.
func (c *gradientCheck) sample(n int) []int {
	indices := c.random.Perm(n)
	if limit := cmp.Or(c.site.config.GradientSamples, defaultGradientSamples); n > limit {
		inner := slices.DeleteFunc(indices, func(i int) bool { return i == 0 || i == n-1 })
		indices = append([]int{n - 1, 0}, inner...)[:limit]
	}
	slices.Sort(indices)
	return indices
}

func (c *gradientCheck) describe(operand, number int) string {
	a, part := c.operands[operand], ""
	if a.Shape().Type.IsComplex() {
		number, part = number/2, []string{" (real part)", " (imaginary part)"}[number%2]
	}
	return fmt.Sprintf("element %s of operand %d%s", coordinates(number, a.Dims), operand, part)
}

func inexact(arrays []Array) []Array {
	return slices.DeleteFunc(slices.Clone(arrays), func(a Array) bool { return !isInexact(a) })
}

func allReals(arrays []Array) (values []float64) {
	for _, a := range arrays {
		values = append(values, reals(a)...)
	}
	return values
}

// meanMagnitude leaves out infinities and NaNs.
func meanMagnitude(values []float64) (mean float64) {
	for _, v := range values {
		if math.Abs(v) <= math.MaxFloat64 {
			mean += math.Abs(v) / float64(len(values))
		}
	}
	return mean
}
