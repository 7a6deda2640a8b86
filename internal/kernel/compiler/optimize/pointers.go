package optimize

import (
	"go/token"
	"maps"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// An object is memory, as an ir.Var: an array, a buffer or a table, or a stand-in for what a parameter points to, for
// all that lies beyond that, or for what a call has allocated. The analysis here finds which objects each address
// can be in. It ignores the order of statements, and the fields of an object.

type objects map[*ir.Var]bool

// write is a store of one type of scalar.
type write struct {
	object *ir.Var
	t      ir.Type
}

// pointers is the analysis of one function.
type pointers struct {
	all     map[*ir.Func]*pointers
	body    []ir.Stmt
	results []ir.Expr
	params  []*ir.Var
	// beyond has the stand-in for all that a parameter's object leads to. The parameter stands for that object.
	beyond map[*ir.Var]*ir.Var
	// made has the stand-in for what each call allocates.
	made map[*ir.Call]*ir.Var
	// targets has what each variable can point to, and contents what the addresses stored in each object can.
	targets, contents map[*ir.Var]objects
	returned          objects
	writes            map[write]token.Position
	grew              bool
}

// followPointers analyzes the functions, among which are all that they call.
func followPointers(funcs []*ir.Func) map[*ir.Func]*pointers {
	all := map[*ir.Func]*pointers{}
	for _, f := range funcs {
		all[f] = newPointers(all, f)
	}
	for grew := true; grew; {
		grew = false
		for _, f := range funcs {
			for all[f].round() {
				grew = true
			}
		}
	}
	return all
}

func newPointers(all map[*ir.Func]*pointers, f *ir.Func) *pointers {
	p := &pointers{
		all: all, body: f.Body, results: f.Results, params: f.Params, beyond: map[*ir.Var]*ir.Var{}, made: map[*ir.Call]*ir.Var{},
		targets: map[*ir.Var]objects{}, contents: map[*ir.Var]objects{}, returned: objects{}, writes: map[write]token.Position{},
	}
	for _, param := range f.Params {
		if param.T == ir.Addr {
			rest := &ir.Var{Name: param.Name, T: ir.Addr}
			p.beyond[param], p.targets[param], p.contents[param], p.contents[rest] = rest, objects{param: true}, objects{rest: true}, objects{rest: true}
		}
	}
	return p
}

func (p *pointers) add(to map[*ir.Var]objects, key *ir.Var, more objects) {
	if to[key] == nil {
		to[key] = objects{}
	}
	p.merge(to[key], more)
}

func (p *pointers) merge(set, more objects) {
	count := len(set)
	maps.Copy(set, more)
	p.grew = p.grew || len(set) > count
}

// outer reports whether an object is there before any function starts.
func outer(object *ir.Var) bool { return object.Kind == ir.Table || object.Kind == ir.Buffer }

func (p *pointers) inside(set objects) objects {
	held := objects{}
	for object := range set {
		if maps.Copy(held, p.contents[object]); outer(object) && (object.T == ir.Raw || object.T == ir.Addr) {
			held[object] = true // It stands for all that it leads to.
		}
	}
	return held
}

// reach returns all that can be reached from the objects, in one step or more.
func (p *pointers) reach(set objects) objects {
	all := p.inside(set)
	for count := 0; count != len(all); {
		count = len(all)
		maps.Copy(all, p.inside(all))
	}
	return all
}

func (p *pointers) at(base *ir.Var, index ir.Expr) objects {
	if base.Kind == ir.Memory {
		return p.of(index)
	}
	return objects{base: true}
}

func (p *pointers) of(e ir.Expr) objects {
	if e.Type() != ir.Addr {
		return nil
	}
	switch e := e.(type) {
	case *ir.Var:
		return p.targets[e]
	case *ir.Load:
		return p.inside(p.at(e.Base, e.Index))
	case *ir.Op:
		if e.Code == ir.Address {
			return objects{e.Args[0].(*ir.Var): true}
		}
		all := objects{}
		for _, arg := range e.Args {
			maps.Copy(all, p.of(arg))
		}
		return all
	}
	return nil
}

func (p *pointers) store(to objects, t ir.Type, addresses objects, pos token.Position) {
	for object := range to {
		// Go's types keep a store from an object that has no scalar of its type.
		if object.Kind != ir.Scalar && object.T != t && object.T != ir.Raw && object.T != ir.Addr && t != ir.Raw {
			continue
		}
		if len(addresses) > 0 {
			p.add(p.contents, object, addresses)
		}
		if known, ok := p.writes[write{object, t}]; !ok || pos.String() < known.String() {
			p.writes[write{object, t}], p.grew = pos, true
		}
	}
}

// round goes through the statements once, and reports whether it has learned anything.
func (p *pointers) round() bool {
	p.grew = false
	for s := range ir.Statements(p.body) {
		switch s := s.(type) {
		case *ir.Assign:
			if s.Var.T == ir.Addr {
				p.add(p.targets, s.Var, p.of(s.Value))
			}
		case *ir.Store:
			p.store(p.at(s.Base, s.Index), s.Base.T, p.of(s.Value), s.Pos)
		case *ir.Move:
			var addresses objects
			if s.From != nil && (s.From.T == ir.Addr || s.From.T == ir.Raw) {
				addresses = p.inside(p.at(s.From, s.FromIndex))
			}
			p.store(p.at(s.To, s.ToIndex), s.To.T, addresses, s.Pos)
		case *ir.Call:
			p.call(s)
		}
	}
	for _, e := range p.results {
		p.merge(p.returned, p.of(e))
	}
	return p.grew
}

// call applies what is known of the callee to the caller's objects.
func (p *pointers) call(call *ir.Call) {
	callee := p.all[call.Func]
	if p.made[call] == nil {
		p.made[call] = &ir.Var{Name: call.Func.Name, T: ir.Addr}
	}
	given := map[*ir.Var]objects{}
	for i, param := range callee.params {
		if param.T == ir.Addr {
			given[param] = maps.Clone(p.of(call.Args[i]))
			given[callee.beyond[param]] = p.reach(given[param])
		}
	}
	translate := func(set objects) objects {
		own := objects{}
		for object := range set {
			if passed, ok := given[object]; ok {
				maps.Copy(own, passed)
			} else if outer(object) {
				own[object] = true
			} else {
				own[p.made[call]] = true
			}
		}
		return own
	}
	visible := maps.Clone(callee.returned)
	for object := range given {
		visible[object] = true
	}
	maps.Copy(visible, callee.reach(visible))
	for object := range visible {
		stored := callee.contents[object]
		if _, passed := given[object]; passed && !callee.wroteAddress(object) {
			continue // It holds what it held from the start.
		}
		for own := range translate(objects{object: true}) {
			if len(stored) > 0 && (own.T == ir.Addr || own.T == ir.Raw) {
				p.add(p.contents, own, translate(stored))
			}
		}
	}
	for w, pos := range maps.Clone(callee.writes) {
		if _, passed := given[w.object]; passed || outer(w.object) {
			p.store(translate(objects{w.object: true}), w.t, nil, pos)
		}
	}
	for _, result := range call.Results {
		if result.T == ir.Addr {
			p.add(p.targets, result, translate(callee.returned))
		}
	}
}

func (p *pointers) wroteAddress(object *ir.Var) bool {
	_, whole := p.writes[write{object, ir.Raw}]
	_, single := p.writes[write{object, ir.Addr}]
	return whole || single
}
