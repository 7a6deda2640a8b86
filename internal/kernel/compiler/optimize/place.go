package optimize

import (
	"cmp"
	"go/token"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// The bytes that one array, and all of a function's, may take on the stack.
const (
	maxStackArray     = 64 << 10
	maxFrame          = 256 << 10
	maxRecursiveFrame = 1 << 10
)

// Write is a store that an entry may make to an argument, a table or a package variable.
type Write struct {
	To  *ir.Var
	Pos token.Position
	// Certain says that the store names that memory, and does not go through an address.
	Certain bool
}

// Place puts each array on the stack if it has a fixed size and cannot outlive its iteration, and else in the
// arena. It frees the arena after each iteration and call that leaves nothing there. It returns each entry's writes.
func Place(p *ir.Program) [][]Write {
	bodies := slices.Clone(p.Funcs)
	for _, e := range p.Entries {
		bodies = append(bodies, &ir.Func{Body: []ir.Stmt{e.Loop}})
	}
	all := followPointers(bodies)

	writes := make([][]Write, len(p.Entries))
	for i, e := range p.Entries {
		writes[i] = writesOf(e, all[bodies[len(p.Funcs)+i]])
	}
	lifetimes := map[*ir.Func]*lifetimes{}
	for _, f := range bodies {
		lifetimes[f] = lifetimesIn(f, all[f])
		lifetimes[f].chooseMemory(f)
	}
	p.Link()
	for i, f := range bodies {
		if f.Body = lifetimes[f].release(f.Body); i >= len(p.Funcs) {
			p.Entries[i-len(p.Funcs)].Body = f.Body
		} else if lifetimes[f].leavesNothing(nil, f.Body) {
			mark := &ir.Var{Name: "mark", T: ir.Addr}
			f.Body = slices.Concat([]ir.Stmt{&ir.Mark{Var: mark}}, f.Body, []ir.Stmt{&ir.Release{Mark: mark}})
		}
	}
	return writes
}

func writesOf(e *ir.Entry, p *pointers) (writes []Write) {
	first := map[*ir.Var]Write{}
	for w, pos := range p.writes {
		if known, ok := first[w.object]; outer(w.object) && (!ok || pos.String() < known.Pos.String()) {
			first[w.object] = Write{To: w.object, Pos: pos}
		}
	}
	for s := range ir.Statements(e.Body) {
		var w Write
		if store, ok := s.(*ir.Store); ok {
			w = Write{ir.BaseOf(store.Base, store.Index), store.Pos, true}
		} else if move, ok := s.(*ir.Move); ok {
			w = Write{ir.BaseOf(move.To, move.ToIndex), move.Pos, true}
		}
		if known, ok := first[w.To]; ok && !known.Certain {
			first[w.To] = w
		}
	}
	return slices.SortedFunc(maps.Values(first), func(a, b Write) int {
		return cmp.Or(cmp.Compare(a.Pos.String(), b.Pos.String()), cmp.Compare(a.To.Name, b.To.Name))
	})
}

// region is an iteration of a loop, or a call. The caller's is nil.
type region struct {
	parent *region
	body   *[]ir.Stmt
}

func (r *region) contains(inner *region) bool {
	for inner != r && inner != nil {
		inner = inner.parent
	}
	return inner == r
}

// around returns the innermost region that contains both.
func (r *region) around(other *region) *region {
	for !r.contains(other) {
		r = r.parent
	}
	return r
}

// lifetimes has the region in which each variable and object starts, and the one for which an object must last.
type lifetimes struct {
	*pointers
	regions     map[ir.Stmt]*region // by loop, and with nil the function's
	home, lasts map[*ir.Var]*region
}

func lifetimesIn(f *ir.Func, p *pointers) *lifetimes {
	l := &lifetimes{p, map[ir.Stmt]*region{nil: {body: &f.Body}}, map[*ir.Var]*region{}, nil}
	var scan func(body []ir.Stmt, r *region)
	scan = func(body []ir.Stmt, r *region) {
		for _, s := range body {
			for _, v := range ir.Defined(s) {
				l.home[v] = r
			}
			inner := r
			if call, ok := s.(*ir.Call); ok {
				l.home[p.made[call]] = r
			} else if ir.IsLoop(s) {
				inner = &region{r, ir.Bodies(s)[0]}
				l.regions[s] = inner
			}
			for _, body := range ir.Bodies(s) {
				scan(*body, inner)
			}
		}
	}
	scan(f.Body, l.regions[nil])
	l.lasts = maps.Clone(l.home)
	var extend func(set objects, to *region)
	extend = func(set objects, to *region) {
		for object := range set {
			if longer := l.lasts[object].around(to); longer != l.lasts[object] {
				l.lasts[object] = longer
				extend(p.contents[object], longer)
			}
		}
	}
	extend(p.returned, nil)
	for v, targets := range p.targets {
		extend(targets, l.home[v])
	}
	for object, contents := range p.contents {
		extend(contents, l.lasts[object])
	}
	return l
}

// chooseMemory moves an array to the start of its region if an address of it is kept, which may outlive its list.
func (l *lifetimes) chooseMemory(f *ir.Func) {
	room := uint64(maxFrame)
	if f.Recursive {
		room = maxRecursiveFrame
	}
	kept := objects{}
	for _, set := range slices.Concat(slices.Collect(maps.Values(l.targets)), slices.Collect(maps.Values(l.contents))) {
		maps.Copy(kept, set)
	}
	early := map[*region][]ir.Stmt{}
	f.Body = ir.Rewrite(f.Body, func(s ir.Stmt) []ir.Stmt {
		declare, ok := s.(*ir.Declare)
		if !ok {
			return []ir.Stmt{s}
		}
		array := declare.Var
		extent, constant := array.Extent.(ir.Const)
		size := min(extent.Bits, maxFrame) * uint64(array.T.Size())
		if declare.InArena = !constant || size > min(room, maxStackArray) || l.lasts[array] != l.home[array]; declare.InArena {
			return []ir.Stmt{s}
		}
		if room -= size; !kept[array] {
			return []ir.Stmt{s}
		}
		early[l.home[array]] = append(early[l.home[array]], &ir.Declare{Var: array, Junk: true, Site: declare.Site})
		if declare.Junk {
			return nil
		}
		zeros := &ir.Move{To: array, ToIndex: ir.Index(0), FromIndex: ir.Index(0), Count: extent}
		*zeros.Line() = *s.Line()
		return []ir.Stmt{zeros}
	})
	for r, declarations := range early {
		*r.body = append(declarations, *r.body...)
	}
}

// leavesNothing reports whether a loop's body, or with nil the function's, uses the arena only for its own time.
func (l *lifetimes) leavesNothing(loop ir.Stmt, body []ir.Stmt) (allocates bool) {
	for s := range ir.Statements(body) {
		var object *ir.Var
		if declare, ok := s.(*ir.Declare); ok && declare.InArena {
			object = declare.Var
		} else if call, ok := s.(*ir.Call); ok && call.Func.Allocates {
			object = l.made[call]
		} else {
			continue
		}
		if allocates = true; !l.regions[loop].contains(l.lasts[object]) {
			return false
		}
	}
	return allocates
}

// release has each iteration that leaves nothing start where the first did.
func (l *lifetimes) release(body []ir.Stmt) []ir.Stmt {
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		if !ir.IsLoop(s) || !l.leavesNothing(s, *ir.Bodies(s)[0]) {
			return []ir.Stmt{s}
		}
		mark, inner := &ir.Var{Name: "mark", T: ir.Addr}, ir.Bodies(s)[0]
		*inner = slices.Insert(*inner, 0, ir.Stmt(&ir.Release{Mark: mark}))
		return []ir.Stmt{&ir.Mark{Var: mark}, s}
	})
}
