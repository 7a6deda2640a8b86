package gowrite

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/derive"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

const (
	forward  = "_forward"
	backward = "_backward"
	// The rules of a rule. Exported programs hold these names, so they must not change.
	jvp = "_jvp"
	vjp = "_vjp"
)

// group is a field for each operand that has a derivative, or for each such result.
type group struct {
	of   manifest.Role
	path string
	name string
}

const (
	tangent, second, cotangent = derive.Tangent, derive.SecondTangent, derive.Cotangent
	operand, result            = manifest.Operand, manifest.Result
)

// rules gives the operands that each rule has after the kernel's own, and its results. Three share one entry, which
// takes zeros for what they lack.
var rules = []struct {
	suffix            string
	mode              manifest.Mode
	operands, results []group
}{
	{
		forward, manifest.Forward,
		[]group{{operand, tangent, "Tangent"}},
		[]group{{result, tangent, "Tangent"}},
	},
	{
		backward, manifest.Backward,
		[]group{{result, cotangent, "Cotangent"}},
		[]group{{operand, cotangent, "Cotangent"}},
	},
	{
		forward + jvp, manifest.ForwardOfForward,
		[]group{{operand, tangent, "Tangent"}, {operand, second, "Change"}, {operand, tangent + second, "TangentChange"}},
		[]group{{result, tangent + second, "TangentChange"}},
	},
	{
		forward + vjp, manifest.BackwardOfForward,
		[]group{{operand, tangent, "Tangent"}, {result, tangent + cotangent, "TangentCotangent"}},
		[]group{{operand, cotangent, "Cotangent"}, {operand, tangent + cotangent, "TangentCotangent"}},
	},
	{
		backward + jvp, manifest.BackwardOfForward,
		[]group{{result, tangent + cotangent, "Cotangent"}, {operand, tangent, "Tangent"}, {result, cotangent, "CotangentTangent"}},
		[]group{{operand, cotangent, "CotangentTangent"}},
	},
	{
		backward + vjp, manifest.BackwardOfForward,
		[]group{{result, tangent + cotangent, "Cotangent"}, {operand, tangent, "Weight"}},
		[]group{{operand, cotangent, "Gradient"}, {result, tangent + derive.Echo, "CotangentGradient"}},
	},
}

// moving returns the operands or the results that have derivatives.
func moving(k *check.Kernel, role manifest.Role) []*check.Param {
	return slices.DeleteFunc(slices.Clone(k.Fields), func(p *check.Param) bool {
		return p.Role != role || !slices.ContainsFunc(k.Instances, func(instance []*types.Basic) bool { return k.Moves(p, instance) })
	})
}

// withRules returns a kernel's handler, and then those of its derivatives.
func (w *writer) withRules(k *check.Kernel, own handler) []handler {
	all := []handler{own}
	for _, rule := range rules[:[]int{0, 2, len(rules)}[k.Grad]] {
		h := handler{suffix: rule.suffix, mode: rule.mode, options: []string{w.xlaffi() + ".SkipsZeros()"}}
		sums := rule.mode == manifest.Backward || rule.mode == manifest.BackwardOfForward
		inherit := func(role manifest.Role) {
			h.fields = append(h.fields, slices.DeleteFunc(slices.Clone(own.fields), func(f field) bool { return f.role != role })...)
		}
		derived := func(groups []group, role manifest.Role) {
			for _, g := range groups {
				for _, p := range moving(k, g.of) {
					name := p.Name + g.name
					for slices.ContainsFunc(slices.Concat(own.fields, h.fields), func(f field) bool { return f.name == name }) {
						name += "_"
					}
					h.fields = append(h.fields, field{Param: p, name: name, role: role, path: g.path, sum: role == result && sums})
				}
			}
		}
		inherit(manifest.Operand)
		derived(rule.operands, manifest.Operand)
		derived(rule.results, manifest.Result)
		inherit(manifest.Attribute)
		all = append(all, h)
	}
	for i := range all[:[]int{0, 1, 3}[k.Grad]] {
		h, tangents, cotangents := &all[i], jvp, vjp
		if i == 0 {
			tangents, cotangents = forward, backward
		}
		h.options = append(h.options, fmt.Sprintf("%s.Forward(%s), %[1]s.Backward(%[3]s)", w.xlaffi(), w.handlerName(k, h.suffix+tangents), w.handlerName(k, h.suffix+cotangents)))
	}
	return all
}

// sources returns the field that gives each parameter of a derivative. Where there is none, it is the complement of
// one with the same shape.
func (h handler) sources(k *check.Kernel, params []derive.Param) (sources []int) {
	for _, p := range params {
		of := k.Params[p.Of]
		source := slices.IndexFunc(h.fields, func(f field) bool { return f.Param == of && f.path == p.Path })
		switch {
		case p.Role == manifest.Dimension || p.Role == manifest.Length:
			source = p.Field // The operands have the same places in every rule.
		case source < 0:
			source = ^slices.IndexFunc(h.fields, func(f field) bool { return f.Param == of })
		}
		sources = append(sources, source)
	}
	return sources
}

// gradient writes the Go function for a kernel's value and gradient.
func (w *writer) gradient(k *check.Kernel, pkg string) {
	taken := slices.Concat([]string{pkg, w.loopName(k)}, w.typeParams)
	declare := func(wanted string, t types.Type, pointer bool) (name, declaration string) {
		text := w.typeText(t)
		for name = wanted; slices.Contains(taken, name) || types.Universe.Lookup(name) != nil; {
			name += "_"
		}
		if taken = append(taken, name); pointer {
			text = "*" + text
		}
		return name, name + " " + text
	}
	s := k.Object.Signature()
	typeOf := func(p *check.Param) types.Type {
		return slices.AppendSeq(slices.Collect(s.Params().Variables()), s.Results().Variables())[slices.Index(k.Params, p)].Type()
	}
	var params, results, values []string
	for _, p := range k.Params {
		name, declaration := declare(p.Name, typeOf(p), false)
		if values = append(values, "&"+name); p.Returned {
			results = append(results, declaration)
		} else {
			params = append(params, declaration)
		}
	}
	derivatives, outputs, doc := slices.Repeat([]string{"nil"}, len(k.Params)), moving(k, manifest.Result), "of its result"
	if p := outputs[0]; len(outputs) > 1 || p.Slice || p.Width > 0 || slices.ContainsFunc(k.Instances, func(instance []*types.Basic) bool {
		return p.NumberIn(instance).Info()&types.IsComplex != 0
	}) {
		doc = "of the sum of its results times their weights"
	} else {
		outputs = nil
	}
	for _, p := range slices.Concat(moving(k, manifest.Operand), outputs) {
		pointer := p.Role == manifest.Operand && !p.Slice
		name, declaration := declare(p.Name+map[manifest.Role]string{operand: "Gradient", result: "Weight"}[p.Role], typeOf(p), pointer)
		if params = append(params, declaration); !pointer {
			name = "&" + name
		}
		derivatives[slices.Index(k.Params, p)] = name
	}
	err, declaration := declare("err", types.Universe.Lookup("error").Type(), false)
	typeParams, typeArgs := w.typeParamsOf(k)
	w.printf("// %s calls %s, and stores the gradient %s by each operand for which it is not given nil.\n", k.GradientName(), k.Object.Name(), doc)
	w.printf("func %s%s(%s) (%s) {\n", k.GradientName(), brackets(typeParams), strings.Join(params, ", "), strings.Join(append(results, declaration), ", "))
	w.printf("%s = %s.Gradient(%q, %s%s, []any{%s}, []any{%s})\nreturn\n}\n\n",
		err, pkg, k.Object.Name(), w.loopName(k), brackets(typeArgs), strings.Join(values, ", "), strings.Join(derivatives, ", "))
}
