package depend

import (
	"fmt"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// targets is a set of bases. With nil in it, it also has all whose address is taken, and the memory of callers.
type targets map[*ir.Var]bool

// pointers has what is known of a function's addresses whatever the path.
type pointers struct {
	defined map[*ir.Var]bool
	// assigned has the values that each variable for an address is given.
	assigned map[*ir.Var][]ir.Expr
	// taken has the bases whose address is taken.
	taken   targets
	effects map[*ir.Func]*effects
}

func pointersIn(body []ir.Stmt) *pointers {
	p := &pointers{map[*ir.Var]bool{}, map[*ir.Var][]ir.Expr{}, targets{}, map[*ir.Func]*effects{}}
	for s := range ir.Statements(body) {
		for _, v := range ir.Defined(s) {
			p.defined[v] = true
		}
		if a, ok := s.(*ir.Assign); ok && a.Value.Type() == ir.Addr {
			p.assigned[a.Var] = append(p.assigned[a.Var], a.Value)
		}
		ir.VisitOperands(s, func(e ir.Expr) {
			if address := ir.As(e, ir.Address); address != nil {
				p.taken[address.Args[0].(*ir.Var)] = true
			}
		})
	}
	return p
}

// targetsOf returns the bases that an address, or a base itself, can lie in.
func (p *pointers) targetsOf(e ir.Expr) targets {
	found, seen := targets{}, map[*ir.Var]bool{}
	var follow func(e ir.Expr)
	follow = func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Load:
			found[nil] = true
		case *ir.Op:
			for i, arg := range e.Args {
				if arg.Type() == ir.Addr || e.Code == ir.Address && i == 0 {
					follow(arg)
				}
			}
		case *ir.Var:
			switch {
			case seen[e]:
			case e.Kind != ir.Scalar && e.Kind != ir.Pointer:
				found[e] = true
			case p.assigned[e] == nil || !p.defined[e]:
				found[nil] = true
				fallthrough
			default:
				seen[e] = true
				for _, value := range p.assigned[e] {
					follow(value)
				}
			}
		}
	}
	follow(e)
	return found
}

// Go's types keep a scalar from memory that has none of its type.
func compatible(a, b ir.Type) bool { return a == b || a == ir.Raw || b == ir.Raw }

func (p *pointers) mayReach(a access, base *ir.Var) bool {
	return (a.within[base] || a.within[nil] && (p.taken[base] || base.Shared != nil)) && (compatible(a.t, base.T) || base.T == ir.Addr)
}

// effects is what a function does through addresses, with all that it calls.
type effects struct {
	writes map[ir.Type]bool
	// follows says that it loads addresses.
	follows bool
}

func (p *pointers) effectsOf(f *ir.Func) *effects {
	if p.effects[f] != nil {
		return p.effects[f]
	}
	found := &effects{writes: map[ir.Type]bool{}}
	follows := func(e ir.Expr) {
		load, ok := e.(*ir.Load)
		found.follows = found.follows || ok && load.Type() == ir.Addr
	}
	write := func(base *ir.Var) {
		if base.Kind != ir.Array {
			found.writes[base.T] = true
		}
	}
	for reached, i := []*ir.Func{f}, 0; i < len(reached); i++ {
		for _, e := range reached[i].Results {
			ir.Visit(e, follows)
		}
		for s := range ir.Statements(reached[i].Body) {
			ir.VisitOperands(s, follows)
			switch s := s.(type) {
			case *ir.Store:
				write(s.Base)
			case *ir.Move:
				write(s.To)
			case *ir.Call:
				if !slices.Contains(reached, s.Func) {
					reached = append(reached, s.Func)
				}
			}
		}
	}
	p.effects[f] = found
	return found
}

// nameOf returns what the author calls the memory at an address.
func nameOf(e ir.Expr) string {
	if v, ok := e.(*ir.Var); ok {
		return v.Name
	}
	if children := ir.Children(e); len(children) > 0 {
		if v, ok := children[0].(*ir.Var); ok && v.Kind == ir.Memory {
			return nameOf(children[1])
		}
		return nameOf(children[0])
	}
	return "a slice"
}

// address returns the value of an operation on addresses, as a root and a number of bytes, or nil.
func (t *tracer) address(s *state, op *ir.Op) polynomial {
	switch op.Code {
	case ir.Address:
		base := op.Args[0].(*ir.Var)
		return t.start(s, base).plus(t.eval(s, op.Args[1]).times(constant(int64(base.T.Size()))))
	case ir.Offset:
		return t.eval(s, op.Args[0]).plus(t.eval(s, op.Args[1]))
	case ir.Element:
		return t.eval(s, op.Args[0]).plus(t.eval(s, op.Args[1]).times(t.eval(s, op.Args[2])))
	}
	return nil
}

func (t *tracer) start(s *state, base *ir.Var) polynomial {
	if base.Kind == ir.Pointer {
		return t.eval(s, base)
	}
	p := t.named(fmt.Sprintf("the start of %p", base))
	t.roots[p.latest()] = base
	return p
}

// split returns the memory that an address is counted from, its symbol, and the bytes from there.
func (t *tracer) split(address ir.Expr, p polynomial) (*ir.Var, symbol, polynomial) {
	for product := range p {
		if runes := []rune(product); len(runes) == 1 && t.roots[symbol(runes[0])] != nil {
			root := symbol(runes[0])
			return t.roots[root], root, p.minus(root.polynomial())
		}
	}
	return &ir.Var{Name: nameOf(address), T: ir.Raw, Kind: ir.Pointer}, t.fresh().latest(), t.fresh()
}

func (t *tracer) touch(s *state, by ir.Stmt, base *ir.Var, index, count ir.Expr, written bool) {
	a := access{written: written, by: by, t: base.T}
	if base.Kind != ir.Memory && base.Kind != ir.Pointer {
		a.buffer, a.lo = base, t.eval(s, index)
		a.hi = a.lo.plus(t.eval(s, count))
	} else {
		if a.address = index; base.Kind == ir.Pointer {
			a.address = ir.AddressOf(base, index)
		}
		t.locate(s, &a, t.eval(s, count).times(constant(int64(base.T.Size()))))
	}
	if t.note(s, a); written && t.wholes[a.buffer].buffer != nil && a.address == nil {
		s.written = s.written.with(a.span)
	}
}

// locate gives its span to an access of so many bytes through an address. With nil, any part may be touched.
func (t *tracer) locate(s *state, a *access, bytes polynomial) {
	var offset polynomial
	a.buffer, a.root, offset = t.split(a.address, t.eval(s, a.address))
	size := int64(a.buffer.T.Size())
	a.lo, a.hi = offset.dividedBy(size), offset.plus(bytes).dividedBy(size)
	if a.buffer.Kind == ir.Pointer {
		a.within = t.targetsOf(a.address)
	}
	if bytes == nil || a.lo == nil || a.hi == nil {
		a.lo, a.hi = t.fresh(), t.fresh()
	}
}

// call notes that a function may touch any part of what its arguments lead to.
func (t *tracer) call(s *state, call *ir.Call) {
	for _, arg := range call.Args {
		if arg.Type() != ir.Addr || arg == ir.Nil {
			continue
		}
		effects := t.effectsOf(call.Func)
		reached := []access{{by: call, t: ir.Raw, address: arg}}
		t.locate(s, &reached[0], nil)
		if unit := reached[0].buffer.T; effects.follows && (unit == ir.Addr || unit == ir.Raw) {
			beyond := span{&ir.Var{Name: nameOf(arg), T: ir.Raw, Kind: ir.Pointer}, t.fresh(), t.fresh()}
			reached = append(reached, access{span: beyond, by: call, t: ir.Raw, root: beyond.lo.latest(), within: targets{nil: true}})
		}
		for _, a := range reached {
			t.note(s, a)
			for _, written := range slices.Sorted(maps.Keys(effects.writes)) {
				if a.t, a.written = written, true; compatible(written, a.buffer.T) || a.buffer.T == ir.Addr {
					t.note(s, a)
				}
			}
		}
	}
}

func (t *tracer) note(s *state, a access) {
	a.facts = s.facts
	if whole, isResult := t.wholes[a.buffer]; isResult && !a.written {
		a.defined = s.written.holds(whole, s.facts) || s.written.holds(a.span, s.facts)
	}
	for result, whole := range t.wholes {
		if !a.written && t.mayReach(a, result) && s.written.holds(whole, s.facts) {
			a.complete = append(a.complete, result)
		}
	}
	t.accesses = append(t.accesses, a)
}
