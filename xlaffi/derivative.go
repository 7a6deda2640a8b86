package xlaffi

import (
	"errors"
	"fmt"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
)

// Backward names the handler that computes this one's gradients, for JAX's grad and vjp.
//
// Its operands are this handler's operands, then the cotangent of each floating-point or complex result. Its
// results are the cotangent of each operand that has a derivative. The package's documentation says what all
// such rules have in common.
func Backward(h *Handler) Option { return derivativeRule(handler.Backward, h) }

// Forward names the handler that computes this one's directional derivative, for JAX's jvp, jacfwd and
// linearize. It may be combined with [Backward].
//
// Its operands are this handler's operands, then the tangent of each operand that has a derivative. Its results
// are the tangent of each floating-point or complex result. An operand that is not differentiated has a tangent of
// zero, whose term the rule should skip if the derivative by that operand can be infinite.
func Forward(h *Handler) Option { return derivativeRule(handler.Forward, h) }

// Partials names the handler that computes the partial derivatives of this element-wise one, which gives JAX
// both forward and reverse mode.
//
// Its operands are this handler's operands. Its results are the derivatives of the first floating-point or complex
// result by each operand that has a derivative, then those of the second result, and so on. Each has the shape
// of that result. A complex function must be holomorphic.
func Partials(h *Handler) Option { return derivativeRule(handler.Partials, h) }

// Linear declares that the handler is one linear function of all its operands that have a derivative, and names
// its transpose. That gives JAX derivatives of every order, in both modes.
//
// The operands of the transpose are this handler's operands that have no derivative, then the cotangent of each
// floating-point or complex result. Its results are the cotangent of each other operand. A complex transpose is
// not conjugated.
func Linear(transpose *Handler) Option { return derivativeRule(handler.Transpose, transpose) }

// Symmetric is [Linear] for a handler that is its own transpose. Its operands that have no derivative must come first.
func Symmetric() Option { return setting(func(o *options) { o.symmetric = true }) }

// SaveResults gives this handler's results to its [Forward], [Backward] or [Partials] handler, as operands right
// after this handler's own. It saves computing them again, as when they come from a solver.
func SaveResults() Option { return setting(func(o *options) { o.savesResults = true }) }

// SkipsZeros declares that this [Forward] or [Backward] rule leaves out each term whose tangent or cotangent is
// zero, so that an infinite derivative there gives no NaN. JAX then need not look for one in its results.
func SkipsZeros() Option { return setting(func(o *options) { o.skipsZeros = true }) }

// Backward returns the handler that the option [Backward] names, for a program that calls it. Like the other rules,
// it is registered with h. If h has none, the result's [Handler.Err] says so. Each of its results that has the tag
// "sum" gets the shape of the operand whose gradient it is, unless a call asks for another.
func (h *Handler) Backward() *Handler { return h.rule(handler.Backward) }

// Forward is [Handler.Backward] for the option [Forward].
func (h *Handler) Forward() *Handler { return h.rule(handler.Forward) }

// Partials is [Handler.Backward] for the option [Partials].
func (h *Handler) Partials() *Handler { return h.rule(handler.Partials) }

// Transpose is [Handler.Backward] for the options [Linear] and [Symmetric].
func (h *Handler) Transpose() *Handler { return h.rule(handler.Transpose) }

func (h *Handler) rule(kind handler.RuleKind) *Handler {
	spec := h.spec()
	switch {
	case spec.Err != nil, spec.Rules[kind] == spec:
		return h
	case kind == handler.Backward && h.backward != nil:
		return h.backward
	case spec.Rules[kind] != nil:
		return h.variants[0].rules[kind]
	}
	err := status.Errorf(status.FailedPrecondition, "xlaffi: %s has no %v handler", spec.Name, kind)
	if spec.NoRule != "" {
		err = fmt.Errorf("%w; %s", err, spec.NoRule)
	}
	return &Handler{specBox: seal.New(&handler.Spec{Name: spec.Name, Err: err})}
}

func derivativeRule(kind handler.RuleKind, h *Handler) Option {
	return Option{func(o *options) error {
		if err := h.Err(); err != nil {
			return fmt.Errorf("its %v handler: %w", kind, err)
		}
		o.rules[kind] = h
		return nil
	}}
}

func (o *sharedOptions) checkRules() error {
	modes := o.rules[handler.Forward] != nil || o.rules[handler.Backward] != nil
	partials := o.rules[handler.Partials] != nil
	ways := 0
	for _, declared := range []bool{modes, partials, o.rules[handler.Transpose] != nil, o.symmetric} {
		if declared {
			ways++
		}
	}
	switch {
	case ways > 1:
		return errors.New("each of the options Partials, Linear and Symmetric gives all derivatives, so it excludes any other rule")
	case o.savesResults && !modes && !partials:
		return errors.New("the option SaveResults needs Forward, Backward or Partials")
	}
	return nil
}
