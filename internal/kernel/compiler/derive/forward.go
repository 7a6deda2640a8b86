package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// forward computes a tangent beside each active float.
type forward struct {
	*normal
	builder
	tangents map[*ir.Var]ir.Expr
	funcs    map[*ir.Func]*ir.Func
}

func (n *normal) forward() []ir.Stmt {
	f := &forward{normal: n, tangents: map[*ir.Var]ir.Expr{}, funcs: map[*ir.Func]*ir.Func{}}
	return f.body(n.forms[n.main].Body)
}

func (f *forward) body(body []ir.Stmt) []ir.Stmt {
	return f.capture(func() {
		for _, s := range body {
			f.at(s)
			f.statement(s)
		}
	})
}

func (f *forward) newTangents(vars []*ir.Var) (tangents []*ir.Var) {
	for _, v := range vars {
		if f.active.marked[v] {
			tangent := &ir.Var{Name: "d(" + v.Name + ")", T: v.T, Mutable: v.Mutable, Unordered: true}
			f.tangents[v], tangents = tangent, append(tangents, tangent)
		}
	}
	return tangents
}

// of returns the tangent of the value that s computes, which is y.
func (f *forward) of(s ir.Stmt, e, y ir.Expr) ir.Expr {
	var sum ir.Expr = ir.NoChange(e.Type())
	if !f.active.of(e) {
		return sum
	}
	switch e := e.(type) {
	case *ir.Var:
		return f.tangents[e]
	case *ir.Load:
		shadow := f.elements[s]
		return ir.New(ir.Select, shadow.real, load(shadow.base, shadow.index), sum)
	case *ir.Op:
		// The target of a sum goes first, so that its tangent grows in place too.
		for _, own := range []bool{true, false} {
			for i, arg := range e.Args {
				if f.active.of(arg) && isAtom(arg) != own {
					sum = add(sum, e.Code.Info().Derivative(e.Args, y, i, f.of(s, arg, nil)))
				}
			}
		}
	}
	return sum
}

func (f *forward) statement(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		if f.emit(s); !f.active.marked[s.Var] {
			return
		}
		value := s.Value
		if source := f.sources[s.Var]; source != nil {
			value = source
		}
		if tangent := f.of(s, value, s.Var); s.Define {
			f.emit(ir.Let(f.newTangents([]*ir.Var{s.Var})[0], tangent))
		} else {
			f.emit(ir.Set(f.tangents[s.Var].(*ir.Var), tangent))
		}
	case *ir.Declare:
		if f.emit(s); f.unpaired[f.shadows[s.Var]] {
			f.declare(f.shadows[s.Var], false)
		}
	case *ir.Store:
		if shadow, ok := f.elements[s]; ok {
			tangent := f.of(s, s.Value, s.Value)
			if tangent == ir.NoChange(s.Base.T) {
				tangent = ir.Zero(s.Base.T)
			}
			f.store(shadow.base, shadow.index, tangent)
		}
		f.emit(s)
	case *ir.Call:
		f.call(s)
	default:
		for _, inner := range ir.Bodies(s) {
			*inner = f.body(*inner)
		}
		f.emit(s)
	}
}

func (f *forward) call(call *ir.Call) {
	if !f.involved[call.Func] {
		f.emit(call)
		return
	}
	own := &ir.Call{Func: f.function(call.Func), Args: slices.Clone(call.Args), Results: slices.Concat(call.Results, f.newTangents(call.Results))}
	for i, param := range call.Func.Params {
		if f.active.marked[param] {
			own.Args = append(own.Args, f.of(call, call.Args[i], nil))
		}
	}
	f.emit(own)
}

func (f *forward) function(fn *ir.Func) *ir.Func {
	if f.funcs[fn] == nil {
		own := new(*fn)
		f.funcs[fn], own.Name, own.Params = own, fn.Name+".forward", slices.Concat(fn.Params, f.newTangents(fn.Params))
		own.Body, own.Results = f.body(fn.Body), slices.Clone(fn.Results)
		for i, result := range fn.Results {
			if f.activeResults[fn][i] {
				own.Results = append(own.Results, f.of(nil, result, nil))
			}
		}
	}
	return f.funcs[fn]
}
