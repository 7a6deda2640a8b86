package depend

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Analysis answers for the loops of one entry or function, as they were when it was made.
type Analysis struct {
	*tracer
	fast bool
}

// InEntry analyzes an entry's loop over the members, and all loops inside that.
func InEntry(e *ir.Entry) Analysis { return Analysis{trace(e), e.Fast} }

// InFunc analyzes the loops of a function.
func InFunc(f *ir.Func) Analysis {
	t, start := newTracer(f.Body), &state{values: map[*ir.Var]polynomial{}}
	for _, param := range f.Params {
		t.assign(start, &ir.Assign{Var: param, Value: &ir.Var{Name: param.Name, T: param.T}, Define: true})
	}
	t.run(start, f.Body)
	return Analysis{t, f.Fast}
}

// Verdict says whether the iterations of a loop may run in any order, or at once. They may still fail checks, call
// functions and use the arena: whoever schedules them must report the first fault, and keep their arrays apart.
type Verdict struct {
	// Obstacle says why they may not, as a clause such as "it can end early". If it is empty, they may, but for
	// the reductions.
	Obstacle string
	// Requires must hold just before the loop. It is [ir.True] unless two slices might overlap.
	Requires ir.Expr
	// Reductions are the variables that pass from one iteration to the next. [Separate] removes them.
	Reductions []Reduction
}

// Independent reports whether nothing at all ties the iterations together.
func (v Verdict) Independent() bool {
	return v.Obstacle == "" && v.Requires == ir.True && len(v.Reductions) == 0
}

func refuse(format string, args ...any) Verdict {
	return Verdict{Obstacle: fmt.Sprintf(format, args...), Requires: ir.False}
}

// Loop says whether the iterations of a loop are independent.
func (a Analysis) Loop(loop *ir.For) Verdict {
	if len(a.visits[loop]) == 0 {
		return refuse("it never runs")
	}
	s := scopeOf(loop)
	if ir.Contains(loop.Body, func(e *ir.Exit) bool { return !s.labels[e.Label] }) {
		return refuse("it can end early")
	}
	verdict := Verdict{Requires: ir.True}
	for _, v := range ir.Changed(loop.Body) {
		r, obstacle := s.reduction(v, a.fast || v.Unordered)
		if obstacle != "" {
			return refuse("%s", obstacle)
		}
		verdict.Reductions = append(verdict.Reductions, r)
	}
	for _, visit := range a.visits[loop] {
		requires, obstacle := a.keepApart(s, visit)
		if obstacle != "" {
			return refuse("%s", obstacle)
		}
		verdict.Requires = ir.New(ir.And, verdict.Requires, requires)
	}
	return verdict
}

// scope is what a loop's body does with variables.
type scope struct {
	loop   *ir.For
	labels map[*ir.Label]bool
	// own has the variables that it defines, and definitions the value of those that keep theirs.
	own         map[*ir.Var]bool
	definitions map[*ir.Var]ir.Expr
	// reads and sets count the places that do so, apart from a definition.
	reads, sets map[*ir.Var]int
}

func scopeOf(loop *ir.For) *scope {
	s := &scope{loop, map[*ir.Label]bool{}, map[*ir.Var]bool{loop.Var: true}, map[*ir.Var]ir.Expr{}, map[*ir.Var]int{}, map[*ir.Var]int{}}
	for stmt := range ir.Statements(loop.Body) {
		ir.VisitOperands(stmt, func(e ir.Expr) {
			if v, ok := e.(*ir.Var); ok {
				s.reads[v]++
			}
		})
		for _, v := range ir.Defined(stmt) {
			s.own[v] = true
		}
		switch stmt := stmt.(type) {
		case *ir.Block:
			s.labels[stmt.Label] = true
		case *ir.Assign:
			if s.definitions[stmt.Var] = stmt.Value; !stmt.Define {
				s.definitions[stmt.Var] = nil
				s.sets[stmt.Var]++
			}
		}
	}
	return s
}

// use is all that a loop does with one memory.
type use struct {
	accesses []access
	written  bool
}

// keepApart returns the condition under which no iteration touches memory that another writes, or an obstacle.
func (a Analysis) keepApart(s *scope, v visit) (requires ir.Expr, obstacle string) {
	var uses []*use
	byMemory := map[*ir.Var]*use{}
	for _, one := range v.accesses {
		if s.private(one) {
			continue
		}
		if byMemory[one.buffer] == nil {
			byMemory[one.buffer] = &use{}
			uses = append(uses, byMemory[one.buffer])
		}
		u := byMemory[one.buffer]
		u.accesses, u.written = append(u.accesses, one), u.written || one.written
	}
	requires = ir.True
	for i, u := range uses {
		if !u.written {
			continue
		}
		first := u.accesses[0]
		if first.buffer.Kind == ir.Pointer && first.root >= v.index {
			return nil, fmt.Sprintf("it writes through %s, which may point anywhere in each iteration", first.buffer.Name)
		}
		if _, ok := v.divide(u.accesses); !ok {
			return nil, fmt.Sprintf("several iterations may touch one element of %s", first.buffer.Name)
		}
		for j, other := range uses {
			if j == i || j < i && other.written || !a.mayOverlap(u, other) {
				continue
			}
			apart := s.apart(u, other)
			if apart == nil {
				return nil, fmt.Sprintf("it writes to %s, which %s may overlap", first.buffer.Name, other.accesses[0].buffer.Name)
			}
			requires = ir.New(ir.And, requires, apart)
		}
	}
	return requires, ""
}

// private reports whether an access is to an array that starts in the iteration.
func (s *scope) private(a access) bool {
	for base := range a.within {
		if !s.own[base] {
			return false
		}
	}
	return a.buffer.Kind == ir.Pointer || s.own[a.buffer]
}

func (p *pointers) mayOverlap(x, y *use) bool {
	return slices.ContainsFunc(x.accesses, func(a access) bool {
		return slices.ContainsFunc(y.accesses, func(b access) bool {
			return (a.written || b.written) && compatible(a.t, b.t) && (p.mayMeet(a, b) || p.mayMeet(b, a))
		})
	})
}

// mayMeet reports whether b can reach some base that a can lie in.
func (p *pointers) mayMeet(a, b access) bool {
	// The slices of a launch may be parts of one another.
	loose := func(base *ir.Var) bool {
		return base != nil && base.Kind == ir.Buffer && !base.Distinct && base.Shared == nil
	}
	bases := func(a access) targets {
		if a.buffer.Kind == ir.Pointer {
			return a.within
		}
		return targets{a.buffer: true}
	}
	for base := range bases(a) {
		for other := range bases(b) {
			if base == other || loose(base) && (other == nil || loose(other)) || base != nil && other == nil && p.mayReach(b, base) {
				return true
			}
		}
	}
	return false
}
