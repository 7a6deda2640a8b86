package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// history knows the order of a function's statements, and so which memory is still the same when the function ends.
type history struct {
	*normal
	isMain bool
	// first and last are the numbers of a statement, and of the last one inside it.
	first, last map[ir.Stmt]int
	parents     map[ir.Stmt]ir.Stmt
	definitions map[*ir.Var]ir.Stmt
	lastWrite   map[place]int
	stores      map[*ir.Var][]ir.Stmt
}

// place is an object, or the scalars of one type in the heap.
type place struct {
	object *ir.Var
	t      ir.Type
}

func (n *normal) historyOf(body []ir.Stmt, isMain bool) *history {
	h := &history{
		normal: n, isMain: isMain, first: map[ir.Stmt]int{}, last: map[ir.Stmt]int{}, parents: map[ir.Stmt]ir.Stmt{},
		definitions: map[*ir.Var]ir.Stmt{}, lastWrite: map[place]int{}, stores: map[*ir.Var][]ir.Stmt{},
	}
	h.number(body, nil)
	return h
}

func (h *history) number(body []ir.Stmt, parent ir.Stmt) {
	for _, s := range body {
		h.first[s], h.parents[s] = len(h.first)+1, parent
		for _, v := range ir.Defined(s) {
			h.definitions[v] = s
		}
		for _, p := range h.touched(s, true) {
			h.lastWrite[p], h.stores[p.object] = h.first[s], append(h.stores[p.object], s)
		}
		for _, inner := range ir.Bodies(s) {
			h.number(*inner, s)
		}
		h.last[s] = len(h.first)
	}
}

// touched returns the places that s itself writes, or reads.
func (h *history) touched(s ir.Stmt, writes bool) (places []place) {
	touch := func(object *ir.Var, t ir.Type) {
		switch {
		case object != heap:
			places = append(places, place{object: object})
		case t != ir.Raw:
			places = append(places, place{heap, t})
		default:
			for t := range ir.Raw {
				places = append(places, place{heap, t})
			}
		}
	}
	access := func(base *ir.Var, index ir.Expr) { touch(h.object(base, index), base.T) }
	switch s := s.(type) {
	case *ir.Assign:
		if l, ok := s.Value.(*ir.Load); ok && !writes {
			access(l.Base, l.Index)
		}
	case *ir.Store:
		if writes || h.sums[s] {
			access(s.Base, s.Index)
		}
	case *ir.Move:
		if writes {
			access(s.To, s.ToIndex)
		} else if s.From != nil {
			access(s.From, s.FromIndex)
		}
	case *ir.Call:
		for _, arg := range s.Args {
			if object := h.objectAt(arg); arg.Type() == ir.Addr && s.Func.Rule == nil {
				touch(heap, ir.Raw)
			} else if arg.Type() == ir.Addr && (object == heap || !writes || h.writable(object)) {
				touch(object, ir.Raw)
			}
		}
	}
	return places
}

// loops returns those around s, from the inside out.
func (h *history) loops(s ir.Stmt) (loops []*ir.For) {
	for s = h.parents[s]; s != nil; s = h.parents[s] {
		if loop, ok := s.(*ir.For); ok {
			loops = append(loops, loop)
		}
	}
	return loops
}

func (h *history) contains(outer, s ir.Stmt) bool {
	return s != nil && h.first[outer] <= h.first[s] && h.first[s] <= h.last[outer]
}

// settled reports whether nothing writes to a place once s has first been reached.
func (h *history) settled(p place, s ir.Stmt) bool {
	if p.object == heap && !h.isMain {
		return false
	}
	from := h.first[s]
	for _, loop := range h.loops(s) {
		if !h.contains(loop, h.definitions[p.object]) {
			from = h.first[loop]
		}
	}
	return h.lastWrite[p] < from
}

// reloadable reports whether the way back can do a load again, and gains by that. Memory that is kept for it must not
// be made anew for each load.
func (h *history) reloadable(s *ir.Assign) bool {
	p := h.touched(s, false)[0]
	if declare := h.definitions[p.object]; declare != nil {
		if depth := len(h.loops(declare)); (depth > 0 || !h.isMain) && len(h.loops(s)) <= depth {
			return false
		}
	}
	return h.settled(p, s)
}

// resolve returns the expression that an immutable variable stands for.
func (h *history) resolve(e ir.Expr) ir.Expr {
	for {
		v, _ := e.(*ir.Var)
		a, ok := h.definitions[v].(*ir.Assign)
		if !ok || v.Mutable {
			return e
		}
		if _, op := a.Value.(*ir.Op); !op && !isAtom(a.Value) {
			return e
		}
		e = a.Value
	}
}

func (h *history) invariant(e ir.Expr, loop *ir.For) bool {
	switch e := h.resolve(e).(type) {
	case *ir.Var:
		return !e.Mutable && !h.contains(loop, h.definitions[e])
	case *ir.Load:
		return false
	case *ir.Op:
		return !e.T.IsFloat() && !slices.ContainsFunc(e.Args, func(arg ir.Expr) bool { return !h.invariant(arg, loop) })
	}
	return true
}

// distinct reports whether an index differs in all iterations of the loops, which are listed from the inside out.
// It knows the row-major form.
func (h *history) distinct(index ir.Expr, loops []*ir.For) bool {
	if len(loops) == 0 {
		return true
	}
	var terms []ir.Expr
	var split func(e ir.Expr)
	split = func(e ir.Expr) {
		sum, _ := h.resolve(e).(*ir.Op)
		switch {
		case h.invariant(e, loops[len(loops)-1]):
		case sum != nil && (sum.Code == ir.Add || sum.Code == ir.Sub && h.invariant(sum.Args[1], loops[len(loops)-1])):
			split(sum.Args[0])
			split(sum.Args[1])
		default:
			terms = append(terms, h.resolve(e))
		}
	}
	split(index)
	inner := loops[0]
	i := slices.Index(terms, ir.Expr(inner.Var))
	if i < 0 || len(terms) != min(len(loops), 2) {
		return false
	}
	if len(loops) == 1 {
		return true
	}
	row, first := ir.As(terms[1-i], ir.Mul), h.resolve(inner.Lo)
	if c, ok := first.(ir.Const); row == nil || !ok || c.Int() < 0 || !h.invariant(inner.Hi, loops[len(loops)-1]) {
		return false
	}
	for k, factor := range row.Args {
		if ir.Same(h.resolve(factor), h.resolve(inner.Hi)) {
			return h.distinct(row.Args[1-k], loops[1:])
		}
	}
	return false
}

// unordered reports whether a loop's iterations pass nothing active on to each other but sums, so that the way back
// may take them in the same order.
func (h *history) unordered(loop *ir.For) bool {
	outside := func(v *ir.Var) bool { return !h.contains(loop, h.definitions[v]) }
	// The way back of a copy that nothing uses is empty.
	used := map[ir.Expr]bool{}
	for _, s := range slices.Backward(slices.Collect(ir.Statements(loop.Body))) {
		if a, ok := s.(*ir.Assign); !ok || a.Var.Mutable || used[a.Var] {
			ir.VisitOperands(s, func(e ir.Expr) { used[e] = true })
			if ok && h.sources[a.Var] != nil {
				used[h.sources[a.Var]] = true
			}
		}
	}
	changed := ir.Changed(loop.Body)
	// An object is free if it is only read, or only added to.
	const read, added, replaced = 1, 2, 4
	indices, uses := map[*ir.Var][]ir.Expr{}, map[*ir.Var]int{}
	access := func(base *ir.Var, index ir.Expr, use int) {
		if object := h.object(base, index); outside(object) {
			indices[object], uses[object] = append(indices[object], index), uses[object]|use
		}
	}
	for s := range ir.Statements(loop.Body) {
		switch s := s.(type) {
		case *ir.Call:
			if h.involved[s.Func] && takesAddress(s) {
				return false
			}
		case *ir.Assign:
			switch value, _ := s.Value.(*ir.Var); {
			case !h.active.marked[s.Var]:
			case !s.Define && outside(s.Var) && !h.sums[s], used[s.Var] && slices.Contains(changed, value):
				return false
			case used[s.Var] && h.elements[s].base != nil:
				access(s.Value.(*ir.Load).Base, s.Value.(*ir.Load).Index, read)
			}
		case *ir.Store:
			if h.elements[s].base != nil {
				access(s.Base, s.Index, map[bool]int{true: added, false: replaced}[h.sums[s]])
			}
		}
	}
	for object, all := range indices {
		differs := func(index ir.Expr) bool { return !ir.Same(index, all[0]) }
		if uses[object] > added && (slices.ContainsFunc(all, differs) || !h.distinct(all[0], []*ir.For{loop})) {
			return false
		}
	}
	return true
}
