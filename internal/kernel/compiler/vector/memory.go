package vector

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// memory is what an iteration reads and writes. All of its loads see memory as it was before the block, and
// its stores come last, so an element that it writes is a variable meanwhile.
type memory struct {
	streams  []*stream
	cells    int
	scatters []scatter
	// gathered has the irregular loads, by base and index, since the last start or end of an inner loop.
	gathered map[[2]ir.Expr]ir.Expr
	// accumulators has the numbers of the cells that are one element for all iterations, and are written.
	// They are found by one attempt for the next.
	accumulators map[int]bool
	// initial has the values of variables that no path has set yet, and pending marks those that have none.
	initial map[*ir.Var]ir.Expr
	pending map[*ir.Var]bool
	// leaves says that an iteration may be the last.
	leaves bool
	// mayCoincide says that a stream that is written may be the same memory as one that is read.
	mayCoincide bool
}

// stream is the accesses to one base whose indices differ by constants, or with a nil sum, its irregular ones.
type stream struct {
	base, sum     ir.Expr
	extent        ir.Expr
	stride        int64
	cells         []*cell
	read, written bool
	// readLate says that it is read after something was written.
	readLate bool
}

// cell is the element of a stream that an iteration reaches with one index.
type cell struct {
	number   int
	constant int64
	index    ir.Expr
	read     bool
	// value and written are set once it is stored to.
	value, written *ir.Var
}

// scatter is a store that only a scalar loop can do.
type scatter struct {
	ir.Store
	cond ir.Expr
}

func (b *block) streamOf(base *ir.Var, l *linear) *stream {
	if base.Kind == ir.Memory {
		panic(errUnknownMemory)
	}
	s := &stream{base: base, extent: b.eval(&path{}, base.Extent)}
	if l != nil && b.info(b.sum(l)).home == b.first {
		s.sum, s.stride = b.sum(l), l.stride
	}
	for _, known := range b.streams {
		if known.base == s.base && known.sum == s.sum && known.stride == s.stride {
			return known
		}
	}
	b.streams = append(b.streams, s)
	return s
}

// element returns a regular index in the form that C compilers recognize.
func (b *block) element(l *linear) ir.Expr {
	lanes := ir.Exactly(ir.Mul, b.wideLane, ir.Int(ir.I64, l.stride))
	return b.intern(ir.Exactly(ir.Add, ir.Exactly(ir.Add, b.sum(l), lanes), ir.Int(ir.I64, l.constant)))
}

func (b *block) cellOf(s *stream, l *linear) *cell {
	for _, c := range s.cells {
		if c.constant == l.constant {
			return c
		}
	}
	c := &cell{number: b.cells, constant: l.constant, index: b.element(l)}
	b.cells++
	s.cells = append(s.cells, c)
	if s.stride == 0 && b.accumulators[c.number] {
		base := s.base.(*ir.Var)
		b.makeWritable(c, base)
		b.carry(c.value)
		b.fit(l, s.extent)
		b.first.start(c.value, b.intern(&ir.Load{Base: base, Index: c.index}))
	}
	return c
}

func (b *block) makeWritable(c *cell, base *ir.Var) {
	c.value, c.written = &ir.Var{Name: "an element of " + base.Name, T: base.T, Mutable: true, Unordered: base.Unordered}, &ir.Var{Name: base.Name + "_written", T: ir.Bool}
	b.initial[c.written] = ir.False
}

func (b *block) load(p *path, base *ir.Var, index ir.Expr) ir.Expr {
	l := b.regular(b.independent(index))
	s := b.streamOf(base, l)
	var c *cell
	if s.sum != nil {
		c = b.cellOf(s, l)
		if c.value != nil && (s.stride == 0 || b.get(p, c.written) == ir.True) {
			return b.get(p, c.value)
		}
		c.read = true
	}
	s.read, s.readLate = true, s.readLate || slices.ContainsFunc(b.streams, func(s *stream) bool { return s.written })

	const maxInterleave = 4 // a C compiler loads longer strides one by one
	if b.inner > 0 && b.info(index).varies && (l == nil || max(l.stride, -l.stride) > maxInterleave) {
		b.innerGathers++
	}
	if l != nil && max(l.stride, -l.stride) > maxInterleave {
		b.strided++
	}
	var loaded ir.Expr
	switch {
	case l != nil && l.stride != 0:
		b.fit(l, s.extent)
		loaded = b.intern(&ir.Load{Base: base, Index: b.element(l)})
	case b.info(index).varies:
		loaded = b.gather(base, b.clamp(index, s.extent))
	default:
		loaded = b.intern(&ir.Load{Base: base, Index: b.clamp(index, s.extent)})
	}
	if c != nil && c.value != nil && p.values[c.value] != nil {
		return b.op(ir.Select, b.get(p, c.written), b.get(p, c.value), loaded)
	}
	return loaded
}

// clamp returns an index that is safe in every lane, and is right wherever the scalar code would load it.
func (b *block) clamp(index, extent ir.Expr) ir.Expr {
	if ir.Within(index, extent) && !b.info(index).varies {
		return index
	}
	b.require(b.op(ir.Gt, extent, ir.Index(0)))
	if !b.info(index).varies {
		return b.to(ir.I64, b.op(ir.Min, b.to(ir.U64, index), b.to(ir.U64, b.op(ir.Sub, extent, ir.Index(1)))))
	}
	short := b.shortIndex(index)
	if short == nil {
		short = b.to(ir.I32, index)
	}
	last := b.op(ir.Sub, b.shortLimit(extent), ir.Int(ir.I32, 1))
	return b.op(ir.Min, b.to(ir.U32, short), b.to(ir.U32, last))
}

// gather loads irregular elements in a scalar loop between two vector ones. On the many processors whose
// microcode guards against Downfall, gather instructions take twice as long.
func (b *block) gather(base *ir.Var, index ir.Expr) ir.Expr {
	key := [2]ir.Expr{base, index}
	if b.gathered[key] == nil {
		array, loads := b.array(base.Name, base.T), b.newStage()
		loads.scalar = true
		loads.sinks = []sink{{[]ir.Expr{index}, func(values []ir.Expr) ir.Stmt {
			return &ir.Store{Base: array, Index: b.wideLane, Value: ir.To(array.T, &ir.Load{Base: base, Index: ir.To(ir.I64, values[0])})}
		}}}
		b.gathered[key] = b.restored(array, base.T, b.newStage())
	}
	return b.gathered[key]
}

func (b *block) store(p *path, store *ir.Store) {
	base, index, value := b.get(p, store.Base).(*ir.Var), b.eval(p, store.Index), b.eval(p, store.Value)
	l := b.regular(index)
	switch {
	case b.inner > 0:
		panic(obstacle("an inner loop writes to %s", base.Name))
	case store.Old != nil:
		panic(obstacle("it uses the result of an atomic operation"))
	case store.Atomic != "":
		l = nil
	}
	s := b.streamOf(base, l)
	s.written = true
	if s.sum == nil {
		b.scatters = append(b.scatters, scatter{ir.Store{Base: base, Index: index, Value: value, Atomic: store.Atomic}, b.all(p.conds)})
		return
	}
	c := b.cellOf(s, l)
	if s.stride == 0 && c.value == nil {
		b.accumulators[c.number] = true
		panic(obstacle("all iterations write one element of %s", base.Name))
	}
	if c.value == nil {
		b.makeWritable(c, base)
		b.pending[c.value] = true
	}
	b.fit(l, s.extent)
	b.set(p, c.value, value)
	b.set(p, c.written, ir.True)
}

// separateMemory makes sure that no iteration touches what another writes.
func (b *block) separateMemory() {
	for i, s := range b.streams {
		if !s.written {
			continue
		}
		base := s.base.(*ir.Var)
		for _, stored := range s.cells {
			for _, c := range s.cells {
				if stored.value != nil && c != stored && s.stride != 0 && (c.constant-stored.constant)%s.stride == 0 {
					panic(obstacle("an iteration touches an element of %s that another writes", base.Name))
				}
			}
		}
		for j, other := range b.streams {
			switch {
			case other.base == s.base && (s.sum == nil && other.read || s != other && (s.sum == nil || other.sum == nil)):
				panic(obstacle("an iteration may touch an element of %s that another writes", base.Name))
			case i == j || j < i && other.written || !mayOverlap(base, other.base.(*ir.Var)):
			default:
				b.disjoint = append(b.disjoint, b.apart(s, other))
			}
		}
	}
}

func mayOverlap(a, b *ir.Var) bool {
	switch {
	case a.Kind == ir.Table || b.Kind == ir.Table, a.Kind == ir.Array && a.Distinct, b.Kind == ir.Array && b.Distinct:
		return false
	case a == b || a.Kind == ir.Pointer || b.Kind == ir.Pointer:
		return true
	}
	return a.Kind == ir.Buffer && b.Kind == ir.Buffer && !a.Distinct
}

// apart returns the condition that two streams do not disturb each other in the block.
func (b *block) apart(written, other *stream) ir.Expr {
	lowA, highA := b.span(written)
	lowB, highB := b.span(other)
	apart := b.op(ir.Or, b.op(ir.Le, highA, lowB), b.op(ir.Le, highB, lowA))
	// Work in place is common, and safe if each iteration reads its element before it writes it.
	if len(written.cells) == 1 && len(other.cells) == 1 && written.stride == other.stride && written.stride != 0 &&
		!other.written && !other.readLate && written.base.Type() == other.base.Type() {
		b.mayCoincide = true
		return b.op(ir.Or, apart, b.op(ir.Eq, lowA, lowB))
	}
	return apart
}

// span returns the addresses between which a stream stays.
func (b *block) span(s *stream) (low, high ir.Expr) {
	low, high = ir.Index(0), s.extent
	if s.sum != nil {
		first, last := s.cells[0].constant, s.cells[0].constant
		for _, c := range s.cells {
			first, last = min(first, c.constant), max(last, c.constant)
		}
		steps := b.op(ir.Sub, b.count, ir.Index(1))
		reach := func(constant, stride int64) ir.Expr {
			return b.op(ir.Add, b.op(ir.Add, s.sum, ir.Int(ir.I64, constant)), b.op(ir.Mul, steps, ir.Int(ir.I64, stride)))
		}
		low, high = reach(first, min(s.stride, 0)), reach(last+1, max(s.stride, 0))
	}
	address := func(index ir.Expr) ir.Expr {
		return b.intern(ir.AddressOf(s.base.(*ir.Var), index))
	}
	return address(low), address(high)
}
