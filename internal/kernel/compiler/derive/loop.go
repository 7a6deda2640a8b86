package derive

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// loop emits the way back of a loop.
func (s *sweep) loop(loop *ir.For) {
	index := func(name string) *ir.Var { return &ir.Var{Name: name, T: ir.I64} }
	unordered := s.unordered(loop)
	f := &frame{
		loop: loop, position: index("position"), capacity: index("capacity"), backPosition: index("position"), backCapacity: index("capacity"),
		bySlot: unordered && !ir.Contains(loop.Body, ir.IsLoop),
	}
	s.loopFrames[loop] = f
	first, counter := index("first"), index(loop.Var.Name)
	s.homes[loop.Var], s.values[loop.Var] = s.list, counter
	body := s.mirror(loop.Body, f, nil, nil)
	if len(body) == 0 {
		return
	}
	// run emits the iterations from one on, in reverse.
	run := func(b *builder, from, count ir.Expr) {
		b.emit(ir.Let(first, from))
		back := &ir.For{Var: index(loop.Var.Name), Lo: ir.Index(0), Hi: b.keep("count", count), Pos: loop.Pos, Bounded: !loop.Polls}
		var position ir.Expr = back.Var
		if !unordered {
			position = sub(sub(back.Hi, ir.Index(1)), back.Var)
		}
		back.Body = append([]ir.Stmt{ir.Let(f.backPosition, position), ir.Let(counter, add(first, f.backPosition))}, body...)
		b.emit(back)
	}

	if f.apart = unordered && s.runsApart(f); f.apart {
		s.apartBack(f, func(b *builder, index ir.Expr) {
			b.emit(append([]ir.Stmt{ir.Let(f.backPosition, ir.Index(0)), ir.Let(counter, index)}, body...)...)
		})
		return
	}
	if len(f.columns) > 0 {
		s.list.frame.nested = true
	}
	if f.segments = s.planSegments(f, unordered); f.segments != nil {
		s.homes[f.last] = s.list
		s.segmentsBack(f, run)
		return
	}
	var starts []ir.Expr
	for _, c := range f.columns {
		s.homes[c.array] = s.list
		starts = append(starts, s.back(start(c.array)))
	}
	lo := s.back(loop.Lo)
	count := s.list.keep("count", iterations(lo, s.back(loop.Hi)))
	f.findColumns(&s.list.builder, count, starts)
	run(&s.list.builder, lo, count)
}

func iterations(lo, hi ir.Expr) ir.Expr {
	if lo == ir.Index(0) {
		return ir.New(ir.Max, hi, lo)
	}
	return sub(ir.New(ir.Max, hi, lo), lo)
}

func (s *sweep) loopThere(b *builder, loop *ir.For) {
	f := s.loopFrames[loop]
	if f.apart {
		b.emit(s.unsaved([]ir.Stmt{loop})...)
		return
	}
	if f.segments != nil {
		s.segmentsThere(b, f)
		s.saveAll(b, []*ir.Var{f.last})
		return
	}
	if len(f.columns) > 0 {
		b.emit(ir.Let(f.capacity, iterations(loop.Lo, loop.Hi)))
	}
	f.declareColumns(b)
	for _, c := range f.columns {
		s.saveAll(b, []*ir.Var{c.array})
	}
	done := &ir.Label{Name: "break"}
	b.emit(&ir.Block{Label: done, Body: []ir.Stmt{s.iterate(b, f, loop.Lo, loop.Hi, func() {
		if leaves := s.leaves[loop]; leaves != nil {
			b.emit(ir.When(leaves, &ir.Exit{Label: done}))
		}
	})}})
}

// iterate returns the way there of some iterations, each of which ends with what end emits.
func (s *sweep) iterate(b *builder, f *frame, lo, hi ir.Expr, end func()) ir.Stmt {
	own := &ir.For{Var: f.loop.Var, Lo: lo, Hi: hi, Pos: f.loop.Pos, Bounded: !f.loop.Polls}
	own.Body = b.capture(func() {
		b.emit(ir.Let(f.position, sub(own.Var, lo)))
		s.there(b, f.loop.Body)
		end()
	})
	return own
}
