package spread

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// guessedCount is taken for the count of a loop that cannot be computed ahead.
const guessedCount = 16

func float(n int) ir.Expr { return ir.Float(ir.F32, float64(n)) }

func count(lo, hi ir.Expr) ir.Expr {
	return ir.To(ir.F32, ir.New(ir.Max, ir.New(ir.Sub, hi, lo), ir.Index(0)))
}

func (p *pass) work(loop *ir.For) ir.Expr {
	return ir.New(ir.Mul, count(loop.Lo, loop.Hi), p.iteration(loop))
}

// iteration estimates the operations of the middle iteration, by an expression that can be evaluated before the loop.
func (p *pass) iteration(loop *ir.For) ir.Expr {
	e := estimate{pass: p, inside: map[*ir.Var]ir.Expr{}}
	for _, v := range ir.Changed(loop.Body) {
		e.inside[v] = nil
	}
	return e.loop(loop, loop.Lo, loop.Hi)
}

type estimate struct {
	*pass
	// inside has the variables that the loop defines or changes, each with a typical value or nil.
	inside map[*ir.Var]ir.Expr
}

// typical returns an integer's value in the middle of the loops, or nil.
func (e estimate) typical(x ir.Expr) ir.Expr {
	const mostParts = 32
	known, parts := true, 0
	var expand func(x ir.Expr) ir.Expr
	expand = func(x ir.Expr) ir.Expr {
		switch x := x.(type) {
		case *ir.Load:
			known = false
		case *ir.Var:
			value, inside := e.inside[x]
			if known = known && (!inside || value != nil); value != nil {
				return value
			}
		case *ir.Op:
			return ir.Fold(ir.WithChildren(x, expand).(*ir.Op))
		}
		return x
	}
	x = expand(x)
	if ir.Visit(x, func(ir.Expr) { parts++ }); !known || parts > mostParts {
		return nil
	}
	return x
}

func (e estimate) loop(loop *ir.For, lo, hi ir.Expr) ir.Expr {
	if e.inside[loop.Var] = nil; lo != nil && hi != nil {
		e.inside[loop.Var] = ir.New(ir.Shr, ir.New(ir.Add, lo, hi), ir.Int(ir.U64, 1))
	}
	return e.of(loop.Body)
}

func (e estimate) of(body []ir.Stmt) ir.Expr {
	total, varying := 1, []ir.Expr{}
	var add func(body []ir.Stmt)
	add = func(body []ir.Stmt) {
		for _, s := range body {
			for _, v := range ir.Defined(s) {
				e.inside[v] = nil
			}
			switch s := s.(type) {
			case *ir.For:
				times, lo, hi := float(guessedCount), e.typical(s.Lo), e.typical(s.Hi)
				if lo != nil && hi != nil {
					times = count(lo, hi)
				}
				varying = append(varying, ir.New(ir.Mul, times, e.loop(s, lo, hi)))
			case *ir.Loop:
				varying = append(varying, ir.New(ir.Mul, float(guessedCount), e.of(s.Body)))
			case *ir.Block:
				add(s.Body)
			case *ir.If:
				if total += operations(s.Cond); !s.Rare {
					add(s.Then)
				}
				add(s.Else)
			case *ir.Move:
				if n := e.typical(s.Count); n != nil {
					varying = append(varying, ir.New(ir.Mul, count(ir.Index(0), n), ir.Float(ir.F32, 0.5)))
				}
			case *ir.Assign:
				if total += operations(s.Value); !s.Var.Mutable && s.Var.T.IsInteger() {
					e.inside[s.Var] = e.typical(s.Value)
				}
			case *ir.Store:
				total += 1 + operations(s.Value)
			case *ir.Call:
				total += e.call(s.Func)
			}
		}
	}
	add(body)
	sum := float(total)
	for _, part := range varying {
		sum = ir.New(ir.Add, sum, part)
	}
	return sum
}

// operations counts those of an expression. Indices cost next to nothing in a loop, and so do their checks.
func operations(e ir.Expr) (n int) {
	switch e := e.(type) {
	case *ir.Load:
		return 1
	case *ir.Op:
		for _, arg := range e.Args {
			n += operations(arg)
		}
		return n + max(e.Code.Info().Cost, 1)
	}
	return 0
}

// call returns the operations of a function, whose parameters are not known.
func (p *pass) call(f *ir.Func) int {
	const recursion, most = 1000, 1 << 24
	if _, known := p.calls[f]; !known {
		p.calls[f] = recursion
		e := estimate{pass: p, inside: map[*ir.Var]ir.Expr{}}
		for _, param := range f.Params {
			e.inside[param] = nil
		}
		if work, ok := e.of(f.Body).(ir.Const); ok {
			p.calls[f] = int(min(work.Float(), most))
		}
		for _, result := range f.Results {
			p.calls[f] += operations(result)
		}
	}
	return p.calls[f]
}
