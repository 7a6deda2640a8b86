package handler

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// RuleKind is a way in which one handler gives the derivatives of another.
type RuleKind int

// The kinds of rule. Package xlaffi documents what each takes and gives.
const (
	Forward RuleKind = iota
	Backward
	Transpose
	Partials
	ruleKinds
)

func (k RuleKind) String() string {
	return [...]string{"forward", "backward", "transpose", "partials"}[k]
}

// Rules holds the handler for each kind of rule, or nil.
type Rules [ruleKinds]*Spec

// Sequential and BroadcastAll are values of Spec.Batching.
const (
	Sequential   = "sequential"
	BroadcastAll = "broadcast_all"
)

// UnwantedAttr names an attribute that a backward rule may have. A host sets its bit i if it will ignore result i.
const UnwantedAttr = "xlacall.unwanted"

// UnwantedBits is the number of results that UnwantedAttr has a bit for.
const UnwantedBits = 63

// Family returns s, then its rules and theirs, each once.
func (s *Spec) Family() []*Spec {
	family := []*Spec{s}
	for i := 0; i < len(family); i++ {
		for _, rule := range family[i].Rules {
			if rule != nil && !slices.Contains(family, rule) {
				family = append(family, rule)
			}
		}
	}
	return family
}

// RuleCall is the call of a rule that belongs to one call of its handler.
type RuleCall struct {
	Kind RuleKind
	Spec *Spec
	// Operands may be larger than the values that go there, which the host then broadcasts. Results that lack the
	// tag "sum" have the whole batch, and the host sums them to the shape of what they are the derivative of.
	Operands, Results []Shape
	Attrs             attr.Dict
	// TakesUnwanted says that the host may add UnwantedAttr to Attrs.
	TakesUnwanted bool
	// Batching is the rule's own method, or the one that it inherits.
	Batching string
	// Err says why the rule does not take that call.
	Err error
}

// Derivation is what a call site needs in order to be differentiated and mapped.
type Derivation struct {
	// Calls is empty if the call site has nothing to differentiate.
	Calls []RuleCall
	// Mistakes are faults of the declaration that a plain call does not notice.
	Mistakes []error
}

// Derive works out the calls of s's rules, for a call site that s has declared with those attributes.
func (s *Spec) Derive(d Declaration, attrs attr.Dict) (derived Derivation) {
	if s.Native != nil {
		return derived
	}
	params := s.Overloads[d.Overload]
	if field, fixed := params.fixedRank(); fixed && s.Batching != Sequential {
		derived.Mistakes = append(derived.Mistakes, status.Invalidf(
			"the batch method %s adds an axis to every array, and the tag of %s fixes its rank; use a Signature, rank=N+ or the method Sequential",
			s.Batching, field))
	}
	if !slices.ContainsFunc(d.Operands, differentiable) || !slices.ContainsFunc(d.Results, differentiable) {
		return derived
	}
	for kind, rule := range s.Rules {
		if rule == nil {
			continue
		}
		call := RuleCall{Kind: RuleKind(kind), Spec: rule, Batching: s.batchingOf(rule)}
		var sums []Shape
		call.Operands, call.Results, sums = s.ruleShapes(call.Kind, d)
		overload, typesMatch := rule.overloadFor(call)
		for i, sum := range sums {
			if overload.Results.sums(i) {
				call.Results[i] = sum
			}
		}
		_, hasUnwanted := overload.Attrs.find(UnwantedAttr)
		call.TakesUnwanted = hasUnwanted && call.Kind == Backward
		call.Attrs = params.Attrs.forRule(overload.Attrs, attrs)
		call.Err = s.checkRule(call, d)
		derived.Calls = append(derived.Calls, call)
		// A handler for several element types may have derivatives for only some of them.
		uncovered := !typesMatch && rule.takesCounts(call) && (len(s.Overloads) > 1 || params.anyType())
		if call.Err != nil && !uncovered {
			derived.Mistakes = append(derived.Mistakes, call.Err)
		}
	}
	return derived
}

func differentiable(a Array) bool { return a.Differentiable }

// ruleShapes returns the operands of a rule, its results for the whole batch, and the shapes that those are summed to.
func (s *Spec) ruleShapes(kind RuleKind, d Declaration) (operands, results, sums []Shape) {
	// A rule needs a signature to broadcast, and a transpose may have only its cotangents to show it the batch.
	given := func(a Array, isResult bool) Shape {
		if s.Rules[kind].Signature == "" || isResult && kind == Transpose {
			return d.Whole(a)
		}
		return a.Shape
	}
	var all, constants, tangents, saved, cotangents []Shape
	var inputs, outputs []Array
	for _, a := range d.Operands {
		if all = append(all, given(a, false)); a.Differentiable {
			inputs, tangents = append(inputs, a), append(tangents, given(a, false))
		} else {
			constants = append(constants, given(a, false))
		}
	}
	for _, a := range d.Results {
		if s.SavesResults && a.Shape.Type != dtype.Token {
			saved = append(saved, a.Shape)
		}
		if a.Differentiable {
			outputs, cotangents = append(outputs, a), append(cotangents, given(a, true))
		}
	}
	derived := inputs
	switch kind {
	case Forward:
		operands, derived = slices.Concat(all, saved, tangents), outputs
	case Backward:
		operands = slices.Concat(all, saved, cotangents)
	case Transpose:
		operands = slices.Concat(constants, cotangents)
	default:
		for _, output := range outputs {
			results = append(results, slices.Repeat([]Shape{d.Whole(output)}, len(inputs))...)
		}
		return slices.Concat(all, saved), results, nil
	}
	for _, a := range derived {
		results, sums = append(results, d.Whole(a)), append(sums, a.Shape)
	}
	return operands, results, sums
}

func (s *Spec) checkRule(call RuleCall, d Declaration) error {
	if call.Kind == Partials && !d.elementWise() {
		return status.Invalidf("the option Partials is for an element-wise handler: " +
			"its floating-point operands and results must have the same dimensions, or no core axes in a Signature")
	}
	if _, err := call.Spec.Declare(call.Operands, call.Results, call.Attrs); err != nil {
		return fmt.Errorf("the %v handler %s must %s: %w", call.Kind, call.Spec.Name, s.convention(call.Kind), err)
	}
	return nil
}

func (d Declaration) elementWise() bool {
	model := d.Results[slices.IndexFunc(d.Results, differentiable)]
	return !slices.ContainsFunc(slices.Concat(d.Operands, d.Results), func(a Array) bool {
		return a.Differentiable && (a.Core > 0 || d.Batch == nil && !slices.Equal(a.Shape.Dims, model.Shape.Dims))
	})
}

func (s *Spec) convention(kind RuleKind) string {
	primals := "take the operands of " + s.Name
	if s.SavesResults {
		primals = "take the operands and results of " + s.Name
	}
	return [...]string{
		Forward:   primals + " and a tangent for each operand with a derivative, and give a tangent for each floating-point result",
		Backward:  primals + " and a cotangent for each floating-point result, and give a cotangent for each operand with a derivative",
		Transpose: "take the operands of " + s.Name + " that have no derivative and a cotangent for each floating-point result, and give a cotangent for each other operand",
		Partials:  primals + ", and give the derivative of each floating-point result by each operand with a derivative",
	}[kind]
}

// overloadFor returns the overload that would serve a call, or else the first.
func (s *Spec) overloadFor(call RuleCall) (params Params, matches bool) {
	if s.Native != nil {
		return Params{Attrs: Attributes{Open: true}}, true
	}
	i := slices.IndexFunc(s.Overloads, func(p Params) bool { return p.Operands.takeTypes(call.Operands) && p.Results.takeTypes(call.Results) })
	return s.Overloads[max(i, 0)], i >= 0
}

func (s *Spec) takesCounts(call RuleCall) bool {
	return slices.ContainsFunc(s.Overloads, func(p Params) bool { return p.Operands.takeCount(call.Operands) && p.Results.takeCount(call.Results) })
}

// forRule returns the values that the handler sees, as far as its rule takes them. If the rule has an attribute
// of its own, that may be a misspelling, so it is also sent what the caller gave, and rejects what it lacks.
func (a Attributes) forRule(rule Attributes, given attr.Dict) attr.Dict {
	// Each rule's mask is about its own results.
	isMask := func(e attr.Entry) bool { return e.Name == UnwantedAttr }
	seen := slices.DeleteFunc(a.complete(given), isMask)
	if rule.within(a) {
		return rule.keepKnown(seen, nil)
	}
	return rule.keepKnown(seen, given)
}

// batchingOf passes batching on as BroadcastAll. With ExpandDims a backward rule would sum the gradients of
// an unbatched operand over the batch, where vmap wants one for each member.
func (s *Spec) batchingOf(rule *Spec) string {
	batched := s.Batching != Sequential || s.Signature != ""
	undecided := !rule.DeclaresBatching && rule.Signature == "" && !rule.SideEffects && rule.Native == nil
	fixed := slices.ContainsFunc(rule.Overloads, func(p Params) bool {
		_, fixed := p.fixedRank()
		return fixed
	})
	if batched && undecided && !fixed {
		return BroadcastAll
	}
	return rule.Batching
}
