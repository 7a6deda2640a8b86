package ir

import (
	"iter"
	"slices"
)

// Bodies returns the lists of statements inside s.
func Bodies(s Stmt) []*[]Stmt {
	switch s := s.(type) {
	case *If:
		return []*[]Stmt{&s.Then, &s.Else}
	case *Block:
		return []*[]Stmt{&s.Body}
	case *Loop:
		return []*[]Stmt{&s.Body}
	case *For:
		return []*[]Stmt{&s.Body}
	}
	return nil
}

// Operands returns the expressions that s itself evaluates.
func Operands(s Stmt) []*Expr {
	switch s := s.(type) {
	case *Assign:
		return []*Expr{&s.Value}
	case *Declare:
		return []*Expr{&s.Var.Extent}
	case *Release:
		return []*Expr{&s.Mark}
	case *Store:
		return []*Expr{&s.Index, &s.Value}
	case *Move:
		return []*Expr{&s.ToIndex, &s.FromIndex, &s.Count}
	case *Check:
		return []*Expr{&s.Index, &s.Limit}
	case *If:
		return []*Expr{&s.Cond}
	case *Block:
		if s.Spread != nil {
			return []*Expr{&s.Spread.Work}
		}
	case *For:
		if s.Distance != nil {
			return []*Expr{&s.Lo, &s.Hi, &s.Distance}
		}
		return []*Expr{&s.Lo, &s.Hi}
	case *Call:
		operands := make([]*Expr, len(s.Args))
		for i := range s.Args {
			operands[i] = &s.Args[i]
		}
		return operands
	}
	return nil
}

// Statements yields the statements of body and those inside them, outer ones first.
func Statements(body []Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) { walk(body, yield) }
}

func walk(body []Stmt, yield func(Stmt) bool) bool {
	for _, s := range body {
		if !yield(s) {
			return false
		}
		for _, inner := range Bodies(s) {
			if !walk(*inner, yield) {
				return false
			}
		}
	}
	return true
}

// Children returns the expressions directly inside e.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Op:
		return e.Args
	case *Load:
		return []Expr{e.Base, e.Index}
	}
	return nil
}

// Visit calls f for e and every expression inside it.
func Visit(e Expr, f func(Expr)) {
	f(e)
	for _, child := range Children(e) {
		Visit(child, f)
	}
}

// VisitOperands calls [Visit] on all that s itself evaluates, and on the bases that it writes or copies.
func VisitOperands(s Stmt, f func(Expr)) {
	for _, e := range Operands(s) {
		Visit(*e, f)
	}
	switch s := s.(type) {
	case *Store:
		f(s.Base)
	case *Move:
		f(s.To)
		if s.From != nil {
			f(s.From)
		}
	}
}

// WithChildren returns a copy of e that has f of each child in its place.
func WithChildren(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case *Op:
		op := *e
		op.Args = make([]Expr, len(e.Args))
		for i, arg := range e.Args {
			op.Args[i] = f(arg)
		}
		return &op
	case *Load:
		return &Load{f(e.Base).(*Var), f(e.Index)}
	}
	return e
}

// Same reports whether two expressions have the same parts.
func Same(a, b Expr) bool {
	switch a := a.(type) {
	case *Op:
		b, ok := b.(*Op)
		return ok && a.Code == b.Code && a.T == b.T && slices.EqualFunc(a.Args, b.Args, Same)
	case *Load:
		b, ok := b.(*Load)
		return ok && a.Base == b.Base && Same(a.Index, b.Index)
	}
	return a == b
}

// Rewrite replaces each statement of body, inner ones first, with what f returns for it.
func Rewrite(body []Stmt, f func(Stmt) []Stmt) []Stmt {
	var result []Stmt
	for _, s := range body {
		for _, inner := range Bodies(s) {
			*inner = Rewrite(*inner, f)
		}
		result = append(result, f(s)...)
	}
	return result
}

// Contains reports whether body has a statement of type S, at any depth, that satisfies f.
func Contains[S Stmt](body []Stmt, f func(S) bool) bool {
	for s := range Statements(body) {
		if s, ok := s.(S); ok && (f == nil || f(s)) {
			return true
		}
	}
	return false
}

// CanFail reports whether body makes a check.
func CanFail(body []Stmt) bool {
	return Contains[*Check](body, nil) || Contains(body, func(c *Call) bool { return c.Func.CanFail })
}

// Changed returns the variables that body assigns and does not define.
func Changed(body []Stmt) []*Var {
	var changed []*Var
	seen := map[*Var]bool{}
	for s := range Statements(body) {
		if a, ok := s.(*Assign); ok && !seen[a.Var] {
			if seen[a.Var] = true; !a.Define {
				changed = append(changed, a.Var)
			}
		}
	}
	return changed
}

// Defined returns the variables that s starts.
func Defined(s Stmt) []*Var {
	switch s := s.(type) {
	case *Assign:
		if s.Define {
			return []*Var{s.Var}
		}
	case *Declare:
		return []*Var{s.Var}
	case *Mark:
		return []*Var{s.Var}
	case *For:
		return []*Var{s.Var}
	case *Call:
		return s.Results
	case *Store:
		if s.Old != nil {
			return []*Var{s.Old}
		}
	}
	return nil
}

// Mentions reports whether body evaluates or writes, at any depth, an expression that satisfies f.
func Mentions(body []Stmt, f func(Expr) bool) (found bool) {
	for s := range Statements(body) {
		if VisitOperands(s, func(e Expr) { found = found || f(e) }); found {
			break
		}
	}
	return found
}

// IsLoop reports whether s is a [For] or a [Loop].
func IsLoop(s Stmt) bool {
	switch s.(type) {
	case *For, *Loop:
		return true
	}
	return false
}

// Let defines v.
func Let(v *Var, value Expr) Stmt { return &Assign{Var: v, Value: value, Define: true} }

// Set assigns to v.
func Set(v *Var, value Expr) Stmt { return &Assign{Var: v, Value: value} }

// When runs body if cond holds.
func When(cond Expr, body ...Stmt) Stmt { return &If{Cond: cond, Then: body} }
