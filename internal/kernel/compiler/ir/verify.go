package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Verify returns the first rule of the form that each function breaks: a variable or a label out of scope, a
// change of what is not mutable, or types that do not fit.
func (p *Program) Verify() error {
	var errs []error
	for _, f := range p.Funcs {
		errs = append(errs, verify(f.Name, f.Params, f.Body, f.Results))
	}
	for _, e := range p.Entries {
		params := []*Var{e.Lo, e.Hi}
		for _, arg := range e.Args {
			params = append(params, arg.Data, arg.Len, arg.Step)
		}
		errs = append(errs, verify(e.Name, params, e.Body, nil))
	}
	return errors.Join(errs...)
}

type verifier struct {
	// inScope has variables and labels.
	inScope map[any]bool
	err     error
}

func verify(name string, params []*Var, body []Stmt, results []Expr) error {
	v := &verifier{inScope: map[any]bool{}}
	for _, param := range params {
		v.inScope[param] = true
	}
	v.statements(body, results)
	if v.err != nil {
		return fmt.Errorf("in %s: %w", name, v.err)
	}
	return nil
}

func (v *verifier) require(cond bool, format string, args ...any) {
	if !cond && v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

func (v *verifier) statements(body []Stmt, results []Expr) {
	var defined []*Var
	for _, s := range body {
		VisitOperands(s, v.expr)
		v.statement(s)
		if _, loop := s.(*For); !loop {
			for _, variable := range Defined(s) {
				v.require(!v.inScope[variable], "%s is defined twice", variable.Name)
				v.inScope[variable], defined = true, append(defined, variable)
			}
		}
	}
	for _, e := range results {
		Visit(e, v.expr)
	}
	for _, variable := range defined {
		delete(v.inScope, variable)
	}
}

func (v *verifier) within(owner any, body []Stmt) {
	v.inScope[owner] = true
	v.statements(body, nil)
	delete(v.inScope, owner)
}

func (v *verifier) statement(s Stmt) {
	switch s := s.(type) {
	case *Assign:
		v.require(s.Define || v.inScope[s.Var] && s.Var.Mutable, "%s is set, but is out of scope or not mutable", s.Var.Name)
		v.require(s.Value.Type() == s.Var.T || s.Var.Kind == Pointer && s.Value.Type() == Addr, "%s is a %v, and gets a %v", s.Var.Name, s.Var.T, s.Value.Type())
	case *Store:
		v.access(s.Base, s.Index)
		v.require(s.Value.Type() == s.Base.T, "a %v is stored in %s, which holds %v", s.Value.Type(), s.Base.Name, s.Base.T)
	case *Move:
		if v.access(s.To, s.ToIndex); s.From != nil {
			v.access(s.From, s.FromIndex)
			v.require(s.From.T == s.To.T, "%v is moved to %v", s.From.T, s.To.T)
		}
	case *Check:
		v.require(s.Index.Type() == I64 && s.Limit.Type() == I64, "a check compares %v with %v", s.Index.Type(), s.Limit.Type())
	case *Call:
		takes := slices.EqualFunc(s.Args, s.Func.Params, func(arg Expr, param *Var) bool { return arg.Type() == param.T })
		gives := slices.EqualFunc(s.Func.Results, s.Results, func(e Expr, result *Var) bool { return e.Type() == result.T })
		v.require(takes && gives, "a call does not fit %s", s.Func.Name)
	case *Exit:
		v.require(v.inScope[s.Label], "the label %s is out of scope", s.Label.Name)
	case *If:
		v.require(s.Cond.Type() == Bool, "a condition is a %v", s.Cond.Type())
		v.statements(s.Then, nil)
		v.statements(s.Else, nil)
	case *Block:
		v.within(s.Label, s.Body)
	case *Loop:
		v.statements(s.Body, nil)
	case *For:
		v.require(s.Lo.Type() == s.Var.T && s.Hi.Type() == s.Var.T, "the bounds of %s have other types", s.Var.Name)
		v.within(s.Var, s.Body)
	}
}

func (v *verifier) access(base *Var, index Expr) {
	v.require(base.Kind != Scalar && (base.Kind == Memory && index.Type() == Addr || base.Kind != Memory && index.Type() == I64),
		"%s is indexed by a %v", base.Name, index.Type())
}

func (v *verifier) expr(e Expr) {
	switch e := e.(type) {
	case *Var:
		v.require(v.inScope[e] || e.Kind == Table || e.Kind == Memory || e.Shared != nil, "%s is out of scope", e.Name)
	case *Load:
		v.access(e.Base, e.Index)
	case *Op:
		info := e.Code.Info()
		if v.require(len(e.Args) == info.Arity, "%s has %d arguments", e.Code, len(e.Args)); len(e.Args) == 0 {
			return
		}
		first := e.Args[0].Type()
		v.require(info.Takes == nil || info.Takes(first), "%s does not take a %v", e.Code, first)
		v.require(!info.Uniform || !slices.ContainsFunc(e.Args, func(arg Expr) bool { return arg.Type() != first }), "%s mixes types", e.Code)
		v.require(e.Code == Convert || e.Code == Bitcast || e.T == info.result(e.Args), "%s does not give a %v", e.Code, e.T)
	}
}
