package vector

import (
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// path is one way through an iteration: the conditions that lead along it, and the variables' values there.
// A nil path is one that no lane takes.
type path struct {
	conds  []ir.Expr
	values map[*ir.Var]ir.Expr
}

func (p *path) where(cond ir.Expr) *path {
	switch {
	case p == nil || cond == ir.False:
		return nil
	case cond == ir.True:
		return &path{p.conds, maps.Clone(p.values)}
	}
	return &path{append(slices.Clip(p.conds), cond), maps.Clone(p.values)}
}

func (b *block) set(p *path, v *ir.Var, value ir.Expr) {
	if !b.known[v] {
		b.known[v], b.order = true, append(b.order, v)
	}
	if n := b.info(value); n.name == "" {
		n.name = v.Name
	}
	p.values[v] = value
}

func (b *block) get(p *path, v *ir.Var) ir.Expr {
	if value := p.values[v]; value != nil {
		return value
	}
	if initial := b.initial[v]; initial != nil {
		return initial
	}
	return b.intern(v)
}

// join merges two paths that no lane takes both of.
func (b *block) join(x, y *path) *path {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	common := 0
	for common < min(len(x.conds), len(y.conds)) && x.conds[common] == y.conds[common] {
		common++
	}
	inX, inY := b.all(x.conds[common:]), b.all(y.conds[common:])
	joined := &path{conds: x.conds[:common:common], values: map[*ir.Var]ir.Expr{}}
	if inX != b.op(ir.Not, inY) {
		joined = joined.where(b.op(ir.Or, inX, inY))
	}
	if common < min(len(x.conds), len(y.conds)) && x.conds[common] == b.op(ir.Not, y.conds[common]) {
		inX = x.conds[common]
	}
	for _, v := range b.order {
		first, second := x.values[v], y.values[v]
		switch {
		case first == nil && second == nil:
		case first == second:
			joined.values[v] = first
		case b.pending[v] && (first == nil || second == nil):
			joined.values[v] = either(first, second)
		case (first == nil || second == nil) && b.initial[v] == nil: // Its scope has ended.
		default:
			b.set(joined, v, b.choose(inX, b.get(x, v), b.get(y, v)))
		}
	}
	return joined
}

func either(first, second ir.Expr) ir.Expr {
	if first == nil {
		return second
	}
	return first
}

// run follows p through the statements, and returns the path that reaches their end.
func (b *block) run(p *path, body []ir.Stmt) *path {
	for _, s := range body {
		if p == nil {
			break
		}
		p = b.step(p, s)
	}
	return p
}

// Vector code has each call expanded, so it too needs a limit.
const mostSteps = 1500

func (b *block) step(p *path, s ir.Stmt) *path {
	if b.steps++; b.steps > mostSteps {
		panic(obstacle("it is too long, with all that it calls"))
	}
	switch s := s.(type) {
	case *ir.Assign:
		if s.Var.Kind == ir.Pointer {
			panic(errUnknownMemory)
		}
		b.set(p, s.Var, b.eval(p, s.Value))
	case *ir.Mark, *ir.Release:
		panic(obstacle("it allocates memory"))
	case *ir.Check:
		if ir.Fails(s) {
			b.failIf(p, ir.True)
			return nil
		}
		b.check(p, b.eval(p, s.Index), b.eval(p, s.Limit))
	case *ir.Store:
		b.store(p, s)
	case *ir.Call:
		for i, result := range b.call(p, s.Func, s.Args) {
			b.set(p, s.Results[i], result)
		}
	case *ir.If:
		cond := b.eval(p, s.Cond)
		if s.Rare {
			b.failIf(p, cond)
			return b.run(p, s.Else)
		}
		return b.join(b.run(p.where(cond), s.Then), b.run(p.where(b.op(ir.Not, cond)), s.Else))
	case *ir.Block:
		b.exits[s.Label] = nil
		p = b.run(p, s.Body)
		for _, exit := range slices.Backward(b.exits[s.Label]) {
			p = b.join(exit, p)
		}
		delete(b.exits, s.Label)
	case *ir.Exit:
		b.exit(p, s.Label)
		return nil
	case *ir.For:
		return b.innerFor(p, s)
	case *ir.Loop:
		return b.innerLoop(p, nil, s.Body, s.Polls)
	case *ir.Declare:
		panic(obstacle("each iteration has an array of its own, %s, whose indices are not constants", s.Var.Name))
	case *ir.Move:
		panic(obstacle("it calls copy or clear"))
	}
	return p
}

func (b *block) exit(p *path, label *ir.Label) {
	if paths, inside := b.exits[label]; inside {
		b.exits[label] = append(paths, p)
		return
	}
	// The scalar loop finds the iteration that leaves.
	b.leaves = true
	b.failIf(p, ir.True)
}

func (b *block) call(p *path, f *ir.Func, args []ir.Expr) (results []ir.Expr) {
	if f.Recursive {
		panic(obstacle("%s is recursive", f.Name))
	}
	inside := &path{conds: p.conds, values: map[*ir.Var]ir.Expr{}}
	for i, arg := range args {
		b.set(inside, f.Params[i], b.eval(p, arg))
	}
	if inside = b.run(inside, f.Body); inside == nil {
		panic(obstacle("%s never returns", f.Name))
	}
	inside.conds = p.conds
	for _, result := range f.Results {
		results = append(results, b.eval(inside, result))
	}
	return results
}

func (b *block) eval(p *path, e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Var:
		return b.get(p, e)
	case *ir.Load:
		return b.load(p, b.get(p, e.Base).(*ir.Var), b.eval(p, e.Index))
	case *ir.Op:
		if e.T == ir.Addr && e.Code != ir.Address {
			panic(errUnknownMemory)
		}
		folded := b.intern(ir.Fold(ir.WithChildren(e, func(arg ir.Expr) ir.Expr { return b.eval(p, arg) }).(*ir.Op)))
		if op, ok := folded.(*ir.Op); ok && b.info(op).varies && b.info(op).carried == 0 {
			return b.forLanes(p, op)
		}
		return folded
	}
	return b.intern(e)
}

// require sends the block to the scalar loop unless cond, which is the same in all lanes, holds.
func (b *block) require(cond ir.Expr) {
	if home := b.info(cond).home; cond != ir.True && !slices.Contains(home.guards, cond) {
		home.guards = append(home.guards, cond)
	}
}

// failIf sends the block to the scalar loop if cond holds in a lane that takes p.
func (b *block) failIf(p *path, cond ir.Expr) {
	cond = b.op(ir.And, b.all(p.conds), cond)
	switch n := b.info(cond); {
	case n.carried != 0:
		panic(obstacle("a check or an exit depends on %s, which the previous iteration changes", b.carriedName(n.carried)))
	case !n.varies:
		b.require(b.op(ir.Not, cond))
	case !slices.Contains(n.home.failures, cond):
		b.optimistic, n.home.failures = true, append(n.home.failures, cond)
	}
}

func (b *block) check(p *path, index, limit ir.Expr) {
	if ir.Within(index, limit) {
		return
	}
	const far = 1 << 62
	i, l := b.regular(index), b.regular(limit)
	switch {
	case !b.info(index).varies && !b.info(limit).varies:
		// If it fails, it does so in all lanes that get here, and that need not be tested in each.
		uniform := slices.DeleteFunc(slices.Clone(p.conds), func(cond ir.Expr) bool { return b.info(cond).varies })
		b.failIf(&path{conds: uniform}, b.op(ir.Not, b.below(index, limit)))
	case i != nil && !b.info(limit).varies:
		b.fit(i, limit)
	case i != nil && l != nil:
		b.fit(i, ir.Index(far))
		b.fit(b.combine(b.combine(l, i, -1), &linear{constant: 1}, -1), ir.Index(far))
	default:
		if short := b.shortIndex(index); short != nil && !b.info(limit).varies && ir.Ceiling(limit) != 1<<63 {
			index, limit = short, b.shortLimit(limit)
		}
		b.failIf(p, b.op(ir.Not, b.below(index, limit)))
	}
}

// fit keeps the block to the lanes in which a value is from 0 to below limit.
func (b *block) fit(l *linear, limit ir.Expr) {
	if l.stride == 0 {
		b.require(b.below(b.origin(l), limit))
		return
	}
	lanes := b.op(ir.Fit, b.origin(l), ir.Int(ir.I64, l.stride), limit)
	switch {
	case b.info(lanes).home != b.first:
		b.require(b.op(ir.Ge, lanes, b.count))
	case !slices.Contains(b.fits, lanes):
		b.fits = append(b.fits, lanes)
	}
}
