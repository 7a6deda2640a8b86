// Package derive makes the derivatives of a kernel, as entries of the same form. docs/compiler.md explains how.
package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// The letters of a [Param]'s path.
const (
	Tangent       = "t"
	SecondTangent = "u"
	Cotangent     = "c"
	// Echo follows a result that a backward entry also gives.
	Echo = "e"
)

// Deriver makes the derivatives of one package, which share their functions.
type Deriver struct{ finished map[*ir.Func]*ir.Func }

// Derivative is one entry.
type Derivative struct {
	Mode   manifest.Mode
	Entry  *ir.Entry
	Params []Param
}

// Param is a parameter of a derivative. The first ones are in the places of the kernel's own.
type Param struct {
	manifest.Param
	// Of is the kernel's parameter that it has the shape of, and Path the steps that lead from there.
	Of   int
	Path string
}

// Of returns the derivatives of an entry that has just been lowered, with rules, up to an order. moves says which
// parameters have derivatives.
//
// The second order needs only two more: the way back of forward mode gives all three that involve reverse mode.
func (d *Deriver) Of(e *ir.Entry, params []manifest.Param, moves []bool, order int) ([]Derivative, error) {
	first := &ir.Copier{}
	first.Bind(e.Loop.Var, ir.Index(0))
	kernel := &member{pos: e.Pos, fast: e.Fast, inexact: e.Inexact}
	for i, a := range e.Args {
		if a.Data != nil && a.Count != nil {
			own := &ir.Var{Name: a.Data.Name, T: a.Data.T, Kind: ir.Buffer, Extent: a.Count, Distinct: true}
			first.Bind(a.Data, own)
			a.Data = own
		}
		kernel.args = append(kernel.args, arg{a, Param{Param: params[i], Of: i}, moves[i]})
	}
	lowered := &ir.Program{Entries: []*ir.Entry{{Loop: &ir.For{Body: first.Body(e.Loop.Body)}}}}
	lowered.Entries[0].Body = []ir.Stmt{lowered.Entries[0].Loop}
	optimize.Simplify(lowered)
	kernel.body, kernel.inexact = lowered.Entries[0].Loop.Body, kernel.inexact || lowered.Entries[0].Inexact

	var derivatives []Derivative
	var err error
	step := func(mode manifest.Mode, take func() (*member, error)) (m *member) {
		if err == nil {
			if m, err = take(); err == nil && mode != "" {
				derivatives = append(derivatives, m.derivative(e.Name, mode, d.callee))
			}
		}
		return m
	}
	forward := step(manifest.Forward, func() (*member, error) { return kernel.forward(Tangent, false) })
	step(manifest.Backward, func() (*member, error) { return kernel.reverse("") })
	if order > 1 {
		step(manifest.ForwardOfForward, func() (*member, error) { return forward.forward(SecondTangent, false) })
		both := step("", func() (*member, error) { return kernel.forward(Tangent, true) })
		step(manifest.BackwardOfForward, func() (*member, error) { return both.reverse(Tangent) })
	}
	return derivatives, err
}

// derivative puts the member in a loop over a batch.
func (m *member) derivative(name string, mode manifest.Mode, callee func(*ir.Func) *ir.Func) Derivative {
	index := func(name string) *ir.Var { return &ir.Var{Name: name, T: ir.I64} }
	e := &ir.Entry{Name: name + "_" + string(mode), Pos: m.pos, Fast: m.fast, Inexact: m.inexact, Lo: index("lo"), Hi: index("hi")}
	e.Loop = &ir.For{Var: index("member"), Lo: e.Lo, Hi: e.Hi, Pos: m.pos, Bounded: true}
	e.Body = []ir.Stmt{e.Loop}
	d := Derivative{Mode: mode, Entry: e}
	c := &ir.Copier{Callee: callee}
	for _, a := range m.args {
		a.Step, a.Written, a.Changed = nil, nil, a.Role == manifest.Result
		if a.Count != nil {
			step := a.Count
			if !a.Packed && (a.Role == manifest.Operand || a.Summed) {
				a.Step = index(a.Data.Name + "_step")
				step, e.Loop.Steps = ir.Exactly(ir.Mul, a.Step, ir.Index(a.Parts)), append(e.Loop.Steps, a.Step)
			}
			whole := new(*a.Data)
			whole.Extent = ir.Exactly(ir.Add, ir.Exactly(ir.Mul, ir.Exactly(ir.Sub, e.Hi, ir.Index(1)), step), a.Count)
			c.Bind(a.Data, ir.AddressOf(whole, ir.Exactly(ir.Mul, e.Loop.Var, step)))
			if a.Data = whole; a.Changed {
				a.Written = a.Count
			}
		}
		e.Args, d.Params = append(e.Args, a.Arg), append(d.Params, a.Param)
	}
	// Operands are looked for among the first arguments, to see whether members can differ in a packed one.
	e.Operands = slices.IndexFunc(m.args, func(a arg) bool { return a.Role != manifest.Operand })
	body := &ir.Func{Body: c.Body(m.body)}
	optimize.Again(body, false)
	e.Loop.Body = body.Body
	return d
}

// callee returns a copy of f that has no rule, and so is treated as any other function.
func (d *Deriver) callee(f *ir.Func) *ir.Func {
	if d.finished == nil {
		d.finished = map[*ir.Func]*ir.Func{}
	}
	if d.finished[f] == nil {
		own, fill := (&ir.Copier{Callee: d.callee}).Func(f)
		d.finished[f], own.Rule = own, nil
		fill()
	}
	return d.finished[f]
}
