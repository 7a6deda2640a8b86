package optimize

import (
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// specializer writes a function again with all that is known in the place of its variables. On the way it takes
// the branches that are decided, and inlines and unrolls.
type specializer struct {
	*optimizer
	fn *ir.Func
	// size is about that of the function as it stands, and limit the most that it may become.
	size, limit int
	changed     bool

	out []ir.Stmt
	// known has the values of mutable variables. It is nil where no path leads.
	known facts
	// defined has the variables in scope, and gone those whose scope has ended.
	defined []*ir.Var
	gone    map[*ir.Var]bool
	*activation
}

type facts map[*ir.Var]ir.Expr

// activation is the function whose statements are being read: the one that is written, or one inlined into it.
type activation struct {
	source *ir.Func
	caller *activation
	chain  []ir.Step
	// values and exits map the old variables and labels to the new.
	values map[*ir.Var]ir.Expr
	exits  map[*ir.Label]*exit
	set    map[*ir.Var]bool
}

// exit collects the paths that leave a block.
type exit struct {
	label *ir.Label
	count int
	known facts
}

func (s *specializer) enter(f *ir.Func, chain []ir.Step) {
	s.activation = &activation{f, s.activation, chain, map[*ir.Var]ir.Expr{}, map[*ir.Label]*exit{}, map[*ir.Var]bool{}}
	for stmt := range ir.Statements(f.Body) {
		if a, ok := stmt.(*ir.Assign); ok && !a.Define {
			s.set[a.Var] = true
		}
	}
}

func (s *specializer) function() {
	s.known = facts{}
	s.enter(s.fn, nil)
	s.run(s.fn.Body)
	s.fn.Body, s.fn.Results = s.out, s.results(s.fn)
}

func (s *specializer) results(f *ir.Func) []ir.Expr {
	results := make([]ir.Expr, len(f.Results))
	for i, e := range f.Results {
		if results[i] = ir.Zero(e.Type()); s.known != nil {
			results[i] = s.expr(e)
		}
	}
	return results
}

// settled reports whether e is a constant, a variable that keeps its value, or the address of such an element.
// Such an expression can stand in for a variable for as long as it is in scope.
func (s *specializer) settled(e ir.Expr) bool {
	switch e := e.(type) {
	case ir.Const:
		return true
	case *ir.Var:
		return !e.Mutable && !s.gone[e]
	case *ir.Op:
		return e.Code == ir.Address && s.settled(e.Args[0]) && s.settled(e.Args[1])
	}
	return false
}

func (s *specializer) expr(e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Var:
		value := s.values[e]
		if value == nil {
			return e
		}
		if v, ok := value.(*ir.Var); ok && s.settled(s.known[v]) {
			return s.known[v]
		}
		return value
	case *ir.Load:
		return ir.Read(s.access(e.Base, e.Index))
	case *ir.Op:
		return ir.Fold(ir.WithChildren(e, s.expr).(*ir.Op))
	}
	return e
}

func (s *specializer) access(base *ir.Var, index ir.Expr) (*ir.Var, ir.Expr) {
	return ir.Relocate(s.expr(base).(*ir.Var), s.expr(index))
}

func (s *specializer) emit(stmt, origin ir.Stmt) {
	*stmt.Line() = *origin.Line()
	s.out = append(s.out, stmt)
	if _, loop := stmt.(*ir.For); !loop {
		s.defined = append(s.defined, ir.Defined(stmt)...)
	}
}

// rename returns a new variable in the place of an old one.
func (s *specializer) rename(old *ir.Var) *ir.Var {
	v := &ir.Var{Name: old.Name, T: old.T, Kind: old.Kind, Mutable: s.set[old], Unordered: old.Unordered, Distinct: old.Distinct}
	s.values[old] = v
	return v
}

// settle returns a settled expression for the value that e has now.
func (s *specializer) settle(name string, e ir.Expr, origin ir.Stmt) ir.Expr {
	if s.settled(e) {
		return e
	}
	if address := ir.As(e, ir.Address); address != nil {
		return ir.AddressOf(address.Args[0].(*ir.Var), s.settle("the start of "+name, address.Args[1], origin))
	}
	v := &ir.Var{Name: name, T: e.Type()}
	s.emit(ir.Let(v, e), origin)
	if copied, ok := e.(*ir.Var); ok && (v.T == ir.I64 || v.T == ir.Addr) {
		s.known[copied] = v
	}
	return v
}

func (s *specializer) run(body []ir.Stmt) {
	for _, stmt := range body {
		if s.known == nil {
			return
		}
		s.step(stmt)
	}
}

// nested returns what body becomes, in a scope that the caller must end.
func (s *specializer) nested(body []ir.Stmt) (result []ir.Stmt, end func()) {
	outer, count := s.out, len(s.defined)
	s.out = nil
	s.run(body)
	result, s.out = s.out, outer
	return result, func() {
		for _, v := range s.defined[count:] {
			s.gone[v] = true
			delete(s.known, v)
		}
		s.defined = s.defined[:count]
	}
}

func (s *specializer) scoped(body []ir.Stmt) []ir.Stmt {
	result, end := s.nested(body)
	end()
	return result
}

// meet returns what is known on both paths. It may change x.
func meet(x, y facts) facts {
	if x == nil {
		return y
	}
	if y != nil {
		maps.DeleteFunc(x, func(v *ir.Var, value ir.Expr) bool { return !ir.Same(value, y[v]) })
	}
	return x
}

func (s *specializer) step(stmt ir.Stmt) {
	switch stmt := stmt.(type) {
	case *ir.Assign:
		s.assign(stmt)
	case *ir.Declare:
		extent := s.settle("size", s.expr(stmt.Var.Extent), stmt)
		array := s.rename(stmt.Var)
		array.Extent, array.Parts = extent, stmt.Var.Parts
		s.emit(&ir.Declare{Var: array, Junk: stmt.Junk, Site: stmt.Site}, stmt)
	case *ir.Mark:
		s.emit(&ir.Mark{Var: s.rename(stmt.Var)}, stmt)
	case *ir.Release:
		s.emit(&ir.Release{Mark: s.expr(stmt.Mark)}, stmt)
	case *ir.Store:
		store := &ir.Store{Value: s.expr(stmt.Value), Atomic: stmt.Atomic, Pos: stmt.Pos}
		if store.Base, store.Index = s.access(stmt.Base, stmt.Index); stmt.Old != nil {
			store.Old = s.rename(stmt.Old)
		}
		s.emit(store, stmt)
	case *ir.Move:
		s.move(stmt)
	case *ir.Check:
		if check := (&ir.Check{Index: s.expr(stmt.Index), Limit: s.expr(stmt.Limit), Site: stmt.Site}); !ir.Within(check.Index, check.Limit) {
			if s.emit(check, stmt); ir.Fails(check) {
				s.known = nil
			}
		}
	case *ir.Refusal:
		if *stmt.Cause != "" {
			s.emit(&ir.Refusal{Cause: stmt.Cause, Pos: stmt.Pos, Within: stmt.Within, Chain: slices.Concat(s.chain, stmt.Chain)}, stmt)
		}
	case *ir.Call:
		s.call(stmt)
	case *ir.If:
		s.branch(stmt)
	case *ir.Block:
		s.block(stmt)
	case *ir.Exit:
		to := s.exits[stmt.Label]
		s.emit(&ir.Exit{Label: to.label}, stmt)
		to.count, to.known, s.known = to.count+1, meet(to.known, s.known), nil
	case *ir.Loop:
		s.loop(stmt)
	case *ir.For:
		s.counted(stmt)
	}
}

func (s *specializer) assign(a *ir.Assign) {
	value := s.expr(a.Value)
	if !s.set[a.Var] || ir.As(value, ir.Address) != nil {
		value = s.settle(a.Var.Name, value, a)
	}
	if !s.set[a.Var] {
		s.values[a.Var] = value
		return
	}
	if a.Define {
		s.rename(a.Var)
	}
	v := s.values[a.Var].(*ir.Var)
	if value == v || !a.Define && s.settled(value) && ir.Same(value, s.known[v]) {
		return
	}
	s.emit(&ir.Assign{Var: v, Value: value, Define: a.Define}, a)
	if delete(s.known, v); s.settled(value) {
		s.known[v] = value
	}
}

// move copies a few elements singly, which vectorizes, and lets their arrays become variables.
func (s *specializer) move(m *ir.Move) {
	const few = 16
	move := &ir.Move{FromIndex: ir.Index(0), Count: s.expr(m.Count), Layout: m.Layout, Pos: m.Pos}
	if move.To, move.ToIndex = s.access(m.To, m.ToIndex); m.From != nil {
		move.From, move.FromIndex = s.access(m.From, m.FromIndex)
	}
	count, constant := move.Count.(ir.Const)
	if t := move.To.T; !constant || count.Bits > few || t == ir.Raw && count.Bits > 0 || !s.afford(2*int(count.Bits)) {
		s.emit(move, m)
		return
	}
	element := func(base *ir.Var, start ir.Expr, i int) (*ir.Var, ir.Expr) {
		if base.Kind == ir.Memory {
			return base, ir.Plus(start, i*base.T.Size())
		}
		return base, ir.New(ir.Add, start, ir.Index(i))
	}
	start, values := s.settle("at", move.ToIndex, m), make([]ir.Expr, count.Bits)
	for i := range values {
		if values[i] = ir.Zero(move.To.T); move.From != nil {
			values[i] = s.settle("t", ir.Read(element(move.From, move.FromIndex, i)), m)
		}
	}
	for i, value := range values {
		base, index := element(move.To, start, i)
		s.emit(&ir.Store{Base: base, Index: index, Value: value, Pos: m.Pos}, m)
	}
}

func (s *specializer) branch(b *ir.If) {
	cond := s.expr(b.Cond)
	if c, ok := cond.(ir.Const); ok {
		s.changed = true
		s.run(map[ir.Const][]ir.Stmt{ir.True: b.Then, ir.False: b.Else}[c])
		return
	}
	otherwise := maps.Clone(s.known)
	result := &ir.If{Cond: cond, Rare: b.Rare, Then: s.scoped(b.Then)}
	taken := s.known
	s.known = otherwise
	if s.emit(result, b); taken == nil { // What the other side defines then stays in scope.
		s.run(b.Else)
		return
	}
	result.Else = s.scoped(b.Else)
	s.known = meet(s.known, taken)
}

func (s *specializer) block(b *ir.Block) {
	to := &exit{label: &ir.Label{Name: b.Label.Name}}
	s.exits[b.Label] = to
	body, end := s.nested(b.Body)
	if len(body) > 0 {
		if last, ok := body[len(body)-1].(*ir.Exit); ok && last.Label == to.label {
			body, to.count = body[:len(body)-1], to.count-1
		}
	}
	if s.known = meet(s.known, to.known); to.count == 0 {
		s.out = append(s.out, body...)
		return
	}
	end()
	s.emit(&ir.Block{Label: to.label, Body: body}, b)
}

// forget drops what is known of the variables that a loop's body changes.
func (s *specializer) forget(body []ir.Stmt) {
	for _, old := range ir.Changed(body) {
		delete(s.known, s.values[old].(*ir.Var))
	}
}

func (s *specializer) loop(l *ir.Loop) {
	s.forget(l.Body)
	body, end := s.nested(l.Body)
	if s.known == nil { // It never repeats.
		s.out, s.changed = append(s.out, body...), true
		return
	}
	end()
	s.emit(&ir.Loop{Body: body, Pos: l.Pos, Bounded: l.Bounded}, l)
	s.known = nil
}

func (s *specializer) counted(l *ir.For) {
	lo, hi := s.expr(l.Lo), s.expr(l.Hi)
	first, constantLo := lo.(ir.Const)
	if last, constantHi := hi.(ir.Const); constantLo && constantHi && s.unrolls(l, first.Int(), last.Int()) {
		for i := first.Int(); i < last.Int(); i++ {
			s.values[l.Var] = ir.Int(ir.I64, i)
			s.run(l.Body)
		}
		return
	}
	result := &ir.For{Lo: lo, Hi: hi, Pos: l.Pos, Bounded: l.Bounded}
	if l.Distance != nil {
		result.Distance = s.expr(l.Distance)
	}
	s.forget(l.Body)
	before := maps.Clone(s.known)
	if result.Var = s.rename(l.Var); constantLo && first.Int() >= 0 {
		result.Var.Below = hi
	}
	result.Body = s.scoped(l.Body)
	s.known, s.gone[result.Var] = before, true
	s.emit(result, l)
}
