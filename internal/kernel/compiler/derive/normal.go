package derive

import (
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Both modes start from a normal form. Each float operation, load, and read of a mutable variable defines an immutable
// variable of its own, so that all other expressions are of such atoms. A sum that grows in place keeps that form.
// Each address has a shadow beside it, which leads to the tangents or cotangents of what is there. Memory that has none
// is its own shadow.

// normal is a program in that form, with what the modes need to know of it.
type normal struct {
	*program
	active *flow
	// shadows has those of addresses and of bases. paired has the arrays whose shadows are declared beside them, and
	// unpaired the shadows that no address leads to, which each mode declares where it needs them.
	shadows          map[*ir.Var]*ir.Var
	paired, unpaired map[*ir.Var]bool
	// mixed says that an address may lead to floats that have no shadow.
	mixed bool
	// sources has the variables that take their derivative from another than their value.
	sources map[*ir.Var]ir.Expr
	// elements has the shadow of each access to active floats.
	elements map[ir.Stmt]element
	// sums has the statements that add to their own target.
	sums  map[ir.Stmt]bool
	forms map[*ir.Func]*ir.Func
	// involved has the normal forms that need derivatives.
	involved      map[*ir.Func]bool
	activeResults map[*ir.Func][]bool
}

// element is the shadow of a float in memory. It is there only if real holds.
type element struct {
	base        *ir.Var
	index, real ir.Expr
}

// normalize takes the shadows of the buffers and of the results.
func normalize(p *program, inputs []*ir.Var, shadows map[*ir.Var]*ir.Var) *normal {
	n := &normal{
		program: p, active: p.activity(inputs), shadows: shadows, paired: map[*ir.Var]bool{}, sources: map[*ir.Var]ir.Expr{},
		elements: map[ir.Stmt]element{}, sums: map[ir.Stmt]bool{}, forms: map[*ir.Func]*ir.Func{}, involved: map[*ir.Func]bool{},
		unpaired: map[*ir.Var]bool{}, activeResults: map[*ir.Func][]bool{},
	}
	for base := range p.escaped {
		n.mixed = n.mixed || !p.writable(base) && shadows[base] == nil && (base.T.IsFloat() || base.T == ir.Raw || base.T == ir.Addr)
	}
	n.form(p.main)
	return n
}

func (n *normal) shadowed(t ir.Type) bool { return t == ir.Addr && n.active.marked[heap] }

func (n *normal) form(f *ir.Func) *ir.Func {
	if f.Rule != nil {
		return f
	}
	if n.forms[f] != nil {
		return n.forms[f]
	}
	own := new(*f)
	n.forms[f], own.Params, own.Targets = own, slices.Concat(f.Params, n.newShadows(f.Params)), nil
	n.activeResults[own] = make([]bool, 2*len(f.Results))
	for i, result := range f.Results {
		n.activeResults[own][i] = n.active.of(result)
	}
	n.involved[own] = n.active.anyOf(f.Results) ||
		slices.ContainsFunc(f.Params, func(v *ir.Var) bool { return n.active.marked[v] || n.shadowed(v.T) }) ||
		slices.ContainsFunc(f.Results, func(e ir.Expr) bool { return n.shadowed(e.Type()) })
	w := &normalizer{normal: n, definitions: map[*ir.Var]*ir.Op{}, atoms: map[*ir.Var]ir.Expr{}, known: known{copies: map[*ir.Var]ir.Expr{}}}
	w.line = ir.Line{File: f.Pos.Filename, Number: f.Pos.Line}
	w.statements(f.Body)
	own.Results = w.withShadows(f.Results)
	own.Body = w.out
	return own
}

func (n *normal) newShadows(vars []*ir.Var) (shadows []*ir.Var) {
	for _, v := range vars {
		if n.shadowed(v.T) {
			n.shadows[v] = &ir.Var{Name: "d(" + v.Name + ")", T: v.T, Mutable: v.Mutable}
			shadows = append(shadows, n.shadows[v])
		}
	}
	return shadows
}

// shadow returns that of an address, or of the index of an access.
func (n *normal) shadow(e ir.Expr) ir.Expr {
	if v, ok := e.(*ir.Var); ok && n.shadows[v] != nil {
		return n.shadows[v]
	}
	if op, ok := e.(*ir.Op); ok && op.T == ir.Addr {
		return ir.WithChildren(op, n.shadow)
	}
	return e
}

func (n *normal) shadowAccess(base *ir.Var, index ir.Expr) (*ir.Var, ir.Expr) {
	return n.shadow(base).(*ir.Var), n.shadow(index)
}

// normalizer writes one function.
type normalizer struct {
	*normal
	builder
	known
	definitions map[*ir.Var]*ir.Op
	// atoms has what stands for the immutable variables that are only other names.
	atoms map[*ir.Var]ir.Expr
}

// known has the atoms that are equal to mutable variables and to elements at one place in the code.
type known struct {
	copies map[*ir.Var]ir.Expr
	loaded []loaded
}

type loaded struct {
	*ir.Load
	value ir.Expr
}

func (w *normalizer) statements(body []ir.Stmt) {
	for _, s := range body {
		w.at(s)
		w.statement(s)
	}
}

func (w *normalizer) nested(body []ir.Stmt) []ir.Stmt {
	outer := known{maps.Clone(w.copies), slices.Clone(w.loaded)}
	defer func() { w.known = outer }()
	return w.capture(func() { w.statements(body) })
}

func (w *normalizer) forget(s ir.Stmt) {
	for _, v := range ir.Changed([]ir.Stmt{s}) {
		delete(w.copies, v)
	}
	w.loaded = nil
}

// enterLoop copies each variable that a loop only reads before it, so that it is kept once and not in each iteration.
func (w *normalizer) enterLoop(loop ir.Stmt) {
	w.forget(loop)
	own := map[*ir.Var]bool{}
	for s := range ir.Statements([]ir.Stmt{loop}) {
		if a, ok := s.(*ir.Assign); ok {
			own[a.Var] = true
		}
	}
	for s := range ir.Statements([]ir.Stmt{loop}) {
		ir.VisitOperands(s, func(e ir.Expr) {
			if v, ok := e.(*ir.Var); ok && v.Mutable && !own[v] {
				w.pure(v)
			}
		})
	}
}

func (w *normalizer) statement(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		w.assign(s)
	case *ir.Declare:
		w.declareArray(s)
	case *ir.Store:
		w.storeElement(s)
	case *ir.Move:
		w.move(s)
	case *ir.Check:
		w.emit(&ir.Check{Index: w.pure(s.Index), Limit: w.pure(s.Limit), Site: s.Site})
	case *ir.Call:
		w.call(s)
	case *ir.If:
		cond := w.atom(s.Cond)
		w.emit(&ir.If{Cond: cond, Then: w.nested(s.Then), Else: w.nested(s.Else), Rare: s.Rare})
		w.forget(s)
	case *ir.Block:
		w.emit(&ir.Block{Label: s.Label, Body: w.nested(s.Body)})
		w.forget(s)
	case *ir.Loop:
		w.enterLoop(s)
		own := *s
		own.Body = w.nested(s.Body)
		w.emit(&own)
	case *ir.For:
		own := *s
		if own.Lo, own.Hi = w.atom(s.Lo), w.atom(s.Hi); s.Distance != nil {
			own.Distance = w.pure(s.Distance)
		}
		w.enterLoop(s)
		own.Body = w.nested(s.Body)
		w.emit(&own)
	default:
		w.emit(s)
	}
}

// define gives a value a variable, and an address its shadow too.
func (w *normalizer) define(v *ir.Var, value ir.Expr) *ir.Var {
	w.emit(ir.Let(v, value))
	if w.active.mark(v, w.active.of(value)); w.newShadows([]*ir.Var{v}) == nil {
		return v
	}
	shadow := w.shadow(value)
	if l, ok := value.(*ir.Load); ok {
		shadow = load(w.shadowAccess(l.Base, l.Index))
	}
	w.emit(ir.Let(w.shadows[v], shadow))
	return v
}

func (w *normalizer) temporary(name string, value ir.Expr) *ir.Var {
	return w.define(&ir.Var{Name: name, T: value.Type()}, value)
}

func (w *normalizer) atom(e ir.Expr) ir.Expr {
	if e = w.pure(e); isAtom(e) {
		return e
	}
	return w.temporary("t", e)
}

// pure returns an expression of atoms. If it is a float, it is an atom.
func (w *normalizer) pure(e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Var:
		if !e.Mutable {
			return either(w.atoms[e], e)
		}
		if w.copies[e] == nil {
			w.copies[e] = w.temporary(e.Name, e)
		}
		return w.copies[e]
	case *ir.Load:
		return w.load(e.Base, w.pure(e.Index))
	case *ir.Op:
		if !e.T.IsFloat() {
			return ir.WithChildren(e, w.pure)
		}
		return w.operation(ir.WithChildren(e, w.atom).(*ir.Op))
	}
	return e
}

func (w *normalizer) operation(op *ir.Op) ir.Expr {
	v := &ir.Var{Name: "t", T: op.T}
	switch w.active.mark(v, w.active.of(op)); op.Code {
	case ir.Hold, ir.Join:
		w.emit(ir.Let(v, op.Args[0]))
	case ir.Tangent:
		w.emit(ir.Let(v, ir.Zero(op.T)))
	default:
		w.definitions[v] = op
		return w.define(v, op)
	}
	w.sources[v] = op.Args[len(op.Args)-1]
	return v
}

func (w *normalizer) held(l *ir.Load) ir.Expr {
	for _, known := range slices.Backward(w.loaded) {
		if ir.Same(known.Load, l) {
			return known.value
		}
	}
	return nil
}

func (w *normalizer) remember(l *ir.Load, value ir.Expr) {
	const most = 64
	w.loaded = append(w.loaded[max(len(w.loaded)-most, 0):], loaded{l, value})
}

func (w *normalizer) load(base *ir.Var, index ir.Expr) ir.Expr {
	l := &ir.Load{Base: base, Index: index}
	if value := w.held(l); value != nil {
		return value
	}
	shadow := w.elementOf(l, false)
	v := w.temporary(ir.BaseOf(base, index).Name, l)
	if w.remember(l, v); shadow.base != nil {
		w.elements[w.out[len(w.out)-1]] = shadow
	}
	return v
}

func (w *normalizer) elementOf(l *ir.Load, written bool) (shadow element) {
	if !w.active.of(l) {
		return shadow
	}
	shadow.base, shadow.index = w.shadowAccess(l.Base, l.Index)
	if shadow.real = ir.True; w.mixed && !written && ir.BaseOf(l.Base, l.Index).Kind == ir.Memory {
		shadow.real = w.let("real", ir.New(ir.Ne, shadow.index, l.Index))
	}
	return shadow
}

// grow writes value as steps that add to its target, which is now equal to old. It reports whether that is possible.
func (w *normalizer) grow(old, value, target ir.Expr, emit func(ir.Expr) ir.Stmt) bool {
	var steps func(value ir.Expr, depth int) ([]ir.Expr, bool)
	steps = func(value ir.Expr, depth int) ([]ir.Expr, bool) {
		const longest = 6
		op := w.definitions[asVar(value)]
		if value == old || op == nil || depth > longest {
			return nil, value == old
		}
		for _, i := range map[ir.Code][]int{ir.Add: {0, 1}, ir.Sub: {0}, ir.MulAdd: {2}, ir.FMA: {2}}[op.Code] {
			if earlier, ok := steps(op.Args[i], depth+1); ok {
				step := &ir.Op{Code: op.Code, T: op.T, Args: slices.Clone(op.Args)}
				step.Args[i] = target
				return append(earlier, step), true
			}
		}
		return nil, false
	}
	all, ok := steps(value, 0)
	for _, step := range all {
		s := emit(step)
		w.sums[s] = true
		w.emit(s)
	}
	return ok
}

func (w *normalizer) assign(a *ir.Assign) {
	if !a.Var.Mutable {
		if value := w.pure(a.Value); !isAtom(value) {
			w.define(a.Var, value)
		} else if w.atoms[a.Var] = value; w.definitions[asVar(value)] != nil {
			asVar(value).Name = a.Var.Name
		}
		return
	}
	value := w.atom(a.Value)
	switch {
	case a.Define:
		w.define(a.Var, value)
	case w.grow(w.copies[a.Var], value, a.Var, func(step ir.Expr) ir.Stmt { return ir.Set(a.Var, step) }):
	case w.shadowed(a.Var.T):
		w.emit(ir.Set(a.Var, value), ir.Set(w.shadows[a.Var], w.shadow(value)))
	default:
		w.emit(ir.Set(a.Var, value))
	}
	w.copies[a.Var] = value
}

func (w *normalizer) declareArray(d *ir.Declare) {
	array := d.Var
	array.Extent = w.atom(array.Extent)
	w.emit(d)
	object, shadow := w.objectAt(start(array)), &ir.Var{Name: "d(" + array.Name + ")", T: array.T, Kind: ir.Array, Extent: array.Extent}
	switch {
	case w.shadows[array] != nil: // It is a result.
	case w.active.marked[heap] && (array.T == ir.Addr || array.T == ir.Raw || array.T.IsFloat() && object == heap):
		w.shadows[array], w.paired[array] = shadow, true
		w.declare(shadow, false)
	case w.active.marked[array]:
		w.shadows[array], w.unpaired[shadow] = shadow, true
	}
}

func (w *normalizer) storeElement(s *ir.Store) {
	target, value := &ir.Load{Base: s.Base, Index: w.pure(s.Index)}, s.Value
	if s.Atomic != "" { // No other member can reach the element.
		old := w.pure(target)
		if value = ir.New(s.Atomic, old, value); s.Old != nil {
			w.define(s.Old, old)
		}
	}
	value = w.atom(value)
	shadow := w.elementOf(target, true)
	put := func(value ir.Expr) ir.Stmt {
		store := &ir.Store{Base: target.Base, Index: target.Index, Value: value, Pos: s.Pos}
		if shadow.base != nil {
			w.elements[store] = shadow
		}
		return store
	}
	if !w.grow(w.held(target), value, target, put) {
		w.emit(put(value))
	}
	if w.shadowed(s.Base.T) {
		base, index := w.shadowAccess(target.Base, target.Index)
		w.store(base, index, w.shadow(value))
	}
	object := w.object(target.Base, target.Index)
	w.loaded = slices.DeleteFunc(slices.Clone(w.loaded), func(l loaded) bool { return w.object(l.Base, l.Index) == object })
	w.remember(target, value)
}

// move writes a copy that matters to derivatives as a loop.
func (w *normalizer) move(m *ir.Move) {
	t := m.To.T
	own := *m
	own.ToIndex, own.FromIndex, own.Count = w.pure(m.ToIndex), w.pure(m.FromIndex), w.atom(m.Count)
	if moves := (t.IsFloat() || t == ir.Raw) && w.active.marked[w.object(m.To, m.ToIndex)]; !moves && !w.shadowed(t) && (t != ir.Raw || !w.shadowed(ir.Addr)) {
		w.emit(&own)
		w.loaded = nil
		return
	}
	layout := m.Layout
	if t != ir.Raw {
		layout = &ir.Layout{Size: t.Size(), T: t}
	}
	b := &builder{line: w.line}
	count := b.keep("count", ir.New(ir.Div, own.Count, ir.Index(max(layout.Size/t.Size(), 1))))
	to, from, ascending := ir.Location(m.To, own.ToIndex), ir.Expr(nil), ir.Expr(ir.True)
	if m.From != nil {
		from = ir.Location(m.From, own.FromIndex)
		if x, y := ir.As(to, ir.Address), ir.As(from, ir.Address); x != nil && y != nil {
			if x.Args[0] == y.Args[0] {
				ascending = b.keep("ascending", ir.New(ir.Le, x.Args[1], y.Args[1]))
			}
		} else if w.objectAt(from) == w.objectAt(to) {
			ascending = b.keep("ascending", ir.New(ir.Le, ir.To(ir.U64, to), ir.To(ir.U64, from)))
		}
	}
	b.each(count, func(k *ir.Var) {
		i := b.keep("i", ir.New(ir.Select, ascending, k, sub(sub(count, ir.Index(1)), k)))
		b.copyValue(layout, to, from, i, count)
	})
	w.statements(b.out)
}

// copyValue copies one of count values, or clears it if from is nil.
func (b *builder) copyValue(layout *ir.Layout, to, from, i, count ir.Expr) {
	move := func(address ir.Expr, by func(ir.Expr) ir.Expr) ir.Expr {
		if address == nil {
			return nil
		}
		return by(address)
	}
	item := func(start ir.Expr) ir.Expr { return ir.New(ir.Element, start, i, ir.Index(layout.Size), count) }
	to, from = item(to), move(from, item)
	if layout.T != ir.Raw {
		var value ir.Expr = ir.Zero(layout.T)
		if from != nil {
			value = ir.Read(ir.Locate(layout.T, from))
		}
		base, index := ir.Locate(layout.T, to)
		b.store(base, index, value)
	}
	for _, part := range layout.Parts {
		field := func(start ir.Expr) ir.Expr { return ir.Plus(start, part.Offset) }
		if count := ir.Index(part.Count); part.Count == 1 {
			b.copyValue(part.Layout, field(to), move(from, field), ir.Index(0), count)
		} else {
			b.each(count, func(i *ir.Var) { b.copyValue(part.Layout, field(to), move(from, field), i, count) })
		}
	}
}

// withShadows returns atoms for the values, and then the shadows of those that are addresses.
func (w *normalizer) withShadows(values []ir.Expr) (atoms []ir.Expr) {
	var shadows []ir.Expr
	for _, e := range values {
		e = w.pure(e)
		if atoms = append(atoms, e); w.shadowed(e.Type()) {
			shadows = append(shadows, w.shadow(e))
		}
	}
	return append(atoms, shadows...)
}

func (w *normalizer) call(call *ir.Call) {
	own := &ir.Call{Func: w.form(call.Func), Args: w.withShadows(call.Args), Results: call.Results, Chain: call.Chain}
	if call.Func.Rule != nil {
		own.Args = own.Args[:len(call.Args)]
	} else {
		own.Results = slices.Concat(call.Results, w.newShadows(call.Results))
	}
	if w.emit(own); takesAddress(own) {
		w.loaded = nil
	}
}

func takesAddress(call *ir.Call) bool {
	return slices.ContainsFunc(call.Args, func(arg ir.Expr) bool { return arg.Type() == ir.Addr })
}
