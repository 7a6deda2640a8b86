package derive

import (
	"go/token"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// member is a kernel's work on one member, whose elements are the first of each buffer.
type member struct {
	pos  token.Position
	fast bool
	args []arg
	body []ir.Stmt
	// inexact says that the Go function may round differently.
	inexact bool
}

type arg struct {
	ir.Arg
	Param
	// moves says that it is an operand or a result that has a derivative.
	moves bool
}

func (a arg) isComplex() bool { return a.Type == "c64" || a.Type == "c128" }

// derived returns an array of the same shape, with one more letter in its path.
func (a arg) derived(letter string, role manifest.Role) arg {
	a.Path, a.Role = a.Path+letter, role
	a.Name = map[bool]string{true: "cotangent of ", false: "tangent of "}[letter == Cotangent] + a.Name
	a.Data = &ir.Var{Name: "d(" + a.Data.Name + ")", T: a.Data.T, Kind: ir.Buffer, Extent: a.Count, Distinct: true}
	return a
}

// extra gives an array a length of its own, which nothing uses, since it follows the one that it is derived from.
func (a arg) extra() arg {
	a.Len = &ir.Var{Name: a.Len.Name, T: ir.I64}
	return a
}

// dropped keeps only the length of a result.
func (a arg) dropped() arg {
	a.Role, a.Data, a.Count, a.Packed, a.Slice, a.Type = manifest.Length, nil, nil, false, false, "i64"
	return a
}

// private returns a copy of the member with its rules applied. Its results are buffers that are not yet among its args.
func (m *member) private() (own *member, p *program, inputs []*ir.Var, err error) {
	own = &member{pos: m.pos, fast: m.fast, args: slices.Clone(m.args), inexact: m.inexact}
	c := &ir.Copier{Callee: copier{}.callee}
	p = &program{main: &ir.Func{Pos: m.pos, Fast: m.fast}, results: map[*ir.Var]bool{}}
	var sizes []ir.Arg
	for i := range own.args {
		a := &own.args[i]
		if a.Data = c.Define(a.Data); a.Role == manifest.Result {
			p.results[a.Data] = true
		} else if a.moves {
			inputs = append(inputs, a.Data)
		}
		sizes = append(sizes, a.Arg)
	}
	p.main.Body = c.Body(m.body)
	if err = p.applyRules(inputs); err == nil {
		active := p.activity(inputs)
		for _, f := range p.funcs {
			f.Body = splitExtremes(f.Body, active)
		}
	}
	own.inexact = own.inexact || p.main.Inexact
	optimize.Poll(&ir.Program{Funcs: p.funcs[:len(p.funcs)-1], Entries: []*ir.Entry{{Args: sizes, Body: p.main.Body}}})
	return own, p, inputs, err
}

// localize turns a result into an array of the member's own.
func (p *program) localize(result *ir.Var) {
	b := &builder{line: ir.Line{File: p.main.Pos.Filename, Number: p.main.Pos.Line}}
	result.Kind, result.Distinct = ir.Array, false
	b.declare(result, false)
	p.main.Body = append(b.out, p.main.Body...)
}

// forward returns the member that also takes the operands' tangents, and gives those of the results. Only with keep
// does it give the results too. letter names the tangents.
func (m *member) forward(letter string, keep bool) (*member, error) {
	own, p, inputs, err := m.private()
	if err != nil {
		return nil, err
	}
	shadows := map[*ir.Var]*ir.Var{}
	for i, a := range slices.Clone(own.args) {
		replaced := a.Role == manifest.Result && !keep
		if replaced {
			p.localize(a.Data)
			own.args[i] = a.dropped()
		}
		if !a.moves {
			continue
		}
		tangent := a.derived(letter, a.Role)
		if shadows[a.Data] = tangent.Data; replaced {
			own.args[i] = tangent
		} else {
			own.args = append(own.args, tangent.extra())
		}
	}
	own.body = normalize(p, inputs, shadows).forward()
	return own, nil
}

// reverse returns the member that takes the results' cotangents, and gives those of the operands. It also gives each
// result whose path is echo.
func (m *member) reverse(echo string) (*member, error) {
	own, p, inputs, err := m.private()
	if err != nil {
		return nil, err
	}
	line := ir.Line{File: m.pos.Filename, Number: m.pos.Line}
	before, between, after := &builder{line: line}, &builder{line: line}, &builder{line: line}
	r := &reverser{leaves: map[*ir.For]ir.Expr{}, conjugated: map[*ir.Var]bool{}, untouched: map[*ir.Var]bool{}, taped: map[*ir.For]bool{}}
	shadows, once := map[*ir.Var]*ir.Var{}, p.writtenOnce()
	local := func(a arg) *ir.Var {
		shadows[a.Data] = &ir.Var{Name: "d(" + a.Data.Name + ")", T: a.Data.T, Kind: ir.Array, Extent: a.Count, Unordered: true}
		return shadows[a.Data]
	}
	// transfer copies a whole array, or adds it to one that may be shared.
	transfer := func(b *builder, a arg, to, from *ir.Var, conjugates bool) {
		b.each(a.Count, func(i *ir.Var) {
			value := load(from, i)
			if conjugates {
				value = conjugate(i, value)
			}
			if to.Kind == ir.Buffer && !a.Packed {
				value = add(load(to, i), value)
			}
			b.store(to, i, value)
		})
	}
	for i, a := range slices.Clone(own.args) {
		switch {
		case a.Role == manifest.Result && !a.moves:
			p.localize(a.Data)
			own.args[i] = a.dropped()
		case a.Role == manifest.Result:
			p.localize(a.Data)
			if own.args[i] = a.derived(Cotangent, manifest.Operand); once[a.Data] && !a.isComplex() {
				shadows[a.Data], r.untouched[own.args[i].Data] = own.args[i].Data, true
			} else {
				before.declare(local(a), false)
				transfer(between, a, shadows[a.Data], own.args[i].Data, a.isComplex())
			}
			if echo != "" && a.Path == echo {
				copied := a.derived(Echo, manifest.Result).extra()
				copied.Name, copied.Summed = a.Name, true
				own.args = append(own.args, copied)
				transfer(between, a, copied.Data, a.Data, false)
			}
		case a.moves:
			cotangent := a.derived(Cotangent, manifest.Result).extra()
			cotangent.Summed, cotangent.Data.Unordered = true, true
			if own.args = append(own.args, cotangent); a.Packed || a.isComplex() && p.escaped[a.Data] {
				before.declare(local(a), false)
				transfer(after, a, cotangent.Data, shadows[a.Data], a.isComplex())
			} else {
				shadows[a.Data], r.conjugated[cotangent.Data] = cotangent.Data, a.isComplex()
			}
		}
	}

	r.normal = normalize(p, inputs, shadows)
	st := &structurer{flags: map[*ir.Label]*ir.Var{}, leaves: r.leaves}
	for _, f := range p.funcs {
		if form := r.normal.forms[f]; f == p.main || r.normal.involved[form] {
			form.Body = st.capture(func() { st.list(form.Body) })
		}
	}
	// The first time shows which loops need a tape.
	var there, back []ir.Stmt
	for range 2 {
		for loop, f := range r.loopFrames {
			r.taped[loop] = len(f.columns) > 0
		}
		r.pairs, r.loopFrames = map[*ir.Func]*pair{}, map[*ir.For]*frame{}
		there, back = r.main(r.normal.forms[p.main].Body)
	}
	own.body = slices.Concat(before.out, there, between.out, back, after.out)
	return own, nil
}

// writtenOnce returns the results that are never read, and of which no element is written twice. The way back need
// not clear their cotangents, so it can read those where they are.
func (p *program) writtenOnce() map[*ir.Var]bool {
	h := (&normal{program: p}).historyOf(p.main.Body, true)
	once := map[*ir.Var]bool{}
	for result := range p.results {
		if stores := h.stores[result]; len(stores) == 1 {
			store, ok := stores[0].(*ir.Store)
			once[result] = ok && store.Atomic == "" && h.distinct(store.Index, h.loops(store))
			for s := h.parents[stores[0]]; s != nil; s = h.parents[s] {
				_, unbounded := s.(*ir.Loop)
				once[result] = once[result] && !unbounded
			}
		}
	}
	for s := range ir.Statements(p.main.Body) {
		if move, ok := s.(*ir.Move); ok {
			delete(once, move.From)
		}
		for _, e := range ir.Operands(s) {
			ir.Visit(*e, func(e ir.Expr) {
				v, _ := e.(*ir.Var)
				delete(once, v)
			})
		}
	}
	return once
}
