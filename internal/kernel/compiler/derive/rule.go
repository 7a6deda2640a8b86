package derive

import (
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
)

// A rule is applied by writing it beside the call, so that the sum has the function's value and the rule's derivative:
//
//	y := f(hold(x))
//	join(y, rule(hold(x), y, tangent(x)))
//
// Either mode then differentiates the rule as it does any code, which for reverse mode transposes it.

// copier copies functions for one program. Those that have rules are shared.
type copier map[*ir.Func]*ir.Func

func (funcs copier) callee(f *ir.Func) *ir.Func {
	if f.Rule != nil {
		return f
	}
	return funcs.copy(f)
}

// copy returns a copy that has no rule.
func (funcs copier) copy(f *ir.Func) *ir.Func {
	if funcs[f] == nil {
		own, fill := (&ir.Copier{Callee: funcs.callee}).Func(f)
		funcs[f], own.Rule = own, nil
		fill()
	}
	return funcs[f]
}

// applyRules inlines, and applies the rule of each call that has an active argument.
func (p *program) applyRules(inputs []*ir.Var) error {
	const deepest = 8
	for range deepest {
		optimize.Again(p.main, true)
		optimize.Share(p.main, func(f *ir.Func) bool { return f.Rule != nil && f.Rule.Known })
		p.survey()
		active := p.activity(inputs)
		tangents, applied := p.tangents(active), false
		if err := p.checkLinear(tangents); err != nil {
			return err
		}
		for _, f := range p.funcs {
			f.Body = ir.Rewrite(f.Body, func(s ir.Stmt) []ir.Stmt {
				call, ok := s.(*ir.Call)
				if !ok || call.Func.Rule == nil || call.Held || !active.reaches(call) {
					return []ir.Stmt{s}
				}
				// A rule may call its own function on a tangent, as that of a linear solver does.
				if applied = true; tangents.reaches(call) && !call.Func.Rule.Known {
					call.Func = copier{}.copy(call.Func)
					return []ir.Stmt{s}
				}
				return withRule(call)
			})
		}
		if !applied {
			return p.checkBits(p.bits(active))
		}
	}
	return fmt.Errorf("its rules for derivatives call each other more than %d deep", deepest)
}

func withRule(call *ir.Call) []ir.Stmt {
	b, rule := &builder{line: *call.Line()}, call.Func.Rule
	mark := func(code ir.Code, e ir.Expr) ir.Expr {
		switch {
		case e.Type().IsFloat():
			return ir.New(code, e)
		case code == ir.Hold:
			return e
		}
		return ir.Zero(e.Type())
	}
	var args []ir.Expr
	for _, arg := range call.Args {
		args = append(args, b.keep("arg", arg))
	}
	// marked returns the arguments with hold or tangent on each float. A slice becomes a copy.
	marked := func(code ir.Code, copies bool) (all []ir.Expr, byParam [][]ir.Expr) {
		rest := args
		for _, param := range rule.Params {
			own := slices.Clone(rest[:param.Scalars])
			switch rest = rest[param.Scalars:]; {
			case !param.Moves && code == ir.Tangent:
				own = nil
			case param.Units == 0:
				for i, e := range own {
					own[i] = b.keep(string(code), mark(code, e))
				}
			case param.Moves && copies:
				array := b.array(string(code), param.Unit, mul(own[1], ir.Index(param.Units)), false)
				b.each(array.Extent, func(i *ir.Var) {
					b.store(array, i, mark(code, load(ir.ElementAt(param.Unit, own[0], i, array.Extent))))
				})
				own = []ir.Expr{start(array), own[1], own[1]}
			}
			all, byParam = append(all, own...), append(byParam, own)
		}
		return all, byParam
	}

	tangents, tangentOf := marked(ir.Tangent, true)
	held := &ir.Call{Func: call.Func, Held: true, Chain: call.Chain, Results: new(ir.Copier).DefineAll(call.Results)}
	held.Args, _ = marked(ir.Hold, false)
	b.emit(held)
	linear := &ir.Call{Func: copier{}.copy(rule.Func), Chain: call.Chain}
	linear.Args, _ = marked(ir.Hold, true)
	for _, result := range held.Results {
		linear.Args = append(linear.Args, result)
	}
	linear.Args = append(linear.Args, tangents...)
	b.emit(linear)

	next := 0
	for _, result := range rule.Results {
		for range result.Scalars {
			var value ir.Expr = held.Results[next]
			if result.Moves {
				tangent := &ir.Var{Name: "tangent", T: value.Type()}
				if linear.Results = append(linear.Results, tangent); tangent.T.IsFloat() {
					value = ir.New(ir.Join, value, tangent)
				}
			}
			b.emit(ir.Let(call.Results[next], value))
			next++
		}
	}
	first := 0
	for i, param := range rule.Params {
		if param.Units > 0 && param.Moves && optimize.WrittenParams(call.Func)[call.Func.Params[first]] {
			count := mul(args[first+1], ir.Index(param.Units))
			b.each(count, func(k *ir.Var) {
				base, index := ir.ElementAt(param.Unit, args[first], k, count)
				b.store(base, index, ir.New(ir.Join, load(base, index), load(ir.ElementAt(param.Unit, tangentOf[i][0], k, count))))
			})
		}
		first += param.Scalars
	}
	return b.out
}

// check returns an error for each line at which wrong finds a cause in a statement or an operation.
func (p *program) check(wrong func(s ir.Stmt, op *ir.Op) bool, cause string) error {
	var errs []error
	said := map[ir.Line]bool{}
	var visit func(body []ir.Stmt, line ir.Line)
	visit = func(body []ir.Stmt, line ir.Line) {
		for _, s := range body {
			if s.Line().Number != 0 {
				line = *s.Line()
			}
			found := wrong(s, nil)
			ir.VisitOperands(s, func(e ir.Expr) {
				op, ok := e.(*ir.Op)
				found = found || ok && wrong(s, op)
			})
			if found && !said[line] {
				said[line], errs = true, append(errs, fmt.Errorf("%s:%d: %s", line.File, line.Number, cause))
			}
			for _, inner := range ir.Bodies(s) {
				visit(*inner, line)
			}
		}
	}
	for _, f := range p.funcs {
		visit(slices.Concat(f.Body, []ir.Stmt{&ir.Call{Func: &ir.Func{}, Args: f.Results}}), ir.Line{File: f.Pos.Filename, Number: f.Pos.Line})
	}
	return errors.Join(errs...)
}

// checkLinear refuses a rule that looks at its tangents. They are all zero when it runs, so it would go wrong in silence.
func (p *program) checkLinear(tangents *flow) error {
	return p.check(func(s ir.Stmt, op *ir.Op) bool {
		if op == nil {
			call, ok := s.(*ir.Call)
			return ok && call.Func.Rule != nil && call.Func.Rule.Known && tangents.anyOf(call.Args[call.Func.Rule.Linear:])
		}
		switch op.Code {
		case ir.Add, ir.Sub, ir.Neg, ir.Select, ir.Address, ir.Hold, ir.Tangent, ir.Join:
			return false
		case ir.Mul, ir.MulAdd, ir.FMA:
			return tangents.of(op.Args[0]) && tangents.of(op.Args[1])
		case ir.Div:
			return tangents.of(op.Args[1])
		}
		return tangents.anyOf(op.Args) && (op.Code != ir.Convert || !op.T.IsFloat())
	}, "a rule for a derivative must be linear in its tangents: it may add them, and multiply or divide them by other values, but not compare them or do anything else")
}

func (p *program) checkBits(bits *flow) error {
	return p.check(func(_ ir.Stmt, op *ir.Op) bool { return op != nil && op.T.IsFloat() && bits.anyOf(op.Args) },
		"this makes a float from the bits of one that has a derivative, which loses that derivative; "+
			"give the function a rule with //xlacall:derivative, or pass the value through kernel.StopGradient first")
}
