package vector

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// An inner loop stays a loop, around a stage for its body, and its variables become arrays. All lanes go
// round together until the last has left.

func (b *block) innerFor(p *path, s *ir.For) *path {
	lo, hi := b.eval(p, s.Lo), b.eval(p, s.Hi)
	if b.info(lo).varies || b.info(hi).varies {
		next, end := &ir.Var{Name: s.Var.Name, T: ir.I64}, &ir.Label{}
		b.set(p, next, lo)
		body := []ir.Stmt{
			ir.When(ir.New(ir.Ge, next, s.Hi), &ir.Exit{Label: end}),
			ir.Let(s.Var, next),
			ir.Set(next, ir.New(ir.Add, next, ir.Index(1))),
		}
		return b.step(p, &ir.Block{Label: end, Body: []ir.Stmt{&ir.Loop{Polls: s.Polls, Body: append(body, s.Body...)}}})
	}
	counted := &ir.For{Var: &ir.Var{Name: s.Var.Name, T: ir.I64}, Polls: s.Polls}
	b.current().define(lo, &counted.Lo)
	b.current().define(hi, &counted.Hi)
	return b.innerLoop(p, counted, append([]ir.Stmt{ir.Let(s.Var, counted.Var)}, s.Body...), s.Polls)
}

// The states of a lane in an inner loop. A lane that has left it has the number of its label, from 1.
var (
	running = ir.Int(ir.I32, 0)
	absent  = ir.Int(ir.I32, -1)
)

// innerLoop handles a loop that is counted by the same numbers in all lanes, or with nil, any loop.
func (b *block) innerLoop(p *path, counted *ir.For, body []ir.Stmt, polls bool) *path {
	labels := outerLabels(body)
	variables := ir.Changed(body)
	// A lane that does not get here may compute junk, as long as the count is one that some lane has.
	state, busy := &ir.Var{Name: "state", T: ir.I32}, &ir.Var{Name: "busy", T: ir.U32, Mutable: true}
	tracked := len(labels) > 0 || len(p.conds) > 0
	b.divergent = b.divergent || len(labels) > 0
	if len(labels) > 0 {
		b.set(p, state, b.op(ir.Select, b.all(p.conds), running, absent))
		variables = append(variables, state)
	}
	arrays := map[*ir.Var]*ir.Var{}
	for _, v := range variables {
		arrays[v] = b.array(v.Name, v.T)
	}
	save := func(p *path, active ir.Expr) {
		for _, v := range variables {
			b.current().save(b.lane, arrays[v], b.independent(b.get(p, v)))
		}
		if active != nil {
			b.current().before = append(b.current().before, ir.Set(busy, ir.Zero(ir.U32)))
			b.current().reduce(busy, ir.Or, b.to(ir.U32, b.independent(active)))
		}
	}
	restore := func() *path {
		stage, restored := b.newStage(), p.where(ir.True)
		for _, v := range variables {
			b.set(restored, v, b.restored(arrays[v], v.T, stage))
		}
		clear(b.gathered)
		return restored
	}

	done := &ir.Label{Name: "break"}
	var top []ir.Stmt
	if tracked {
		b.variables = append(b.variables, busy)
		top = []ir.Stmt{ir.When(ir.New(ir.Eq, busy, ir.Zero(ir.U32)), &ir.Exit{Label: done})}
		save(p, b.all(p.conds))
	} else {
		save(p, nil)
	}
	outside := b.code
	b.code = top
	b.inner++
	start := restore()
	if counted != nil {
		b.nodes[counted.Var] = &node{id: len(b.nodes), home: b.current()}
	}
	if end := b.iterate(start, body, state, labels); len(labels) > 0 {
		save(end, b.op(ir.Eq, b.get(end, state), running))
	} else {
		save(end, nil)
	}
	b.inner--
	var loop ir.Stmt = &ir.Loop{Body: b.code, Polls: polls}
	if counted != nil {
		counted.Body, loop = b.code, counted
	}
	b.code = append(outside, &ir.Block{Label: done, Body: []ir.Stmt{loop}})

	return b.disperse(restore(), state, labels, counted != nil)
}

// iterate runs the body of an inner loop, and returns the values of all lanes, also of those that have left.
func (b *block) iterate(start *path, body []ir.Stmt, state *ir.Var, labels []*ir.Label) *path {
	if len(labels) == 0 {
		return b.run(start, body)
	}
	active := b.op(ir.Eq, b.get(start, state), running)
	start.conds = nil // The state has them.
	outer := b.exits
	b.exits = map[*ir.Label][]*path{}
	for _, label := range labels {
		b.exits[label] = nil
	}
	end := b.run(start.where(active), body)
	for i, label := range slices.Backward(labels) {
		for _, exit := range slices.Backward(b.exits[label]) {
			b.set(exit, state, ir.Int(ir.I32, int64(i+1)))
			end = b.join(exit, end)
		}
	}
	b.exits = outer
	return b.join(start.where(b.op(ir.Not, active)), end)
}

// disperse sends the lanes on to the labels by which they left an inner loop, and returns the path of the rest.
func (b *block) disperse(p *path, state *ir.Var, labels []*ir.Label, canFinish bool) *path {
	for i, label := range labels {
		left := b.op(ir.Eq, b.get(p, state), ir.Int(ir.I32, int64(i+1)))
		if !canFinish && i == len(labels)-1 {
			left = ir.True
		}
		b.exit(p.where(left), label)
		p = p.where(b.op(ir.Not, left))
	}
	if !canFinish && p != nil {
		panic(obstacle("an inner loop never ends"))
	}
	return p
}

// outerLabels returns the labels outside body by which it is left.
func outerLabels(body []ir.Stmt) (labels []*ir.Label) {
	inside := map[*ir.Label]bool{}
	for s := range ir.Statements(body) {
		if block, ok := s.(*ir.Block); ok {
			inside[block.Label] = true
		} else if exit, ok := s.(*ir.Exit); ok && !inside[exit.Label] && !slices.Contains(labels, exit.Label) {
			labels = append(labels, exit.Label)
		}
	}
	return labels
}

func (b *block) independent(e ir.Expr) ir.Expr {
	if carried := b.info(e).carried; carried != 0 {
		panic(obstacle("it needs %s from the previous iteration", b.carriedName(carried)))
	}
	return e
}
