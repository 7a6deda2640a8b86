package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Reverse mode runs the code, which is the way there, and then a mirror of it that passes cotangents from each
// statement's results to its operands, which is the way back. The way back is made first, and asks for the values that
// it needs: tape.go computes each again, or has the way there save it.

// reverser makes both ways for a program.
type reverser struct {
	normal *normal
	leaves map[*ir.For]ir.Expr
	// conjugated has the shadows that are complex, in JAX's convention, and untouched those that are never written.
	conjugated, untouched map[*ir.Var]bool
	// taped has the loops that must save something in any case, and so also save what is costly.
	taped      map[*ir.For]bool
	pairs      map[*ir.Func]*pair
	loopFrames map[*ir.For]*frame
}

// pair is a function's two ways. The first also returns its frame, which is the second's first parameter.
type pair struct{ there, back *ir.Func }

// sweep works on one function.
type sweep struct {
	*reverser
	*history
	// list is the one whose way back is being written.
	list  *list
	homes map[*ir.Var]*list
	// values has what the way back has for the variables of the way there, and cotangents their cotangents.
	values, cotangents map[*ir.Var]ir.Expr
	// saves has what the way there does after it has defined a variable.
	saves  map[*ir.Var][]ir.Stmt
	frames map[*ir.Call]*ir.Var
	// constants are those that only become known at the end.
	constants []*ir.Assign
	cheap     map[*ir.Var]bool
}

// list is the way back of a list of statements.
type list struct {
	builder
	parent *list
	frame  *frame
}

func (r *reverser) newSweep(body []ir.Stmt, isMain bool) *sweep {
	return &sweep{
		reverser: r, history: r.normal.historyOf(body, isMain), homes: map[*ir.Var]*list{}, values: map[*ir.Var]ir.Expr{},
		cotangents: map[*ir.Var]ir.Expr{}, saves: map[*ir.Var][]ir.Stmt{}, frames: map[*ir.Call]*ir.Var{}, cheap: map[*ir.Var]bool{},
	}
}

// mirror returns the way back of body, which start may begin and end may finish.
func (s *sweep) mirror(body []ir.Stmt, f *frame, start, end func()) []ir.Stmt {
	l := &list{parent: s.list, frame: f}
	if s.list != nil {
		l.line = s.list.line
	}
	s.list = l
	for _, stmt := range body {
		if _, loop := stmt.(*ir.For); !loop {
			for _, v := range ir.Defined(stmt) {
				s.homes[v] = l
				if s.unpaired[s.shadows[v]] {
					s.homes[s.shadows[v]] = l
				}
			}
		}
	}
	if start != nil {
		start()
	}
	for _, stmt := range slices.Backward(body) {
		l.at(stmt)
		s.statement(stmt)
	}
	if end != nil {
		end()
	}
	s.list = l.parent
	return l.out
}

func (s *sweep) isActive(e ir.Expr) bool { return s.active.of(e) }

// total returns the variable that adds up v's cotangent. It starts in the way back of v's own list.
func (s *sweep) total(v *ir.Var) *ir.Var {
	sum, _ := s.cotangents[v].(*ir.Var)
	if sum == nil || !sum.Mutable {
		first := s.cotangents[v]
		if first == nil {
			first = ir.NoChange(v.T)
		}
		sum = s.homes[v].variable("d("+v.Name+")", first)
		s.cotangents[v], sum.Unordered = sum, true
	}
	return sum
}

// give adds t to the cotangent of an atom or of a mutable variable.
func (s *sweep) give(e, t ir.Expr) {
	v, _ := e.(*ir.Var)
	switch sum, _ := s.cotangents[v].(*ir.Var); {
	case !s.isActive(e) || t == ir.NoChange(e.Type()):
	case v.Mutable || s.homes[v] != s.list || sum != nil && sum.Mutable:
		s.list.emit(ir.Set(s.total(v), add(s.total(v), t)))
	case s.cotangents[v] == nil:
		s.cotangents[v] = s.list.keep("d("+v.Name+")", t)
	default:
		s.cotangents[v] = s.list.let("d("+v.Name+")", add(s.cotangents[v], t))
	}
}

// take returns the cotangent of a variable that a statement defines, or nil.
func (s *sweep) take(v *ir.Var) ir.Expr {
	if s.cotangents[v] == nil {
		return nil
	}
	return s.list.keep("d("+v.Name+")", s.cotangents[v])
}

// pass passes the cotangent t of the value y on to what stmt computes that from. The target of a sum keeps its own.
func (s *sweep) pass(stmt ir.Stmt, value, y, t ir.Expr) {
	switch e := value.(type) {
	case *ir.Var:
		s.give(e, t)
	case *ir.Load:
		shadow, ok := s.elements[stmt]
		if !ok {
			return
		}
		base, index := s.access(shadow.base, shadow.index)
		if s.conjugated[shadow.base] {
			t = conjugate(index, t)
		}
		var update ir.Stmt = &ir.Store{Base: base, Index: index, Value: add(load(base, index), t)}
		if shadow.real != ir.True {
			update = ir.When(s.back(shadow.real), update)
		}
		s.list.emit(update)
	case *ir.Op:
		for i, arg := range e.Args {
			if isAtom(arg) && s.isActive(arg) {
				s.give(arg, s.back(e.Code.Info().Derivative(e.Args, y, i, t)))
			}
		}
	}
}

// conjugate negates the imaginary parts among the elements of a complex array.
func conjugate(index, part ir.Expr) ir.Expr {
	return ir.New(ir.Select, ir.New(ir.Eq, ir.New(ir.And, index, ir.Index(1)), ir.Index(0)), part, ir.New(ir.Neg, part))
}

func (s *sweep) statement(stmt ir.Stmt) {
	switch stmt := stmt.(type) {
	case *ir.Assign:
		s.assign(stmt)
	case *ir.Store:
		shadow, ok := s.elements[stmt]
		if !ok || s.untouched[shadow.base] && !s.isActive(stmt.Value) {
			return
		}
		base, index := s.access(shadow.base, shadow.index)
		t := s.list.let("d("+ir.BaseOf(stmt.Base, stmt.Index).Name+")", load(base, index))
		if !s.sums[stmt] && !s.untouched[shadow.base] {
			s.list.store(base, index, ir.Zero(t.T))
		}
		s.pass(stmt, stmt.Value, stmt.Value, t)
	case *ir.Call:
		s.call(stmt)
	case *ir.If:
		yes, no := s.mirror(stmt.Then, s.list.frame, nil, nil), s.mirror(stmt.Else, s.list.frame, nil, nil)
		if len(yes)+len(no) > 0 {
			s.list.emit(&ir.If{Cond: s.back(stmt.Cond), Then: yes, Else: no, Rare: stmt.Rare})
		}
	case *ir.For:
		s.loop(stmt)
	}
}

func (s *sweep) assign(a *ir.Assign) {
	if !s.active.marked[a.Var] {
		return
	}
	if !a.Define {
		s.total(a.Var) // A later iteration may have given it something.
	}
	t, value := s.take(a.Var), a.Value
	if source := s.sources[a.Var]; source != nil {
		value = source
	}
	if !a.Define && !s.sums[a] {
		s.list.emit(ir.Set(s.total(a.Var), ir.NoChange(a.Var.T)))
	}
	if t != nil {
		s.pass(a, value, a.Var, t)
	}
}

func (s *sweep) call(call *ir.Call) {
	if !s.involved[call.Func] {
		return
	}
	frame := &ir.Var{Name: "frame", T: ir.Addr}
	s.frames[call], s.homes[frame] = frame, s.list
	own := &ir.Call{Func: s.function(call.Func).back, Args: []ir.Expr{s.back(frame)}}
	for _, result := range call.Results {
		if t := s.take(result); t != nil {
			own.Args = append(own.Args, t)
		} else if s.isActive(result) {
			own.Args = append(own.Args, ir.NoChange(result.T))
		}
	}
	s.list.emit(own)
	for i, param := range call.Func.Params {
		if s.isActive(param) {
			t := &ir.Var{Name: "d(" + param.Name + ")", T: param.T}
			own.Results = append(own.Results, t)
			s.give(call.Args[i], t)
		}
	}
}

func (r *reverser) function(f *ir.Func) *pair {
	if r.pairs[f] != nil {
		return r.pairs[f]
	}
	p := &pair{new(*f), new(*f)}
	r.pairs[f], p.there.Name, p.back.Name = p, f.Name+".there", f.Name+".back"
	memory := &ir.Var{Name: "frame", T: ir.Raw, Kind: ir.Array}
	own := &frame{memory: memory, address: &ir.Var{Name: "frame", T: ir.Addr}}
	p.back.Params, p.back.Results = []*ir.Var{own.address}, nil
	s := r.newSweep(f.Body, false)
	back := s.mirror(f.Body, own, func() {
		s.list.line = ir.Line{File: f.Pos.Filename, Number: f.Pos.Line}
		for _, param := range f.Params {
			s.homes[param] = s.list
		}
		for i, result := range f.Results {
			if s.activeResults[f][i] {
				t := &ir.Var{Name: "d(result)", T: result.Type()}
				p.back.Params = append(p.back.Params, t)
				s.give(result, t)
			}
		}
	}, func() {
		for _, param := range f.Params {
			if s.isActive(param) {
				p.back.Results = append(p.back.Results, s.total(param))
			}
		}
	})
	b := &builder{line: ir.Line{File: f.Pos.Filename, Number: f.Pos.Line}}
	memory.Extent = ir.Index(own.size)
	b.emit(s.lets()...)
	b.declare(memory, true)
	s.saveAll(b, f.Params)
	s.there(b, f.Body)
	p.there.Body, p.there.Results, p.back.Body = b.out, append(slices.Clone(f.Results), start(memory)), append(s.lets(), back...)
	return p
}

// main returns both ways of a member's code. The way back comes later in the same list.
func (r *reverser) main(body []ir.Stmt) (there, back []ir.Stmt) {
	s, own := r.newSweep(body, true), &frame{}
	back = s.mirror(body, own, nil, nil)
	b := &builder{}
	b.emit(s.lets()...)
	for _, v := range own.kept {
		b.emit(ir.Let(v, ir.Zero(v.T)))
	}
	s.there(b, body)
	return b.out, back
}

func (s *sweep) lets() (lets []ir.Stmt) {
	for _, a := range s.constants {
		lets = append(lets, new(*a))
	}
	return lets
}

// there emits the way there of a list, once its way back has said what to save.
func (s *sweep) there(b *builder, body []ir.Stmt) {
	for _, stmt := range body {
		switch b.at(stmt); stmt := stmt.(type) {
		case *ir.If:
			yes, no := b.capture(func() { s.there(b, stmt.Then) }), b.capture(func() { s.there(b, stmt.Else) })
			b.emit(&ir.If{Cond: stmt.Cond, Then: yes, Else: no, Rare: stmt.Rare})
		case *ir.For:
			s.loopThere(b, stmt)
		case *ir.Call:
			if frame := s.frames[stmt]; frame != nil {
				stmt = &ir.Call{Func: s.pairs[stmt.Func].there, Args: stmt.Args, Results: append(slices.Clone(stmt.Results), frame)}
			}
			b.emit(stmt)
			s.saveAll(b, stmt.Results)
		default:
			b.emit(stmt)
			s.saveAll(b, ir.Defined(stmt))
		}
	}
}

func (s *sweep) saveAll(b *builder, vars []*ir.Var) {
	for _, v := range vars {
		b.emit(s.saves[v]...)
	}
}
