package ir

import "slices"

// Link finds the functions that the entries can reach, which of them are recursive, and what each needs.
func (p *Program) Link() {
	p.Funcs = nil
	callees := map[*Func][]*Func{}
	var visit func(body []Stmt) []*Func
	visit = func(body []Stmt) []*Func {
		called := Callees(body)
		for _, f := range called {
			if _, seen := callees[f]; !seen {
				callees[f] = nil
				callees[f] = visit(f.Body)
				p.Funcs = append(p.Funcs, f)
			}
		}
		return called
	}
	entryCallees := make([][]*Func, len(p.Entries))
	for i, e := range p.Entries {
		entryCallees[i] = visit(e.Body)
	}

	reached := map[*Func][]*Func{}
	own := map[*Func]Needs{}
	for _, f := range p.Funcs {
		reached[f] = closure(callees[f], callees)
		f.Recursive = slices.Contains(reached[f], f)
		own[f] = needsOf(f.Body, f.Results).with(Needs{CanFail: f.Recursive, Recurses: f.Recursive, Polls: f.Recursive})
	}
	for _, f := range p.Funcs {
		f.Needs = own[f]
		for _, callee := range reached[f] {
			f.Needs = f.with(own[callee])
		}
	}
	for i, e := range p.Entries {
		e.Needs = needsOf(e.Body, nil)
		for _, callee := range entryCallees[i] {
			e.Needs = e.with(callee.Needs)
		}
		for _, callee := range closure(entryCallees[i], callees) {
			e.Inexact = e.Inexact || callee.Inexact
		}
	}
}

// Callees returns the functions that body calls, each once.
func Callees(body []Stmt) (called []*Func) {
	for s := range Statements(body) {
		if call, ok := s.(*Call); ok && !slices.Contains(called, call.Func) {
			called = append(called, call.Func)
		}
	}
	return called
}

func closure(start []*Func, callees map[*Func][]*Func) []*Func {
	seen := map[*Func]bool{}
	var all []*Func
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if f := queue[0]; !seen[f] {
			seen[f], all, queue = true, append(all, f), append(queue, callees[f]...)
		}
	}
	return all
}

func (n Needs) with(other Needs) Needs {
	variables := slices.Clip(n.Variables)
	for _, v := range other.Variables {
		if !slices.Contains(variables, v) {
			variables = append(variables, v)
		}
	}
	return Needs{
		n.CanFail || other.CanFail, n.Allocates || other.Allocates, n.Recurses || other.Recurses, n.Polls || other.Polls,
		n.Links || other.Links, variables,
	}
}

func needsOf(body []Stmt, results []Expr) (n Needs) {
	tables := map[*Var]bool{}
	use := func(e Expr) {
		switch v, _ := e.(*Var); {
		case v == nil:
		case v.Shared != nil:
			n = n.with(Needs{Variables: []*Shared{v.Shared}})
		case v.Kind == Table && !tables[v]:
			tables[v] = true
			n.Links = n.Links || slices.ContainsFunc(v.Values, func(value Expr) bool { return As(value, Address) != nil })
		}
	}
	for s := range Statements(body) {
		VisitOperands(s, use)
		switch s := s.(type) {
		case *Check:
			n.CanFail = true
		case *Declare:
			n.Allocates = n.Allocates || s.InArena
		case *Mark:
			n.Allocates = true
		case *Loop:
			n.Polls = n.Polls || s.Polls
		case *For:
			n.Polls = n.Polls || s.Polls
		}
	}
	for _, e := range results {
		Visit(e, use)
	}
	n.CanFail = n.CanFail || n.Allocates || n.Polls
	return n
}

// Reached returns the functions that f can lead to, callees first. It links them.
func Reached(f *Func) []*Func {
	p := &Program{Entries: []*Entry{{Body: f.Body}}}
	p.Link()
	return p.Funcs
}
