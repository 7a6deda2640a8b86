package vector

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// carry marks a variable whose value passes from one iteration to the next.
func (b *block) carry(v *ir.Var) {
	if len(b.carried) == 64 {
		panic(obstacle("it changes too many variables"))
	}
	b.nodes[v] = &node{id: len(b.nodes), home: b.first, varies: true, carried: 1 << len(b.carried)}
	b.carried, b.initial[v] = append(b.carried, v), v
}

func (b *block) carriedName(carried uint64) string {
	return b.carried[bits.TrailingZeros64(carried)].Name
}

// commit adds the effects of the iterations. What must happen in order goes to a scalar loop at the end.
func (b *block) commit(end *path) {
	last := b.current()
	stores := b.stores(end)
	var read uint64 // the carried variables that more than their own next value depends on
	for _, s := range slices.Concat(stores, b.scatters) {
		read |= b.carriedBy(s)
	}
	for _, v := range b.carried {
		read |= b.info(b.get(end, v)).carried &^ b.info(v).carried
	}
	var ordered []*ir.Var
	for _, v := range b.carried {
		if next := b.get(end, v); read&b.info(v).carried != 0 || !b.reduce(v, next) {
			ordered = append(ordered, v)
		}
	}

	var later *stage
	for _, s := range stores {
		stream := b.streams[slices.IndexFunc(b.streams, func(stream *stream) bool {
			return stream.base == s.Base && slices.ContainsFunc(stream.cells, func(c *cell) bool { return c.index == s.Index })
		})]
		// The scalar loop would write this element again without reading it.
		harmless := s.cond == ir.True && !stream.read && !b.leaves && !b.mayCoincide
		switch {
		case b.carriedBy(s) != 0 || s.cond != ir.True && stream.stride != 1:
			b.scatters = append(b.scatters, s)
		case harmless || !b.optimistic:
			last.store(s)
		default:
			if later == nil {
				later = b.newStage()
			}
			later.store(s)
		}
	}
	if len(ordered)+len(b.scatters) > 0 {
		b.serialize(end, ordered)
	}
}

func (b *block) carriedBy(s scatter) uint64 {
	return b.info(s.Index).carried | b.info(s.Value).carried | b.info(s.cond).carried
}

// stores returns the one store of each cell that is written. An accumulator's comes after the block.
func (b *block) stores(end *path) (stores []scatter) {
	for _, s := range b.streams {
		base := s.base.(*ir.Var)
		for _, c := range s.cells {
			switch {
			case c.value == nil || b.get(end, c.written) == ir.False:
			case s.stride != 0:
				stores = append(stores, scatter{ir.Store{Base: base, Index: c.index, Value: b.get(end, c.value)}, b.get(end, c.written)})
			case b.get(end, c.written) != ir.True && !base.Distinct && base.Kind != ir.Array:
				panic(obstacle("only some iterations write the one element of %s; use a variable", base.Name))
			default:
				store := &ir.Store{Base: base, Value: c.value}
				b.first.define(c.index, &store.Index)
				b.writeBack = append(b.writeBack, store)
			}
		}
	}
	return stores
}

func (b *block) serialize(end *path, ordered []*ir.Var) {
	b.serial = b.newStage()
	b.serial.scalar = true
	for _, s := range b.scatters {
		b.serial.store(s)
		b.serialReason = fmt.Sprintf("it writes to %s one element at a time", s.Base.Name)
	}
	for _, v := range ordered {
		next := b.get(end, v)
		b.serial.sinks = append(b.serial.sinks, sink{[]ir.Expr{next}, func(values []ir.Expr) ir.Stmt { return ir.Set(v, values[0]) }})
		b.serialReason = fmt.Sprintf("each iteration needs %s from the one before", v.Name)
		if v.T.IsFloat() && b.term(next, v, ir.Add, map[ir.Expr]ir.Expr{}) != nil && !b.fast {
			b.serialReason = fmt.Sprintf("it adds to %s in the written order; the option fast allows any order", v.Name)
		}
	}
}

// These stand for "if x > most { most = x }" and its mirror, which unlike max and min ignore a NaN.
const (
	greatest ir.Code = "greatest"
	least    ir.Code = "least"
)

// choose returns a choice between two values, as a minimum or maximum if it is one.
func (b *block) choose(cond, yes, no ir.Expr) ir.Expr {
	choice := b.op(ir.Select, cond, yes, no)
	if code, x, y := extreme(choice); code != "" && x.Type().IsInteger() {
		return b.op(map[ir.Code]ir.Code{greatest: ir.Max, least: ir.Min}[code], x, y)
	}
	return choice
}

// extreme recognizes a choice of x if it is greater than y, or less, and else of y.
func extreme(e ir.Expr) (code ir.Code, x, y ir.Expr) {
	choice := ir.As(e, ir.Select)
	if choice == nil {
		return "", nil, nil
	}
	cond, ok := choice.Args[0].(*ir.Op)
	x, y = choice.Args[1], choice.Args[2]
	switch {
	case !ok:
	case slices.Equal(cond.Args, []ir.Expr{x, y}):
		code = map[ir.Code]ir.Code{ir.Gt: greatest, ir.Ge: greatest, ir.Lt: least, ir.Le: least}[cond.Code]
	case slices.Equal(cond.Args, []ir.Expr{y, x}):
		code = map[ir.Code]ir.Code{ir.Gt: least, ir.Ge: least, ir.Lt: greatest, ir.Le: greatest}[cond.Code]
	}
	return code, x, y
}

// reduce arranges for the lanes to combine their contributions to v in any order, if that gives the same value.
func (b *block) reduce(v *ir.Var, next ir.Expr) bool {
	if next == v {
		return true
	}
	codes := []ir.Code{ir.Add, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Min, ir.Max}
	if v.T.IsFloat() {
		codes = []ir.Code{ir.Min, ir.Max, greatest, least}
		if b.fast || v.Unordered {
			codes = append(codes, ir.Add)
		}
	}
	for _, code := range codes {
		term := b.term(next, v, code, map[ir.Expr]ir.Expr{})
		switch {
		case term == nil:
			continue
		case v.T == ir.Bool:
			part := b.part(v, code, b.to(ir.U32, term))
			b.finish = append(b.finish, ir.Set(v, ir.New(code, v, ir.New(ir.Ne, part, ir.Zero(ir.U32)))))
		case v.T.IsFloat() && code != ir.Add:
			b.reduceExtreme(v, code, term)
		case v.T.IsFloat():
			b.finish = append(b.finish, ir.Set(v, ir.New(code, v, b.total(v, term))))
		default:
			b.finish = append(b.finish, ir.Set(v, ir.New(code, v, b.part(v, code, term))))
		}
		return true
	}
	return false
}

// part returns a variable that will hold all the lanes' terms, combined.
func (b *block) part(v *ir.Var, code ir.Code, term ir.Expr) *ir.Var {
	part := &ir.Var{Name: v.Name + "_part", T: term.Type(), Mutable: true}
	b.current().before = append(b.current().before, ir.Let(part, ir.Identity(code, part.T)))
	b.current().reduce(part, code, term)
	return part
}

// partialSums is how many sums a float is added up in. With so many, an addition need not wait for the one before.
const partialSums = 64

// total returns the sum of the lanes' terms. A C compiler would keep a single sum in order, so the lanes take
// turns with an array of them.
func (b *block) total(v *ir.Var, term ir.Expr) ir.Expr {
	s := b.current()
	if s.turn == nil {
		s.turn = &ir.Var{Name: "turn", T: ir.I32, Mutable: true}
	}
	sums := &ir.Var{Name: v.Name + "_sums", T: v.T, Kind: ir.Array, Extent: ir.Index(partialSums)}
	i := &ir.Var{Name: "i", T: ir.I64}
	s.before = append(s.before, &ir.Declare{Var: sums, Junk: true},
		&ir.For{Var: i, Lo: ir.Index(0), Hi: sums.Extent, Vector: true, Body: []ir.Stmt{&ir.Store{Base: sums, Index: i, Value: ir.Identity(ir.Add, v.T)}}})
	own := &ir.Load{Base: sums, Index: ir.Narrow(ir.I64, ir.Exactly(ir.Sub, b.lane, s.turn))}
	s.sinks = append(s.sinks, sink{[]ir.Expr{term}, func(values []ir.Expr) ir.Stmt {
		sum := ir.New(ir.Add, own, values[0])
		if product := ir.As(values[0], ir.Mul); product != nil {
			sum = ir.New(ir.MulAdd, product.Args[0], product.Args[1], own)
		}
		return &ir.Store{Base: sums, Index: own.Index, Value: sum}
	}})
	return &ir.Op{Code: ir.Total, T: v.T, Args: []ir.Expr{sums}}
}

func plain(code ir.Code) ir.Code {
	switch code {
	case greatest:
		return ir.Max
	case least:
		return ir.Min
	}
	return code
}

// reduceExtreme compares floats as integers that have the same order, with -0 below 0 and a NaN at the winning end.
func (b *block) reduceExtreme(v *ir.Var, code ir.Code, term ir.Expr) {
	t := v.T.Signed()
	flip := func(bits ir.Expr) ir.Expr {
		sign := ir.New(ir.Shr, bits, ir.Int(t.Unsigned(), int64(t.Bits()-1)))
		return ir.New(ir.Xor, bits, ir.New(ir.And, sign, ir.Identity(ir.Min, t)))
	}
	key := b.intern(flip(b.intern(ir.Reinterpret(t, term))))
	if code == plain(code) {
		key = b.op(ir.Select, b.op(ir.Ne, term, term), ir.New(ir.Not, ir.Identity(code, t)), key)
	}
	best := ir.Reinterpret(v.T, flip(b.part(v, plain(code), key)))
	if code == plain(code) {
		b.finish = append(b.finish, ir.Set(v, ir.New(code, v, best)))
		return
	}
	// Of 0 and -0, a comparison keeps the first or the last, which only the scalar loop knows.
	better, atLeast := ir.Gt, ir.Ge
	if code == least {
		better, atLeast = ir.Lt, ir.Le
	}
	b.optimistic = true
	b.current().after = append(b.current().after, ir.When(ir.New(ir.And, ir.New(ir.Eq, best, ir.Zero(v.T)), ir.New(atLeast, best, v)), &ir.Exit{Label: b.redo}))
	b.finish = append(b.finish, ir.When(ir.New(better, best, v), ir.Set(v, best)))
}

// term returns t such that e is v combined with t, and t does not depend on earlier iterations; or nil.
func (b *block) term(e ir.Expr, v *ir.Var, code ir.Code, memo map[ir.Expr]ir.Expr) (t ir.Expr) {
	if known, ok := memo[e]; ok {
		return known
	}
	defer func() { memo[e] = t }()
	identity := ir.Identity(plain(code), v.T)
	free := func(e ir.Expr) bool { return b.info(e).carried == 0 }
	with := func(rest, own ir.Expr) ir.Expr {
		switch earlier := b.term(rest, v, code, memo); {
		case earlier == nil || !free(own):
			return nil
		case earlier == identity:
			return own
		default:
			return b.op(plain(code), earlier, own)
		}
	}
	op, _ := e.(*ir.Op)
	switch pattern, x, y := extreme(e); {
	case e == v:
		return identity
	case op == nil || free(e):
	case pattern == code:
		return with(y, b.op(ir.Select, b.op(ir.Eq, x, x), x, identity))
	case op.Code == code && free(op.Args[0]):
		return with(op.Args[1], op.Args[0])
	case op.Code == code:
		return with(op.Args[0], op.Args[1])
	case op.Code == ir.Sub && code == ir.Add:
		return with(op.Args[0], b.op(ir.Neg, op.Args[1]))
	case op.Code == ir.MulAdd && code == ir.Add:
		return with(op.Args[2], b.op(ir.Mul, op.Args[0], op.Args[1]))
	case op.Code == ir.Select && free(op.Args[0]):
		if yes, no := b.term(op.Args[1], v, code, memo), b.term(op.Args[2], v, code, memo); yes != nil && no != nil {
			return b.op(ir.Select, op.Args[0], yes, no)
		}
	}
	return nil
}
