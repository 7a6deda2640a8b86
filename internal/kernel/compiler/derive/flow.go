package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// heap stands for all memory that can be written and has its address taken.
var heap = &ir.Var{Name: "heap"}

// program is a private copy of a member's code, with the functions that it calls.
type program struct {
	main *ir.Func
	// funcs ends with main. It leaves out the functions that have rules, and those that only they call.
	funcs []*ir.Func
	// results are the buffers that the code may write.
	results map[*ir.Var]bool
	// escaped has the bases that an access may reach through an address.
	escaped map[*ir.Var]bool
}

// survey finds the functions, and the memory that escapes.
func (p *program) survey() {
	p.funcs, p.escaped = nil, map[*ir.Var]bool{}
	seen := map[*ir.Func]bool{}
	var visit func(f *ir.Func)
	visit = func(f *ir.Func) {
		if seen[f] || f.Rule != nil {
			return
		}
		seen[f] = true
		for s := range ir.Statements(f.Body) {
			if call, ok := s.(*ir.Call); ok {
				visit(call.Func)
			}
			p.findEscapes(s)
		}
		for _, e := range f.Results {
			p.escapesIn(e, false)
		}
		p.funcs = append(p.funcs, f)
	}
	visit(p.main)
}

func (p *program) findEscapes(s ir.Stmt) {
	// A table of addresses stands for the memory that they lead to.
	ir.VisitOperands(s, func(e ir.Expr) {
		if v := asVar(e); v != nil && (v.Kind == ir.Table || v.Shared != nil && v.Kind != ir.Scalar) && (v.T == ir.Addr || v.T == ir.Raw) {
			p.escaped[v] = true
		}
	})
	for _, e := range ir.Operands(s) {
		used := false
		switch s := s.(type) {
		case *ir.Store:
			used = e == &s.Index
		case *ir.Move:
			used = true
		case *ir.Call:
			used = s.Func.Rule != nil // It keeps no address.
		}
		p.escapesIn(*e, used)
	}
}

// escapesIn takes used to say that an address serves one access, and is not kept.
func (p *program) escapesIn(e ir.Expr, used bool) {
	switch e := e.(type) {
	case *ir.Load:
		p.escapesIn(e.Index, true)
	case *ir.Op:
		if e.Code == ir.Address && !used {
			p.escaped[e.Args[0].(*ir.Var)] = true
		}
		for _, arg := range e.Args {
			p.escapesIn(arg, false)
		}
	}
}

// object returns the memory that an access goes to, as far as the analyses tell memory apart.
func (p *program) object(base *ir.Var, index ir.Expr) *ir.Var {
	if base = ir.BaseOf(base, index); base.Kind == ir.Memory || p.escaped[base] && p.writable(base) {
		return heap
	}
	return base
}

func (p *program) objectAt(address ir.Expr) *ir.Var {
	if known := ir.As(address, ir.Address); known != nil {
		return p.object(known.Args[0].(*ir.Var), known.Args[1])
	}
	return heap
}

func (p *program) writable(base *ir.Var) bool { return base.Kind == ir.Array || p.results[base] }

// flow finds the variables and objects that some kind of value can reach. It ignores the order of statements.
type flow struct {
	*program
	marked map[*ir.Var]bool
	// holds says which types can be of the kind, and through whether an operation's result is.
	holds   func(ir.Type) bool
	through func(*ir.Op) bool
}

func (f *flow) of(e ir.Expr) bool {
	if !f.holds(e.Type()) {
		return false
	}
	switch e := e.(type) {
	case *ir.Var:
		return f.marked[e]
	case *ir.Load:
		return f.marked[f.object(e.Base, e.Index)]
	case *ir.Op:
		return f.through(e)
	}
	return false
}

func (f *flow) anyOf(exprs []ir.Expr) bool { return slices.ContainsFunc(exprs, f.of) }

// reaches reports whether a call of a function with a rule is given such a value, in a slice or not.
func (f *flow) reaches(call *ir.Call) bool {
	return slices.ContainsFunc(call.Args, func(arg ir.Expr) bool {
		return f.of(arg) || arg.Type() == ir.Addr && f.marked[f.objectAt(arg)]
	})
}

func (f *flow) mark(v *ir.Var, cond bool) {
	if cond {
		f.marked[v] = true
	}
}

func (f *flow) spread() *flow {
	for count := -1; count != len(f.marked); {
		count = len(f.marked)
		for _, fn := range f.funcs {
			for s := range ir.Statements(fn.Body) {
				f.step(s)
			}
		}
	}
	return f
}

func (f *flow) step(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		f.mark(s.Var, f.of(s.Value))
	case *ir.Store:
		f.mark(f.object(s.Base, s.Index), f.of(s.Value))
		f.mark(s.Old, s.Old != nil && f.of(load(s.Base, s.Index)))
	case *ir.Move:
		f.mark(f.object(s.To, s.ToIndex), s.From != nil && (s.To.T == ir.Raw || f.holds(s.To.T)) && f.marked[f.object(s.From, s.FromIndex)])
	case *ir.Call:
		switch {
		case s.Func.Rule == nil:
			for i, arg := range s.Args {
				f.mark(s.Func.Params[i], f.of(arg))
			}
			for i, result := range s.Results {
				f.mark(result, f.of(s.Func.Results[i]))
			}
		case !s.Held && f.reaches(s):
			for _, result := range s.Results {
				f.mark(result, f.holds(result.T))
			}
		}
	}
}

// activity finds the floats that depend on the inputs, which are buffers.
func (p *program) activity(inputs []*ir.Var) *flow {
	f := &flow{program: p, marked: map[*ir.Var]bool{}, holds: ir.Type.IsFloat}
	f.through = func(op *ir.Op) bool {
		if op.Code == ir.Join {
			return f.of(op.Args[1])
		}
		return (op.Code == ir.Tangent || op.Code.Info().Derivative != nil) && f.anyOf(op.Args)
	}
	for _, input := range inputs {
		f.mark(input, true)
		f.mark(heap, p.escaped[input])
	}
	return f.spread()
}

// tangents finds the floats in a rule that depend on the tangents that it is given.
func (p *program) tangents(active *flow) *flow {
	f := &flow{program: p, marked: map[*ir.Var]bool{}, holds: ir.Type.IsFloat}
	f.through = func(op *ir.Op) bool {
		if op.Code == ir.Tangent {
			return active.of(op)
		}
		return op.Code.Info().Derivative != nil && f.anyOf(op.Args)
	}
	return f.spread()
}

// bits finds the integers that are made from the bits of an active float.
func (p *program) bits(active *flow) *flow {
	f := &flow{program: p, marked: map[*ir.Var]bool{}, holds: ir.Type.IsInteger}
	f.through = func(op *ir.Op) bool { return op.Code == ir.Bitcast && active.of(op.Args[0]) || f.anyOf(op.Args) }
	return f.spread()
}
