package pjrt

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// XLA shows a handler neither the layouts nor the side effects that a call site states, and a hand-written site that
// leaves them out would give wrong results. So this file compares the program with the handlers' declarations.

// specs finds the handler that is registered under a name, or returns nil.
type specs func(name string) *handler.Spec

func (p *Plugin) specsOn(platform string) specs {
	return func(name string) *handler.Spec { return p.registry.Lookup(platform, name) }
}

// checkEffects needs the source, since XLA may have dropped the calls that it looks for.
func checkEffects(calls []program.Call, find specs) error {
	for _, call := range calls {
		spec := find(call.Target)
		if spec == nil || !spec.SideEffects || !call.Typed || call.SideEffect {
			continue
		}
		// A handler that takes any results, as that of callbacks does, may serve as a pure function.
		if !call.HasResults || !spec.Overloads[0].Results.Variadic() {
			return Errorf(InvalidArgument, "custom call %q%s has side effects, and XLA would drop or merge it: add has_side_effect = true to the call",
				call.Target, lineOf(call.Line))
		}
	}
	return nil
}

// checkCompiledCalls needs the compiled module, in which every array has its layout.
func checkCompiledCalls(m *hlo.Module, find specs) error {
	var ordered int
	var withoutToken string
	for in, operands := range m.CustomCalls {
		spec := find(in.Target)
		if spec == nil || spec.Layouts == nil || !in.Typed {
			continue
		}
		if err := checkLayouts(spec, operands, in.Shape.Flatten()); err != nil {
			return fmt.Errorf("custom call %q: %w", in.Target, err)
		}
		if spec.Ordered {
			ordered++
			if !slices.ContainsFunc(operands, func(s hlo.Shape) bool { return s.Type == dtype.Token }) {
				withoutToken = in.Target
			}
		}
	}
	if ordered > 1 && withoutToken != "" {
		return Errorf(InvalidArgument, "custom call %q is ordered and takes no token, so XLA could run it out of turn: write it with CallSite.OrderedOp", withoutToken)
	}
	return nil
}

func checkLayouts(spec *handler.Spec, operands, results []hlo.Shape) error {
	plain := func(s hlo.Shape) handler.Shape { return handler.Shape{Type: s.Type, Dims: s.Dims} }
	for _, tagged := range spec.Layouts(collect(operands, plain), collect(results, plain)) {
		arrays, attribute := operands, "operand_layouts"
		if tagged.Result {
			arrays, attribute = results, "result_layouts"
		}
		array := arrays[tagged.Index]
		got, want := Layout{MinorToMajor: array.MinorToMajor}, Layout{MinorToMajor: tagged.MinorToMajor}
		if !sameOrder(got, want, array.Dims) {
			return Errorf(InvalidArgument, "%s is tagged with the layout %v, and the call site gives it %v: state the handler's layouts in the call's %s, "+
				"or let Handler.CallSite write it", tagged.Name, want, got, attribute)
		}
	}
	return nil
}
