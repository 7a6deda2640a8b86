package lower

import (
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// addRule gives fn the rule for its derivative, if it has one.
func (l *lowerer) addRule(fn *ir.Func, c callee) {
	declared, known, err := l.RuleOf(c.Origin())
	if declared != nil {
		fn.Rule, err = l.rule(c, callee{declared, c.typeArgs}, known, fn.Fast)
	}
	if err != nil {
		l.Errors = append(l.Errors, l.Errorf(c.Pos(), "%s: %v", c.Name(), err))
	}
}

func (l *lowerer) rule(c, tangent callee, known, fast bool) (*ir.Rule, error) {
	rule := &ir.Rule{Known: known}
	if known && c.Name() == "Quotient" {
		rule.Linear = 2
	}
	params, results := l.shapesOfCallee(c)
	takes, gives := slices.Concat(params, results), []*shape{}
	for i, s := range takes[:len(takes):len(takes)] {
		v, ok := s.forRule()
		switch isParam := i < len(params); {
		case !ok || !isParam && v.Units > 0:
			return nil, fmt.Errorf("a function with a rule for its derivative takes and returns numbers, and arrays or structs of up to %d, and may take slices of those; %s is none of these",
				maxScalars, s.goTypeName())
		case isParam && v.Moves:
			takes = append(takes, s)
			fallthrough
		case isParam:
			rule.Params = append(rule.Params, v)
		case v.Moves:
			gives = append(gives, s)
			fallthrough
		default:
			rule.Results = append(rule.Results, v)
		}
	}
	if tangent.Signature().TypeParams().Len() != len(c.typeArgs) {
		return nil, errors.New("its rule must have the same type parameters")
	}
	if params, results := l.shapesOfCallee(tangent); !slices.Equal(params, takes) || !slices.Equal(results, gives) {
		return nil, fmt.Errorf("its rule %s must be a func(%s) (%s): it takes the parameters, the results, and a tangent for each parameter that holds floats",
			tangent.Name(), typeNames(takes), typeNames(gives))
	}
	rule.Func = l.function(tangent, fast, called)
	return rule, nil
}

func typeNames(shapes []*shape) string {
	var names []string
	for _, s := range shapes {
		names = append(names, types.TypeString(s.goType, (*types.Package).Name))
	}
	return strings.Join(names, ", ")
}

// forRule describes a parameter or a result, and reports whether a rule can take it.
func (s *shape) forRule() (ir.Value, bool) {
	if s.kind == slice {
		element := s.element()
		return ir.Value{Scalars: s.scalars, Moves: element.unit.IsFloat(), Units: element.units(), Unit: element.unit}, !element.refers && element.unit != ir.Raw
	}
	moves := slices.ContainsFunc(s.flat, func(l leaf) bool { return l.t.IsFloat() })
	return ir.Value{Scalars: s.scalars, Moves: moves}, !s.refers && !s.large()
}

func (s *shape) layout() *ir.Layout {
	layout := &ir.Layout{Size: s.size, T: ir.Raw}
	switch s.kind {
	case array:
		layout.Parts = []ir.Part{{Layout: s.element().layout(), Count: s.length}}
	case record:
		for _, f := range s.fields {
			layout.Parts = append(layout.Parts, ir.Part{Layout: f.layout(), Offset: f.offset, Count: 1})
		}
	default:
		for _, l := range s.flat {
			layout.Parts = append(layout.Parts, ir.Part{Layout: &ir.Layout{Size: l.t.Size(), T: l.t}, Offset: l.offset, Count: 1})
		}
	}
	return layout
}
