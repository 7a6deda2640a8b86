package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// A loop that may be long, or may end early, runs in segments. Each has a node, which leads to the one before.
//
// If the loop can be resumed, a node also holds its state, and only the last segment's tape is kept. The way back
// makes each other's again. A segment's tape may be as large as all the states so far, so memory grows with the root
// of the number of iterations, for the price of running them twice.

const (
	// leastTape is the bytes that a segment may take in any case.
	leastTape = 1 << 20
	// firstCapacity is the iterations of the first segment of a loop that may end early. It doubles from each to the next.
	firstCapacity = 32
	// A loop of up to so many iterations is not worth a state.
	fewIterations = 1024
)

// The words of a node. The addresses of the columns follow, and then the state.
const (
	nodePrevious = iota
	nodeFrom
	nodeTo
	nodeCapacity
	nodeColumns
)

type segments struct {
	// last is the last node.
	last *ir.Var
	// resumes says that the variables and arrays are the loop's whole state.
	resumes           bool
	variables, arrays []*ir.Var
}

func (s *sweep) planSegments(f *frame, unordered bool) *segments {
	const deepest = 2 // Each level doubles the code of the way there.
	loop, plan := f.loop, &segments{last: &ir.Var{Name: "node", T: ir.Addr}}
	outer := s.loops(loop)
	count, constant := iterations(loop.Lo, loop.Hi).(ir.Const)
	switch {
	case len(f.columns) == 0, constant && count.Bits <= fewIterations && !f.nested:
	case len(outer) == 0 && s.isMain && (!unordered || f.nested), loop.Polls && len(outer) <= deepest:
		plan.resumes = s.findState(loop, plan)
	}
	if !plan.resumes && s.leaves[loop] == nil && (!loop.Polls || len(f.columns) == 0) {
		return nil
	}
	if !plan.resumes {
		plan.variables, plan.arrays = nil, nil
	}
	return plan
}

// findState reports whether a loop can be resumed: its state is known, and what an iteration allocates ends with it.
func (s *sweep) findState(loop *ir.For, plan *segments) bool {
	inside := func(v *ir.Var) bool { return s.contains(loop, s.definitions[v]) }
	allocates, readsHeap := false, false
	for stmt := range ir.Statements(loop.Body) {
		for _, p := range s.touched(stmt, true) {
			if p.t == ir.Addr || p.object != heap && !inside(p.object) && s.storesAddresses(stmt) {
				return false
			}
		}
		for _, p := range s.touched(stmt, false) {
			switch {
			case inside(p.object) || s.settled(p, loop):
			case p.t == ir.Addr || p.object.T == ir.Addr || s.paired[p.object]:
				return false
			case p.object == heap:
				readsHeap = true
			case !slices.Contains(plan.arrays, p.object):
				plan.arrays = append(plan.arrays, p.object)
			}
		}
		allocates = allocates || slices.ContainsFunc(ir.Defined(stmt), func(v *ir.Var) bool {
			_, call := stmt.(*ir.Call)
			return s.escaped[v] || call && v.T == ir.Addr
		})
	}
	plan.variables = ir.Changed(loop.Body)
	if allocates && slices.ContainsFunc(plan.variables, func(v *ir.Var) bool { return v.T == ir.Addr }) {
		return false
	}
	return !readsHeap || s.findHeap(loop, plan)
}

func (s *sweep) storesAddresses(stmt ir.Stmt) bool {
	if move, ok := stmt.(*ir.Move); ok {
		return move.To.T == ir.Addr || move.To.T == ir.Raw
	}
	store, ok := stmt.(*ir.Store)
	return ok && store.Base.T == ir.Addr
}

// findHeap adds all of the heap to the state, if that is arrays which are in scope and are each made once.
func (s *sweep) findHeap(loop *ir.For, plan *segments) bool {
	var arrays []*ir.Var
	for base := range s.escaped {
		declare := s.definitions[base]
		switch {
		case !s.writable(base), declare != nil && s.first[declare] > s.first[loop] && len(s.loops(loop)) == 0, s.contains(loop, declare):
		case declare == nil || !s.isMain || len(s.loops(declare)) > 0 || s.parents[declare] != nil && !s.visible(declare, loop):
			return false
		default:
			arrays = append(arrays, base)
		}
	}
	slices.SortFunc(arrays, func(a, b *ir.Var) int { return s.first[s.definitions[a]] - s.first[s.definitions[b]] })
	plan.arrays = append(plan.arrays, arrays...)
	return s.isMain && (len(arrays) == 0 || s.first[s.definitions[arrays[len(arrays)-1]]] < s.first[loop])
}

// visible reports whether the branch that holds a declaration also holds a statement.
func (s *sweep) visible(declare, stmt ir.Stmt) bool {
	return slices.ContainsFunc(ir.Bodies(s.parents[declare]), func(side *[]ir.Stmt) bool {
		return slices.Contains(*side, declare) && slices.ContainsFunc(*side, func(own ir.Stmt) bool { return s.contains(own, stmt) })
	})
}

func word(t ir.Type, node ir.Expr, i int) (*ir.Var, ir.Expr) { return cell(t, node, 8*i) }

func copyAll(b *builder, t ir.Type, to, from, count ir.Expr) {
	move := &ir.Move{Count: count}
	move.To, move.ToIndex = ir.Locate(t, to)
	move.From, move.FromIndex = ir.Locate(t, from)
	b.emit(move)
}

func (s *sweep) segmentsThere(b *builder, f *frame) {
	loop, leaves := f.loop, s.leaves[f.loop]
	previous, next, spent := b.variable("node", ir.Nil), b.variable("next", loop.Lo), b.variable("spent", ir.Index(0))
	most := b.variable("most", ir.Index(firstCapacity))
	done, full := &ir.Label{Name: "break"}, &ir.Label{Name: "full"}
	segment := b.capture(func() {
		words := nodeColumns + len(f.columns)
		node := start(b.array("node", ir.Raw, ir.Index(8*(words+len(f.variables)+len(f.arrays))), true))
		put := func(i int, value ir.Expr) {
			base, index := word(value.Type(), node, i)
			b.store(base, index, value)
		}
		from := b.let("from", next)
		put(nodePrevious, previous)
		put(nodeFrom, from)
		b.emit(ir.Set(previous, node), ir.Set(spent, add(spent, ir.Index(8*(words+len(f.variables))))))
		for i, v := range f.variables {
			put(words+i, v)
		}
		for i, array := range f.arrays {
			state := b.array(array.Name, array.T, array.Extent, true)
			copyAll(b, array.T, start(state), start(array), array.Extent)
			put(words+len(f.variables)+i, start(state))
			b.emit(ir.Set(spent, add(spent, mul(array.Extent, ir.Index(array.T.Size())))))
		}

		budget, capacity, bytes := b.let("budget", ir.New(ir.Max, spent, ir.Index(leastTape))), iterations(from, loop.Hi), 0
		for _, c := range f.columns {
			bytes += c.slots() * c.array.T.Size()
		}
		if capacity = ir.New(ir.Min, capacity, ir.New(ir.Div, budget, ir.Index(max(bytes, 1)))); leaves != nil {
			capacity = ir.New(ir.Min, capacity, most)
		}
		marks := new(ir.Copier).DefineAll(slices.Repeat([]*ir.Var{{Name: "mark", T: ir.Addr}}, 3))
		b.emit(ir.Let(f.capacity, capacity), ir.Set(most, add(f.capacity, f.capacity)), &ir.Mark{Var: marks[0]})
		f.declareColumns(b)
		put(nodeCapacity, f.capacity)
		for i, c := range f.columns {
			put(nodeColumns+i, start(c.array))
		}
		stop, ended := b.let("stop", add(from, f.capacity)), b.variable("ended", ir.False)
		b.emit(ir.Set(next, stop), &ir.Mark{Var: marks[1]})
		b.emit(&ir.Block{Label: full, Body: []ir.Stmt{s.iterate(b, f, from, stop, func() {
			cut := func() []ir.Stmt { return []ir.Stmt{ir.Set(next, add(loop.Var, ir.Index(1))), &ir.Exit{Label: full}} }
			if leaves != nil {
				b.emit(ir.When(leaves, append([]ir.Stmt{ir.Set(ended, ir.True)}, cut()...)...))
			}
			if f.resumes && f.nested {
				b.emit(&ir.Mark{Var: marks[2]}, ir.When(ir.New(ir.Gt, sub(ir.To(ir.I64, marks[2]), ir.To(ir.I64, marks[1])), budget), cut()...))
			}
		})}})
		put(nodeTo, next)
		if b.emit(ir.When(ir.New(ir.Or, ended, ir.New(ir.Ge, next, loop.Hi)), &ir.Exit{Label: done})); f.resumes {
			b.emit(&ir.Release{Mark: marks[0]})
		}
	})
	b.emit(&ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Body: segment, Pos: loop.Pos, Bounded: !loop.Polls}}}, ir.Let(f.last, previous))
}

func (s *sweep) segmentsBack(f *frame, run func(b *builder, from, count ir.Expr)) {
	b, last, done := &builder{line: s.list.line}, s.back(f.last), &ir.Label{Name: "break"}
	next := &ir.Var{Name: "node", T: ir.Addr, Mutable: true}
	node := b.let("node", next)
	get := func(t ir.Type, i int) ir.Expr { return b.let("saved", load(word(t, node, i))) }
	from, to, capacity := get(ir.I64, nodeFrom), get(ir.I64, nodeTo), get(ir.I64, nodeCapacity)
	var starts []ir.Expr
	for i := range f.columns {
		starts = append(starts, b.variable("tape", get(ir.Addr, nodeColumns+i)))
	}
	if f.resumes {
		b.emit(ir.When(ir.New(ir.Ne, node, last), b.capture(func() {
			again, words := &ir.Copier{Outer: s.value}, nodeColumns+len(f.columns)
			for i, v := range f.variables {
				again.Bind(v, b.variable(v.Name, get(v.T, words+i)))
			}
			for i, array := range f.arrays {
				copyAll(b, array.T, s.back(start(array)), get(ir.Addr, words+len(f.variables)+i), s.back(array.Extent))
			}
			b.emit(again.Body(b.capture(func() {
				b.emit(ir.Let(f.capacity, capacity))
				f.declareColumns(b)
				for i, c := range f.columns {
					b.emit(ir.Set(starts[i].(*ir.Var), start(c.array)))
				}
				b.emit(s.iterate(b, f, from, to, func() {}))
			}))...)
		})...))
	}
	f.findColumns(b, capacity, starts)
	run(b, from, sub(to, from))
	b.emit(ir.Set(next, get(ir.Addr, nodePrevious)), ir.When(ir.New(ir.Eq, next, ir.Nil), &ir.Exit{Label: done}))
	s.list.emit(ir.Let(next, last), &ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Body: b.out, Pos: f.loop.Pos, Bounded: true}}})
}
