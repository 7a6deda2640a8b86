package compiler

import (
	"errors"
	"fmt"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/derive"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lower"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// derive adds the entries of the derivatives. It lowers their kernels again, so that no function with a rule is inlined.
func (u *unit) derive() error {
	kernels := slices.DeleteFunc(slices.Clone(u.kernels), func(k *check.Kernel) bool { return k.Grad == 0 })
	lowered := lower.Program(u.source, kernels, u.copied, true)
	errs := lowered.Errors
	for _, k := range kernels {
		for _, role := range []manifest.Role{manifest.Operand, manifest.Result} {
			if !slices.ContainsFunc(k.Params, func(p *check.Param) bool { return p.Role == role && mayMove(k, p) }) {
				errs = append(errs, u.source.Errorf(k.Pos, "%s: the option grad needs a floating-point or complex %s that has a derivative", k.Func.Name, role))
			}
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	var deriver derive.Deriver
	var all ir.Program
	u.derivatives = map[int][]derive.Param{}
	for _, instance := range lowered.Instances {
		k, moves := instance.Kernel, []bool{}
		for i, p := range k.Params {
			moves, instance.Params[i].Core = append(moves, mayMove(k, p)), p.Core
		}
		// A handler's overloads share their rules, which take the same operands in each.
		if slices.ContainsFunc(k.Params, func(p *check.Param) bool { return k.Moves(p, instance.TypeArgs) != mayMove(k, p) }) {
			continue
		}
		derivatives, err := deriver.Of(instance.Entry, instance.Params, moves, k.Grad)
		if err != nil {
			return fmt.Errorf("%w\n\tin the derivative of %s, at %s:%d", err, k.Func.Name, instance.Entry.Pos.Filename, instance.Entry.Pos.Line)
		}
		own := slices.IndexFunc(u.Instances, func(other *lower.Instance) bool {
			return other.Kernel == k && slices.Equal(other.TypeArgs, instance.TypeArgs)
		})
		for _, d := range derivatives {
			f := manifest.Function{Name: k.Object.Name(), Mode: d.Mode, Kernel: own}
			for _, p := range d.Params {
				f.Params = append(f.Params, p.Param)
			}
			u.derivatives[len(u.functions)] = d.Params
			u.functions, all.Entries = append(u.functions, f), append(all.Entries, d.Entry)
		}
	}
	if err := check.Refusals(&all); err != nil {
		return err
	}
	all.Link()
	optimize.Place(&all)
	u.Entries, u.Compiled, u.Shared = append(u.Entries, all.Entries...), union(u.Compiled, lowered.Compiled), union(u.Shared, lowered.Shared)
	u.Link()
	return nil
}

func mayMove(k *check.Kernel, p *check.Param) bool {
	return slices.ContainsFunc(k.Instances, func(instance []*types.Basic) bool { return k.Moves(p, instance) })
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// sums reports whether a function's results may be shared by its members. The run time then clears them.
func sums(f *manifest.Function) bool {
	return slices.ContainsFunc(f.Params, func(p manifest.Param) bool { return p.Summed })
}

// title names a function in the report.
func title(f *manifest.Function) string {
	return f.Name + map[manifest.Mode]string{
		manifest.Forward: " in forward mode", manifest.Backward: " in reverse mode",
		manifest.ForwardOfForward: " in second forward mode", manifest.BackwardOfForward: " in second reverse mode",
	}[f.Mode]
}
