package main

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

// products is a handler that adds up products of its operands. So do its rules, to every order.
type products struct {
	operands, results []string // the core of each: "(n)" or "()"
	terms             []term
}

// term adds a product of operands to a result, for each index along n.
type term struct {
	result  int
	factors []int
}

func (p products) forward() products {
	rule := products{operands: slices.Concat(p.operands, p.operands), results: p.results}
	for _, t := range p.terms {
		for i := range t.factors {
			factors := slices.Clone(t.factors)
			factors[i] += len(p.operands)
			rule.terms = append(rule.terms, term{t.result, factors})
		}
	}
	return rule
}

func (p products) backward() products {
	rule := products{operands: slices.Concat(p.operands, p.results), results: p.operands}
	for _, t := range p.terms {
		for i, operand := range t.factors {
			factors := slices.Clone(t.factors)
			factors[i] = len(p.operands) + t.result
			rule.terms = append(rule.terms, term{operand, factors})
		}
	}
	return rule
}

func memberOf(b xlaffi.AnyBuffer, core string, member int) []float32 {
	data, _ := xlaffi.View[float32](b) // Any other type then fails on the index.
	if core == "()" {
		return data[b.BatchOffset(member):][:1]
	}
	return data[b.BatchOffset(member):][:b.Dim(-1)]
}

// run spoils the results that are unwanted, and fails for an operand of 666.
func (p products) run(in []xlaffi.AnyArg, out []xlaffi.AnyResult, unwanted int64) error {
	operands := make([][]float32, len(in))
	for member := range out[0].Batch().Len() {
		for i, operand := range in {
			if operands[i] = memberOf(operand.AnyBuffer, p.operands[i], member); slices.Contains(operands[i], 666) {
				return errors.New("a beastly operand")
			}
		}
		for _, t := range p.terms {
			result := memberOf(out[t.result].AnyBuffer, p.results[t.result], member)
			for j := range in[0].Dim(-1) {
				product := float32(1)
				for _, f := range t.factors {
					product *= operands[f][min(j, len(operands[f])-1)]
				}
				if unwanted>>t.result&1 != 0 {
					product = float32(math.NaN())
				}
				result[min(j, len(result)-1)] += product
			}
		}
	}
	return nil
}

type summedNumbers struct {
	In       []xlaffi.AnyArg
	Out      []xlaffi.AnyResult `xla:"sum"`
	Unwanted int64              `xla:"xlacall.unwanted,default=0"`
}

// define gives the handler rules up to that order. With the tag "sum", it notes a mask of unwanted results.
func (p products) define(name string, order int, tagged bool, opts ...xlaffi.Option) *xlaffi.Handler {
	opts = append(opts, xlaffi.Signature(strings.Join(p.operands, ",")+"->"+strings.Join(p.results, ",")))
	if order > 0 {
		opts = append(opts,
			xlaffi.Forward(p.forward().define(name+"_forward", order-1, tagged)),
			xlaffi.Backward(p.backward().define(name+"_backward", order-1, tagged)))
	}
	if !tagged {
		return xlaffi.Define(name, func(_ xlaffi.Call, n numbers) error { return p.run(n.In, n.Out, 0) }, opts...)
	}
	return xlaffi.Define(name, func(_ xlaffi.Call, n summedNumbers) error {
		if n.Unwanted != 0 {
			note(float32(n.Unwanted))
		}
		return p.run(n.In, n.Out, n.Unwanted)
	}, append(opts, xlaffi.SkipsZeros())...)
}

type sampleParams struct {
	Index xlaffi.Arg[int32]
	Table xlaffi.Arg[float32]
	Value xlaffi.Result[float32]
}

func sample(_ xlaffi.Call, p sampleParams) error {
	for i := range p.Value.Batch().Len() {
		p.Value.At(i)[0] = p.Table.At(i)[p.Index.At(i)[0]]
	}
	return nil
}

type scatterParams struct {
	Index  xlaffi.Arg[int32]
	DValue xlaffi.Arg[float32]
	DTable xlaffi.Result[float32] `xla:"sum"`
}

func scatter(_ xlaffi.Call, p scatterParams) error {
	for i := range p.DTable.Batch().Len() {
		p.DTable.At(i)[p.Index.At(i)[0]] += p.DValue.At(i)[0]
	}
	return nil
}

func init() {
	// The sum of w[j]*w[j]*x*x*x.
	energy := products{[]string{"(n)", "()"}, []string{"()"}, []term{{0, []int{0, 0, 1, 1, 1}}}}
	// The backward rule of a*x has partial derivatives, which find the cotangent from its results.
	slopes := elementwise("times_backward_partials", "(),(),(),(),()->(),(),(),(),(),()", func(v []float32) []float32 {
		return []float32{0, v[3] / v[1], v[1], v[4] / v[0], 0, v[0]}
	})
	pull := elementwise("times_backward", "(),(),()->(),()", func(v []float32) []float32 { return []float32{v[2] * v[1], v[2] * v[0]} },
		xlaffi.SaveResults(), xlaffi.Partials(slopes))
	export.Handlers(
		elementwise("times", "(),()->()", one(func(v []float32) float32 { return v[0] * v[1] }), xlaffi.Backward(pull)),
		energy.define("energy_tagged", 1, true),
		energy.define("energy_untagged", 2, false),
		xlaffi.Define("sample", sample, xlaffi.Signature("(),(n)->()"),
			xlaffi.Linear(xlaffi.Define("scatter", scatter, xlaffi.Signature("(),()->(n)")))),
	)
}
