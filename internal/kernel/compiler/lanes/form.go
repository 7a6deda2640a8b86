package lanes

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Form is a function for one choice of the parameters that differ between lanes.
//
// A region is code that the same lanes run throughout. One starts in a branch on a varying condition, and wherever some
// lanes may have left. What is changed outside its own region must keep the other lanes' values, and so varies.
type Form struct {
	*Plan
	Func    *ir.Func
	varying map[*ir.Var]bool
	// Calls has the form of each call that has a varying argument.
	Calls map[*ir.Call]*Form
	// Masked has the assignments and stores that only some lanes make.
	Masked map[ir.Stmt]bool
	// Parting has the labels that some lanes may go to while others go on.
	Parting map[*ir.Label]bool

	// A region is named by its first statement, and a function's own is nil.
	regions map[any]ir.Stmt
}

func (p *Plan) newForm(f *ir.Func) *Form {
	return &Form{
		Plan: p, Func: f, varying: map[*ir.Var]bool{}, Calls: map[*ir.Call]*Form{}, Masked: map[ir.Stmt]bool{},
		Parting: map[*ir.Label]bool{}, regions: map[any]ir.Stmt{},
	}
}

// Varies reports whether e may differ between lanes.
func (f *Form) Varies(e ir.Expr) bool {
	switch e := e.(type) {
	case *ir.Var:
		return f.varying[e]
	case *ir.Load:
		return f.Varies(e.Index) || f.Holds(e.Base, e.Index)
	}
	return slices.ContainsFunc(ir.Children(e), f.Varies)
}

// Holds reports whether the memory of an access may differ between lanes.
func (f *Form) Holds(base *ir.Var, index ir.Expr) bool {
	return f.isBatched(base) || f.Plan.varying[f.memoryOf(base, index)]
}

// Vary says that a variable which is added to the code varies.
func (f *Form) Vary(v *ir.Var) { f.varying[v] = true }

// Leaves returns the labels outside s that some lanes may go to from it.
func (f *Form) Leaves(s ir.Stmt) (labels []*ir.Label) {
	var inside []*ir.Label
	for s := range ir.Statements([]ir.Stmt{s}) {
		if block, ok := s.(*ir.Block); ok {
			inside = append(inside, block.Label)
		} else if exit, ok := s.(*ir.Exit); ok && f.Parting[exit.Label] && !slices.Contains(inside, exit.Label) {
			labels = append(labels, exit.Label)
		}
	}
	return labels
}

func note[K comparable](p *Plan, set map[K]bool, key K, cond bool) {
	if cond && !set[key] {
		set[key], p.changed = true, true
	}
}

func (f *Form) analyze() { f.list(f.Func.Body, nil) }

func (f *Form) list(body []ir.Stmt, region ir.Stmt) {
	for i := range body {
		if loop, ok := body[i].(*ir.For); ok && (f.Varies(loop.Lo) || f.Varies(loop.Hi)) {
			body[i], f.changed = uncounted(loop), true
		}
		if f.statement(body[i], region); f.Leaves(body[i]) != nil && i+1 < len(body) {
			region = body[i+1]
		}
	}
}

func uncounted(loop *ir.For) ir.Stmt {
	next, done := &ir.Var{Name: loop.Var.Name, T: ir.I64, Mutable: true}, &ir.Label{Name: "break"}
	start := []ir.Stmt{ir.When(ir.New(ir.Ge, next, loop.Hi), &ir.Exit{Label: done}), ir.Let(loop.Var, next), ir.Set(next, ir.New(ir.Add, next, ir.Index(1)))}
	return &ir.Block{Label: done, Body: []ir.Stmt{ir.Let(next, loop.Lo), &ir.Loop{Body: append(start, loop.Body...), Pos: loop.Pos, Polls: loop.Polls}}}
}

// inner analyzes a list inside a statement, in a region of its own if parts is set.
func (f *Form) inner(body []ir.Stmt, region ir.Stmt, parts bool) {
	if parts && len(body) > 0 {
		region = &ir.Block{}
	}
	f.list(body, region)
}

func (f *Form) statement(s, region ir.Stmt) {
	for _, v := range ir.Defined(s) {
		f.regions[v] = region
	}
	ir.VisitOperands(s, f.checkOperand)
	switch s := s.(type) {
	case *ir.Assign:
		note(f.Plan, f.Masked, ir.Stmt(s), f.regions[s.Var] != region)
		note(f.Plan, f.varying, s.Var, f.Masked[s] || f.Varies(s.Value))
	case *ir.Declare:
		if f.Varies(s.Var.Extent) {
			panic(obstacle("the size of %s may differ between members", s.Var.Name))
		}
	case *ir.Store:
		base := ir.BaseOf(s.Base, s.Index)
		if s.Atomic != "" {
			panic(obstacle("it has an atomic operation"))
		}
		// No lane has an element of a tape that another could overwrite.
		note(f.Plan, f.Masked, ir.Stmt(s), f.regions[base] != region && (base.Kind != ir.Array || !base.Distinct) || f.Varies(s.Index))
		note(f.Plan, f.Plan.varying, f.memoryOf(s.Base, s.Index), f.Masked[s] || f.Varies(s.Value))
	case *ir.Move:
		f.move(s, region)
	case *ir.Call:
		f.call(s)
	case *ir.If:
		if !s.Rare {
			f.inner(s.Then, region, f.Varies(s.Cond))
		}
		f.inner(s.Else, region, f.Varies(s.Cond) && !s.Rare && !Fails(s.Then))
	case *ir.Block:
		f.regions[s.Label] = region
		f.list(s.Body, region)
	case *ir.Exit:
		note(f.Plan, f.Parting, s.Label, f.regions[s.Label] != region)
	case *ir.Loop, *ir.For:
		f.inner(*ir.Bodies(s)[0], region, f.Leaves(s) != nil)
	}
}

// Fails reports whether no lane gets through body.
func Fails(body []ir.Stmt) bool { return slices.ContainsFunc(body, ir.Fails) }

func (f *Form) checkOperand(e ir.Expr) {
	load, _ := e.(*ir.Load)
	switch {
	case e.Type() == ir.Addr && f.Varies(e):
		panic(obstacle("its pointers may differ between members"))
	case load == nil:
	case load.Type() == ir.Addr && !f.Interleaved(load.Base):
		panic(obstacle("it follows a pointer in %s", load.Base.Name))
	case f.isBatched(load.Base) && !f.Varies(load.Index):
		if _, known := f.Tiles[load.Base]; !known {
			f.Tiles[load.Base] = false
		}
	}
}

func (f *Form) move(m *ir.Move, region ir.Stmt) {
	if f.regions[ir.BaseOf(m.To, m.ToIndex)] != region || f.Varies(m.ToIndex) || f.Varies(m.FromIndex) || f.Varies(m.Count) {
		panic(obstacle("what it copies may differ between members"))
	}
	if m.From == nil {
		return
	}
	if !f.Interleaved(m.From) && !f.isBatched(m.From) {
		panic(obstacle("it copies from %s", m.From.Name))
	}
	if f.isBatched(m.From) {
		note(f.Plan, f.Tiles, m.From, true)
	}
	to, from := f.memoryOf(m.To, m.ToIndex), f.memoryOf(m.From, m.FromIndex)
	for t := range ir.Raw {
		to.t, from.t = t, t
		note(f.Plan, f.Plan.varying, to, (m.To.T == t || m.To.T == ir.Raw) && (f.Plan.varying[from] || f.isBatched(m.From)))
	}
}

func (f *Form) call(call *ir.Call) {
	isAddress := func(e ir.Expr) bool { return e.Type() == ir.Addr }
	if slices.ContainsFunc(call.Args, isAddress) || slices.ContainsFunc(call.Func.Results, isAddress) || call.Func.Allocates {
		panic(obstacle("%s works on memory, and is not inlined", call.Func.Name))
	}
	if !slices.ContainsFunc(call.Args, f.Varies) {
		return
	}
	key := fmt.Sprintf("%p", call.Func)
	for _, arg := range call.Args {
		key += fmt.Sprint(f.Varies(arg))
	}
	if f.forms[key] == nil {
		own, fill := (&ir.Copier{Callee: func(f *ir.Func) *ir.Func { return f }}).Func(call.Func)
		fill()
		f.forms[key] = f.newForm(own)
		for i, arg := range call.Args {
			f.forms[key].varying[own.Params[i]] = f.Varies(arg)
		}
		f.forms[key].settle()
	}
	f.Calls[call] = f.forms[key]
	for i, result := range call.Results {
		note(f.Plan, f.varying, result, f.Calls[call].Varies(f.Calls[call].Func.Results[i]))
	}
}

// settle analyzes a function, whose memory is all its own, to the end.
func (f *Form) settle() {
	for s := range ir.Statements(f.Func.Body) {
		if branch, ok := s.(*ir.If); ok && branch.Rare {
			branch.Then = nil
		}
		ir.VisitOperands(s, func(e ir.Expr) {
			if e.Type() == ir.Addr {
				panic(obstacle("%s works on memory, and is not inlined", f.Func.Name))
			}
		})
	}
	for f.changed = true; f.changed; {
		f.changed = false
		f.analyze()
	}
	f.changed = true
}

// each calls visit for the statements of f, and of each form that it leads to.
func (f *Form) each(seen map[*Form]bool, visit func(*Form, ir.Stmt)) {
	seen[f] = true
	for s := range ir.Statements(f.Func.Body) {
		call, _ := s.(*ir.Call)
		if visit(f, s); f.Calls[call] != nil && !seen[f.Calls[call]] {
			f.Calls[call].each(seen, visit)
		}
	}
}
