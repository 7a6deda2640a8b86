package vector

import (
	"math"
	"sync"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// forLanes returns an operation in a form that vector instructions exist for. Go's int has 64 bits, for which
// there are few, but its values nearly always fit in 32.
func (b *block) forLanes(p *path, op *ir.Op) ir.Expr {
	x := op.Args[0]
	switch op.Code {
	case ir.Add, ir.Sub:
		if l := b.regular(op); l != nil && l.stride == 0 {
			return b.to(op.T, b.origin(l))
		}
	case ir.Convert:
		if x.Type().IsFloat() && op.T == ir.I64 {
			short := b.to(ir.I32, x)
			b.failIf(p, b.op(ir.Eq, short, ir.Int(ir.I32, math.MinInt32)))
			return b.to(ir.I64, short)
		}
		if l := b.regular(x); l != nil && op.T.IsInteger() && op.T.Bits() < 64 {
			return b.to(op.T, b.truncate(l))
		}
		if op.T.Bits() < 64 || op.T.IsFloat() {
			if short := b.short(x); short != nil {
				return b.to(op.T, short())
			}
		}
	case ir.Eq, ir.Ne, ir.Lt, ir.Le, ir.Gt, ir.Ge:
		if left, right := b.short(x), b.short(op.Args[1]); left != nil && right != nil {
			return b.op(op.Code, left(), right())
		}
	case ir.Div, ir.Rem:
		if op.T.IsInteger() {
			return b.divide(p, op)
		}
	}
	if reason := op.Code.Info().Scalar; reason != "" {
		panic(obstacleError(reason))
	}
	return op
}

// short returns a function that gives an I64 as an I32 of the same value, or nil. Calling the function may add
// a condition on the block.
func (b *block) short(e ir.Expr) func() ir.Expr {
	// Expressions share their parts, so there may be a great many paths through one.
	narrowed, known := b.shorts[e]
	if !known {
		if narrowed = b.findShort(e); narrowed != nil {
			narrowed = sync.OnceValue(narrowed)
		}
		b.shorts[e] = narrowed
	}
	return narrowed
}

func (b *block) findShort(e ir.Expr) func() ir.Expr {
	if e.Type() != ir.I64 {
		return nil
	}
	if c, ok := e.(ir.Const); ok && c.Int() != int64(int32(c.Int())) {
		return nil
	} else if ok {
		return func() ir.Expr { return b.to(ir.I32, c) }
	}
	op, _ := e.(*ir.Op)
	if op != nil && op.Code == ir.Convert {
		if from := op.Args[0].Type(); from == ir.I32 || from.IsInteger() && from.Bits() < 32 {
			return func() ir.Expr { return b.to(ir.I32, op.Args[0]) }
		}
	}
	if l := b.regular(e); l != nil {
		return func() ir.Expr {
			b.fit(b.combine(l, &linear{constant: 1 << 31}, 1), ir.Index(1<<32))
			return b.truncate(l)
		}
	}
	switch {
	case op == nil:
	case op.Code == ir.Min || op.Code == ir.Max:
		if left, right := b.short(op.Args[0]), b.short(op.Args[1]); left != nil && right != nil {
			return func() ir.Expr { return b.op(op.Code, left(), right()) }
		}
	case op.Code == ir.Select && b.depth(op) < maxShortDepth:
		if yes, no := b.short(op.Args[1]), b.short(op.Args[2]); yes != nil && no != nil {
			return func() ir.Expr { return b.op(ir.Select, op.Args[0], yes(), no()) }
		}
	case ir.Ceiling(op) <= math.MaxInt32:
		return func() ir.Expr { return b.to(ir.I32, op) }
	}
	return nil
}

// truncate returns the low 32 bits of a linear form.
func (b *block) truncate(l *linear) ir.Expr {
	return b.op(ir.Add, b.to(ir.I32, b.origin(l)), b.op(ir.Mul, b.lane, ir.Int(ir.I32, l.stride)))
}

// maxShortDepth bounds the search through choices, whose sides often share their parts.
const maxShortDepth = 6

func (b *block) depth(e ir.Expr) int {
	depth := 0
	for level := []ir.Expr{e}; len(level) > 0 && depth < maxShortDepth; depth++ {
		var next []ir.Expr
		for _, e := range level {
			if choice := ir.As(e, ir.Select); choice != nil {
				next = append(next, choice.Args[1:]...)
			}
		}
		level = next
	}
	return depth
}

// shortIndex returns an I32 that is equal to an index if either is from 0 to below 2³⁰, or nil.
func (b *block) shortIndex(index ir.Expr) ir.Expr {
	if short := b.short(index); short != nil {
		return short()
	}
	switch op, _ := index.(*ir.Op); {
	case op == nil:
	case op.Code == ir.Convert && op.Args[0].Type() == ir.U32:
		return b.to(ir.I32, op.Args[0])
	case op.Code == ir.Add || op.Code == ir.Sub:
		if left, right := b.short(op.Args[0]), b.short(op.Args[1]); left != nil && right != nil && ir.Ceiling(op.Args[1]) < 1<<30 {
			return b.op(op.Code, left(), right())
		}
	}
	return nil
}

// shortLimit returns a limit for the result of shortIndex.
func (b *block) shortLimit(limit ir.Expr) ir.Expr {
	b.require(b.below(limit, ir.Index(1<<30+1)))
	return b.to(ir.I32, limit)
}

// divide goes through float64, whose quotient of two 32-bit integers has the right integer part.
func (b *block) divide(p *path, op *ir.Op) ir.Expr {
	x, y := op.Args[0], op.Args[1]
	divisor, constant := y.(ir.Const)
	switch {
	case constant && (op.T.Bits() < 64 || divisor.Bits&(divisor.Bits-1) == 0):
		return op
	case op.T == ir.U64:
		panic(obstacle("it divides 64-bit unsigned integers, which vector instructions cannot do"))
	case op.T == ir.I64:
		for _, e := range op.Args {
			b.failIf(p, b.op(ir.Not, b.below(b.op(ir.Add, e, ir.Index(1<<30)), ir.Index(1<<31))))
		}
		x, y = b.to(ir.I32, x), b.to(ir.I32, y)
		if constant {
			return b.to(op.T, b.op(op.Code, x, y))
		}
	}
	result := b.to(x.Type(), b.op(ir.Div, b.to(ir.F64, x), b.to(ir.F64, y)))
	if op.Code == ir.Rem {
		result = b.op(ir.Sub, x, b.op(ir.Mul, result, y))
	}
	return b.to(op.T, result)
}
