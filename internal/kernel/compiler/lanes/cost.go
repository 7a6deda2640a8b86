package lanes

import (
	"go/token"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// The costs are in additions, for one member.
const (
	// loopStart is the checks and the partial sums before a loop in vectors of its own iterations, which needs so many.
	loopStart, leastVectorized = 30, 16
	// unknownCount stands for the iterations of a loop that the arguments do not count.
	unknownCount = 10
	// wrongGuess is what a branch on data costs on average.
	wrongGuess = 5
	// An element is moved into a tile or out of it in whole vectors, or else singly.
	transposed, transposedSingly = 0.7, 2.5
	// margin is by how much the lanes must seem to win.
	margin = 1.15
)

// cost is an F32 for the ordinary entry, and one for the lanes.
type cost struct{ entry, lanes ir.Expr }

func number(x float64) ir.Expr { return ir.Float(ir.F32, x) }

func fixed(entry, lanes float64) cost { return cost{number(entry), number(lanes)} }

func sum(x, y ir.Expr) ir.Expr {
	if inner := ir.As(x, ir.Add); inner != nil {
		if _, constant := y.(ir.Const); constant { // Constants gather at the front.
			return ir.New(ir.Add, sum(inner.Args[0], y), inner.Args[1])
		}
	}
	return ir.New(ir.Add, x, y)
}

func (c cost) plus(other cost) cost {
	return cost{sum(c.entry, other.entry), sum(c.lanes, other.lanes)}
}

func (c cost) times(entry, lanes ir.Expr) cost {
	return cost{ir.New(ir.Mul, c.entry, entry), ir.New(ir.Mul, c.lanes, lanes)}
}

type estimator struct {
	// vectorized has the loops that the ordinary entry does in vectors.
	vectorized map[token.Position]bool
	// known has the variables that follow from the arguments.
	known map[*ir.Var]ir.Expr
	calls map[*Form]cost
	// longest is the most elements that an argument has for a member.
	longest ir.Expr
	// sure leaves out the loops where doubtful is set, and those and the others are counted.
	sure, doubtful bool
	loops, skipped int
}

// Weigh sets Gain, given the loops that the ordinary entry does in vectors.
// Loops that the data may skip are often for unusual data, so the lanes must also win without them.
func (p *Plan) Weigh(vectorized map[token.Position]bool) {
	p.Gain = ir.True
	for _, sure := range []bool{false, true} {
		e := &estimator{vectorized: vectorized, known: map[*ir.Var]ir.Expr{}, calls: map[*Form]cost{}, sure: sure, longest: ir.Index(unknownCount)}
		total := fixed(0, 0)
		for _, arg := range p.Entry.Args {
			if e.known[arg.Len] = arg.Len; arg.Step != nil {
				e.longest = ir.New(ir.Max, e.longest, arg.Count)
			}
			total.lanes = sum(total.lanes, p.transposition(arg))
		}
		if total = total.plus(e.list(p.Main, p.Main.Func.Body)); !sure || e.loops > 0 && e.skipped > 0 {
			p.Gain = ir.New(ir.And, p.Gain, ir.New(ir.Lt, ir.New(ir.Mul, total.lanes, number(margin)), total.entry))
		}
	}
}

func (p *Plan) transposition(arg ir.Arg) ir.Expr {
	always, tiled := p.Tiles[arg.Data]
	if !tiled {
		return number(0)
	}
	each := transposed
	if arg.Data.T.Size()*p.Width != vectorBytes {
		each = transposedSingly
	}
	moved := ir.New(ir.Mul, ir.To(ir.F32, arg.Count), number(each))
	if always {
		return moved
	}
	return ir.New(ir.Select, ir.New(ir.Eq, arg.Step, ir.Index(0)), number(0), moved)
}

// resolve returns e in terms of the arguments, or nil.
func (e *estimator) resolve(x ir.Expr) ir.Expr {
	const longest = 12
	size, known := 0, true
	x = (&ir.Copier{Outer: func(v *ir.Var) ir.Expr {
		if e.known[v] != nil {
			return e.known[v]
		}
		known = false
		return v
	}}).Expr(x)
	if ir.Visit(x, func(ir.Expr) { size++ }); !known || size > longest {
		return nil
	}
	return x
}

func (e *estimator) list(f *Form, body []ir.Stmt) cost {
	total := fixed(0, 0)
	defer func(outer bool) { e.doubtful = outer }(e.doubtful)
	for _, s := range body {
		ir.VisitOperands(s, func(x ir.Expr) { total = total.plus(operation(f, x)) })
		if ir.IsLoop(s) && e.sure && e.doubtful {
			e.skipped++
			continue
		} else if ir.IsLoop(s) {
			e.loops++
		}
		outer := e.doubtful
		if branch, ok := s.(*ir.If); ok && f.Varies(branch.Cond) {
			e.doubtful = true
		}
		total = total.plus(e.statement(f, s))
		e.doubtful = outer || f.Leaves(s) != nil
	}
	return total
}

func operation(f *Form, x ir.Expr) cost {
	each, shared := 1.0, 1/float64(f.Width)
	switch x := x.(type) {
	case *ir.Load:
		if f.Varies(x.Index) {
			return fixed(each, 2*each)
		}
	case *ir.Op:
		if each = float64(max(x.Code.Info().Cost/2, 1)); f.Varies(x) && OneByOne(x) {
			return fixed(each, each+2)
		}
		if x.Code == ir.Rsqrt {
			shared /= 3 // Only here is it an estimate.
		}
		if !f.Varies(x) && x.T.IsInteger() {
			each /= 4 // Most such are indices, which the C compiler steps along.
		}
	default:
		each = 0
	}
	return fixed(each, each*shared)
}

// OneByOne reports whether vectors have no instruction for an operation.
func OneByOne(op *ir.Op) bool {
	_, constant := op.Args[len(op.Args)-1].(ir.Const)
	switch from := op.Args[0].Type(); op.Code {
	case ir.Div, ir.Rem:
		return op.T.IsInteger()
	case ir.Shl, ir.Shr:
		return !constant || op.Args[1].(ir.Const).Bits >= uint64(op.T.Bits())
	case ir.Convert:
		return from.IsFloat() && !op.T.IsFloat() || from == ir.Bool
	case ir.Reverse, ir.ReverseBytes:
		return true
	}
	return op.Code.Info().Scalar != ""
}

func (e *estimator) statement(f *Form, s ir.Stmt) cost {
	switch s := s.(type) {
	case *ir.Assign:
		if !s.Var.Mutable && s.Var.T == ir.I64 {
			e.known[s.Var] = e.resolve(s.Value)
		}
	case *ir.Store:
		if f.Varies(s.Index) {
			return fixed(1, 4)
		}
		return fixed(1, 1/float64(f.Width))
	case *ir.Call:
		form := f.Calls[s]
		if form == nil {
			break
		}
		if e.calls[form].entry == nil {
			e.calls[form] = e.list(form, append([]ir.Stmt{&ir.Call{Args: form.Func.Results}}, form.Func.Body...))
		}
		return e.calls[form]
	case *ir.If:
		if s.Rare || Fails(s.Then) {
			return e.list(f, s.Else)
		}
		both := e.list(f, s.Then).plus(e.list(f, s.Else))
		if f.Varies(s.Cond) {
			return both.times(number(0.5), number(1)).plus(fixed(wrongGuess/2, 3/float64(f.Width)))
		}
		return both.times(number(0.5), number(0.5))
	case *ir.Block:
		return e.list(f, s.Body)
	case *ir.Loop:
		return e.list(f, s.Body).times(number(unknownCount), number(unknownCount*1.3))
	case *ir.For:
		return e.loop(f, s)
	}
	return fixed(0, 0)
}

func (e *estimator) loop(f *Form, loop *ir.For) cost {
	count := number(unknownCount)
	if span := e.resolve(ir.New(ir.Sub, loop.Hi, loop.Lo)); span != nil {
		count = ir.To(ir.F32, span)
	} else if e.vectorized[loop.Pos] {
		count = ir.To(ir.F32, e.longest)
	}
	if hi := e.resolve(loop.Hi); hi != nil {
		e.known[loop.Var] = ir.New(ir.Div, hi, ir.Index(2))
	}
	total := e.list(f, loop.Body).plus(fixed(1, 1/float64(f.Width))).times(count, count)
	if e.vectorized[loop.Pos] {
		share := ir.New(ir.Select, ir.New(ir.Lt, count, number(leastVectorized)), number(0.7), number(1/float64(f.Width)))
		total.entry = ir.New(ir.Add, number(loopStart), ir.New(ir.Mul, total.entry, share))
	}
	return total
}

// GainsAt reports whether the form is the faster one if all axes and counts are of one size, and no operand is shared.
func (p *Plan) GainsAt(size int) bool {
	c := &ir.Copier{}
	for _, arg := range p.Entry.Args {
		c.Bind(arg.Step, ir.Index(1))
		c.Bind(arg.Len, ir.Int(arg.Len.T, int64(size)))
	}
	return c.Expr(p.Gain) == ir.True
}
