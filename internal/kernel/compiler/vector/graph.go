package vector

import (
	"cmp"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// graph holds the values of one iteration as expressions in which equal parts are the same pointer.
type graph struct {
	nodes    map[ir.Expr]*node
	interned map[nodeKey]ir.Expr
	forms    map[ir.Expr]*linear
	first    *stage
	// lane counts the iterations of a block from zero.
	lane     *ir.Var
	wideLane ir.Expr
}

type nodeKey struct {
	code  ir.Code
	t     ir.Type
	exact bool
	args  [3]ir.Expr
}

// node is what is known of an expression.
type node struct {
	id int
	// home is the first stage that can compute it.
	home *stage
	// varies is false if it is the same in all lanes.
	varies bool
	// carried has a bit for each variable on whose value from the previous iteration it depends.
	carried uint64
	// cheap is set for the lane and for indices made from it, which any stage computes anew.
	cheap bool
	name  string

	uses    int
	value   ir.Expr // as its home has it
	spilled *ir.Var // as later stages have it
}

func newGraph(first *stage) graph {
	g := graph{
		nodes: map[ir.Expr]*node{}, interned: map[nodeKey]ir.Expr{}, forms: map[ir.Expr]*linear{},
		first: first, lane: &ir.Var{Name: "lane", T: ir.I32},
	}
	g.nodes[g.lane] = &node{home: first, varies: true, cheap: true}
	g.wideLane = g.intern(ir.Narrow(ir.I64, g.lane))
	return g
}

func (g *graph) info(e ir.Expr) *node { return g.nodes[g.intern(e)] }

func (g *graph) intern(e ir.Expr) ir.Expr {
	if g.nodes[e] != nil {
		return e
	}
	e = ir.WithChildren(e, g.intern)
	n := &node{id: len(g.nodes), home: g.first}
	var key nodeKey
	if op, ok := e.(*ir.Op); ok {
		key, n.cheap = nodeKey{code: op.Code, t: op.T, exact: op.Exact}, op.Exact
	}
	if children := ir.Children(e); children != nil {
		copy(key.args[:], children)
		if same := g.interned[key]; same != nil {
			return same
		}
		g.interned[key] = e
	}
	for _, child := range ir.Children(e) {
		c := g.nodes[child]
		if c.home.index > n.home.index {
			n.home = c.home
		}
		n.varies, n.carried, n.cheap = n.varies || c.varies, n.carried|c.carried, n.cheap && (c.cheap || !c.varies)
	}
	g.nodes[e] = n
	return e
}

func (g *graph) op(code ir.Code, args ...ir.Expr) ir.Expr {
	for i := range args {
		args[i] = g.intern(args[i])
	}
	return g.intern(ir.New(code, args...))
}

func (g *graph) to(t ir.Type, e ir.Expr) ir.Expr { return g.intern(ir.To(t, e)) }

func (g *graph) all(conds []ir.Expr) ir.Expr {
	var all ir.Expr = ir.True
	for _, cond := range conds {
		all = g.op(ir.And, all, cond)
	}
	return all
}

// below compares two integers of one size as unsigned.
func (g *graph) below(a, b ir.Expr) ir.Expr {
	return g.op(ir.Lt, g.to(a.Type().Unsigned(), a), g.to(a.Type().Unsigned(), b))
}

// linear is a 64-bit integer as stride*lane + the sum of the terms + constant.
type linear struct {
	stride, constant int64
	terms            []term
}

type term struct {
	value  ir.Expr // the same in all lanes
	factor int64
}

// regular returns e as a linear form with small constants, or nil.
func (g *graph) regular(e ir.Expr) *linear {
	const maxStride, maxConstant = 1 << 16, 1 << 40
	l := g.linear(g.intern(e))
	if l == nil || l.stride < -maxStride || l.stride > maxStride || l.constant < -maxConstant || l.constant > maxConstant {
		return nil
	}
	return l
}

func (g *graph) linear(e ir.Expr) *linear {
	l, ok := g.forms[e]
	if !ok && (e.Type() == ir.I64 || e.Type() == ir.U64) {
		if l = g.decompose(e); l == nil && !g.info(e).varies {
			l = &linear{terms: []term{{g.to(ir.I64, e), 1}}}
		}
		g.forms[e] = l
	}
	return l
}

func (g *graph) decompose(e ir.Expr) *linear {
	if c, ok := e.(ir.Const); ok {
		return &linear{constant: c.Int()}
	}
	op, ok := e.(*ir.Op)
	switch {
	case !ok:
		return nil
	case e == g.wideLane:
		return &linear{stride: 1}
	}
	x := g.linear(op.Args[0])
	left, constantLeft := op.Args[0].(ir.Const)
	right, constantRight := op.Args[len(op.Args)-1].(ir.Const)
	switch {
	case op.Code == ir.Convert:
		return x
	case op.Code == ir.Add:
		return g.combine(x, g.linear(op.Args[1]), 1)
	case op.Code == ir.Sub:
		return g.combine(x, g.linear(op.Args[1]), -1)
	case op.Code == ir.Neg:
		return g.combine(&linear{}, x, -1)
	case op.Code == ir.Mul && constantLeft:
		return g.combine(&linear{}, g.linear(op.Args[1]), left.Int())
	case op.Code == ir.Mul && constantRight:
		return g.combine(&linear{}, x, right.Int())
	case op.Code == ir.Shl && constantRight:
		return g.combine(&linear{}, x, 1<<right.Bits)
	}
	return nil
}

// combine returns a + factor*b, or nil if either is.
func (g *graph) combine(a, b *linear, factor int64) *linear {
	if a == nil || b == nil {
		return nil
	}
	sum := &linear{a.stride + factor*b.stride, a.constant + factor*b.constant, slices.Clone(a.terms)}
	for _, t := range b.terms {
		if i := slices.IndexFunc(sum.terms, func(other term) bool { return other.value == t.value }); i >= 0 {
			sum.terms[i].factor += factor * t.factor
		} else {
			sum.terms = append(sum.terms, term{t.value, factor * t.factor})
		}
	}
	sum.terms = slices.DeleteFunc(sum.terms, func(t term) bool { return t.factor == 0 })
	slices.SortFunc(sum.terms, func(a, b term) int { return cmp.Compare(g.info(a.value).id, g.info(b.value).id) })
	return sum
}

// sum returns the sum of the terms.
func (g *graph) sum(l *linear) ir.Expr {
	var sum ir.Expr = ir.Index(0)
	for _, t := range l.terms {
		sum = g.op(ir.Add, sum, g.op(ir.Mul, t.value, ir.Int(ir.I64, t.factor)))
	}
	return sum
}

// origin returns the value in the first lane.
func (g *graph) origin(l *linear) ir.Expr { return g.op(ir.Add, g.sum(l), ir.Int(ir.I64, l.constant)) }
